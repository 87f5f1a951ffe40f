// Package provider is the contract between the outbox and the services that it
// delivers to, and holds what their senders share.
package provider

import (
	"context"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
)

// Sender delivers notifications to one destination. It is safe for concurrent
// use, and neither retries nor paces.
type Sender interface {
	// Send makes one attempt. Every error is a *Failure.
	Send(ctx context.Context, n notification.Notification) (Result, error)

	// Address reads the destination's secrets, and tells where they lead.
	Address() (Address, error)

	// Disconnect closes the connections that it keeps, and cuts no request off.
	// The Sender stays usable.
	Disconnect()
}

// IsEdit reports whether n changes a message that the destination has a receipt for.
func IsEdit(n notification.Notification) bool {
	return n.Receipt != "" && (n.Kind == notification.Refresh || n.Kind == notification.Close)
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
}

func (f *Failure) Error() string { return string(f.Reason) + ": " + f.Detail }
