package message

import (
	"cmp"
	"maps"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// StormCount says what has become of a storm's incidents. Its field names are
// public interface, in templates and in JSON.
type StormCount struct {
	Size       int `json:"size"`
	Firing     int `json:"firing"`
	Recovering int `json:"recovering"` // or muted
	Left       int `json:"left"`
	Closed     int `json:"closed"`
	// Unknown are those that an outage keeps from being read.
	Unknown int `json:"unknown"`
}

// CountStorm is zero unless n is a storm.
func CountStorm(n notification.Notification) StormCount {
	if n.StormSize == 0 {
		return StormCount{}
	}
	incidents := stormIncidents(n)
	c := StormCount{Size: max(n.StormSize, len(incidents))}
	c.Unknown = c.Size - len(incidents)
	for _, a := range incidents {
		switch {
		case a.Folded.Left:
			c.Left++
		case !a.Firing():
			c.Closed++
		case a.Folded.Recovering:
			c.Recovering++
		default:
			c.Firing++
		}
	}
	return c
}

// stormIncidents leaves out those that left before the storm was announced, which
// are listed but no part of its size.
func stormIncidents(n notification.Notification) (incidents []notification.Alert) {
	extra := len(n.Alerts) - n.StormSize
	for _, a := range n.Alerts {
		if a.Folded.Left && extra > 0 {
			extra--
		} else if a.Folded.Fingerprint != "" {
			incidents = append(incidents, a)
		}
	}
	return incidents
}

// firesHere is false of an incident that a storm holds only until it closes or has left.
func firesHere(a notification.Alert) bool {
	return a.Firing() && !a.Folded.Recovering && !a.Folded.Left
}

// summarizeStorm claims only what holds for every incident, since the title counts them all.
func summarizeStorm(n notification.Notification) summary {
	s := summary{Notification: n, storm: CountStorm(n), members: stormIncidents(n)}
	if s.storm.Size == 1 && len(s.members) == 1 && !s.hasCause() {
		only := s.members[0].Folded
		n.StormSize, n.Alerts, n.Fingerprint = 0, withJoined(s.members[0]), only.Fingerprint
		n.Fields = []fingerprint.Value{{Name: "rule", Value: only.Rule}, {Name: "scope", Value: only.Scope}}
		alone := summarize(n)
		alone.countedBy = s.stormBy()
		return alone
	}
	s.shared, s.rules = s.stormBy(), rulesOf(s.members)
	if s.storm.Unknown == 0 {
		s.shared = s.shared.Merge(notification.Common(s.members, func(a notification.Alert) model.LabelSet { return a.Labels }))
		s.lead.Annotations = notification.Common(s.members, func(a notification.Alert) model.LabelSet { return a.Annotations })
	}
	return s
}

func (s summary) isStorm() bool { return s.storm.Size > 0 }

func (s summary) hasCause() bool { return s.Cause.Rule != "" || s.Cause.Fingerprint != "" }

// stormBy returns the labels that the storm's openings were counted by: its fields, after the rule.
func (s summary) stormBy() model.LabelSet {
	return Fields(notification.Notification{Fields: s.Fields[min(1, len(s.Fields)):]})
}

// rule is those of a storm's incidents that have one rule.
type rule struct {
	name      string
	incidents []notification.Alert // those that fire come first
	firing    int
}

// rulesOf puts the rules that fire most first.
func rulesOf(incidents []notification.Alert) []rule {
	byName := map[string]rule{}
	for _, firing := range []bool{true, false} {
		for _, a := range incidents {
			if firesHere(a) != firing {
				continue
			}
			r := byName[a.Folded.Rule]
			r.name, r.incidents = ruleName(a.Folded.Rule), append(r.incidents, a)
			if firing {
				r.firing++
			}
			byName[a.Folded.Rule] = r
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b rule) int {
		return cmp.Or(b.firing-a.firing, len(b.incidents)-len(a.incidents), cmp.Compare(a.incidents[0].Folded.Rule, b.incidents[0].Folded.Rule))
	})
}

func ruleName(raw string) string { return cmp.Or(Line(raw, maxWordBytes), "Alert") }

// summary words the rule's incidents as it would the members of one incident.
func (r rule) summary() summary {
	return summary{members: r.incidents[:cmp.Or(r.firing, len(r.incidents))], lead: r.incidents[0]}
}

func (r rule) runbook() string { return r.summary().annotatedURL(runbookAnnotations) }

// withJoined returns the alerts that have joined a folded incident, which are its news, and
// the one that stands for it unless that is among them.
func withJoined(incident notification.Alert) (alerts []notification.Alert) {
	for _, labels := range incident.Joined {
		joined := incident
		joined.Labels = incident.Labels.Merge(labels)
		alerts = append(alerts, joined)
	}
	if slices.ContainsFunc(alerts, func(a notification.Alert) bool { return a.Labels.Equal(incident.Labels) }) {
		return alerts
	}
	incident.New = incident.New && len(alerts) == 0
	return append([]notification.Alert{incident}, alerts...)
}
