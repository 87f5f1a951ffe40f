package message

import (
	"maps"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/notification"
)

// summary is a notification with what its members have in common.
type summary struct {
	notification.Notification
	members []notification.Alert // those that fire, or all if none does
	lead    notification.Alert   // the first of them; zero if there is none
	shared  model.LabelSet       // the labels that they all have
}

func summarize(n notification.Notification) summary {
	s := summary{Notification: n, members: n.Alerts}
	if firing := CountFiring(n); firing > 0 {
		s.members = n.Alerts[:firing]
	}
	if len(s.members) > 0 {
		s.lead = s.members[0]
	}
	s.shared = common(s.members, func(a notification.Alert) model.LabelSet { return a.Labels })
	return s
}

// CountFiring returns how many of n's alerts fire. They come first.
func CountFiring(n notification.Notification) int {
	if i := slices.IndexFunc(n.Alerts, func(a notification.Alert) bool { return !a.Firing() }); i >= 0 {
		return i
	}
	return len(n.Alerts)
}

// Recovering reports whether n, though it is no closing, tells of a problem that
// has stopped.
func Recovering(n notification.Notification) bool {
	return n.Over != 0 || n.Kind == notification.Refresh && CountFiring(n) == 0 && !n.Overflow
}

func common(alerts []notification.Alert, setOf func(notification.Alert) model.LabelSet) model.LabelSet {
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
