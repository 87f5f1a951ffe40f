// Package delivery empties the outboxes. Each destination has a queue of its
// own, so none waits for another. A worker leases the first item of a lane,
// sends it, and only then records it as delivered: a crash repeats a
// notification and never loses one.
package delivery

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

// Options configures a Dispatcher or a Worker.
type Options struct {
	Ledger *ledger.Ledger
	// Quotas keeps the rate limits. Replicas that share it share them.
	Quotas  store.Store
	Metrics *Metrics
	Logger  *slog.Logger
	// Elsewhere, if set, names the lanes to leave alone for now, because another
	// dispatcher has a copy of them.
	Elsewhere func(fp fingerprint.Fingerprint, destination string) bool
	// Moved, if set, brings the places in the ledger's Env up to date. It is
	// called before a claim, if the sender leads to another.
	Moved func()
	// Random, if set, is the source of lease owners and jitter.
	Random func() uint64
}

// Dispatcher delivers what one ledger has queued.
type Dispatcher struct {
	Options

	// ctx outlives a reload, so that requests under way are not cut off.
	ctx      context.Context
	abort    context.CancelFunc
	draining chan struct{}
	running  sync.WaitGroup

	busy sync.Map // shared by its workers, across reloads

	queues atomic.Pointer[map[string]*queue]
	retire context.CancelFunc // ends the loops of the current queues
}

// New returns a Dispatcher, which delivers nothing until Configure.
func New(opts Options) *Dispatcher {
	d := &Dispatcher{Options: opts, draining: make(chan struct{}), retire: func() {}}
	d.ctx, d.abort = context.WithCancel(context.Background())
	d.queues.Store(&map[string]*queue{})
	opts.Ledger.Watch(d.notice)
	return d
}

// Configure starts delivering to these destinations in place of those before.
// It must not be called concurrently with itself or Stop.
func (d *Dispatcher) Configure(destinations Destinations) {
	d.retire()
	ctx, retire := context.WithCancel(d.ctx)
	d.retire = retire

	queues := make(map[string]*queue, len(destinations))
	for _, destination := range destinations {
		d.Metrics.add(destination.Name)
		queues[destination.Name] = newQueue(d, destination)
	}
	d.queues.Store(&queues)
	for _, q := range queues {
		d.running.Go(func() {
			q.run(ctx)
			q.working.Wait()
			q.worker.destination.sender.Disconnect()
		})
	}
}

// Stop delivers what can go out at once, and abandons requests when ctx ends.
// The rest stays in the store.
func (d *Dispatcher) Stop(ctx context.Context) {
	close(d.draining)
	defer context.AfterFunc(ctx, d.abort)()
	d.running.Wait()
	d.abort()
}

// notice wakes the queues that a commit may have given work.
func (d *Dispatcher) notice(change *ledger.Change) {
	for i := range change.Incident.Lanes {
		if lane := &change.Incident.Lanes[i]; len(lane.Outbox.Items) > 0 && !lane.Outbox.Leased() {
			d.wake(lane.Destination)
		}
	}
}

// Wake has every queue look again, as when a lane is no longer Elsewhere.
func (d *Dispatcher) Wake() {
	for destination := range *d.queues.Load() {
		d.wake(destination)
	}
}

func (d *Dispatcher) wake(destination string) {
	if q := (*d.queues.Load())[destination]; q != nil {
		select {
		case q.woken <- struct{}{}:
		default:
		}
	}
}
