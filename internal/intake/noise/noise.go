// Package noise counts what all replicas hear, and acts on the counts: the flood
// canary, fingerprints that are too fine or too coarse, and a full list of drops.
package noise

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/outage"
	"github.com/alertgate/alertgate/internal/state/store"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
)

// Interval is how often RunOnce should be called.
const Interval = time.Second

// Monitor is safe for concurrent use.
type Monitor struct {
	rules  *inforce.Holder
	stores *outage.Stores
	now    func() time.Time
	logger *slog.Logger

	day, flood                            series
	tripped, tooFineRules, tooCoarseRules prometheus.Gauge

	flooded atomic.Bool

	mu         sync.Mutex
	pending    hygiene.Tally     // not yet added to the store, so that a webhook pays for no write
	tooFine    []hygiene.TooFine // as last logged
	reviewedAt time.Time

	comparisons     comparisons
	loggedTooCoarse map[hygiene.TooCoarse]bool
}

// New returns a Monitor.
func New(rules *inforce.Holder, stores *outage.Stores, now func() time.Time, logger *slog.Logger, reg prometheus.Registerer) *Monitor {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(reg).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return &Monitor{
		rules: rules, stores: stores, now: now, logger: logger,
		day:             series{store: stores.View.Store, name: "noise", slots: daySlots},
		flood:           series{store: stores.View.Store, name: "flood", slots: floodSlots},
		tripped:         gauge("alertgate_canary_tripped", "Whether the flood canary is tripped."),
		tooFineRules:    gauge("alertgate_too_fine_rules", "Alerting rules that minted too many fingerprints in the last hour. /api/v1/stats names them."),
		tooCoarseRules:  gauge("alertgate_too_coarse_rules", "Alerting rules whose incidents merged alerts that look unrelated in the last hour. /api/v1/stats names them."),
		comparisons:     comparisons{},
		loggedTooCoarse: map[hygiene.TooCoarse]bool{},
	}
}

