// Package receiver decodes the webhook bodies of Alertmanager and Grafana.
//
// A refused alert is a page that nobody gets, so the decoder takes whatever can
// still page and ignores what it does not need, whatever its type.
package receiver

import (
	"time"

	"github.com/prometheus/common/model"
)

// maxInvalid keeps the reply to a body full of junk small.
const maxInvalid = 100

// Payload is one webhook body. Its strings are valid UTF-8.
type Payload struct {
	// Receiver is the name of the sender's receiver, as sent.
	Receiver string
	// ExternalURL is the address of the sending Alertmanager.
	ExternalURL string
	// Truncated counts the alerts that the sender left out because of max_alerts.
	Truncated int
	Alerts    []Alert
	// Invalid lists the first 100 entries that were not usable alerts.
	Invalid []Invalid
}

// ResolveExpired marks as resolved the alerts that have no status of their own
// and whose EndsAt is not after now, as Alertmanager's API does. A payload's
// status of "firing" does not prevent it: that says only that some alert fires.
func (p *Payload) ResolveExpired(now time.Time) {
	for i := range p.Alerts {
		if a := &p.Alerts[i]; a.Expires && !a.EndsAt.After(now) {
			a.Resolved = true
		}
	}
}

// Alert is one alert of a payload.
type Alert struct {
	// Resolved is the alert's own status or, if it has none, the payload's.
	// Any status but "resolved" counts as firing.
	Resolved bool
	// Expires says that the alert has an EndsAt and no status of its own, so
	// that it fires only until then. See [Payload.ResolveExpired].
	Expires bool
	// Labels is never empty; Annotations may be nil. Neither holds an empty
	// name or value.
	Labels, Annotations model.LabelSet
	// StartsAt and EndsAt are in UTC, and zero if absent or not RFC 3339.
	StartsAt, EndsAt time.Time
	// GeneratorURL and SilenceURL are as sent, and need not be URLs. Only
	// Grafana sends the second.
	GeneratorURL, SilenceURL string
}

// Invalid is an entry of the alerts array that was skipped.
type Invalid struct {
	// Index is the entry's position, from 0.
	Index  int    `json:"index"`
	Reason string `json:"reason"`
}
