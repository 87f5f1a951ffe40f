package delivery

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	// A generous limit is drawn from the store this much at a time.
	grantSpan = 100 * time.Millisecond
	// Unused requests are not saved up beyond this, or they would add to a burst.
	grantLifetime = time.Second
	// Without a limit, the store is asked only whether someone was told to pause.
	unlimitedGrant = 1000
)

// pacer keeps one destination within a quota that it may share with other
// replicas and other destinations.
type pacer struct {
	store  store.Store
	scope  string // sets a quota apart from the sender's main one
	limit  config.RateLimit
	sender destination.Sender
	now    func() time.Time

	mu          sync.Mutex // never held while the store is asked
	granted     int
	grantedAt   time.Time
	pausedUntil time.Time
}

// take allows one request, or says how long to wait before asking again. Under
// a limit, only one goroutine calls it.
func (p *pacer) take(ctx context.Context, w waiter) (wait time.Duration) {
	if wait, known := p.takeGranted(); known {
		return wait
	}
	var requests int
	err := p.update(ctx, func(q *quota) bool {
		var changed bool
		requests, wait, changed = q.grant(p.limit, w, p.now())
		return changed
	})
	switch {
	case err != nil && p.limit.PerMinute == 0:
		return 0
	case err != nil:
		return ledger.PollInterval
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	// A worker that lost its lane to another replica may have refunded meanwhile.
	p.granted, p.grantedAt = p.granted+max(requests-1, 0), p.now()
	return max(wait, p.pausedUntil.Sub(p.grantedAt))
}

// takeGranted answers if it can without the store.
func (p *pacer) takeGranted() (wait time.Duration, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch now := p.now(); {
	case now.Before(p.pausedUntil):
		return p.pausedUntil.Sub(now), true
	case p.granted > 0 && now.Sub(p.grantedAt) < grantLifetime:
		p.granted--
		return 0, true
	}
	p.granted = 0 // any that are left have expired
	return 0, false
}

// takeSpare allows one request if more than keep are in hand. It never asks the store.
func (p *pacer) takeSpare(keep int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	spare := p.granted > keep && now.Sub(p.grantedAt) < grantLifetime && !now.Before(p.pausedUntil)
	if spare {
		p.granted--
	}
	return spare
}

// refund returns a request that was not made.
func (p *pacer) refund() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.granted++
}

// pause honours a Retry-After for everyone who shares the quota.
func (p *pacer) pause(ctx context.Context, d time.Duration) {
	until := p.now().Add(d)
	p.mu.Lock()
	if until.After(p.pausedUntil) {
		p.granted, p.pausedUntil = 0, until
	}
	p.mu.Unlock()
	// If this fails, the others are told by the provider itself.
	_ = p.update(ctx, func(q *quota) bool {
		later := until.After(q.pausedUntil)
		q.pausedUntil = until
		return later
	})
}

func (p *pacer) update(ctx context.Context, change func(*quota) (changed bool)) error {
	// With its secret unreadable the destination fails anyway, and is paced meanwhile.
	address, _ := p.sender.Address()
	return store.Update(ctx, p.store, "quota/"+address.Quota+p.scope, func(head []byte) ([]byte, error) {
		var q quota
		if wire.Decode(head, q.wire) != nil {
			q = quota{}
		}
		if !change(&q) {
			return nil, nil
		}
		return wire.Encode(q.wire), nil
	})
}

const (
	// Debt this far beyond the burst is not the work of clocks a little apart.
	maxOverdraft = time.Minute
	// A waiter that stops asking holds the others up for this long at most.
	waiterLifetime = time.Second
	// A waiter asks this often at least, to keep its place and update its urgency.
	askEvery = waiterLifetime / 4
	// One that stands back for another asks no more often than this.
	minStandBack = 5 * time.Millisecond
)

// quota is a rate limit's shared state, in the generic cell rate algorithm.
type quota struct {
	// paidUntil is when the requests granted so far will have been earned.
	paidUntil time.Time
	// turnAt is when the latest grant alone will have been. The first in line may
	// go then, whatever debt a destination with a larger burst has run up.
	turnAt      time.Time
	pausedUntil time.Time
	waiters     []waiter // in order of arrival
}

// waiter is a destination that was refused a request, on whichever replica.
type waiter struct {
	destination string
	urgency     incident.Urgency
	until       time.Time
}

func (q *quota) wire(c *wire.Codec) {
	for _, t := range []*time.Time{&q.paidUntil, &q.turnAt} {
		micros := t.UnixMicro() // a generous limit earns many requests a millisecond
		wire.Int(c, &micros)
		*t = time.UnixMicro(micros)
	}
	c.Times(&q.pausedUntil)
	wire.Slice(c, &q.waiters, func(w *waiter, c *wire.Codec) {
		wire.String(c, &w.destination)
		wire.Int(c, &w.urgency)
		c.Times(&w.until)
	})
}

// grant takes some requests from the quota, or says when to ask again.
func (q *quota) grant(limit config.RateLimit, w waiter, now time.Time) (requests int, wait time.Duration, changed bool) {
	if now.Before(q.pausedUntil) {
		return 0, q.pausedUntil.Sub(now), false
	}
	if limit.PerMinute == 0 {
		return unlimitedGrant, 0, false
	}
	cost := max(time.Duration(float64(time.Minute)/limit.PerMinute), time.Microsecond)
	if q.paidUntil.Before(now) {
		q.paidUntil = now
	}
	horizon := now.Add(time.Duration(max(limit.Burst, 1)) * cost)
	// What a stricter limit or a wrong clock left behind could silence pages for hours.
	if q.paidUntil.Sub(horizon) > maxOverdraft {
		q.paidUntil = horizon.Add(-cost)
	}
	q.waiters = slices.DeleteFunc(q.waiters, func(other waiter) bool {
		return !other.until.After(now) || other.until.Sub(now) > maxOverdraft
	})

	// A request is kept back for each of those ahead.
	position, ahead := q.line(w)
	credit := horizon.Sub(q.paidUntil) - time.Duration(ahead)*cost
	switch {
	case credit >= cost:
		requests = int(min(credit, max(grantSpan, cost)) / cost)
	case ahead > 0:
		return 0, min(max(cost, minStandBack), askEvery), q.enlist(w, position, now)
	case now.Before(q.turnAt):
		return 0, min(cost-credit, q.turnAt.Sub(now), askEvery), q.enlist(w, position, now)
	default:
		requests = 1
	}

	spent := time.Duration(requests) * cost
	q.paidUntil = q.paidUntil.Add(spent)
	if ahead == 0 {
		q.turnAt = now.Add(spent)
	}
	if position >= 0 {
		q.waiters = slices.Delete(q.waiters, position, position+1)
	}
	return requests, 0, true
}

// line returns where w is listed, or -1, and how many go before it: the more
// urgent, and those as urgent that came earlier.
func (q *quota) line(w waiter) (position, ahead int) {
	position = -1
	for i, other := range q.waiters {
		if other.destination == w.destination {
			position = i
		} else if other.urgency < w.urgency || other.urgency == w.urgency && position < 0 {
			ahead++
		}
	}
	return position, ahead
}

func (q *quota) enlist(w waiter, position int, now time.Time) (changed bool) {
	w.until = now.Add(waiterLifetime)
	if position < 0 {
		q.waiters = append(q.waiters, w)
		return true
	}
	old := q.waiters[position]
	q.waiters[position] = w
	return old.urgency != w.urgency || old.until.Sub(now) <= waiterLifetime/2
}
