package message

import (
	"maps"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/incident"
)

// summary is a notification with what its members have in common.
type summary struct {
	incident.Notification
	members []incident.AlertView // those that fire, or all if none does
	lead    incident.AlertView   // the first of them; zero if there is none
	shared  model.LabelSet       // the labels that they all have
	newKind string               // the first-seen kind, if this tells of an event and not of an incident
}

func summarize(n incident.Notification) summary {
	s := summary{Notification: n, members: n.Alerts}
	s.newKind, _, _ = incident.SplitSightingKey(n.Fingerprint)
	if firing := CountFiring(n); firing > 0 {
		s.members = n.Alerts[:firing]
	}
	if len(s.members) > 0 {
		s.lead = s.members[0]
	}
	s.shared = common(s.members, func(a incident.AlertView) model.LabelSet { return a.Labels })
	return s
}

// CountFiring returns how many of n's alerts fire. They come first.
func CountFiring(n incident.Notification) int {
	if i := slices.IndexFunc(n.Alerts, func(a incident.AlertView) bool { return !a.Firing() }); i >= 0 {
		return i
	}
	return len(n.Alerts)
}

// Recovering reports whether n, though it is no closing, tells of a problem that
// has stopped.
func Recovering(n incident.Notification) bool {
	return n.Over != 0 || n.Kind == incident.Refresh && CountFiring(n) == 0 && !n.Overflow
}

func common(alerts []incident.AlertView, setOf func(incident.AlertView) model.LabelSet) model.LabelSet {
	if len(alerts) == 0 {
		return nil
	}
	shared := maps.Clone(setOf(alerts[0]))
	for _, a := range alerts[1:] {
		set := setOf(a)
		maps.DeleteFunc(shared, func(name model.LabelName, value model.LabelValue) bool { return set[name] != value })
	}
	return shared
}
