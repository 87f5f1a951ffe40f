// Package explain says what would become of an alert, and why. The gate does
// the deciding; this package puts it into words.
package explain

import (
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

// The JSON names in this file are promised to API clients.

// Explanation is what would happen if an alert fired now.
type Explanation struct {
	// Labels are the alert's, as they were read.
	Labels model.LabelSet `json:"labels"`

	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
	Fields      []Field                 `json:"fields"`
	Hashed      string                  `json:"hashed"`
	// FingerprintReason is given if the configured fields are not all that there is to it.
	FingerprintReason string `json:"fingerprint_reason,omitzero"`

	Severity       routing.Severity `json:"severity"`
	SeverityReason string           `json:"severity_reason"`

	// BeatOf has the sources of the heartbeats that take the alert, before any other rule.
	BeatOf []incident.BeatSource `json:"beat_of,omitempty"`

	Drop      *Drop   `json:"drop"`
	FirstSeen []Event `json:"first_seen"`
	// Routes is empty if a drop or first-seen rule takes the alert.
	Routes    []Route    `json:"routes"`
	Overrides []Override `json:"overrides,omitempty"`

	// Without StateKnown there is no state. There is no decision or notification either,
	// unless OnJournal: they are then what this replica would do without the store.
	StateKnown bool `json:"state_known"`
	OnJournal  bool `json:"on_journal,omitzero"`
	// State is the incident's before the alert, and empty if there is none.
	State         incident.State    `json:"state,omitzero"`
	Decision      incident.Decision `json:"decision,omitzero"`
	Reasons       []string          `json:"reasons"`
	Notifications []Notification    `json:"notifications"`
	// Acknowledged is the incident's before the alert.
	Acknowledged message.Acknowledged `json:"acknowledged,omitzero"`
	// Folded are the destinations at which a storm would take the opening.
	Folded []string `json:"folded,omitempty"`
	// Muted says that Alertmanager would not send the alert.
	Muted bool `json:"muted,omitzero"`

	hashedLabels model.LabelSet // nil unless they were hashed in place of the fields
}

// Field is one part of a fingerprint or a signature.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Drop is why an alert reaches no destination.
type Drop struct {
	Tag string `json:"tag"`
	// Matchers is empty if no rule matches, and the fingerprint was dropped for good earlier.
	Matchers  string `json:"matchers,omitzero"`
	Permanent bool   `json:"permanent"`
}

// Event is the alert as a first-seen kind sees it.
type Event struct {
	Kind      string  `json:"kind"`
	Signature string  `json:"signature"`
	Fields    []Field `json:"fields"`
	// First is nil if the state is not known.
	First       *bool      `json:"first"`
	FirstSeen   *time.Time `json:"first_seen,omitzero"`
	CanonicalID string     `json:"canonical_id,omitzero"`
}

// Route is one that the alert ends at, with its own conditions.
type Route struct {
	Path         string           `json:"path"`
	Matchers     string           `json:"matchers,omitzero"`
	MinSeverity  routing.Severity `json:"min_severity,omitzero"`
	Receivers    []string         `json:"receivers,omitempty"`
	Destinations []string         `json:"destinations"`
	Policy       Policy           `json:"policy"`
}

// Override is a destination at which overrides apply, and the policy that they leave.
type Override struct {
	Destination string   `json:"destination"`
	Paths       []string `json:"paths"`
	Policy      Policy   `json:"policy"`
}

// Policy is spelt as in the configuration.
type Policy struct {
	Cooldown     model.Duration     `json:"cooldown"`
	MaxHold      model.Duration     `json:"max_hold"`
	ResolveAfter model.Duration     `json:"resolve_after"`
	RemindEvery  model.Duration     `json:"remind_every"`
	StaleAfter   model.Duration     `json:"stale_after"`
	Escalation   routing.Escalation `json:"escalation"`

	// The rest are left out if they are off.
	MaxResolveAfter model.Duration `json:"max_resolve_after,omitzero"`
	NewsAfter       model.Duration `json:"news_after,omitzero"`
	Wait            model.Duration `json:"wait,omitzero"`
	AckTimeout      model.Duration `json:"ack_timeout,omitzero"`
	Spread          *Spread        `json:"spread,omitzero"`
	Storm           *Storm         `json:"storm,omitzero"`
}

// Spread is a route's spread section.
type Spread struct {
	Factor     float64        `json:"factor"`
	MinMembers int            `json:"min_members"`
	Settle     model.Duration `json:"settle"`
}

// Storm is a route's storm section.
type Storm struct {
	After  int              `json:"after"`
	Window model.Duration   `json:"window"`
	Gather model.Duration   `json:"gather"`
	By     model.LabelNames `json:"by"`
}

// Notification is one that would be sent.
type Notification struct {
	Destination string           `json:"destination"`
	Kind        string           `json:"kind"`
	Severity    routing.Severity `json:"severity"`
	Key         string           `json:"key"`
	Title       string           `json:"title"`
	Text        string           `json:"text"`
	Links       []message.Link   `json:"links"`
}
