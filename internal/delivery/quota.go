package delivery

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/wire"
)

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
