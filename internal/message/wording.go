package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/notification"
)

// Each part has its own limit, so that a long one does not push out the rest.
const (
	maxListedMembers     = 5
	maxListedAnnotations = 5
	maxWordBytes         = 80
	maxLineBytes         = 200
	maxLabelsBytes       = 300
	maxDescriptionBytes  = 600
	maxHeadlineBytes     = 1000
)

// Times are absolute, so that a message does not change while nothing happens.
const timeLayout = "2006-01-02 15:04 UTC"

// phrase is a word for the title, and a sentence that explains it.
type phrase struct{ state, sentence string }

var endings = map[notification.Ending]phrase{
	notification.Resolved:     {"resolved", "Resolved: its alerts have cleared, or no longer route here."},
	notification.Expired:      {"expired", "Expired: its alerts are no longer heard of. The problem may still be there."},
	notification.Escalated:    {"superseded", "Closed because it escalated: it goes on at a higher severity."},
	notification.ClosedByHand: {"closed", "Closed by hand."},
	notification.Duplicate:    {"duplicate", "Closed as a duplicate: the other copy goes on."},
}

// overWords are for an announcement whose problem ended while it waited.
func overWords(ending notification.Ending) phrase {
	switch ending {
	case notification.Expired:
		return phrase{"expired", "Expired before this could be sent: its alerts are no longer heard of. The problem may still be there."}
	case notification.ClosedByHand:
		return phrase{"closed", "Closed by hand before this could be sent."}
	default:
		return phrase{"over", "Already over: it cleared before this could be sent."}
	}
}

// remarks are what alertgate itself has to say. No template replaces them.
func (s summary) remarks() string {
	var change string
	switch {
	case s.Kind == notification.Close:
		change = endings[s.Ending].sentence
	case s.Over != 0:
		change = overWords(s.Over).sentence
	case Recovering(s.Notification):
		change = "Recovering: nothing is firing. It closes if it stays clear."
	case (s.Kind == notification.Open || s.Kind == notification.Escalate) && s.Previous != 0:
		change = fmt.Sprintf("Escalated from %s to %s.", s.Previous, s.Severity)
	}
	return joinNonEmpty("\n", Line(s.Note, maxValueBytes), change)
}

// body goes below title, which may come from a template.
func (s summary) body(title string) string {
	tally := s.tally()
	lines := append([]string{tally}, s.memberLines()...)
	if labels := labelList(s.shared, s.labelsToldBy(title+" "+tally)); labels != "" {
		lines = append(lines, "Labels: "+Cut(labels, maxLabelsBytes))
	}
	return joinNonEmpty("\n", append(lines, details(s.lead))...)
}

// labelsToldBy returns those of alertname and severity that text already gives.
// A severity that was mapped to another word is not among them.
func (s summary) labelsToldBy(text string) model.LabelSet {
	told := model.LabelSet{}
	if name := s.shared[model.AlertNameLabel]; mentions(text, string(name)) {
		told[model.AlertNameLabel] = name
	}
	if severity := s.shared["severity"]; strings.EqualFold(string(severity), s.Severity.String()) && mentions(text, string(severity)) {
		told["severity"] = severity
	}
	return told
}

// tally reads "3 alerts firing (1 new, 1 muted) since 2026-03-01 03:00 UTC".
func (s summary) tally() string {
	var since string
	if !s.Since.IsZero() {
		since = s.Since.UTC().Format(timeLayout)
	}
	if s.FirstSeenKind != "" {
		return joinNonEmpty(" ", "First seen", since)
	} else if s.Kind == notification.Notice {
		return "" // it is never updated, so a count would go stale
	}
	if s.Kind == notification.Close || s.Over != 0 || !s.lead.Firing() || len(s.members) == 0 {
		if since == "" {
			return ""
		}
		return joinNonEmpty(", ", "Began "+since, s.Severity.String(), alertCount(len(s.Alerts)))
	}

	var fresh, muted int
	for _, a := range s.members {
		if s.isNews(a) {
			fresh++
		}
		if a.Muted {
			muted++
		}
	}
	line := alertCount(len(s.members)) + " firing"
	if s.Overflow {
		line = "More than " + line
	}
	cleared := len(s.Alerts) - len(s.members)
	if notes := joinNonEmpty(", ", counted(fresh, "new"), counted(muted, "muted"), counted(cleared, "cleared")); notes != "" {
		line += " (" + notes + ")"
	}
	return joinNonEmpty(" since ", line, since)
}

func (s summary) isNews(a notification.Alert) bool { return a.New && s.Kind == notification.Remind }

// memberLines lists the first members, news before the rest, by the labels that tell them apart.
func (s summary) memberLines() []string {
	if len(s.members) < 2 {
		return nil
	}
	var lines []string
	for _, news := range []bool{true, false} {
		for _, a := range s.members {
			if s.isNews(a) == news && len(lines) < maxListedMembers {
				lines = append(lines, s.memberLine(a))
			}
		}
	}
	if rest := len(s.members) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more", rest))
	}
	return lines
}

func (s summary) memberLine(a notification.Alert) string {
	line := "• " + Cut(cmp.Or(labelList(a.Labels, s.shared), "no further labels"), maxLineBytes)
	if s.isNews(a) {
		line += " (new)"
	}
	if a.Muted {
		line += " (muted)"
	}
	return line
}

// labelList reads "env=production, instance=a". It leaves out the names in except.
func labelList(set, except model.LabelSet) string {
	pairs := make([]string, 0, len(set))
	for name := range set {
		if _, skip := except[name]; !skip {
			pairs = append(pairs, string(name))
		}
	}
	slices.Sort(pairs)
	for i, name := range pairs {
		pairs[i] = Line(name, maxWordBytes) + "=" + Line(string(set[model.LabelName(name)]), maxWordBytes)
	}
	return strings.Join(pairs, ", ")
}

func alertCount(n int) string {
	if n == 1 {
		return "1 alert"
	}
	return counted(n, "alerts")
}

func counted(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}
