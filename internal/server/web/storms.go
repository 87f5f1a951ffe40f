package web

import (
	"context"
	"fmt"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// foldedJSON is the incident that a member of a storm stands for.
type foldedJSON struct {
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
	Rule        string                  `json:"rule"`
	Scope       string                  `json:"scope"`
	Recovering  bool                    `json:"recovering,omitzero"`
	Left        bool                    `json:"left,omitzero"`
	// Alone says that it paged on its own, and is in no storm page.
	Alone bool `json:"alone,omitzero"`
}

func foldedOf(f notification.Folded) foldedJSON {
	return foldedJSON{Fingerprint: f.Fingerprint, Rule: f.Rule, Scope: f.Scope, Recovering: f.Recovering, Left: f.Left}
}

// names returns what a search sees of it, which is nothing outside a storm.
func (f foldedJSON) names() model.LabelSet {
	if f.Fingerprint == "" {
		return nil
	}
	return model.LabelSet{"fingerprint": model.LabelValue(f.Fingerprint), "rule": model.LabelValue(f.Rule), "scope": model.LabelValue(f.Scope)}
}

// stormSummary is of one storm page, and needs the header alone.
func stormSummary(inc *incident.Incident) model.LabelValue {
	size, firing := inc.Storm.Size, firingIn(inc)
	switch {
	case size == 0, size == 1 && inc.Storm.Cause.Rule == "" && !inc.Fires():
		return "No other incident followed the first"
	case size == 1 && inc.Storm.Cause.Rule == "" && inc.State() == incident.StateHeld:
		return "One incident waits to see whether others follow"
	case firing < size:
		return model.LabelValue(fmt.Sprintf("%s in one storm, with %d still firing in it", message.Plural(size, "incident"), firing))
	}
	return model.LabelValue(message.Plural(size, "incident") + " in one storm")
}

// firingIn leaves out those of a storm page's incidents that only wait to close.
func firingIn(inc *incident.Incident) int {
	if inc.Storm == nil {
		return inc.Firing()
	}
	return inc.WantOf(destinationOf(inc)).ActiveMembers
}

// destinationOf is where a storm page is sent. Any later lane is a fallback.
func destinationOf(page *incident.Incident) string {
	if len(page.Lanes) == 0 {
		return ""
	}
	return page.Lanes[0].Destination
}

// delivery says whether a destination has had a lane's page.
type delivery string

const (
	delivered   delivery = "delivered"
	gathering   delivery = "gathering"
	queued      delivery = "queued"
	failing     delivery = "failing"
	givenUp     delivery = "given_up"
	unconfirmed delivery = "unconfirmed"
	lowUrgency  delivery = "low_urgency"
	unsent      delivery = "unsent"
)

func deliveryOf(inc *incident.Incident, lane *incident.Lane) delivery {
	if lane == nil {
		return unsent
	}
	switch arrived := !lane.DeliveredAt().IsZero(); {
	case inc.Storm != nil && lane.State() == incident.StateHeld:
		return gathering
	case lane.Remote.Unconfirmed:
		return unconfirmed
	case lane.Remote.LowUrgency:
		return lowUrgency
	case arrived:
		return delivered
	case lane.Undelivered() && !lane.Desk.Trouble.Since.IsZero():
		return failing
	case !lane.GivenUpAt.IsZero():
		return givenUp
	case lane.Undelivered():
		return queued
	}
	return unsent
}

// addStormPages tells, of each folded lane, what has become of the page that it is in.
func (s *server) addStormPages(ctx context.Context, lanes []laneJSON) error {
	for i := range lanes {
		if l := &lanes[i]; l.FoldedInto != "" {
			pages, err := s.Engine.View.Read(ctx, ledger.Lookup{Fingerprint: l.FoldedInto})
			if err != nil {
				return err
			}
			l.StormPage = deliveryOf(pages[0], pages[0].Lane(l.Destination))
		}
	}
	return nil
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
