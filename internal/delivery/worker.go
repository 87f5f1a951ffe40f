package delivery

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/ledger"
)

const (
	fetchSize = 2 * attemptsPerDestination
	// A fetched order is trusted this long, so that under a rate limit each
	// request goes to what is most urgent by then.
	fetchLifetime = 100 * time.Millisecond
	// After an outage of the store, a worker whose lease ran out meanwhile has
	// this long to renew it or to record its delivery.
	outageGrace = 3 * StoreRetry
)

type laneID struct {
	destination string
	fingerprint fingerprint.Fingerprint
}

// Worker delivers from one ledger to one destination, in steps that never sleep.
// Its clock is the ledger's. Only one goroutine calls Next; attempts may overlap.
type Worker struct {
	Options
	destination *Destination
	pacer       *pacer
	editPacer   *pacer // has no limit, and keeps only a Retry-After
	// busy holds the laneID of each attempt under way. Its lease does not say so
	// once the store has been away for longer.
	busy *sync.Map

	fetched   []ledger.DueLane
	fetchedAt time.Time
	storeAway bool
	graceEnd  time.Time
}

// NewWorker returns a Worker, for those who take its steps themselves.
func NewWorker(opts Options, d *Destination) *Worker {
	if opts.Random == nil {
		opts.Random = rand.Uint64
	}
	return &Worker{
		Options: opts, destination: d, busy: new(sync.Map),
		pacer:     &pacer{store: opts.Quotas, limit: d.RateLimit, sender: d.sender, now: opts.Ledger.Now},
		editPacer: &pacer{store: opts.Quotas, scope: "/edits", sender: d.sender, now: opts.Ledger.Now},
	}
}

// Next begins an attempt at the most urgent lane that is due. Failing that it says
// how long to wait, which is zero if no work is in sight, and whether new work
// would end the wait.
func (w *Worker) Next(ctx context.Context) (a *Attempt, pause time.Duration, wakeable bool) {
	now := w.Ledger.Now()
	if len(w.fetched) == 0 || now.Sub(w.fetchedAt) > fetchLifetime {
		skipped := false
		due, next, err := w.Ledger.DueLanes(ctx, w.destination.Name, fetchSize, func(fp fingerprint.Fingerprint) bool {
			skip := w.elsewhere(fp)
			skipped = skipped || skip
			return skip
		})
		if err != nil {
			w.storeAway = true
			return nil, ledger.PollInterval, false
		}
		if w.storeAway {
			w.storeAway, w.graceEnd = false, w.Ledger.Now().Add(outageGrace)
		}
		w.destination.health.noteOutbox(w.Ledger, len(due) == 0 && next.IsZero() && !skipped)
		w.fetched, w.fetchedAt = due[:0], now
		for _, lane := range due {
			if _, taken := w.busy.Load(laneID{w.destination.Name, lane.Fingerprint}); !taken {
				w.fetched = append(w.fetched, lane)
			}
		}
		if len(w.fetched) == 0 && !next.IsZero() {
			return nil, next.Sub(now), true
		} else if len(w.fetched) == 0 {
			return nil, 0, true
		}
	}
	if wait := w.pacer.take(ctx, waiter{destination: w.destination.Name, urgency: w.fetched[0].Urgency}); wait > 0 {
		return nil, wait, false
	}
	a, w.fetched = &Attempt{worker: w, fingerprint: w.fetched[0].Fingerprint, graceEnd: w.graceEnd}, w.fetched[1:]
	w.busy.Store(laneID{w.destination.Name, a.fingerprint}, nil)
	return a, 0, false
}

func (w *Worker) elsewhere(fp fingerprint.Fingerprint) bool {
	return w.Elsewhere != nil && w.Elsewhere(fp, w.destination.Name)
}
