// Package alertmanager polls Alertmanagers for the alerts that they hold. They
// send no webhook when an alert is silenced or inhibited, nor when it then clears.
package alertmanager

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/engine"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/incident"
)

// Poller runs on every replica. Their findings commute, so none leads.
type Poller struct {
	engine  *engine.Engine
	logger  *slog.Logger
	metrics metrics

	mu   sync.Mutex
	plan *Plan
	stop func()
}

// New returns a Poller that polls nothing until Configure.
func New(e *engine.Engine, reg prometheus.Registerer, logger *slog.Logger) *Poller {
	return &Poller{engine: e, logger: logger, metrics: newMetrics(reg), plan: &Plan{}, stop: func() {}}
}

// Configure polls by a new plan, unless it is the same as the old one.
func (p *Poller) Configure(plan *Plan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if plan.severityLabel == p.plan.severityLabel && reflect.DeepEqual(plan.entries, p.plan.entries) {
		return
	}
	p.stop()
	p.metrics.follow(p.plan, plan)

	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	b := &board{listings: make([]incident.Listing, len(plan.clusters)), changed: make(chan struct{}, 1)}
	for i := range plan.clusters {
		b.listings[i] = plan.clusters[i].listing(snapshot{}, snapshot{})
	}
	for i := range plan.clusters {
		loops.Go(func() { p.watch(ctx, plan, i, b) })
	}
	loops.Go(func() { p.reviewChanges(ctx, plan, b) })
	p.plan, p.stop = plan, func() {
		cancel()
		loops.Wait()
	}
}

// Stop returns once all polling has ended.
func (p *Poller) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stop()
}

// board holds the latest listing of each cluster, so that a slow one holds up no other.
type board struct {
	mu       sync.Mutex
	listings []incident.Listing
	changed  chan struct{}
}

func (b *board) post(i int, l incident.Listing) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listings[i] = l
	if l.Began.IsZero() {
		return // doubt changes nothing
	}
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func (b *board) read() []incident.Listing {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.listings)
}

// watch pauses for a whole interval after each poll, so that two snapshots
// running are never closer than that.
func (p *Poller) watch(ctx context.Context, plan *Plan, i int, b *board) {
	c := &plan.clusters[i]
	results := make([]result, len(c.peers))
	records := make([]peerRecord, len(c.peers))
	for earlier := (snapshot{}); ; {
		began := time.Now()
		var asking sync.WaitGroup
		for j, peer := range c.peers {
			asking.Go(func() {
				a, err := peer.ask(ctx, plan.severityLabel)
				records[j].add(a, began, c.MinUptime)
				if ctx.Err() == nil {
					results[j] = p.report(peer, results[j], records[j].settled(began), err)
				}
			})
		}
		asking.Wait()
		latest := merge(began, records)
		b.post(i, c.listing(earlier, latest))
		earlier = latest

		select {
		case <-ctx.Done():
			return
		case <-time.After(c.Interval):
		}
	}
}

// report counts a poll, and logs the start and the end of a run of failures.
func (p *Poller) report(peer peer, previous result, settled bool, err error) result {
	r := resultOK
	if err != nil {
		r = resultFailed
	} else if !settled {
		r = resultStarting
	}
	p.metrics.observe(peer, r)
	if r == resultFailed && previous != resultFailed {
		p.logger.Warn("Cannot poll an Alertmanager; its alerts end by webhook or stale_after meanwhile", "alertmanager", peer.name, "err", err)
	} else if r != resultFailed && previous == resultFailed {
		p.logger.Info("An Alertmanager answers again", "alertmanager", peer.name)
	}
	return r
}

func (p *Poller) reviewChanges(ctx context.Context, plan *Plan, b *board) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.changed:
		}
		// An outage has been logged already.
		if err := p.review(ctx, plan, b.read()); err != nil && ctx.Err() == nil && p.engine.Failover.StoreUp() {
			p.logger.Warn("Could not check every incident against the Alertmanagers; the next poll tries again", "err", err)
		}
	}
}
