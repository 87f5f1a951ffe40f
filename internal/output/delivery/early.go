package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// backlog is what a worker knows to be waiting in its outbox. It is safe for concurrent use.
type backlog struct {
	mu sync.Mutex
	// fetched counts the lanes of the latest fetch that have no attempt yet. Those that were
	// queued since that fetch began are in declined, and during a fetch also in beingFetched.
	fetched, declined, beingFetched int
	// trustedUntil is when other lanes may have fallen due, or been queued by other replicas.
	trustedUntil time.Time
}

func (b *backlog) beginFetch() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.beingFetched = b.declined
}

func (b *backlog) endFetch(lanes int, trustedUntil time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fetched, b.declined, b.trustedUntil = lanes, b.declined-b.beingFetched, trustedUntil
}

func (b *backlog) attempted() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fetched--
}

func (b *backlog) decline() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.declined++
}

func (b *backlog) size(now time.Time) (lanes int, known bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.fetched + b.declined, now.Before(b.trustedUntil)
}

// earlyLease is a lease that is taken in the commit that queues its request.
type earlyLease struct {
	at      time.Time
	written bool // the attempt's notification was made from the incident in hand

	ended  chan struct{} // closed once stored and err are set
	stored bool
	err    error
}

// Take begins an attempt whose lease is part of the offered commit, if that delays no other lane.
// Otherwise it returns nil, and Next will find the lane in its turn. underWay counts the
// attempts that have not ended. Only one goroutine at a time calls Take.
func (w *Worker) Take(o *ledger.Offer, underWay int) *Attempt {
	inc, name := o.Incident, w.destination.Name
	lane := inc.Lane(name)
	if lane == nil || lane.Desk.Leased() {
		return nil
	}
	next, found := lane.Desk.Next()
	if !found || lane.Desk.DueAt(&next).After(o.Now) {
		return nil
	}
	// An attempt and a request are kept back for each lane that may have to go first.
	ahead, known := w.backlog.size(o.Now)
	if inc.Urgency(lane, &next) != incident.MostUrgent {
		ahead += o.Others
	}
	id := laneID{name, inc.Fingerprint}
	if !known || underWay+ahead >= w.attempts() || w.behind(inc.Fingerprint) || !w.reserve(id, ahead) {
		w.backlog.decline()
		return nil
	}

	early := &earlyLease{at: o.Now, ended: make(chan struct{})}
	a := &Attempt{worker: w, fingerprint: inc.Fingerprint, owner: ticket.Owner(w.Random() | 1), early: early}
	begun := false
	a.job = o.Take(incident.Claim{Destination: name, Owner: a.owner}, func(stored bool, err error) {
		early.stored, early.err = stored, err
		if close(early.ended); !begun { // a step has panicked, and nobody has the attempt
			a.End()
		}
	})
	if early.written = a.job != nil && inc.InHand(); early.written {
		a.notification = inc.Notification(a.job, o.Env)
	}
	begun = true
	return a
}

// reserve takes a lane and a request for one attempt, without the store.
func (w *Worker) reserve(id laneID, ahead int) bool {
	if _, taken := w.busy.LoadOrStore(id, nil); taken {
		return false
	}
	if !w.pacer.takeSpare(ahead) {
		w.busy.Delete(id)
		return false
	}
	return true
}

// finishEarlyClaim is claim for an attempt that Take began.
func (a *Attempt) finishEarlyClaim(ctx context.Context) error {
	w, early := a.worker, a.early
	<-early.ended
	switch {
	case early.err != nil:
		return early.err
	case !early.stored || a.job == nil:
		a.job = nil
		return nil
	case w.noticeMove() || w.Ledger.Now().Sub(early.at) > min(w.trustFor(), renewEvery):
		return a.claim(ctx) // the request, or its text, may be another by now
	case early.written:
		return nil
	}
	return a.write(ctx, early.at)
}
