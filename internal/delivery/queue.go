package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/ledger"
)

const (
	workersPerDestination = 32
	fetchSize             = 2 * workersPerDestination
	// A fetched order is trusted this long, so that under a rate limit each
	// request goes to what is most urgent by then.
	fetchLifetime = 100 * time.Millisecond
	// After an outage of the store, a worker whose lease ran out meanwhile has
	// this long to renew it or to record its delivery.
	outageGrace = 3 * storeRetry
)

type laneID struct {
	destination string
	fingerprint fingerprint.Fingerprint
}

// queue hands one destination's due lanes to workers, at its pace.
type queue struct {
	*Dispatcher
	destination *Destination
	pacer       *pacer
	editPacer   *pacer // has no limit, and keeps only a Retry-After
	workers     chan struct{}
	working     sync.WaitGroup
	woken       chan struct{}

	fetched   []ledger.DueLane
	fetchedAt time.Time
	storeAway bool
	graceEnd  time.Time
}

func newQueue(d *Dispatcher, destination *Destination) *queue {
	return &queue{
		Dispatcher:  d,
		destination: destination,
		pacer:       &pacer{store: d.Quotas, limit: destination.RateLimit, sender: destination.sender, now: d.Ledger.Now},
		editPacer:   &pacer{store: d.Quotas, scope: "/edits", sender: destination.sender, now: d.Ledger.Now},
		workers:     make(chan struct{}, workersPerDestination),
		woken:       make(chan struct{}, 1),
	}
}

func (q *queue) run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case q.workers <- struct{}{}:
		case <-ctx.Done():
			return
		}
		// Read first: a worker that ends during the fetch may leave more to do,
		// and so may a commit just before Stop.
		idle, stopping := len(q.workers) == 1, q.stopping()
		fp, pause, wakeable := q.next(ctx)
		if fp != "" {
			q.start(fp)
			continue
		}
		<-q.workers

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

// next returns a lane to work on. Failing that it says how long to wait, and
// whether new work would end the wait.
func (q *queue) next(ctx context.Context) (fp fingerprint.Fingerprint, pause time.Duration, wakeable bool) {
	now := q.Ledger.Now()
	if len(q.fetched) == 0 || now.Sub(q.fetchedAt) > fetchLifetime {
		skipped := false
		due, next, err := q.Ledger.DueLanes(ctx, q.destination.Name, fetchSize, func(fp fingerprint.Fingerprint) bool {
			skip := q.elsewhere(fp)
			skipped = skipped || skip
			return skip
		})
		if err != nil {
			q.storeAway = true
			return "", ledger.PollInterval, false
		}
		if q.storeAway {
			q.storeAway, q.graceEnd = false, q.Ledger.Now().Add(outageGrace)
		}
		q.destination.health.noteOutbox(q.Dispatcher, len(due) == 0 && next.IsZero() && !skipped)
		q.fetched, q.fetchedAt = due[:0], now
		for _, lane := range due {
			if _, taken := q.busy.Load(laneID{q.destination.Name, lane.Fingerprint}); !taken {
				q.fetched = append(q.fetched, lane)
			}
		}
		if len(q.fetched) == 0 && !next.IsZero() {
			return "", min(next.Sub(now), ledger.PollInterval), true
		} else if len(q.fetched) == 0 {
			return "", ledger.PollInterval, true
		}
	}
	if wait := q.pacer.take(ctx, waiter{destination: q.destination.Name, urgency: q.fetched[0].Urgency}); wait > 0 {
		return "", wait, false
	}
	fp, q.fetched = q.fetched[0].Fingerprint, q.fetched[1:]
	return fp, 0, false
}

func (q *queue) elsewhere(fp fingerprint.Fingerprint) bool {
	return q.Elsewhere != nil && q.Elsewhere(fp, q.destination.Name)
}

func (q *queue) start(fp fingerprint.Fingerprint) {
	lane, graceEnd := laneID{q.destination.Name, fp}, q.graceEnd
	q.busy.Store(lane, nil)
	q.working.Go(func() {
		q.awaitLeaseholder(q.ctx, fp, graceEnd)
		if err := q.deliver(q.ctx, fp); err != nil {
			// The store is in trouble, and the lane still due: do not spin on it.
			sleep(q.ctx, ledger.PollInterval)
		}
		q.busy.Delete(lane)
		<-q.workers
		q.wake(lane.destination)
	})
}

// awaitLeaseholder waits until graceEnd if the lane is due only because its
// lease ran out.
func (q *queue) awaitLeaseholder(ctx context.Context, fp fingerprint.Fingerprint, graceEnd time.Time) {
	if !q.Ledger.Now().Before(graceEnd) {
		return
	}
	incidents, err := q.Ledger.Read(ctx, ledger.Lookup{Fingerprint: fp})
	if err == nil {
		if lane := incidents[0].Lane(q.destination.Name); lane == nil || !lane.Outbox.Leased() {
			return
		}
	}
	sleep(ctx, graceEnd.Sub(q.Ledger.Now()))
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
