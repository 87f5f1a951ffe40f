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
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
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

const attemptsPerDestination = 32

// queue takes a Worker's steps in real time, with a goroutine for each attempt.
type queue struct {
	*Dispatcher
	worker  *Worker
	slots   chan struct{} // holds a token for each attempt
	working sync.WaitGroup
	woken   chan struct{}
}

func newQueue(d *Dispatcher, to *Destination) *queue {
	worker := NewWorker(d.Options, to)
	worker.busy = &d.busy
	return &queue{Dispatcher: d, worker: worker, slots: make(chan struct{}, attemptsPerDestination), woken: make(chan struct{}, 1)}
}

func (q *queue) run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case q.slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		// Read first: an attempt that ends during the fetch may leave more to do,
		// and so may a commit just before Stop.
		idle, stopping := len(q.slots) == 1, q.stopping()
		attempt, pause, wakeable := q.worker.Next(ctx)
		if attempt != nil {
			q.working.Go(func() { q.deliver(q.ctx, attempt) })
			continue
		}
		<-q.slots
		if wakeable && (pause == 0 || pause > ledger.PollInterval) {
			pause = ledger.PollInterval // another replica's work wakes nobody here
		}

		draining, woken := q.draining, q.woken
		if stopping {
			if idle {
				return
			}
			draining, wakeable = nil, true
		}
		if !wakeable {
			woken = nil
		}
		select {
		case <-ctx.Done():
		case <-draining:
		case <-woken:
		case <-time.After(pause):
		}
	}
}

func (q *queue) stopping() bool {
	select {
	case <-q.draining:
		return true
	default:
		return false
	}
}

func (q *queue) deliver(ctx context.Context, a *Attempt) {
	if grace := a.Grace(ctx); grace > 0 {
		sleep(ctx, grace)
	}
	send, err := a.Claim(ctx)
	if send {
		q.sendLeased(ctx, a)
	}
	for a.Settle(context.WithoutCancel(ctx)) != nil {
		if !sleep(ctx, StoreRetry) {
			break
		}
	}
	if err != nil {
		// The store is in trouble, and the lane still due: do not spin on it.
		sleep(ctx, ledger.PollInterval)
	}
	a.End()
	<-q.slots
	q.wake(q.worker.destination.Name)
}

// sendLeased renews the lease for as long as the request takes.
func (q *queue) sendLeased(ctx context.Context, a *Attempt) {
	sending, cancel := context.WithCancel(ctx)
	renewed := make(chan struct{})
	renewal := time.AfterFunc(renewEvery, func() {
		defer close(renewed)
		q.keepLease(sending, cancel, a.fingerprint, a.job)
	})
	a.Send(sending)
	cancel()
	if !renewal.Stop() {
		<-renewed // or it could outlive Stop, and the store
	}
}

// keepLease gives the request up once another worker has the job. While the
// store is away nobody can take it, so the request goes on.
func (q *queue) keepLease(ctx context.Context, giveUp func(), fp fingerprint.Fingerprint, job *incident.Job) {
	for ctx.Err() == nil {
		switch outcome, err := q.Ledger.ApplyOne(ctx, fp, incident.Renew{Job: job}); {
		case err != nil:
			sleep(ctx, StoreRetry)
		case outcome.Job == nil:
			giveUp()
		default:
			sleep(ctx, renewEvery)
		}
	}
}

// sleep reports whether it ran its course.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
