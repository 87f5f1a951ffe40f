package message

import (
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
)

// Acknowledged says who is on an incident. Its field names are public interface,
// in templates and in JSON.
type Acknowledged struct {
	By      string               `json:"by"`
	At      time.Time            `json:"at"`
	Via     notification.Channel `json:"via"`
	Until   time.Time            `json:"until"`
	Snoozed bool                 `json:"snoozed,omitzero"`
}

// AcknowledgedOf is zero if a is.
func AcknowledgedOf(a notification.Acknowledgement) Acknowledged {
	if a.At.IsZero() {
		return Acknowledged{}
	}
	return Acknowledged{By: Line(a.By, maxLineBytes), At: a.At.UTC(), Via: a.Via, Until: a.Until.UTC(), Snoozed: a.Snoozed}
}

var channelPhrases = map[notification.Channel]string{
	notification.ViaAPI:       "through the API",
	notification.ViaWeb:       "on the web page",
	notification.ViaSlack:     "in Slack",
	notification.ViaPagerDuty: "in PagerDuty",
}

// Sentence reads "Acknowledged by Ada in Slack at 2026-03-01 03:00 UTC.", or is empty if a is zero.
func (a Acknowledged) Sentence() string {
	if a.At.IsZero() {
		return ""
	}
	verb, when := "Acknowledged", "at "+a.At.Format(timeLayout)
	if a.Snoozed {
		verb, when = "Snoozed", "until "+a.Until.Format(timeLayout)
	}
	return joinNonEmpty(" ", joinNonEmpty(" by ", verb, a.By), channelPhrases[a.Via], when) + "."
}

// Silence is one in Alertmanager. Its field names are public interface, in JSON.
type Silence struct {
	By      string    `json:"by"`
	Until   time.Time `json:"until"`
	Comment string    `json:"comment"`
}

// SilenceOf returns the silence that ends last among those of the alerts, or zero.
func SilenceOf(alerts ...notification.Alert) Silence {
	var longest notification.Silence
	for i := range alerts {
		longest = longest.Longer(alerts[i].Silence)
	}
	return Silence{By: Line(longest.By, maxLineBytes), Until: longest.Until.UTC(), Comment: Line(longest.Comment, maxLabelsBytes)}
}

// Muted reports whether n is an edit of an incident whose firing alerts are all silenced or inhibited.
func Muted(n notification.Notification) bool {
	firing := n.Alerts[:n.CountFiring()]
	return n.Kind == notification.Refresh && !n.Overflow && len(firing) > 0 &&
		!slices.ContainsFunc(firing, func(a notification.Alert) bool { return !a.Muted })
}

// silenced reads "Silenced by Ada until 2026-03-01 03:00 UTC: new disks".
func (s summary) silenced() string {
	longest := SilenceOf(s.members...)
	if longest.Until.IsZero() || s.Kind == notification.Close {
		return ""
	}
	covered, verb := 0, "Silenced"
	for _, a := range s.members {
		if SilenceOf(a) == longest {
			covered += 1 + a.StandsFor
		}
	}
	if covered < s.size() {
		verb = fmt.Sprintf("%d of %d alerts silenced", covered, s.size())
	}
	sentence := joinNonEmpty(" by ", verb, longest.By) + " until " + longest.Until.Format(timeLayout)
	return joinNonEmpty(": ", sentence, longest.Comment)
}

// resolutionSentence reads "Resolved by Ada in PagerDuty while it was firing.", or is empty if r is zero.
func resolutionSentence(r notification.Resolution) string {
	if r.At.IsZero() {
		return ""
	}
	return joinNonEmpty(" ", joinNonEmpty(" by ", "Resolved", Line(r.By, maxLineBytes)), channelPhrases[r.Via], "while it was firing.")
}
