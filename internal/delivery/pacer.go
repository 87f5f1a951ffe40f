package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/destination"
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
		return wire.Encode(64, q.wire), nil
	})
}
