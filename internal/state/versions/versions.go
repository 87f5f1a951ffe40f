// Package versions puts configurations in force. It records each fingerprint
// version's fields in the store, follows the versions that are draining, and has
// existing incidents reconciled with a changed configuration.
package versions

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

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/outage"
	"github.com/alertgate/alertgate/internal/state/store"
)

// drainedFor is how long a version gets resolves after its last active incident.
const drainedFor = time.Hour

// Tracker is safe for concurrent use.
type Tracker struct {
	rules  *inforce.Holder
	stores *outage.Stores
	now    func() time.Time
	logger *slog.Logger

	configuring sync.Mutex               // held from reading the stored versions to using them
	notedAt     time.Time                // guarded by configuring
	activeAt    map[int]time.Time        // when each version last had active incidents; likewise
	settings    atomic.Pointer[settings] // as last read
	// The scratch store is reconciled on its own, since that needs no store.
	unreconciled, scratchUnreconciled atomic.Bool
	// A reload has changed the routes since the store, or the scratch store, was last routed anew.
	unrouted, scratchUnrouted atomic.Bool
	started                   bool      // the routes have been compared with the store's; only Reroute uses it
	settleAt                  time.Time // when to route anew once more, or zero; likewise
}

// New returns a Tracker that has yet to read the store, and to reconcile.
func New(rules *inforce.Holder, stores *outage.Stores, now func() time.Time, logger *slog.Logger, reg prometheus.Registerer) *Tracker {
	t := &Tracker{rules: rules, stores: stores, now: now, logger: logger, activeAt: map[int]time.Time{}}
	t.settings.Store(&settings{})
	t.needReconciling()
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(reg).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	mismatch := gauge("alertgate_fingerprint_fields_mismatch", "Whether the configured fields are ignored, because their version has others in the store.")
	draining := gauge("alertgate_fingerprint_draining_versions", "Other fingerprint versions that still have active incidents.")
	rules.Watch(func(r *inforce.Rules) {
		draining.Set(float64(len(r.Draining)))
		if r.Scheme == r.Config.Scheme || !r.Config.SchemeWritten.Fields {
			mismatch.Set(0)
		} else {
			mismatch.Set(1)
		}
	})
	return t
}

// Configure puts a new configuration in force, unless it returns an error.
func (t *Tracker) Configure(ctx context.Context, cfg *config.Config, states map[string]inforce.DestinationState) error {
	t.configuring.Lock()
	defer t.configuring.Unlock()
	s, err := t.register(ctx, cfg)
	if err != nil {
		// An outage is no reason to refuse a reload. RunOnce checks against the store later.
		r := t.rules.Load()
		s = settings{Versions: map[int]definition{r.Scheme.Version(): {r.Scheme.Fields(), r.Config.Router.SeverityLabel()}}, Retention: t.settings.Load().Retention}
		maps.Copy(s.Versions, t.settings.Load().Versions)
	}
	scheme, err := s.schemeFor(cfg)
	if err != nil {
		return err
	}
	if s.contradicts(scheme) {
		return s.contradiction(scheme)
	}
	t.settings.Store(&s)
	defer t.noteVersions(s, t.rules.Load())
	before := t.rules.Config().Router.Digest()
	t.rules.Change(func(r *inforce.Rules) {
		others := slices.DeleteFunc(append(r.OtherSchemes(), r.Scheme), func(other *fingerprint.Scheme) bool {
			return other.Version() == scheme.Version()
		})
		r.Config, r.Destinations, r.Scheme, r.Draining, r.Drained = cfg, states, scheme, others, nil
	})
	if cfg.Router.Digest() != before {
		t.unrouted.Store(true)
		t.scratchUnrouted.Store(true)
	}
	t.needReconciling()
	return nil
}

// Observe takes the latest state of the destinations.
func (t *Tracker) Observe(states map[string]inforce.DestinationState) {
	old := t.rules.Load().Destinations
	if maps.Equal(old, states) {
		return
	}
	t.rules.Change(func(r *inforce.Rules) { r.Destinations = states })
	if !maps.EqualFunc(old, states, func(a, b inforce.DestinationState) bool { return a.Place == b.Place }) {
		t.needReconciling()
	}
}

// RunOnce learns which fingerprint versions still have active incidents,
// and falls back on the stored fields if the configured ones contradict them.
func (t *Tracker) RunOnce(ctx context.Context) error {
	t.configuring.Lock()
	defer t.configuring.Unlock()
	old := t.rules.Load()
	s, err := t.register(ctx, old.Config)
	if err != nil {
		return err
	}
	scheme, err := s.schemeFor(old.Config)
	if err != nil {
		return err
	}
	if s.contradicts(scheme) {
		if old.Scheme == scheme {
			t.logger.Error("Using the stored fingerprint fields", "err", s.contradiction(scheme))
		}
		if scheme, err = s.scheme(scheme.Version()); err != nil {
			return err
		}
	}
	draining, drained, err := t.others(ctx, s, scheme.Version())
	if err != nil {
		return err
	}
	t.settings.Store(&s)
	t.rules.Change(func(r *inforce.Rules) {
		r.Scheme, r.Draining, r.Drained, r.StoreBorn, r.WritesLostAt = scheme, draining, drained, s.Born, s.Loss
		if s.OutageEnd.After(r.OutageEnd) && s.OutageEnd.Sub(t.now()) < maxClockSkew {
			r.OutageEnd = s.OutageEnd
		}
	})
	t.noteVersions(s, old)
	return nil
}

