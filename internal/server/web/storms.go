package web

import (
	"fmt"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
)

// foldedJSON is the incident that a member of a storm stands for.
type foldedJSON struct {
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
	Rule        string                  `json:"rule"`
	Scope       string                  `json:"scope"`
	Recovering  bool                    `json:"recovering,omitzero"`
	Left        bool                    `json:"left,omitzero"`
}

// names returns what a search sees of it, which is nothing outside a storm.
func (f foldedJSON) names() model.LabelSet {
	if f.Fingerprint == "" {
		return nil
	}
	return model.LabelSet{"fingerprint": model.LabelValue(f.Fingerprint), "rule": model.LabelValue(f.Rule), "scope": model.LabelValue(f.Scope)}
}

// stormSummary needs the header alone.
func stormSummary(inc *incident.Incident) model.LabelValue {
	size, remaining := inc.Storm.Size, inc.Firing()
	switch {
	case size <= 1 && remaining > 0:
		return "One incident waits to see whether others follow"
	case size <= 1:
		return "No other incident followed the first"
	case remaining < size:
		return model.LabelValue(fmt.Sprintf("%d incidents in one storm, with %d still in it", size, remaining))
	}
	return model.LabelValue(fmt.Sprintf("%d incidents in one storm", size))
}

// whollyFolded reports whether storms speak for the incident at every destination that has it.
func whollyFolded(inc *incident.Incident) (folded bool) {
	for _, lane := range inc.Lanes {
		if !lane.Folded() && lane.State() != incident.StateClosed {
			return false
		}
		folded = folded || lane.Folded()
	}
	return folded
}
