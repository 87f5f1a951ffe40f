package delivery

import (
	"sync"
	"time"
)

// watchInterval is how soon a replica sees the work that another one left, and that the
// store has lost writes. Its own work wakes it at once.
const watchInterval = time.Second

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
	for {
		d.wakeWaiting()
		select {
		case <-d.draining:
			return
		case <-d.watch.again:
		case <-ticker.C:
		}
	}
}

func (d *Dispatcher) wakeWaiting() {
	waiting, err := d.Ledger.Waiting(d.ctx)
	d.watch.noteStore(err == nil, d.Ledger.Now())
	for _, name := range waiting {
		d.wake(name)
	}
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
