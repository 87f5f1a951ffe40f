// Package destination is the contract of a provider, and the HTTP client that
// providers share. Each provider is a package below this one, listed in providers.
//
// What only some providers can do is a further interface, which their Provider or
// Sender implements and the caller tests for, as with EditLimiter.
package destination

import (
	"context"
	"log/slog"
	"time"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
)

// Provider is a service, with the settings of one destination.
type Provider interface {
	Traits() notification.Traits
	// DefaultRateLimit is the service's own limit, or zero if it has none.
	DefaultRateLimit() RateLimit
	Markup() *message.Markup
	// UsesHTTP reports whether the keys timeout, http_config, title, text and links apply.
	UsesHTTP() bool
	// Warnings says what is risky about this use of it, each with a remedy.
	Warnings(Use) []string
	// Address reads the destination's secrets, and tells where they lead.
	Address() (Address, error)
	// NewSender reads no secret and makes no request.
	NewSender(Tools) Sender
}

// Templated is a Provider that has templates of its own. Its Sender finds what
// they gave in message.Message.Values.
type Templated interface {
	Templates() []Template
}

// Template is a provider's key whose value is a template.
type Template struct {
	Name string
	At   strictyaml.Value
	// Addresses says that it chooses where a message goes.
	Addresses bool
}

// Role is what a log destination stands for in a shadow run, so that its lines count as pages or posts.
type Role string

// The values of stands_for.
const (
	PagerDuty    Role = "pagerduty"
	SlackBot     Role = "slack_bot"
	SlackWebhook Role = "slack_webhook"
)

// RateLimit paces a destination. The zero value is no limit.
type RateLimit struct {
	PerMinute float64
	Burst     int
}

// Use is how a configuration uses a destination.
type Use struct {
	Name     string
	Provider Provider
	// EscalatesByUpdate is set if some route can raise an open incident's severity here.
	EscalatesByUpdate bool
	// OmitsClosings is send_resolved: false.
	OmitsClosings bool
	// Earlier are the destinations declared above this one.
	Earlier []Use
}

// Tools are what a Sender works with. One that embeds them has its Disconnect.
type Tools struct {
	*Client
	Renderer *message.Renderer
	Logger   *slog.Logger
}

// Sender delivers notifications to one destination. It is safe for concurrent
// use, and neither retries nor paces.
type Sender interface {
	// Send makes one attempt. Every error is a *Failure.
	Send(ctx context.Context, n notification.Notification) (Result, error)

	// Address is that of its Provider.
	Address() (Address, error)

	// Disconnect closes the connections that it keeps, and cuts no request off.
	// The Sender stays usable.
	Disconnect()
}

// EditLimiter is a Sender whose service limits edits apart from other requests.
// A Retry-After on an edit (Failure.OfEdit) then holds up only the other edits.
type EditLimiter interface {
	// IsEdit reports whether sending n counts against the limit on edits.
	IsEdit(n notification.Notification) bool
}

// Result is a successful attempt.
type Result struct {
	// Receipt replaces the stored one, unless it is empty.
	Receipt notification.Receipt
	// Skipped says that no request was needed, as for an edit that changes nothing.
	Skipped bool
}

// Address holds short hashes, which are stored and give no secret away.
type Address struct {
	// Place is equal for destinations that reach the same service or channel.
	Place string
	// Quota is equal for destinations that the provider limits together.
	Quota string
}

// Reason classifies a failure. It is a metric label.
type Reason string

// Only Content is ever given up; the others are retried until they are mended.
const (
	Network     Reason = "network"
	Timeout     Reason = "timeout"
	ServerError Reason = "server_error"
	RateLimited Reason = "rate_limited"
	Credential  Reason = "credential" // a key, token, URL or channel that is refused or unreadable
	Content     Reason = "content"    // the message itself was refused
)

// Reasons lists every Reason.
var Reasons = []Reason{Network, Timeout, ServerError, RateLimited, Credential, Content}

// Failure is an attempt that did not deliver.
type Failure struct {
	Reason Reason
	// Detail is logged and stored: one short line, free of secrets and URLs.
	Detail     string
	RetryAfter time.Duration
	// OfEdit says that the request was an edit, which is limited apart from posts.
	OfEdit bool
	// OfLane says that only this incident's own channel was refused, so others may still get through.
	OfLane bool
}

func (f *Failure) Error() string { return string(f.Reason) + ": " + f.Detail }
