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
)

const (
	firstBackoff  = 500 * time.Millisecond
	maxBackoff    = 30 * time.Second
	maxRetryAfter = time.Hour
	// Two renewals in a row may fail before the lease runs out.
	renewEvery = incident.LeaseTime * 3 / 10
)

// deliver makes one attempt at a lane's first item. Its errors are the store's.
func (q *queue) deliver(ctx context.Context, fp fingerprint.Fingerprint) error {
	name, claimedAt := q.destination.Name, q.Ledger.Now()
	claim := incident.Claim{Destination: name, Owner: incident.Owner(rand.Uint64() | 1)}
	outcomes, err := q.Ledger.Apply(ctx, ledger.Op{Fingerprint: fp, Event: claim, FoundIn: ledger.Outbox(name)})
	if err != nil || outcomes[0].Job == nil {
		q.pacer.refund()
		return err
	}
	job := outcomes[0].Job

	inc, err := q.Ledger.ReadWhole(ctx, fp)
	// A process that was paused since its claim may have been overtaken.
	if err != nil || q.Ledger.Now().Sub(claimedAt) > incident.LeaseTime-renewEvery {
		q.pacer.refund()
		return errors.Join(err, q.settle(ctx, fp, incident.Released{Job: job}))
	}
	return q.settle(ctx, fp, q.attempt(ctx, job, inc.Notification(job, q.Ledger.Env())))
}

// attempt sends a notification, and returns the event that records the result.
func (q *queue) attempt(ctx context.Context, job *incident.Job, n incident.Notification) incident.Event {
	sending, cancel := context.WithCancel(ctx)
	defer cancel()
	renewal := time.AfterFunc(renewEvery, func() { q.keepLease(sending, cancel, n.Fingerprint, job) })
	defer renewal.Stop()

	started := q.Ledger.Now()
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
		if outcome, err := q.Ledger.ApplyOne(ctx, fp, incident.Renew{Job: job}); err == nil && outcome.Job == nil {
			giveUp()
		}
		sleep(ctx, renewEvery)
	}
}

// settle outlasts an outage of the store: forgetting a delivery would repeat it.
func (q *queue) settle(ctx context.Context, fp fingerprint.Fingerprint, result incident.Event) error {
	for {
		_, err := q.Ledger.ApplyOne(context.WithoutCancel(ctx), fp, result)
		if err == nil || !sleep(ctx, firstBackoff) {
			return err
		}
	}
}

func (q *queue) succeeded(n incident.Notification, started time.Time) {
	q.Metrics.delivered(n, q.Ledger.Now().Sub(started), q.Ledger.Now().Sub(n.At))
	if q.destination.health.record(started, nil) {
		q.Logger.Info("Destination has recovered", "destination", n.Destination)
	}
	q.Logger.Debug("Delivered", "destination", n.Destination, "fingerprint", n.Fingerprint, "kind", n.Kind.String())
}

func (q *queue) failed(ctx context.Context, n incident.Notification, started time.Time, failure *provider.Failure) {
	q.Metrics.failed(n, q.Ledger.Now().Sub(started), failure.Reason)

	// Refused content is one message's trouble, not the destination's. Of the
	// others, only the first of a kind is worth a warning.
	level := slog.LevelDebug
	if failure.Reason == provider.Content || q.destination.health.record(started, failure) {
		level = slog.LevelWarn
	}
	q.Logger.Log(ctx, level, "Delivery failed", "destination", n.Destination, "fingerprint", n.Fingerprint,
		"kind", n.Kind.String(), "reason", string(failure.Reason), "err", failure.Detail)

	// Slack limits edits apart from posts, and a page must not wait for an edit.
	edit := q.Ledger.Env().Destinations[n.Destination].Edits && (n.Kind == incident.Refresh || n.Kind == incident.Close)
	if failure.RetryAfter > 0 && !edit {
		q.pacer.pause(ctx, min(failure.RetryAfter, maxRetryAfter))
	}
}
