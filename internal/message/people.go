package message

import (
	"time"

	"github.com/alertgate/alertgate/internal/notification"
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
