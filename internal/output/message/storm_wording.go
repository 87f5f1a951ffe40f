package message

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
)

const (
	maxDescribedRules = 5
	// maxRulesBytes holds notification.NamedRules names of any length.
	maxRulesBytes   = 4000
	maxListedScopes = 8
	maxScopesBytes  = 450
	// titleTailBytes are kept free of rules, for a title's tag, labels and template.
	titleTailBytes = 300
)

// stormTitle reads "[CRITICAL] Storm of 28 criticals: HostDown ×27, DiskFull in cluster=eu-1".
// It names rules until it is about limit bytes long.
func (s summary) stormTitle(limit int) string {
	count := Plural(s.storm.Size, cmp.Or(s.Severity.String(), "incident"))
	heading := "Storm of " + count
	if s.hasCause() {
		heading = "Probably " + ruleName(s.Cause.Rule) + ", " + count
	}

	// While some fire, the title is about those.
	live := s.Kind != notification.Close && s.Over == 0 && s.storm.Firing > 0
	var names []string
	for _, r := range s.rules {
		switch {
		case s.storm.Size == 1:
			names = append(names, foldedName(r.incidents[0]))
		case !live:
			names = append(names, times(r.name, len(r.incidents)))
		case r.firing > 0:
			names = append(names, times(r.name, r.firing))
		}
	}

	names = append(names, mapped(s.UnreadRules, ruleName)...)

	lead := heading + ": "
	switch news := s.news(); {
	case len(news) > 0:
		lead = fmt.Sprintf("%s, %d new: %s. Firing: ", heading, len(news), listWithin(mapped(news, newsName), "; ", maxLineBytes))
	case live && s.storm.Firing < s.storm.Size && s.storm.Unknown == 0:
		lead = fmt.Sprintf("%s, %d firing: ", heading, s.storm.Firing)
	}
	rules := listWithin(names, ", ", limit-len(lead))
	if len(s.UnreadRules) == 0 {
		rules = joinNonEmpty(" and ", rules, counted(s.storm.Unknown, "unknown"))
	}
	return s.tag() + lead + rules
}

// stormPlace reads "in cluster=eu-1, zone=b": what the storm is counted by, then what else its incidents share.
func (s summary) stormPlace() string {
	by := s.stormBy()
	told := by.Merge(model.LabelSet{model.AlertNameLabel: "", "severity": ""})
	if where := joinNonEmpty(", ", labelList(by, nil), labelList(s.shared, told)); where != "" {
		return "in " + clip.Text(where, maxLineBytes)
	}
	return ""
}

// incidentName reads "HostDown (checkout)".
func incidentName(f notification.Folded) string {
	if scope := Line(f.Scope, maxWordBytes); scope != "" {
		return ruleName(f.Rule) + " (" + scope + ")"
	}
	return ruleName(f.Rule)
}

// foldedName reads "HostDown (checkout) on db-0".
func foldedName(a notification.Alert) string {
	name := incidentName(a.Folded)
	return joinNonEmpty(" on ", name, hostMissingFrom(name, a.Labels))
}

// newsName names the alerts that have joined an incident, or else the incident.
func newsName(a notification.Alert) string {
	joined := joinNonEmpty(", ", mapped(a.Joined, func(labels model.LabelSet) string {
		if place := labels[placeLabel(labels)]; place != "" && len(labels) == 1 {
			return Line(string(place), maxWordBytes)
		}
		return clip.Text(strings.ReplaceAll(labelList(labels, nil), ", ", " "), maxLineBytes)
	})...)
	if joined == "" {
		return clip.Text(foldedName(a), maxNewsBytes)
	}
	return incidentName(a.Folded) + " on " + joined
}

// causeSentence says who has the cause. A closing has none, since the cause has usually closed first.
func (s summary) causeSentence() string {
	if !s.hasCause() || s.Kind == notification.Close {
		return ""
	}
	cause := "probable cause, " + ruleName(s.Cause.Rule)
	if len(s.Cause.Destinations) == 0 {
		return "Nobody has been told of the " + cause + "."
	}
	names := mapped(s.Cause.Destinations, func(name string) string { return Line(name, maxWordBytes) })
	return "The " + cause + ", is with " + listWithin(names, ", ", maxLineBytes) + "."
}

