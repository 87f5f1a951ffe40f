package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// Each part has its own limit, so that a long one does not push out the rest.
const (
	maxListedMembers     = 5
	maxListedNews        = notification.Listed
	maxNewsBytes         = 100 // so that all of them fit in Slack
	maxListedAnnotations = 5
	maxWordBytes         = 80
	maxLineBytes         = 200
	maxLabelsBytes       = 300
	maxAnnotationBytes   = 500
	maxDescriptionBytes  = 2500
)

// Times are absolute, so that a message does not change while nothing happens.
const timeLayout = "2006-01-02 15:04 UTC"

// phrase is a word for the title, and a sentence that explains it.
type phrase struct{ state, sentence string }

var endings = map[notification.Ending]phrase{
	notification.Resolved:     {"resolved", "Resolved: its alerts have cleared, or no longer route here."},
	notification.Expired:      {"expired", "Expired: its alerts are no longer heard of. The problem may still be there."},
	notification.Escalated:    {"superseded", "Closed because it escalated or spread: it goes on in a newer notification."},
	notification.ClosedByHand: {"closed", "Closed by hand."},
	notification.Duplicate:    {"duplicate", "Closed as a duplicate: the other copy goes on."},
	notification.Dispersed:    {"dispersed", "The storm is over, but not all of it has cleared: what outlasted it or escalated has been announced separately."},
	notification.Moved:        {"moved", "No longer diverted here. It has not cleared, and goes on at its own destinations."},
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
	case s.MissingHeartbeat != "":
		change = fmt.Sprintf("Not closing: the heartbeat %s is missing, so its alerts may have cleared only because monitoring is down. The problem may still be there.",
			Line(s.MissingHeartbeat, maxLineBytes))
	case s.Over != 0:
		change = overWords(s.Over).sentence
	case s.lead.Folded.Recovering, s.isStorm() && Recovering(s.Notification):
		change = "Recovering: what is left has cleared or is muted. It closes if it stays clear."
	case Recovering(s.Notification):
		change = "Recovering: nothing is firing. It closes if it stays clear."
	case (s.Kind == notification.Open || s.Kind == notification.Escalate) && s.Previous != 0:
		change = fmt.Sprintf("Escalated from %s to %s.", s.Previous, s.Severity)
	}
	var spread, flapping string
	if growth := s.growth(); growth != "" {
		spread = "It has spread from " + growth + " alerts since it last paged."
	}
	if s.FlapWait > 0 {
		flapping = fmt.Sprintf("It is flapping, so it must stay clear for %s before it closes.", model.Duration(s.FlapWait.Round(time.Second)))
	}
	return joinNonEmpty("\n", Line(s.Note, maxValueBytes), change, s.causeSentence(), s.widthSentence(), AcknowledgedOf(s.Acknowledged).Sentence(), resolutionSentence(s.ResolvedAtPager), s.silenced(), spread, flapping)
}

// body goes below title, which may come from a template.
func (s summary) body(title string) string {
	tally := s.tally()
	lines := append([]string{tally}, s.memberLines()...)
	if labels := labelList(s.shared, s.labelsToldBy(title+" "+tally)); labels != "" {
		lines = append(lines, "Labels: "+clip.Text(labels, maxLabelsBytes))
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
	if s.lead.Folded.Fingerprint != "" {
		return s.began() // a storm does not know how many alerts its incident has
	}
	if s.Kind == notification.Close || s.Over != 0 || !s.lead.Firing() || len(s.members) == 0 {
		if since == "" {
			return ""
		}
		return joinNonEmpty(", ", s.began(), s.Severity.String(), alertCount(notification.Count(s.Alerts)))
	}

	var fresh, muted int
	for _, a := range s.members {
		if s.isNews(a) {
			fresh += 1 + a.StandsFor
		}
		if a.Muted {
			muted += 1 + a.StandsFor
		}
	}
	line := alertCount(s.size()) + " firing"
	if s.Overflow {
		line = "More than " + line
	}
	cleared := notification.Count(s.Alerts) - s.size()
	if notes := joinNonEmpty(", ", counted(fresh, "new"), counted(muted, "muted"), counted(cleared, "cleared")); notes != "" {
		line += " (" + notes + ")"
	}
	return joinNonEmpty(" since ", line, since)
}

func (s summary) began() string {
	if s.Since.IsZero() {
		return ""
	}
	return "Began " + s.Since.UTC().Format(timeLayout)
}

// memberLines lists the first members, news before the rest, by the labels that tell them apart.
func (s summary) memberLines() []string {
	if s.size() < 2 {
		return nil
	}
	news := s.news()
	limit, width := maxListedMembers, maxLineBytes
	if len(news) > limit {
		limit, width = min(len(news), maxListedNews), maxNewsBytes
	}
	ordered := s.members
	if len(news) > 0 {
		ordered = slices.Concat(news, slices.DeleteFunc(slices.Clone(s.members), s.isNews))
	}
	return bullets(ordered, limit, func(a notification.Alert) string { return s.memberLine(a, width) })
}

// bullets lists up to limit alerts, and counts the rest.
func bullets(alerts []notification.Alert, limit int, describe func(notification.Alert) string) (lines []string) {
	for _, a := range alerts[:min(len(alerts), limit)] {
		lines = append(lines, "• "+describe(a))
	}
	if rest := notification.Count(alerts) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more", rest))
	}
	return lines
}

func (s summary) memberLine(a notification.Alert, width int) string {
	line := clip.Text(cmp.Or(labelList(a.Labels, s.shared), "no further labels"), width)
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
