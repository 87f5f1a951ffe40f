package message

import (
	"regexp"

	"github.com/alertgate/alertgate/internal/core/notification"
)

var (
	titleHead    = regexp.MustCompile(`^\s*(?:#\d+:?\s+)?\[[^\]\n]*\]\s*(?:(?:Spread from \d+ to (?:more than )?\d+|Flapping|\d+ new)[,:] )*`)
	titleFillers = regexp.MustCompile(`\(\+\d+ more\)|\(and others\)| and (?:\d+ )?more\b| on `)
)

// TitleSubject takes from a pasted title the words that alertgate put around what the alerts
// say, which change from one message to the next. It reports whether text begins as a title does.
func TitleSubject(text string) (subject string, isTitle bool) {
	head := titleHead.FindString(text)
	if head == "" || head == text {
		return text, false
	}
	return titleFillers.ReplaceAllString(text[len(head):], " "), true
}

// Title returns the built-in title of n.
func Title(n notification.Notification) string { return summarize(n).title(maxValueBytes) }
