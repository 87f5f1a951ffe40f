package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// queue takes the steps of a real delivery.Worker on the virtual clock. Anything
// may happen between two of them.
type queue struct {
	*process
	worker    *delivery.Worker
	to        *provider
	forOutage bool
	latest    *request // what the step under way has sent
}

// request is one that a provider took.
type request struct {
	by                            *replica
	remark                        string // for the story
	to                            *provider
	problem                       *problem
	posted                        *page // the bot's message that it made, if any
	claimedAt, sentAt, recordedAt moment
}

func (q *queue) dispatch() {
	if q.forOutage && (!q.catchingUp() || q.bug == outageDeliversNothing) {
		return
	}
	for {
		a, wait, _ := q.worker.Next(ctx)
		if a == nil {
			if wait > 0 {
				q.turnWithin(max(wait, 10*time.Millisecond))
			}
			return
		}
		q.step(max(a.Grace(ctx), 0)+q.latency(), func() { q.claim(a) })
	}
}

func (q *queue) take(o *ledger.Offer) {
	if q.forOutage && q.bug == outageDeliversNothing {
		return
	}
	if a := q.worker.Take(o, 0); a != nil {
		q.step(q.latency(), func() { q.claim(a) })
	}
}

func (q *queue) latency() time.Duration { return q.between(time.Millisecond, q.maxLatency) }

func (q *queue) claim(a *delivery.Attempt) {
	claimedAt := q.now
	if send, _ := a.Claim(ctx); !send {
		q.settle(a, nil)
		return
	}
	q.step(q.latency(), func() {
		q.latest = nil
		a.Send(ctx)
		sent := q.latest
		if sent != nil {
			sent.claimedAt = claimedAt
			q.requests = append(q.requests, sent)
		}
		q.step(q.latency(), func() { q.settle(a, sent) })
	})
}

func (q *queue) settle(a *delivery.Attempt, sent *request) {
	if err := a.Settle(ctx); err != nil {
		q.step(delivery.StoreRetry, func() { q.settle(a, sent) })
		return
	}
	a.End()
	if sent == nil || q.dead {
		return
	}
	sent.recordedAt = q.now
	q.requests = slices.DeleteFunc(q.requests, func(r *request) bool { return r == sent })
	if sent.outlastedLease(q.now) {
		q.note(mishap{leaseRanOut, sent.problem, q.to, period{sent.claimedAt, q.now}})
	}
	if sent.outlastedLease(sent.sentAt) {
		q.note(mishap{sentStale, sent.problem, q.to, period{sent.sentAt, q.now}})
	}
}

func (r *request) outlastedLease(at moment) bool { return at-r.claimedAt > leaseTime-2*maxSkew }

func (r *request) neverRecorded(why excuse) {
	d := r.to
	d.note(mishap{why, r.problem, d, period{r.sentAt, d.now}})
	if r.outlastedLease(r.sentAt) {
		d.note(mishap{sentStale, r.problem, d, period{r.sentAt, never}})
	}
	if r.posted != nil {
		r.posted.forgotten = why
	}
}

// Send stands for the provider's sender.
func (q *queue) Send(_ context.Context, n notification.Notification) (destination.Result, error) {
	d, failure := q.to, &destination.Failure{Reason: destination.ServerError, Detail: "503"}
	if n.Kind == notification.Refresh && d.name != bot || q.bug.swallows(&n, d) {
		return destination.Result{Skipped: true}, nil
	}
	if d.down.has(q.now) || d.flaky.has(q.now) && q.chance(0.8) {
		if q.bug == recordedBeforeSending {
			return destination.Result{}, nil
		}
		return destination.Result{}, failure
	}

	sent := &request{by: q.replica, to: d, problem: q.owners[n.Fingerprint], claimedAt: q.now, sentAt: q.now, recordedAt: never}
	if q.forOutage {
		sent.remark = " without the store"
	}
	if q.tinyJournal && q.catchingUp() {
		q.unsaved = including(q.unsaved, sent.problem)
	}
	lost := d.mute.has(q.now) && q.chance(0.5)
	if lost {
		sent.remark += ", response lost"
	}
	if q.bug == sentTwice {
		d.receive(n, sent)
	}
	if sent.posted = d.receive(n, sent); lost {
		sent.neverRecorded(responseLost)
		return destination.Result{}, failure
	}
	if q.latest = sent; sent.posted != nil {
		return destination.Result{Receipt: notification.Receipt(sent.posted.key)}, nil
	}
	if n.Kind == notification.Refresh || n.Kind == notification.Close {
		return destination.Result{Receipt: n.Receipt}, nil
	}
	return destination.Result{}, nil
}

func (q *queue) Address() (destination.Address, error) {
	return destination.Address{Place: q.to.name, Quota: q.to.name}, nil
}

func (*queue) Disconnect() {}
