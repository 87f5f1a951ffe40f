package message

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
)

const (
	maxListedGroups = 8
	maxGroupsBytes  = 450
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
	if s.storm.Size == 1 && len(s.members) == 1 {
		only := s.members[0].Folded
		n.StormSize, n.Alerts, n.Fingerprint = 0, s.members, only.Fingerprint
		n.Fields = []fingerprint.Value{{Name: "rule", Value: only.Rule}, {Name: "scope", Value: only.Scope}}
		return summarize(n)
	}
	s.shared = s.stormBy()
	if s.storm.Unknown == 0 {
		s.shared = s.shared.Merge(notification.Common(s.members, func(a notification.Alert) model.LabelSet { return a.Labels }))
		s.lead.Annotations = notification.Common(s.members, func(a notification.Alert) model.LabelSet { return a.Annotations })
	}
	return s
}

func (s summary) isStorm() bool { return s.storm.Size > 0 }

// stormBy returns the labels that the storm's openings were counted by: its fields, after the rule.
func (s summary) stormBy() model.LabelSet {
	return Fields(notification.Notification{Fields: s.Fields[min(1, len(s.Fields)):]})
}

// stormHeading reads "Storm of 63 criticals in cluster=eu-1, zone=b".
func (s summary) stormHeading() string {
	noun := cmp.Or(s.Severity.String(), "incident")
	if s.storm.Size > 1 {
		noun += "s"
	}
	by := s.stormBy()
	told := by.Merge(model.LabelSet{model.AlertNameLabel: "", "severity": ""})
	where := joinNonEmpty(", ", labelList(by, nil), labelList(s.shared, told))
	return joinNonEmpty(" in ", fmt.Sprintf("Storm of %d %s", s.storm.Size, noun), Cut(where, maxLineBytes))
}

// stormExample names an incident that fires, a new one if there is any.
func (s summary) stormExample() string {
	if s.Kind == notification.Close || s.Over != 0 {
		return ""
	}
	if news := s.news(); len(news) > 0 {
		return fmt.Sprintf("%d new: %s", len(news), andMore(foldedName(news[0]), len(news)-1))
	}
	if i := slices.IndexFunc(s.members, firesHere); i >= 0 {
		return andMore(foldedName(s.members[i]), s.storm.Firing-1)
	}
	return ""
}

// foldedName reads "HostDown (checkout) on db-0".
func foldedName(a notification.Alert) string {
	name := cmp.Or(Line(a.Folded.Rule, maxWordBytes), "Alert")
	if scope := Line(a.Folded.Scope, maxWordBytes); scope != "" {
		name += " (" + scope + ")"
	}
	return joinNonEmpty(" on ", name, hostMissingFrom(name, a.Labels))
}

func (s summary) stormBody() string {
	c := s.storm
	tally := joinNonEmpty(", ", counted(c.Firing, "firing"), counted(c.Recovering, "recovering or muted"), counted(c.Closed, "closed"),
		counted(c.Left, "left to be announced separately"), counted(c.Unknown, "unknown during an outage of the store"))
	if s.Kind == notification.Close && s.Ending != notification.Dispersed {
		tally = "" // a duplicate, or one closed by hand, ends before its incidents report
	}
	lines := []string{joinNonEmpty(". ", tally, s.began())}
	if news := s.news(); len(news) > 0 {
		lines = append(lines, bullets(news, maxListedNews, func(a notification.Alert) string { return Cut(foldedName(a), maxNewsBytes) + " (new)" })...)
	}
	return joinNonEmpty("\n", append(lines,
		s.countBy("By rule: ", func(f notification.Folded) string { return f.Rule }),
		s.countBy("By scope: ", func(f notification.Folded) string { return f.Scope }))...)
}

// countBy reads "By rule: HostDown ×40; DiskFull ×20; others ×3". Scopes hold commas.
func (s summary) countBy(heading string, groupOf func(notification.Folded) string) string {
	counts := map[string]int{}
	for _, a := range s.members {
		counts[groupOf(a.Folded)]++
	}
	if counts[""] == len(s.members) {
		return ""
	}
	groups := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	var parts []string
	rest, size := len(s.members), 0
	for _, group := range groups[:min(len(groups), maxListedGroups)] {
		part := fmt.Sprintf("%s ×%d", cmp.Or(Line(group, maxWordBytes), "none"), counts[group])
		if size += len(part); size > maxGroupsBytes {
			break
		}
		parts, rest = append(parts, part), rest-counts[group]
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprintf("others ×%d", rest))
	}
	return heading + strings.Join(parts, "; ")
}
