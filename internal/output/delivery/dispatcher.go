// Package delivery empties the outboxes. Each destination has a queue of its
// own, so none waits for another. A worker leases a lane's next request,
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
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

// Options configures a Dispatcher or a Worker.
type Options struct {
	Ledger *ledger.Ledger
	// Quotas keeps the rate limits. Replicas that share it share them.
	Quotas  store.Store
	Metrics *Metrics
	Logger  *slog.Logger
	// Record, if set, takes the results of attempts in place of Ledger.
	Record func(context.Context, fingerprint.Fingerprint, incident.Event) (incident.Outcome, error)
	// Behind, if set, names the incidents to leave alone for now, because Ledger may owe what has been delivered.
	Behind func(fingerprint.Fingerprint) bool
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
	watch  watch
}

// New returns a Dispatcher, which delivers nothing until Configure.
func New(opts Options) *Dispatcher {
	d := &Dispatcher{Options: opts, draining: make(chan struct{}), retire: func() {}}
	d.watch.again = make(chan struct{}, 1)
	d.ctx, d.abort = context.WithCancel(context.Background())
	d.queues.Store(&map[string]*queue{})
	opts.Ledger.Watch(d.notice)
	opts.Ledger.OnOffer(d.offer)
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
	d.watch.started.Do(func() { d.running.Go(d.watchOutboxes) })
	d.Wake()
	for _, q := range queues {
		d.running.Go(func() {
			q.run(ctx)
			q.close()
			q.working.Wait()
			q.worker.destination.sender.Disconnect()
		})
	}
}

// Stop delivers what can go out at once, and abandons requests when ctx ends.
// The rest stays in the store.
func (d *Dispatcher) Stop(ctx context.Context) {
	defer context.AfterFunc(ctx, d.abort)()
	d.wakeWaiting()
	close(d.draining)
	d.running.Wait()
	d.abort()
}

// notice wakes the queues that a commit may have given work. Work that is due later than the
// next polls, such as a page that a storm may yet take, is left to them.
func (d *Dispatcher) notice(change *ledger.Change) {
	now := d.Ledger.Now()
	for _, lane := range change.Incident.Lanes {
		if now.Before(lane.Desk.Lease.Until) {
			continue
		}
		if next, found := lane.Desk.Next(); found && lane.Desk.DueAt(&next).Sub(now) <= 2*watchInterval {
			d.wake(lane.Destination)
		}
	}
}

func (d *Dispatcher) offer(o *ledger.Offer) {
	queues := *d.queues.Load()
	for _, lane := range o.Incident.Lanes {
		if q := queues[lane.Destination]; q != nil {
			q.take(o)
		}
	}
}

// Wake has every queue with entries look again, as when an incident is no longer Behind.
func (d *Dispatcher) Wake() { ring(d.watch.again) }

func ring(bell chan struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

func (d *Dispatcher) wake(destination string) {
	if q := (*d.queues.Load())[destination]; q != nil {
		ring(q.woken)
	}
}

// queue takes a Worker's steps in real time, with a goroutine for each attempt.
type queue struct {
	*Dispatcher
	worker   *Worker
	underWay atomic.Int64 // attempts
	working  sync.WaitGroup
	woken    chan struct{}

	taking sync.Mutex // held from choosing an offer until its attempt is counted
	closed bool       // to offers
}

func newQueue(d *Dispatcher, to *Destination) *queue {
	worker := NewWorker(d.Options, to)
	worker.busy = &d.busy
	return &queue{Dispatcher: d, worker: worker, woken: make(chan struct{}, 1)}
}

// run asks the store only once it has been woken, and for as long as there is work in sight.
func (q *queue) run(ctx context.Context) {
	var pause time.Duration
	for wakeable := true; q.await(ctx, pause, wakeable); {
		for pause, wakeable = 0, true; ctx.Err() == nil && q.underWay.Load() < int64(q.worker.attempts()); {
			var attempt *Attempt
			if attempt, pause, wakeable = q.worker.Next(ctx); attempt == nil {
				break
			}
			wakeable = true
			q.begin(attempt)
		}
	}
}

func (q *queue) take(o *ledger.Offer) {
	q.taking.Lock()
	defer q.taking.Unlock()
	if q.closed {
		return
	}
	if attempt := q.worker.Take(o, int(q.underWay.Load())); attempt != nil {
		q.begin(attempt)
	}
}

func (q *queue) close() {
	q.taking.Lock()
	defer q.taking.Unlock()
	q.closed = true
}

func (q *queue) begin(a *Attempt) {
	q.underWay.Add(1)
	q.working.Go(func() { q.deliver(q.ctx, a) })
}

// await reports whether to look for work. A pause of zero lasts until the queue is woken.
func (q *queue) await(ctx context.Context, pause time.Duration, wakeable bool) bool {
	var over <-chan time.Time
	if pause > 0 {
		over = time.After(pause)
	}
	woken := q.woken
	if !wakeable {
		woken = nil
	}
	select {
	case <-ctx.Done():
	case <-woken:
	case <-over:
	case <-q.draining:
		// An attempt that ends wakes the queue before it is counted out, and may leave more to do.
		if q.underWay.Load() == 0 && len(q.woken) == 0 {
			return false
		}
		select {
		case <-ctx.Done():
		case <-q.woken:
		case <-over:
		case <-time.After(ledger.PollInterval):
		}
	}
	return ctx.Err() == nil
}

func (q *queue) deliver(ctx context.Context, a *Attempt) {
	if end := q.watch.graceEnd(q.Ledger.Now()); end.After(a.graceEnd) {
		a.graceEnd = end
	}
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
	ring(q.woken)
	q.underWay.Add(-1)
	q.wake(q.worker.destination.Name) // after a reload, that is another queue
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
		switch outcome, err := q.worker.Record(ctx, fp, incident.Renew{Job: job}); {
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
