package app

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/alertgate/alertgate/internal/config/inforce"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/intake/alertmanager"
	"github.com/alertgate/alertgate/internal/intake/follow"
	"github.com/alertgate/alertgate/internal/intake/slackclicks"
	"github.com/alertgate/alertgate/internal/output/delivery"
)

// watchInterval is how soon a rotated secret or a failing destination is noticed.
const watchInterval = 500 * time.Millisecond

// Reload reads the configuration again. After an error the old one is still in force.
func (a *App) Reload(ctx context.Context) error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	err := a.reload(ctx)
	if err != nil {
		a.reloads.successful.Set(0)
		a.Logger.Error("Reload failed; the old configuration stays in force", "err", err)
	}
	return err
}

func (a *App) reload(ctx context.Context) error {
	if a.stopping.Load() {
		return errors.New("alertgate is stopping")
	}
	cfg, loaded, err := a.load()
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(cfg.Store.Redis, a.engine.Rules.Config().Store.Redis) {
		return errors.New("store.redis has changed, which takes a restart")
	}
	// A file that is being rewritten is empty for a moment.
	if cfg.Implicit && !a.engine.Rules.Config().Implicit {
		return errors.New("the file has no destinations, so all paging would stop; declare a log destination if you mean that")
	}
	if err := a.engine.Versions.Configure(ctx, cfg, statesOf(loaded.destinations)); err != nil {
		return err
	}
	a.carryOut(loaded)
	a.clicks.Configure(loaded.clicks)
	a.reloads.succeeded(cfg)
	a.warnOfAccess(cfg.Auth)
	a.Logger.Info("Reloaded the configuration", "file", a.ConfigFile)
	return nil
}

// plans are what one configuration has the App send to, poll and listen to.
type plans struct {
	destinations  delivery.Destinations
	alertmanagers *alertmanager.Plan
	clicks        slackclicks.Plan
	pagers        follow.Plan
}

// load makes no request.
func (a *App) load() (cfg *config.Config, p plans, err error) {
	if cfg, err = config.LoadOrDefault(a.ConfigFile); err != nil {
		return nil, p, err
	}
	for _, warning := range cfg.Warnings {
		a.Logger.Warn("Risky configuration", "warning", warning)
	}
	if p.destinations, err = delivery.NewDestinations(cfg.Destinations, a.plans.destinations, a.ExternalURL, a.Logger); err != nil {
		return nil, p, err
	}
	if p.alertmanagers, err = alertmanager.NewPlan(cfg); err != nil {
		return nil, p, err
	}
	if p.clicks, err = slackclicks.NewPlan(cfg.Destinations); err != nil {
		return nil, p, err
	}
	p.pagers, err = follow.NewPlan(cfg)
	return cfg, p, err
}

// carryOut starts sending and polling by p. The caller holds a.reloading.
func (a *App) carryOut(p plans) {
	a.plans = p
	for _, d := range a.dispatchers {
		d.Configure(p.destinations)
	}
	a.poller.Configure(p.alertmanagers)
	a.follower.Configure(p.pagers)
}

func (a *App) watchDestinations(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			a.observe()
		}
	}
}

// observe shows the gate the destinations' states. A page may be waiting for it,
// so it does not wait for a reload, which may be stuck on the store and brings
// states of its own.
func (a *App) observe() {
	a.observing.Lock()
	defer a.observing.Unlock()
	if a.reloading.TryLock() {
		defer a.reloading.Unlock()
		a.engine.Versions.Observe(statesOf(a.plans.destinations))
	}
}

func statesOf(destinations delivery.Destinations) map[string]inforce.DestinationState {
	states := make(map[string]inforce.DestinationState, len(destinations))
	for _, status := range destinations.Statuses() {
		states[status.Name] = inforce.DestinationState{
			Place: status.Place, FailingSince: status.FailingSince, Error: status.Error,
			RefusingSince: status.RefusingSince, Refusal: status.Refusal,
		}
	}
	return states
}

type reloadMetrics struct{ successful, timestamp, hash prometheus.Gauge }

func newReloadMetrics(reg prometheus.Registerer) reloadMetrics {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(reg).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return reloadMetrics{
		successful: gauge("alertgate_config_last_reload_successful", "Whether the last attempt to load the configuration succeeded."),
		timestamp:  gauge("alertgate_config_last_reload_success_timestamp_seconds", "When the configuration in force was loaded."),
		hash:       gauge("alertgate_config_hash", "Hash of the configuration file in force."),
	}
}

func (m reloadMetrics) succeeded(cfg *config.Config) {
	m.successful.Set(1)
	m.timestamp.SetToCurrentTime()
	m.hash.Set(float64(cfg.Hash))
}
