package incident

import (
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// AsMember returns the incident as a storm would list it. It needs the members that ListNeeds names.
func (inc *Incident) AsMember(env *Env) notification.Alert {
	n := inc.Current(env)
	a := notification.Alert{Labels: n.SharedLabels(), Severity: inc.Severity(), StartsAt: inc.Since, HeardAt: inc.HeardAt}
	if len(n.Alerts) > 0 {
		a.Annotations = n.Alerts[0].Annotations
	}
	a.Folded.Fingerprint = inc.Fingerprint
	a.Folded.Rule, a.Folded.Scope = ruleAndScope(n.Fields, a.Labels)
	return a
}

// Repeat is why a destination was told of an incident a second time in one episode.
type Repeat struct {
	TimelineEntry
	// Storm is the storm page that it has left. It is empty if the incident has spread.
	Storm fingerprint.Fingerprint
}

// LatestRepeat reports whether a lane is open as a survivor or for a spread. It needs the whole record.
func (inc *Incident) LatestRepeat(l *Lane) (Repeat, bool) {
	if !l.Open() {
		return Repeat{}, false
	}
	for _, e := range slices.Backward(inc.Timeline()) {
		switch {
		case e.Destination != l.Destination:
		case e.cause == causeSpread:
			return Repeat{TimelineEntry: e}, true
		case e.cause == causeSurvived, e.cause == causeOutlastedCause, e.cause == causeStormLost:
			return Repeat{e, fingerprint.Fingerprint(e.Detail)}, true
		case e.cause == causeFolded, e.Event() == "opened", e.Event() == "escalated":
			return Repeat{}, false
		}
	}
	return Repeat{}, false
}