// Reconcile shows the incidents the configuration in force, if that has changed,
// so that a lane whose destination was renamed, re-keyed or removed does not
// wait for the next webhook.
func (t *Tracker) Reconcile(ctx context.Context) error {
	if !t.unreconciled.Swap(false) {
		return nil
	}
	err := t.reconcile(ctx)
	if err != nil {
		t.unreconciled.Store(true)
	}
	return err
}

func (t *Tracker) reconcile(ctx context.Context) error {
	if err := t.RunOnce(ctx); err != nil {
		return err
	}
	for _, index := range ledger.ActiveIndexes(t.rules.Load().ActiveVersions()) {
		if err := t.stores.Ledger.Reconcile(ctx, index); err != nil {
			return err
		}
	}

	if err := t.upgradeFormat(ctx); err != nil {
		return err
	}

	// The closed incidents are many, and only retention concerns them.
	retention := t.rules.Config().Store.Retention
	if retention == t.settings.Load().Retention {
		return nil
	}
	if err := t.stores.Ledger.Reconcile(ctx, ledger.InState(incident.StateClosed)); err != nil {
		return err
	}
	_, err := t.updateSettings(ctx, func(s *settings) bool {
		s.Retention = retention
		return true
	})
	return err
}

// ReconcileScratch does the same for the scratch store, with or without the store.
func (t *Tracker) ReconcileScratch(ctx context.Context) {
	if t.stores.Scratch == nil || !t.scratchUnreconciled.Swap(false) {
		return
	}
	reconcile, reroute := t.stores.Scratch.Reconcile, t.scratchUnrouted.Swap(false)
	if reroute {
		reconcile = t.stores.Scratch.Reroute
	}
	for _, state := range incident.States {
		if reconcile(ctx, ledger.InState(state)) != nil {
			t.scratchUnrouted.CompareAndSwap(false, reroute)
			t.scratchUnreconciled.Store(true)
		}
	}
}

func (t *Tracker) needReconciling() {
	t.unreconciled.Store(true)
	t.scratchUnreconciled.Store(true)
}

// OlderIncidents returns the fingerprints under other versions that each alert must go
// to. A member stays with the incident that it joined, so a change of version
// pages nobody and leaves nothing open. It returns nil when no version drains.
func (t *Tracker) OlderIncidents(ctx context.Context, r *inforce.Rules, alerts []members.Alert) [][]fingerprint.Fingerprint {
	if len(r.Draining) == 0 {
		return nil
	}
	older := make([][]fingerprint.Fingerprint, len(alerts))
	positions := map[fingerprint.Fingerprint]int{}
	var lookups []ledger.Lookup
	for i, alert := range alerts {
		for _, scheme := range r.Draining {
			fp := scheme.Of(alert.Labels)
			if _, listed := positions[fp]; !listed {
				positions[fp], lookups = len(lookups), append(lookups, ledger.Lookup{Fingerprint: fp})
			}
			lookup := &lookups[positions[fp]]
			lookup.Members, older[i] = append(lookup.Members, alert.MemberIDs()...), append(older[i], fp)
		}
	}

	var stored, scratched []*incident.Incident // nil where they cannot be read
	if t.stores.StoreUp() {
		stored, _ = t.stores.Ledger.Read(ctx, lookups...)
	}
	if !t.stores.StoreUp() || slices.ContainsFunc(lookups, func(l ledger.Lookup) bool { return t.stores.InScratch(l.Fingerprint) }) {
		scratched, _ = t.stores.Scratch.Read(ctx, lookups...)
	}
	for i, alert := range alerts {
		older[i] = slices.DeleteFunc(older[i], func(fp fingerprint.Fingerprint) bool {
			inScratch := scratched != nil && keeps(r, scratched[positions[fp]], &alert)
			return !inScratch && (stored == nil || !keeps(r, stored[positions[fp]], &alert))
		})
	}
	return older
}

// keeps reports whether an alert belongs to an incident of another version: it is a
// member, or it is the same problem as that incident's first alert by the current fields too.
func keeps(r *inforce.Rules, inc *incident.Incident, alert *members.Alert) bool {
	if inc.Holds(alert.MemberIDs()...) {
		return true
	}
	first, _ := inc.FirstAlert()
	return inc.State() != incident.StateClosed && r.Scheme.Of(first) == r.Scheme.Of(alert.Labels)
}

// others returns the other versions that have active incidents, and those that had some lately.
// During a rollout one of them may be newer than ours.
func (t *Tracker) others(ctx context.Context, s settings, current int) (draining, drained []*fingerprint.Scheme, _ error) {
	for _, version := range slices.Sorted(maps.Keys(s.Versions)) {
		if version == current {
			t.activeAt[version] = t.now()
			continue
		}
		active := 0
		for _, l := range t.stores.Ledgers() {
			counts, err := l.Store.Count(ctx, []store.Index{ledger.Active(version)})
			if err != nil {
				return nil, nil, err
			}
			active += counts[0]
		}
		if active == 0 && t.now().Sub(t.activeAt[version]) >= drainedFor {
			continue
		}
		scheme, err := s.scheme(version)
		if err != nil {
			return nil, nil, err
		}
		if active == 0 {
			drained = append(drained, scheme)
		} else {
			draining, t.activeAt[version] = append(draining, scheme), t.now()
		}
	}
	return draining, drained, nil
}
