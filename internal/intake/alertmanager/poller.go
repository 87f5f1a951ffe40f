// Package alertmanager polls Alertmanagers for the alerts that they hold. They
// send no webhook when an alert is silenced or inhibited, nor when it then clears.
package alertmanager

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/outage"
)

// Options configures a Poller.
type Options struct {
	Rules      *inforce.Holder
	Stores     *outage.Stores
	Heartbeats *heartbeat.Monitor
	Logger     *slog.Logger
	Registerer prometheus.Registerer // may be nil
}

// Poller runs on every replica. Their findings commute, so none leads.
type Poller struct {
	opts    Options
	metrics metrics

	mu   sync.Mutex
	plan *Plan
	stop func()
}

// New returns a Poller that polls nothing until Configure.
func New(opts Options) *Poller {
	return &Poller{opts: opts, metrics: newMetrics(opts.Registerer), plan: &Plan{}, stop: func() {}}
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
	b := &board{listings: make([]members.Listing, len(plan.clusters)), changed: make(chan struct{}, 1)}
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
	listings []members.Listing
	changed  chan struct{}
}

func (b *board) post(i int, l members.Listing) {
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

func (b *board) read() []members.Listing {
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
	unexplained := make([]bool, len(c.peers))
	for earlier := (snapshot{}); ; {
		began := time.Now()
		var asking sync.WaitGroup
		for j, peer := range c.peers {
			asking.Go(func() {
				a, err := peer.ask(ctx, plan.severityLabel, func(labels model.LabelSet, receivers []string) {
					p.opts.Heartbeats.Listed(began, labels, receivers)
				})
				records[j].add(a, began, c.MinUptime)
				if ctx.Err() == nil {
					results[j] = p.report(peer, results[j], records[j].settled(began), err)
					if a.unexplained != nil && !unexplained[j] {
						p.opts.Logger.Warn("Cannot read an Alertmanager's silences; muted alerts may not say who silenced them", "alertmanager", peer.name, "err", a.unexplained)
					}
					unexplained[j] = a.unexplained != nil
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
		p.opts.Logger.Warn("Cannot poll an Alertmanager; its alerts end by webhook or stale_after meanwhile", "alertmanager", peer.name, "err", err)
	} else if r != resultFailed && previous == resultFailed {
		p.opts.Logger.Info("An Alertmanager answers again", "alertmanager", peer.name)
	}
	return r
}

func (p *Poller) reviewChanges(ctx context.Context, plan *Plan, b *board) {
	reviewer := &ledger.Reviewer{Ledger: p.opts.Stores.Ledger}
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.changed:
		}
		// An outage has been logged already.
		if err := p.review(ctx, plan, reviewer, b.read()); err != nil && ctx.Err() == nil && p.opts.Stores.StoreUp() {
			p.opts.Logger.Warn("Could not check every incident against the Alertmanagers; the next poll tries again", "err", err)
		}
	}
}

var errSuspended = errors.New("the store is away, or the severity label has changed")

// review writes the active incidents that the listings change. It works on the
// store alone, and during an outage it does nothing.
func (p *Poller) review(ctx context.Context, plan *Plan, reviewer *ledger.Reviewer, listings []members.Listing) error {
	if !p.opts.Stores.StoreUp() {
		return nil
	}
	return reviewer.Review(ctx, ledger.ActiveIndexes(p.opts.Rules.Load().ActiveVersions()), listings, func() error {
		if !p.opts.Stores.StoreUp() || p.opts.Rules.Env().Router.SeverityLabel() != plan.severityLabel {
			return errSuspended
		}
		return nil
	})
}

const peerLabel = "alertmanager"

// result is how the poll of one peer went.
type result string

const (
	resultOK       result = "ok"
	resultStarting result = "starting"
	resultFailed   result = "failed"
)

type metrics struct {
	polls       *prometheus.CounterVec
	lastSuccess *prometheus.GaugeVec
}

func newMetrics(reg prometheus.Registerer) metrics {
	return metrics{
		polls: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_alertmanager_polls_total",
			Help: "Polls of an Alertmanager. One that is starting has answered, but has not been up for min_uptime.",
		}, []string{peerLabel, "result"}),
		lastSuccess: promauto.With(reg).NewGaugeVec(prometheus.GaugeOpts{
			Name: "alertgate_alertmanager_last_success_timestamp_seconds",
			Help: "When an Alertmanager last answered a poll, or 0.",
		}, []string{peerLabel}),
	}
}

// follow drops the series of peers that are gone, and creates the others at zero.
func (m metrics) follow(old, plan *Plan) {
	names := plan.peerNames()
	for _, name := range old.peerNames() {
		if !slices.Contains(names, name) {
			m.polls.DeletePartialMatch(prometheus.Labels{peerLabel: name})
			m.lastSuccess.DeleteLabelValues(name)
		}
	}
	for _, name := range names {
		m.lastSuccess.WithLabelValues(name)
		for _, r := range []result{resultOK, resultStarting, resultFailed} {
			m.polls.WithLabelValues(name, string(r))
		}
	}
}

func (m metrics) observe(p peer, r result) {
	m.polls.WithLabelValues(p.name, string(r)).Inc()
	if r != resultFailed {
		m.lastSuccess.WithLabelValues(p.name).SetToCurrentTime()
	}
}

func (p *Plan) peerNames() []string {
	var names []string
	for _, c := range p.clusters {
		for _, peer := range c.peers {
			names = append(names, peer.name)
		}
	}
	return names
}
