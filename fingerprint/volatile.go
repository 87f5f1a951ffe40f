package fingerprint

import (
	"fmt"
	"strings"

	"github.com/prometheus/common/model"
)

// checkStable refuses a field whose value can change while the problem stays
// the same, since each change would page as a new incident.
func checkStable(e *extractor, severityLabel model.LabelName) error {
	for _, source := range e.sources {
		for _, ref := range source {
			if ref.annotation {
				return fmt.Errorf("%q is an annotation, which can change while an alert fires; use a label", annotationPrefix+ref.name)
			}
			if strings.EqualFold(string(ref.name), "message") && e.Normalize == "" {
				return fmt.Errorf("label %q is free text, so each wording would be a new incident; add normalize: signature", ref.name)
			}
			if err := checkStableLabel(ref.name, severityLabel); err != nil {
				return err
			}
		}
	}
	// Whether a field applies is as much a part of the identity as its value.
	for _, name := range e.matchers.Names() {
		if err := checkStableLabel(name, severityLabel); err != nil {
			return err
		}
	}
	return nil
}

func checkStableLabel(name, severityLabel model.LabelName) error {
	var reason string
	switch strings.ToLower(string(name)) {
	case strings.ToLower(string(severityLabel)):
		reason = "holds the severity, so an escalation"
	case "value":
		reason = "holds a measurement, so each reading"
	case "timestamp":
		reason = "holds a time, so each occurrence"
	case "run_id", "build_id":
		reason = "names one run, so each run"
	default:
		return nil
	}
	return fmt.Errorf("label %q %s would be a new incident; use labels that say what is broken", name, reason)
}
