// Package history records the webhooks that alertgate receives, and reads past
// alerts back, from those recordings or from Prometheus.
package history

import (
	"context"
	"iter"
	"time"

	"github.com/alertgate/alertgate/receiver"
)

// Entry is one webhook, and when it arrived.
type Entry struct {
	At      time.Time
	Payload receiver.Payload
}

// Source yields entries in order of time, and ends after the first error. It
// streams, and each call starts from the beginning.
type Source func(context.Context) iter.Seq2[Entry, error]
