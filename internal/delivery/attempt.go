package delivery

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/notification"
)

const (
	firstBackoff  = 500 * time.Millisecond
	maxBackoff    = 30 * time.Second
	maxRetryAfter = time.Hour
	// Renewals may fail for twice this long before the lease runs out.
	renewEvery = incident.LeaseTime * 3 / 10
	storeRetry = 500 * time.Millisecond
)

// deliver makes one attempt at a lane's first item. Its errors are the store's.
func (q *queue) deliver(ctx context.Context, fp fingerprint.Fingerprint) error {
	q.noticeMove()
	job, n, err := q.claim(ctx, fp)
	// The lane may have been rescued while the claim waited for a frozen store.
	if job != nil && err == nil && !q.elsewhere(fp) {
		return q.settle(ctx, fp, q.attempt(ctx, job, n))
	}
	q.pacer.refund()
	if job != nil {
		return errors.Join(err, q.settle(ctx, fp, incident.Released{Job: job}))
	}
	return nil
}

// noticeMove lets the lane record the place that a rewritten secret leads to.
func (q *queue) noticeMove() {
	if q.Moved == nil {
		return
	}
	address, _ := q.destination.sender.Address() // the attempt reports the error
	if address.Place != "" && address.Place != q.Ledger.Env().Destinations[q.destination.Name].Place {
		q.Moved()
	}
}

// claim leases a lane's first item and writes it out. It returns no job if there
// is none to be had. With an error it returns the job that may have been leased.
func (q *queue) claim(ctx context.Context, fp fingerprint.Fingerprint) (job *incident.Job, n notification.Notification, err error) {
	name, owner, claimedAt := q.destination.Name, incident.Owner(rand.Uint64()|1), q.Ledger.Now()
	outcomes, err := q.Ledger.Apply(ctx, ledger.Op{
		Fingerprint: fp, Event: incident.Claim{Destination: name, Owner: owner}, FoundIn: ledger.Outbox(name),
	})
	if err != nil {
		return &incident.Job{Destination: name, Owner: owner}, n, err
	}
	if job = outcomes[0].Job; job == nil {
		return nil, n, nil
	}

	inc, err := q.Ledger.ReadWhole(ctx, fp)
	if err != nil {
		return job, n, err
	}
	// After a pause of the process, or a slow store, the job may be another's.
	if q.Ledger.Now().Sub(claimedAt) > renewEvery {
		if outcome, err := q.Ledger.ApplyOne(ctx, fp, incident.Renew{Job: job}); err != nil {
			return job, n, err
		} else if outcome.Job == nil {
			return nil, n, nil
		}
	}
	return job, inc.Notification(job, q.Ledger.Env()), nil
}

// attempt sends a notification, and returns the event that records the result.
func (q *queue) attempt(ctx context.Context, job *incident.Job, n notification.Notification) incident.Event {
	sending, cancel := context.WithCancel(ctx)
	renewed := make(chan struct{})
	renewal := time.AfterFunc(renewEvery, func() {
		defer close(renewed)
		q.keepLease(sending, cancel, n.Fingerprint, job)
	})
	defer func() {
		cancel()
		if !renewal.Stop() {
			<-renewed // or it could outlive Stop, and the store
		}
	}()

	started := q.Ledger.Now()
	if wait := q.editWait(sending, n); wait > 0 {
		q.pacer.refund()
		return incident.Failed{Job: job, Started: started, Error: editsPaused.Error(), RetryIn: wait}
	}
	result, err := q.destination.sender.Send(sending, n)
	var failure *provider.Failure
	switch {
	case err == nil && result.Skipped:
		q.pacer.refund()
		return incident.Delivered{Job: job}
	case err == nil:
		q.succeeded(n, started)
		return incident.Delivered{Job: job, Receipt: result.Receipt}
	case sending.Err() != nil:
		return incident.Released{Job: job}
	case !errors.As(err, &failure):
		failure = &provider.Failure{Reason: provider.Network, Detail: "the sender failed"}
	}

	q.failed(ctx, n, started, failure)
	return incident.Failed{
		Job: job, Started: started, Error: failure.Error(), Refused: failure.Reason == provider.Content,
		RetryIn: max(backoff(job.Attempts, rand.Float64()), min(failure.RetryAfter, maxRetryAfter)),
	}
}

var editsPaused = &provider.Failure{Reason: provider.RateLimited, Detail: "edits wait for the end of a Retry-After"}

// editWait says how long n must wait if it is an edit, and edits were told to.
func (q *queue) editWait(ctx context.Context, n notification.Notification) time.Duration {
	if !provider.IsEdit(n) {
		return 0
	}
	return q.editPacer.take(ctx, waiter{})
}

// backoff doubles with each attempt. jitter, from 0 to 1, spreads the lanes
// that failed together.
func backoff(attempts int, jitter float64) time.Duration {
	longest := min(2*firstBackoff<<min(attempts, 8), maxBackoff)
	return longest/2 + time.Duration(jitter*float64(longest/2))
}

// keepLease gives the request up once another worker has the job. While the
// store is away nobody can take it, so the request goes on.
func (q *queue) keepLease(ctx context.Context, giveUp func(), fp fingerprint.Fingerprint, job *incident.Job) {
	for ctx.Err() == nil {
		switch outcome, err := q.Ledger.ApplyOne(ctx, fp, incident.Renew{Job: job}); {
		case err != nil:
			sleep(ctx, storeRetry)
		case outcome.Job == nil:
			giveUp()
		default:
			sleep(ctx, renewEvery)
		}
	}
}

// settle outlasts an outage of the store: forgetting a delivery would repeat it.
func (q *queue) settle(ctx context.Context, fp fingerprint.Fingerprint, result incident.Event) error {
	for {
		_, err := q.Ledger.ApplyOne(context.WithoutCancel(ctx), fp, result)
		if err == nil || !sleep(ctx, storeRetry) {
			return err
		}
	}
}

func (q *queue) succeeded(n notification.Notification, started time.Time) {
	q.Metrics.delivered(n, q.Ledger.Now().Sub(started), q.Ledger.Now().Sub(n.At))
	if q.destination.health.record(started, nil) {
		q.Logger.Info("Destination has recovered", "destination", n.Destination)
	}
	q.Logger.Debug("Delivered", "destination", n.Destination, "fingerprint", n.Fingerprint, "kind", n.Kind.String())
}

func (q *queue) failed(ctx context.Context, n notification.Notification, started time.Time, failure *provider.Failure) {
	q.Metrics.failed(n, q.Ledger.Now().Sub(started), failure.Reason)

	// Refused content is one message's trouble, not the destination's. Of the
	// others, only the first of a kind is worth a warning.
	level := slog.LevelDebug
	if failure.Reason == provider.Content || q.destination.health.record(started, failure) {
		level = slog.LevelWarn
	}
	q.Logger.Log(ctx, level, "Delivery failed", "destination", n.Destination, "fingerprint", n.Fingerprint,
		"kind", n.Kind.String(), "reason", string(failure.Reason), "err", failure.Detail)

	if failure.RetryAfter > 0 {
		limited := q.pacer
		if failure.OfEdit {
			limited = q.editPacer // a page must not wait for an edit
		}
		limited.pause(ctx, min(failure.RetryAfter, maxRetryAfter))
	}
}
