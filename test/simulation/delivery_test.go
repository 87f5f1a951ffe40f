package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/delivery"
	"github.com/alertgate/alertgate/internal/destination"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/notification"
)

// queue takes the steps of a real delivery.Worker on the virtual clock. Anything
// may happen between two of them.
type queue struct {
	*process
	worker      *delivery.Worker
	fromJournal bool
	destination string
	latest      *request // what the step under way has sent
}

// request is a notification that was sent, until its result is recorded.
type request struct {
	view              *view
	claimedAt, sentAt time.Time
}

var deliveryMetrics = delivery.NewMetrics(nil)

func (p *process) addQueues(opts delivery.Options, fromJournal bool) {
	opts.Metrics, opts.Logger, opts.Random = deliveryMetrics, silent, p.random.Uint64
	for _, d := range p.configuration().Destinations {
		q := &queue{process: p, fromJournal: fromJournal, destination: d.Name}
		q.worker = delivery.NewWorker(opts, delivery.NewDestination(d, q))
		p.queues = append(p.queues, q)
	}
}

func (q *queue) dispatch() {
	if q.fromJournal && q.bug == journalDeliversNothing {
		return
	}
	for {
		a, wait, _ := q.worker.Next(ctx)
		if a == nil {
			if wait > 0 {
				q.pollWithin(max(wait, 10*time.Millisecond))
			}
			return
		}
		q.step(max(a.Grace(ctx), 0)+q.latency(), func() { q.claim(a) })
	}
}

func (q *queue) latency() time.Duration { return q.between(time.Millisecond, 300*time.Millisecond) }

func (q *queue) claim(a *delivery.Attempt) {
	claimedAt := q.now
	if send, _ := a.Claim(ctx); !send {
		q.settle(a, nil, claimedAt)
		return
	}
	q.step(q.latency(), func() {
		q.latest = nil
		a.Send(ctx)
		sent := q.latest
		if sent != nil {
			if sent.claimedAt = claimedAt; sent.view.had(claimedAt, q.now, forgotten) {
				sent.view.note(forgotten, q.now, q.now) // it was paused, and has sent what no record knows of
			}
		}
		q.step(q.latency(), func() { q.settle(a, sent, claimedAt) })
	})
}

func (q *queue) settle(a *delivery.Attempt, sent *request, claimedAt time.Time) {
	if sent != nil && q.fromJournal && !q.journaled[sent.view.problem] && q.now.Sub(claimedAt) > incident.LeaseTime {
		// It was paused past its lease, and has handed the incident over without the receipt.
		sent.view.note(answerLost, sent.sentAt, sent.sentAt)
	}
	if sent != nil && sent.view.had(claimedAt, q.now, forgotten) {
		sent.view.note(answerLost, sent.sentAt, sent.sentAt) // there is no record to take it
	}
	err := a.Settle(ctx)
	if sent != nil && (err != nil || q.now.Sub(claimedAt) > incident.LeaseTime-2*maxSkew) {
		sent.view.note(recordedLate, claimedAt, q.now)
	}
	if err != nil {
		q.step(delivery.StoreRetry, func() { q.settle(a, sent, claimedAt) })
		return
	}
	delete(q.unrecorded, sent)
	a.End()
}

// Send stands for the provider.
func (q *queue) Send(_ context.Context, n notification.Notification) (destination.Result, error) {
	v, failure := q.owners[n.Fingerprint].shown[q.destination], &destination.Failure{Reason: destination.ServerError, Detail: "503"}
	if q.bug == stormNeverSent && n.StormSize > 0 || q.bug == newsNeverSent && n.Kind == notification.Remind {
		return destination.Result{}, nil
	}
	if q.bug == oneKey && q.destination == pager {
		if n.Key = string(n.Fingerprint); n.Kind == notification.Close && n.Ending == notification.Escalated {
			return destination.Result{}, nil
		}
	}
	if q.providersFailing > 0 && q.chance(0.8) {
		v.note(refused, q.now, q.now)
		if q.bug == recordedBeforeSending {
			return destination.Result{}, nil
		}
		return destination.Result{}, failure
	}
	q.logf("%s sends to %s (from its journal: %t): %s %s %s %s, ending %s, receipt %q",
		q.name, n.Destination, q.fromJournal, v.problem.name, n.Kind, n.Key, n.Severity, n.Ending, n.Receipt)
	if q.fromJournal && n.Kind == notification.Open && !slices.ContainsFunc(n.Alerts, func(a notification.Alert) bool { return !a.HeardAt.IsZero() }) {
		v.note(sentBare, q.now, q.now)
	}
	q.latest = &request{view: v, sentAt: q.now}
	q.unrecorded[q.latest] = true
	if q.bug == sentTwice {
		v.receive(n)
	}
	wasOpen := len(v.open) > 0
	receipt := v.receive(n)
	if len(v.open) > 0 {
		v.overruled = nil
	} else if wasOpen && !q.fromJournal {
		v.overruled = slices.DeleteFunc(slices.Clone(q.replicas), func(r *replica) bool { return !r.journaled[v.problem] })
	}
	if q.responsesLost > 0 && q.chance(0.5) {
		v.note(answerLost, q.now, q.now)
		v.note(refused, q.now, q.now)
		return destination.Result{}, failure
	}
	return destination.Result{Receipt: receipt}, nil
}

func (q *queue) Address() (destination.Address, error) {
	return destination.Address{Place: q.destination, Quota: q.destination}, nil
}

func (*queue) Disconnect() {}
