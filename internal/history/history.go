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

// Observer is told how reading goes. A Source that is read by several
// goroutines calls it from each.
type Observer interface {
	// Warn reports something that was passed over, again on each reading.
	Warn(text string)
	// Progress is called often with the share read, and with 1 when reading stops.
	Progress(share float64)
}

// sourceOf makes a Source of a function that reads until emit returns false.
func sourceOf(observer Observer, read func(ctx context.Context, emit func(Entry) bool) error) Source {
	return func(ctx context.Context) iter.Seq2[Entry, error] {
		return func(yield func(Entry, error) bool) {
			err := read(ctx, func(e Entry) bool { return yield(e, nil) })
			if observer.Progress(1); err != nil {
				yield(Entry{}, err)
			}
		}
	}
}