func (s summary) widthSentence() string {
	if s.Width == "" {
		return ""
	}
	return "The whole storm: " + strings.TrimSuffix(Line(s.Width, maxLabelsBytes), ".") + "."
}

func (s summary) stormTally() string {
	c := s.storm
	tally := joinNonEmpty(", ", counted(c.Firing, "firing"), counted(c.Recovering, "recovering or muted"), counted(c.Closed, "closed"),
		counted(c.Left, "left to be announced separately"), counted(c.Unknown, "unknown during an outage of the store"))
	if s.Kind == notification.Close && s.Ending != notification.Dispersed {
		tally = "" // a duplicate, or one closed by hand, ends before its incidents report
	}
	return joinNonEmpty(". ", tally, s.began())
}

// stormChanges names the incidents that are news, and those that have left.
func (s summary) stormChanges() string {
	lines := bullets(s.news(), maxListedNews, func(a notification.Alert) string { return newsName(a) + " (new)" })
	if left := slices.DeleteFunc(slices.Clone(s.members), func(a notification.Alert) bool { return !a.Folded.Left }); len(left) > 0 {
		lines = append(lines, "Left the storm: "+listWithin(mapped(left, foldedName), "; ", maxLabelsBytes))
	}
	return strings.Join(lines, "\n")
}

// stormRules describes the first rules, in the room that naming notification.NamedRules
// of them leaves, and then names the others. It returns markup, which is what takes the room.
func (s summary) stormRules(m *Markup) string {
	names := mapped(s.rules, func(r rule) string { return times(r.name, len(r.incidents)) })
	if names = mapped(append(names, mapped(s.UnreadRules, ruleName)...), m.Escape); len(names) == 0 {
		return ""
	}
	room := maxRulesBytes - len(strings.Join(names[:min(len(names), notification.NamedRules)], ", "))
	lines := []string{"Rules:"}
	for _, r := range s.describedRules() {
		line := m.Link(m.Escape(s.ruleLine(r)))
		if room -= len(line) - len(names[0]); room < 0 {
			break
		}
		lines, names = append(lines, line), names[1:]
	}
	described := strings.Join(lines, "\n")
	if len(names) == 0 {
		return described
	}
	return described + "\n• " + listWithin(names, ", ", maxRulesBytes+maxWordBytes-len(described))
}

func (s summary) describedRules() []rule { return s.rules[:min(len(s.rules), maxDescribedRules)] }

// ruleLine reads "• HostDown ×3, 2 firing: It does not answer", with the runbook below.
func (s summary) ruleLine(r rule) string {
	name := times(r.name, len(r.incidents))
	if len(r.incidents) == 1 {
		name = foldedName(r.incidents[0])
	}
	if s.Kind != notification.Close && s.storm.Firing > 0 && r.firing < len(r.incidents) {
		name += ", " + cmp.Or(counted(r.firing, "firing"), "not firing")
	}
	line := "• " + joinNonEmpty(": ", name, r.summary().says())
	if runbook := r.runbook(); runbook != "" && len(runbook) <= maxLabelsBytes && s.Kind != notification.Close { // a longer one is still among the links
		line += "\n  Runbook: " + runbook
	}
	return line
}

// stormScopes reads "By scope: checkout ×40; search ×20; others ×3". Scopes hold commas.
func (s summary) stormScopes() string {
	counts := map[string]int{}
	for _, a := range s.members {
		counts[a.Folded.Scope]++
	}
	if counts[""] == len(s.members) || len(s.members) == 1 {
		return ""
	}
	scopes := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	var parts []string
	rest, size := len(s.members), 0
	for _, scope := range scopes[:min(len(scopes), maxListedScopes)] {
		part := times(cmp.Or(Line(scope, maxWordBytes), "none"), counts[scope])
		if size += len(part); size > maxScopesBytes {
			break
		}
		parts, rest = append(parts, part), rest-counts[scope]
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprintf("others ×%d", rest))
	}
	return "By scope: " + strings.Join(parts, "; ")
}

func times(name string, count int) string {
	if count == 1 {
		return name
	}
	return fmt.Sprintf("%s ×%d", name, count)
}
