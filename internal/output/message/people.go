package message

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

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
	// Covers lists the destinations that it is for, and NotCovered those where nobody is on it.
	Covers     []string `json:"covers,omitzero"`
	NotCovered []string `json:"not_covered,omitzero"`
}

// AcknowledgedOf is zero if a is.
func AcknowledgedOf(a notification.Answer) Acknowledged {
	if a.At.IsZero() {
		return Acknowledged{}
	}
	return Acknowledged{By: Line(a.By, maxLineBytes), At: a.At.UTC(), Via: a.Via, Until: a.Until.UTC(), Snoozed: a.Snoozed, Covers: a.Covers, NotCovered: a.Unanswered}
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
	sentence := joinNonEmpty(" ", joinNonEmpty(" by ", verb, a.By), channelPhrases[a.Via], when) + "."
	if len(a.NotCovered) > 0 {
		sentence += " " + Line(fmt.Sprintf("That covers %s, but not %s.", strings.Join(a.Covers, ", "), strings.Join(a.NotCovered, ", ")), maxLabelsBytes)
	}
	return sentence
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

// Closing says what closing an incident by hand does. where names the destinations that it closes at.
func Closing(n notification.Notification, where string) string {
	const returns = " This is not a silence: an alert that still fires comes back after its next repeat."
	switch {
	case n.StormSize > 0:
		return "Every incident in this storm is closed " + where + "." + returns
	case len(n.Alerts) > 0 && n.Alerts[0].Labels[model.AlertNameLabel] == notification.HeartbeatMissing:
		return "Its source is forgotten, and is not watched again until it sends a heartbeat. The incidents that it holds open then close. Do this only if the source is gone for good."
	}
	return "It is closed " + where + "." + returns
}
