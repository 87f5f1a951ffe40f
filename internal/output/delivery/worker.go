package delivery

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

const (
	// On a slow link an attempt spends most of its time waiting for the store, so
	// minAttempts more may overlap for each slowLink that a fetch takes.
	minAttempts, maxAttempts = 64, 256
	slowLink                 = 50 * time.Millisecond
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
	backlog   backlog
	latency   atomic.Int64 // of the store, as the latest fetches suggest
	storeAway bool
	graceEnd  time.Time
}

// NewWorker returns a Worker, for those who take its steps themselves.
func NewWorker(opts Options, d *Destination) *Worker {
	if opts.Random == nil {
		opts.Random = rand.Uint64
	}
	if opts.Record == nil {
		opts.Record = opts.Ledger.ApplyOne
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
	if len(w.fetched) == 0 || now.Sub(w.fetchedAt) > w.trustFor() {
		skipped := false
		w.backlog.beginFetch()
		due, next, err := w.Ledger.DueLanes(ctx, w.destination.Name, 2*w.attempts(), func(fp fingerprint.Fingerprint) bool {
			skip := w.behind(fp)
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
		// It falls at once and rises slowly, since a busy processor is no slow link.
		took := w.Ledger.Now().Sub(now)
		w.latency.Store(int64(min(took, w.storeLatency()+slowLink)))
		w.fetched, w.fetchedAt = due[:0], now
		for _, lane := range due {
			if _, taken := w.busy.Load(laneID{w.destination.Name, lane.Fingerprint}); !taken {
				w.fetched = append(w.fetched, lane)
			}
		}
		w.backlog.endFetch(len(w.fetched), when.Earliest(next, now.Add(w.trustFor())))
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
	w.backlog.attempted()
	if _, taken := w.busy.LoadOrStore(laneID{w.destination.Name, a.fingerprint}, nil); taken { // by Take, since the fetch
		w.pacer.refund()
		return w.Next(ctx)
	}
	return a, 0, false
}

func (w *Worker) storeLatency() time.Duration { return time.Duration(w.latency.Load()) }

// trustFor is how long what was read from the store may be acted on.
func (w *Worker) trustFor() time.Duration { return fetchLifetime + 8*w.storeLatency() }

// attempts is how many may overlap.
func (w *Worker) attempts() int {
	return min(minAttempts*(1+int(w.storeLatency()/slowLink)), maxAttempts)
}

func (w *Worker) behind(fp fingerprint.Fingerprint) bool { return w.Behind != nil && w.Behind(fp) }

const (
	firstBackoff  = 500 * time.Millisecond
	maxBackoff    = 30 * time.Second
	maxRetryAfter = time.Hour
	// Renewals may fail for twice this long before the lease runs out.
	renewEvery = ticket.LeaseTime * 3 / 10
	// StoreRetry is the time between tries to renew a lease or record a result.
	StoreRetry = 500 * time.Millisecond
)

// Attempt is one try at a lane's next request. Its steps are Grace, Claim,
// Send if Claim allows it, Settle and End. Any time may pass between them.
type Attempt struct {
	worker       *Worker
	fingerprint  fingerprint.Fingerprint
	graceEnd     time.Time
	owner        ticket.Owner
	early        *earlyLease // nil unless Take began it
	job          *incident.Job
	notification notification.Notification
	result       incident.Event // for Settle to record, if there is any
}

// Grace says how long to wait before Claim. Just after an outage, a lane that is
// due only because its lease ran out is left to the holder of that lease.
func (a *Attempt) Grace(ctx context.Context) time.Duration {
	w := a.worker
	if a.early != nil || !w.Ledger.Now().Before(a.graceEnd) {
		return 0
	}
	if incidents, err := w.Ledger.Read(ctx, ledger.Lookup{Fingerprint: a.fingerprint}); err == nil {
		if lane := incidents[0].Lane(w.destination.Name); lane == nil || !lane.Desk.Leased() {
			return 0
		}
	}
	return a.graceEnd.Sub(w.Ledger.Now())
}

// Claim leases the request, and reports whether to Send it. Its errors are the store's.
func (a *Attempt) Claim(ctx context.Context) (send bool, err error) {
	w := a.worker
	if a.early != nil {
		err = a.finishEarlyClaim(ctx)
	} else {
		w.noticeMove()
		a.owner = ticket.Owner(w.Random() | 1)
		err = a.claim(ctx)
	}
	// The scratch store may have taken the incident while the claim waited for a frozen store.
	if a.job != nil && err == nil && !w.behind(a.fingerprint) {
		return true, nil
	}
	w.pacer.refund()
	if a.job != nil {
		a.result = incident.Released{Job: a.job}
	}
	return false, err
}

// Send makes one request. If ctx ends first, the lease is released.
func (a *Attempt) Send(ctx context.Context) { a.result = a.worker.send(ctx, a.job, a.notification) }

// Settle records the result. After an error, call it again every StoreRetry:
// forgetting a delivery would repeat it.
func (a *Attempt) Settle(ctx context.Context) (err error) {
	if a.result != nil {
		_, err = a.worker.Record(ctx, a.fingerprint, a.result)
	}
	if errors.Is(err, wire.ErrNewer) {
		return nil // no retry can write that record, and each would keep a place from the other lanes
	}
	return err
}

// End lets Next choose the lane again.
func (a *Attempt) End() { a.worker.busy.Delete(laneID{a.worker.destination.Name, a.fingerprint}) }

// noticeMove lets the lane record the place that a rewritten secret leads to.
func (w *Worker) noticeMove() (moved bool) {
	if w.Moved == nil {
		return false
	}
	address, _ := w.destination.sender.Address() // the attempt reports the error
	if moved = address.Place != "" && address.Place != w.Ledger.Env().Destinations[w.destination.Name].Place; moved {
		w.Moved()
	}
	return moved
}

// claim leases a lane's next request and writes it out. It leaves no job if there
// is none to be had. With an error it leaves the job that may have been leased.
func (a *Attempt) claim(ctx context.Context) error {
	w := a.worker
	name, claimedAt := w.destination.Name, w.Ledger.Now()
	outcomes, err := w.Ledger.Apply(ctx, ledger.Op{
		Fingerprint: a.fingerprint, Event: incident.Claim{Destination: name, Owner: a.owner}, FoundIn: ledger.Outbox(name),
	})
	if err != nil {
		a.job = &incident.Job{Destination: name, Job: ticket.Job{Owner: a.owner}}
		return err
	}
	if a.job = outcomes[0].Job; a.job == nil {
		return nil
	}
	return a.write(ctx, claimedAt)
}

// write makes the notification of a job that is leased.
func (a *Attempt) write(ctx context.Context, claimedAt time.Time) error {
	w := a.worker
	inc, err := w.Ledger.ReadFor(ctx, a.fingerprint, a.job)
	if err != nil {
		return err
	}
	// After a pause of the process, or a slow store, the job may be another's.
	if w.Ledger.Now().Sub(claimedAt) > renewEvery {
		if outcome, err := w.Ledger.ApplyOne(ctx, a.fingerprint, incident.Renew{Job: a.job}); err != nil {
			return err
		} else if outcome.Job == nil {
			a.job = nil
			return nil
		}
	}
	a.notification = inc.Notification(a.job, w.Ledger.Env())
	return nil
}

// send returns the event that records the result.
func (w *Worker) send(ctx context.Context, job *incident.Job, n notification.Notification) incident.Event {
	started := w.Ledger.Now()
	if wait := w.editWait(ctx, n); wait > 0 {
		w.pacer.refund()
		return incident.Failed{Job: job, Started: started, Error: editsPaused.Error(), RetryIn: wait}
	}
	result, err := w.destination.sender.Send(ctx, n)
	var failure *destination.Failure
	switch {
	case err == nil && result.Skipped:
		w.pacer.refund()
		return incident.Delivered{Job: job, At: w.Ledger.Now()}
	case err == nil:
		w.succeeded(n, started)
		return incident.Delivered{Job: job, At: w.Ledger.Now(), Receipt: result.Receipt}
	case ctx.Err() != nil:
		return incident.Released{Job: job}
	case !errors.As(err, &failure):
		failure = &destination.Failure{Reason: destination.Network, Detail: "the sender failed"}
	}

	w.failed(ctx, job, n, started, failure)
	return incident.Failed{
		Job: job, Started: started, Error: failure.Error(), Refused: failure.Reason == destination.Content,
		RetryIn: max(backoff(job.Attempts, float64(w.Random())/(1<<64)), min(failure.RetryAfter, maxRetryAfter)),
	}
}

var editsPaused = &destination.Failure{Reason: destination.RateLimited, Detail: "edits wait for the end of a Retry-After"}

// editWait says how long n must wait if it is an edit, and edits were told to.
func (w *Worker) editWait(ctx context.Context, n notification.Notification) time.Duration {
	if limiter, ok := w.destination.sender.(destination.EditLimiter); !ok || !limiter.IsEdit(n) {
		return 0
	}
	return w.editPacer.take(ctx, waiter{})
}

// backoff doubles with each attempt. jitter, from 0 to 1, spreads the lanes
// that failed together.
func backoff(attempts int, jitter float64) time.Duration {
	longest := when.Doubled(2*firstBackoff, attempts, maxBackoff)
	return longest/2 + time.Duration(jitter*float64(longest/2))
}

func (w *Worker) succeeded(n notification.Notification, started time.Time) {
	w.Metrics.delivered(n, w.Ledger.Now().Sub(started), w.Ledger.Now().Sub(n.At))
	if w.destination.health.record(started, nil) {
		w.Logger.Info("Destination has recovered", "destination", n.Destination)
	}
	w.Logger.Debug("Delivered", "destination", n.Destination, "fingerprint", n.Fingerprint, "kind", n.Kind.String())
}

func (w *Worker) failed(ctx context.Context, job *incident.Job, n notification.Notification, started time.Time, failure *destination.Failure) {
	w.Metrics.failed(n, w.Ledger.Now().Sub(started), failure.Reason)

	if failure.Reason == destination.Content {
		w.destination.health.refused(started, failure)
	}
	// Refused content is one message's trouble and a refused channel one lane's, not
	// the destination's. Of the others, only the first of a kind is worth a warning.
	level := slog.LevelDebug
	switch {
	case failure.OfLane:
		w.pacer.refund() // or its retries would hold up the other channels
		if job.Attempts == 0 {
			level = slog.LevelWarn
		}
	case failure.Reason == destination.Content || w.destination.health.record(started, failure):
		level = slog.LevelWarn
	}
	w.Logger.Log(ctx, level, "Delivery failed", "destination", n.Destination, "fingerprint", n.Fingerprint,
		"kind", n.Kind.String(), "reason", string(failure.Reason), "err", failure.Detail)

	if failure.RetryAfter > 0 {
		limited := w.pacer
		if failure.OfEdit {
			limited = w.editPacer // a page must not wait for an edit
		}
		limited.pause(ctx, min(failure.RetryAfter, maxRetryAfter))
	}
}
