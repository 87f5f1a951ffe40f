package message

import (
	"fmt"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
)

// maxHistoryBytes leaves most of a Slack message to the alert, however much of a note must be escaped.
const maxHistoryBytes = 1400

// History reads "Fired 13 times before in 14 days, and usually cleared within 3 minutes.", and
// goes on with the latest note. It is one line, or empty.
func History(h notification.History) string {
	if h.Note.Text == "" {
		return Recurrence(h)
	}
	author := joinNonEmpty(" by ", "Note", Line(h.Note.By, maxWordBytes))
	return Line(joinNonEmpty(" ", Recurrence(h), fmt.Sprintf("%s, %s: %s", author, h.Note.At.UTC().Format(timeLayout), h.Note.Text)), maxHistoryBytes)
}

// Recurrence is History without the note.
func Recurrence(h notification.History) string {
	times, cleared := fmt.Sprintf("%d times", h.Episodes), "usually cleared"
	switch h.Episodes {
	case 0:
		return ""
	case 1:
		times, cleared = "once", "cleared"
	}
	sentence := fmt.Sprintf("Fired %s before in %s", times, atMost(h.Span))
	if h.ClearsWithin > 0 {
		sentence += fmt.Sprintf(", and %s within %s", cleared, atMost(h.ClearsWithin))
	}
	return sentence + "."
}

// atMost rounds up, so that "in" and "within" stay true.
func atMost(d time.Duration) string {
	unit, name := time.Minute, "minute"
	if d >= 48*time.Hour {
		unit, name = 24*time.Hour, "day"
	} else if d == time.Hour || d >= 2*time.Hour {
		unit, name = time.Hour, "hour"
	}
	return Plural(max(int((d+unit-1)/unit), 1), name)
}
