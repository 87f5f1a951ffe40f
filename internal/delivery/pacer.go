package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/wire"
)

const (
	// A generous limit is drawn from the store this much at a time.
	grantSpan = 100 * time.Millisecond
	// Unused requests are not saved up beyond this, or they would add to a burst.
	grantLifetime = time.Second
	// Without a limit, the store is asked only whether someone was told to pause.
	unlimitedGrant = 1000
	// Debt this far beyond the burst is not the work of clocks a little apart.
	maxOverdraft = time.Minute
)

// quota is a rate limit's shared state, in the generic cell rate algorithm.
type quota struct {
	// paidUntil is when the requests granted so far will have been earned.
	paidUntil   time.Time
	pausedUntil time.Time
}

func (q *quota) wire(c *wire.Codec) {
	micros := q.paidUntil.UnixMicro() // a generous limit earns many requests a millisecond
	wire.Int(c, &micros)
	q.paidUntil = time.UnixMicro(micros)
	c.Times(&q.pausedUntil)
}

// grant takes some requests from the quota, or says how long until there is one.
func (q *quota) grant(limit config.RateLimit, now time.Time) (requests int, wait time.Duration) {
	if now.Before(q.pausedUntil) {
		return 0, q.pausedUntil.Sub(now)
	}
	if limit.PerMinute == 0 {
		return unlimitedGrant, 0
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
	credit := horizon.Sub(q.paidUntil)
	if credit < cost {
		return 0, cost - credit
	}
	requests = int(min(credit, max(grantSpan, cost)) / cost)
	q.paidUntil = q.paidUntil.Add(time.Duration(requests) * cost)
	return requests, 0
}

// pacer keeps one destination within a quota that it may share with other
// replicas and other destinations.
type pacer struct {
	store  store.Store
	limit  config.RateLimit
	sender provider.Sender
	now    func() time.Time

	mu          sync.Mutex // never held while the store is asked
	granted     int
	grantedAt   time.Time
	pausedUntil time.Time
}

// take allows one request, or says how long to wait before asking again. Only
// one goroutine calls it.
func (p *pacer) take(ctx context.Context) (wait time.Duration) {
	if wait, known := p.takeGranted(); known {
		return wait
	}
	var requests int
	err := p.update(ctx, func(q *quota) bool {
		requests, wait = q.grant(p.limit, p.now())
		return requests > 0 && p.limit.PerMinute > 0
	})
	switch {
	case err != nil && p.limit.PerMinute == 0:
		return 0
	case err != nil:
		return ledger.PollInterval
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.granted, p.grantedAt = max(requests-1, 0), p.now()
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
	return 0, false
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
	return store.Update(ctx, p.store, "quota/"+address.Quota, func(head []byte) ([]byte, error) {
		var q quota
		if wire.Decode(head, q.wire) != nil {
			q = quota{}
		}
		if !change(&q) {
			return nil, nil
		}
		return wire.Encode(24, q.wire), nil
	})
}
