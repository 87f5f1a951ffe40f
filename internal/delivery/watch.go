package delivery

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

const (
	// watchInterval is how soon a replica sees the work that another one left. Its
	// own wakes it at once.
	watchInterval = time.Second
	// The first release does not keep the store's list of queues. So all outboxes are
	// counted at the start, countBatch at a time, and then one every recountEvery turns.
	countBatch   = 32
	recountEvery = 8
)

// watch is the one poll of all outboxes, so that an idle destination costs nothing.
type watch struct {
	started sync.Once
	again   chan struct{}

	mu        sync.Mutex
	storeAway bool
	backAt    time.Time
}

func (d *Dispatcher) watchOutboxes() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for turn, counted := 0, false; ; {
		if d.wakeWaiting() && !counted {
			counted = d.recount(d.names())
		}
		select {
		case <-d.draining:
			return
		case <-d.watch.again:
		case <-ticker.C:
			if turn++; turn%recountEvery == 0 && counted {
				names := d.names()
				d.recount(names[turn/recountEvery%max(len(names), 1):][:min(len(names), 1)])
			}
		}
	}
}

func (d *Dispatcher) names() []string { return slices.Sorted(maps.Keys(*d.queues.Load())) }

// wakeWaiting reports whether the store answered.
func (d *Dispatcher) wakeWaiting() bool {
	waiting, err := d.Ledger.Waiting(d.ctx)
	d.watch.noteStore(err == nil, d.Ledger.Now())
	for _, name := range waiting {
		d.wake(name)
	}
	return err == nil
}

func (d *Dispatcher) recount(destinations []string) bool {
	for names := range slices.Chunk(destinations, countBatch) {
		outboxes := make([]store.Index, len(names))
		for i, name := range names {
			outboxes[i] = ledger.Outbox(name)
		}
		counts, err := d.Ledger.Store.Count(d.ctx, outboxes)
		if err != nil {
			return false
		}
		for i, count := range counts {
			if count > 0 {
				d.wake(names[i])
			}
		}
	}
	return true
}

func (w *watch) noteStore(up bool, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if up && w.storeAway {
		w.backAt = now
	}
	w.storeAway = !up
}

// graceEnd is for a queue that slept through an outage: see Attempt.Grace.
func (w *watch) graceEnd(now time.Time) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.storeAway {
		return now.Add(outageGrace)
	}
	return w.backAt.Add(outageGrace)
}
