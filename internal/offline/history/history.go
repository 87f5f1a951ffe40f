// Package history records the webhooks that alertgate receives, and reads past
// alerts back, from those recordings or from Prometheus.
package history

import (
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/alertgate/alertgate/internal/output/message"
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

// Of yields entries that are in memory.
func Of(entries []Entry) Source {
	return func(context.Context) iter.Seq2[Entry, error] {
		return func(yield func(Entry, error) bool) {
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}

// Observer is told how reading goes. A Source that is read by several
// goroutines calls it from each.
type Observer interface {
	// Warn reports something that was passed over, again on each reading.
	Warn(text string)
	// Progress is called often with the share read, and with 1 when reading stops.
	Progress(share float64)
}

// batchAlerts is how far reading runs ahead of its consumer.
const batchAlerts = 256

// sourceOf makes a Source of a function that reads until emit returns false. It
// runs that on a goroutine of its own, so that decoding overlaps with deciding.
func sourceOf(observer Observer, read func(ctx context.Context, emit func(Entry) bool) error) Source {
	return func(ctx context.Context) iter.Seq2[Entry, error] {
		return func(yield func(Entry, error) bool) {
			var err error
			var reading sync.WaitGroup
			batches, stop := make(chan []Entry), make(chan struct{})
			defer reading.Wait()
			defer close(stop)
			reading.Go(func() {
				defer close(batches)
				b := batcher{out: batches, stop: stop}
				err = read(ctx, b.add)
				b.flush()
				observer.Progress(1)
			})
			for batch := range batches {
				for _, entry := range batch {
					if !yield(entry, nil) {
						return
					}
				}
			}
			if err != nil {
				yield(Entry{}, err)
			}
		}
	}
}

type batcher struct {
	out     chan<- []Entry
	stop    <-chan struct{}
	entries []Entry
	alerts  int
}

func (b *batcher) add(entry Entry) bool {
	b.entries, b.alerts = append(b.entries, entry), b.alerts+max(len(entry.Payload.Alerts), 1)
	return b.alerts < batchAlerts || b.flush()
}

func (b *batcher) flush() bool {
	select {
	case b.out <- b.entries:
		b.entries, b.alerts = nil, 0
		return true
	case <-b.stop:
		return false
	}
}

const (
	barWidth        = 40
	eraseLine       = "\r\x1b[K"
	maxWarningBytes = 1000
)

// Console is an Observer that prints each warning once, and draws a progress
// bar if it writes to a terminal.
type Console struct {
	out      io.Writer
	terminal bool

	mu      sync.Mutex
	warned  map[string]bool
	percent int // as drawn; -1 without a bar
}

// NewConsole returns a Console that writes to out.
func NewConsole(out io.Writer) *Console {
	c := &Console{out: out, warned: map[string]bool{}, percent: -1}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		c.terminal = term.IsTerminal(int(file.Fd()))
	}
	return c
}

// Warn implements Observer.
func (c *Console) Warn(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.warned[text] {
		c.warned[text] = true
		c.erase()
		fmt.Fprintln(c.out, "warning:", message.Line(text, maxWarningBytes))
	}
}

// Progress implements Observer.
func (c *Console) Progress(share float64) {
	if !c.terminal {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if percent := int(share * 100); percent >= 100 {
		c.erase()
	} else if percent > c.percent {
		c.percent = percent
		fmt.Fprintf(c.out, "\rReading history [%-*s] %2d%%", barWidth, strings.Repeat("=", percent*barWidth/100), percent)
	}
}

func (c *Console) erase() {
	if c.percent >= 0 {
		c.percent = -1
		fmt.Fprint(c.out, eraseLine)
	}
}