// Count counts what the alerts of one payload did to one incident.
func (m *Monitor) Count(r *inforce.Rules, fp fingerprint.Fingerprint, alerts []members.Alert, outcome *incident.Outcome) {
	firing := slices.ContainsFunc(alerts, func(a members.Alert) bool { return !a.Resolved })
	counts := countsOf(outcome.Decision, outcome.HeardRecently && firing)
	labels := alerts[0].Labels
	var fields []fingerprint.Value
	if outcome.NewFingerprint {
		counts.NewFingerprints = 1
		identity := r.SchemeOf(fp).Explain(labels)
		if fields = identity.Fields; identity.Missing != "" {
			fields = nil
			for _, name := range slices.Sorted(maps.Keys(labels)) {
				fields = append(fields, fingerprint.Value{Name: string(name), Value: string(labels[name])})
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.begun().Count(hygiene.RuleOf(labels), string(outcome.Decision), counts, fields)
	if !r.Offline && outcome.Decision != incident.DecisionDropped {
		m.comparisons.compare(fp, alerts, &m.pending)
	}
}

// CountSighting counts the alerts of one payload that a first-seen rule took as one signature.
func (m *Monitor) CountSighting(event *incident.Sighted, decision incident.Decision, heardRecently bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	rule := m.begun().Count(hygiene.RuleOf(event.Alert.Labels), string(decision), countsOf(decision, heardRecently), nil)
	rule.Kind = event.Kind.Name
}

func countsOf(decision incident.Decision, firedRecently bool) hygiene.Counts {
	counts := hygiene.Counts{Heard: 1}
	switch decision {
	case incident.DecisionOpened, incident.DecisionEscalated:
		counts.Passed = 1
	case incident.DecisionSuppressed, incident.DecisionHeld:
		if firedRecently {
			counts.Suppressed = 1
		}
	default:
	}
	return counts
}

// begun returns the pending tally, with its start set. The caller holds m.mu.
func (m *Monitor) begun() *hygiene.Tally {
	if m.pending.Heard == 0 {
		m.pending.Start = m.now()
	}
	return &m.pending
}

// CountNotifications counts those that a change has queued.
func (m *Monitor) CountNotifications(change *ledger.Change) {
	for i := range change.Steps {
		if queued := len(change.Steps[i].Queued); queued > 0 {
			m.mu.Lock()
			m.pending.Notifications += queued
			m.mu.Unlock()
		}
	}
}

// Flush adds this replica's counts to those of all. It gives them up if the store
// fails: counting them twice could trip the canary.
func (m *Monitor) Flush(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx) // a stop, or a reader who leaves, must not lose them
	m.mu.Lock()
	pending := m.pending
	m.pending = hygiene.Tally{}
	m.mu.Unlock()
	// Counts are not flushed during an outage. Added to one slot afterwards, hours of
	// them would trip the canary.
	if canary := m.rules.Config().Hygiene.Canary; canary != nil && m.now().Sub(pending.Start) <= max(canary.Window, 2*Interval) {
		if err := m.flood.add(ctx, floodWidth(canary), pending.ForCanary(), m.now()); err != nil {
			return err
		}
	}
	if m.rules.Load().Offline {
		return nil // nobody reads the charts of a replay
	}
	return m.day.add(ctx, dayWidth, &pending, m.now())
}

// RunOnce adds this replica's counts to those of all, and acts on what they show.
func (m *Monitor) RunOnce(ctx context.Context) error {
	if m.mayRest() {
		return nil
	}
	for _, chore := range [...]func(context.Context) error{m.Flush, m.tendCanary, m.checkKeys, m.CheckDropRoom} {
		if err := chore(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (m *Monitor) judgeKeys(ctx context.Context) ([]hygiene.TooFine, []hygiene.TooCoarse, error) {
	slots, err := m.day.read(ctx, dayWidth, int(hygiene.TooFineWindow/dayWidth), m.now())
	if err != nil {
		return nil, nil, err
	}
	cfg, window := m.rules.Config(), sum(slots)
	return cfg.Hygiene.TooFine(window), window.TooCoarseFor(cfg.Scheme.Fields()), nil
}

// checkKeys logs each rule once for as long as its key stays too fine.
func (m *Monitor) checkKeys(ctx context.Context) error {
	if m.rules.Load().Offline {
		return nil
	}
	found, tooCoarse, err := m.judgeKeys(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, finding := range found {
		if !slices.ContainsFunc(m.tooFine, func(old hygiene.TooFine) bool { return old.Rule == finding.Rule }) {
			m.logger.Warn("The fingerprint is too fine for a rule: its alerts hardly ever share one",
				"rule", finding.Rule, "new_fingerprints", finding.Fingerprints, "varying_field", finding.Field)
		}
	}
	m.reportTooCoarse(tooCoarse)
	m.tooFine = found
	m.tooFineRules.Set(float64(len(found)))
	return nil
}

// Stats is what all replicas have heard in the last day.
type Stats struct {
	Step      time.Duration
	Steps     []*hygiene.Tally // oldest first
	Day       *hygiene.Tally
	TooFine   []hygiene.TooFine
	TooCoarse []hygiene.TooCoarse
	Flood     *hygiene.Flood // nil without a canary
}

// Stats includes this replica's latest counts. Those of others lag by a second.
func (m *Monitor) Stats(ctx context.Context) (Stats, error) {
	n := Stats{Step: dayWidth}
	err := m.Flush(ctx)
	if err == nil {
		n.Steps, err = m.day.read(ctx, dayWidth, daySlots, m.now())
		n.Day = sum(n.Steps)
	}
	if err == nil {
		n.TooFine, n.TooCoarse, err = m.judgeKeys(ctx)
	}
	if err == nil {
		n.Flood, err = m.judgeFlood(ctx, m.rules.Config().Hygiene.Canary, true)
	}
	return n, err
}

// CheckDropRoom notes whether the list of drops has reached its cap.
func (m *Monitor) CheckDropRoom(ctx context.Context) error {
	r := m.rules.Load()
	if len(r.Config.Hygiene.Drops) == 0 {
		return nil
	}
	count, err := store.CountOne(ctx, m.stores.Ledger.Store, ledger.Drops)
	if full := count >= r.Config.Hygiene.MaxDrops; err == nil && full != r.DropsFull {
		m.rules.Change(func(r *inforce.Rules) { r.DropsFull = full })
		if full {
			m.logger.Warn("The list of drops is full: more are dropped, but neither listed nor permanent", "max_drops", r.Config.Hygiene.MaxDrops)
		}
	}
	return err
}

// idleInterval is how often a replica that hears nothing looks at what the others have heard.
const idleInterval = 10 * time.Second

func (m *Monitor) mayRest() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	idle := m.pending.Heard+m.pending.Notifications == 0 && !m.flooded.Load()
	if idle && m.now().Sub(m.reviewedAt) < idleInterval {
		return true
	}
	m.reviewedAt = m.now()
	return false
}
