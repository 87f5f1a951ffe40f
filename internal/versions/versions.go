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
	"github.com/alertgate/alertgate/internal/failover"
	"github.com/alertgate/alertgate/internal/inforce"
)

// Tracker is safe for concurrent use.
type Tracker struct {
	rules  *inforce.Holder
	stores *failover.Failover
	now    func() time.Time
	logger *slog.Logger

	configuring sync.Mutex               // held from reading the stored versions to using them
	settings    atomic.Pointer[settings] // as last read
	// The journal is reconciled on its own, since that needs no store.
	unreconciled, journalUnreconciled atomic.Bool
}

// New returns a Tracker that has yet to read the store, and to reconcile.
func New(rules *inforce.Holder, stores *failover.Failover, now func() time.Time, logger *slog.Logger, reg prometheus.Registerer) *Tracker {
	t := &Tracker{rules: rules, stores: stores, now: now, logger: logger}
	t.settings.Store(&settings{})
	t.needReconciling()
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(reg).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	mismatch := gauge("alertgate_fingerprint_fields_mismatch", "Whether the configured fields are ignored, because their version has others in the store.")
	draining := gauge("alertgate_fingerprint_draining_versions", "Other fingerprint versions that still have active incidents.")
	rules.Watch(func(r *inforce.Rules) {
		draining.Set(float64(len(r.Draining)))
		if r.Scheme == r.Config.Scheme {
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
	if s.contradicts(cfg.Scheme) {
		return s.contradiction(cfg.Scheme)
	}
	t.settings.Store(&s)
	t.rules.Change(func(r *inforce.Rules) {
		others := slices.DeleteFunc(append(slices.Clone(r.Draining), r.Scheme), func(other *fingerprint.Scheme) bool {
			return other.Version() == cfg.Scheme.Version()
		})
		r.Config, r.Destinations, r.Scheme, r.Draining = cfg, states, cfg.Scheme, others
	})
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
	scheme := old.Config.Scheme
	if s.contradicts(scheme) {
		if old.Scheme == scheme {
			t.logger.Error("Using the stored fingerprint fields", "err", s.contradiction(scheme))
		}
		if scheme, err = s.scheme(scheme.Version()); err != nil {
			return err
		}
	}
	draining, err := t.draining(ctx, s, scheme.Version())
	if err != nil {
		return err
	}
	t.settings.Store(&s)
	t.rules.Change(func(r *inforce.Rules) {
		r.Scheme, r.Draining = scheme, draining
		if s.OutageEnd.After(r.OutageEnd) && s.OutageEnd.Sub(t.now()) < maxClockSkew {
			r.OutageEnd = s.OutageEnd
		}
	})
	return nil
}
