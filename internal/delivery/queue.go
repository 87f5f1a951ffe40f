package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
)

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
