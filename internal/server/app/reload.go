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
	cfg, destinations, err := a.load()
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
	polls, err := alertmanager.NewPlan(cfg)
	if err != nil {
		return err
	}
	clicks, err := slackclicks.NewPlan(cfg.Destinations)
	if err != nil {
		return err
	}
	follows, err := follow.NewPlan(cfg)
	if err != nil {
		return err
	}
	if err := a.engine.Versions.Configure(ctx, cfg, statesOf(destinations)); err != nil {
		return err
	}
	a.dispatchTo(destinations)
	a.polls = polls
	a.poller.Configure(polls)
	a.clicks.Configure(clicks)
	a.follows = follows
	a.follower.Configure(follows)
	a.reloads.succeeded(cfg)
	a.warnOfAccess(cfg.Auth)
	a.Logger.Info("Reloaded the configuration", "file", a.ConfigFile)
	return nil
}

func (a *App) load() (*config.Config, delivery.Destinations, error) {
	cfg := config.Default()
	if a.ConfigFile != "" {
		var err error
		if cfg, err = config.Load(a.ConfigFile); err != nil {
			return nil, nil, err
		}
	}
	for _, warning := range cfg.Warnings {
		a.Logger.Warn("Risky configuration", "warning", warning)
	}
	destinations, err := delivery.NewDestinations(cfg.Destinations, a.destinations, a.ExternalURL, a.Logger)
	return cfg, destinations, err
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
		a.engine.Versions.Observe(statesOf(a.destinations))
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
