// Package app wires the parts of a running alertgate together, where a test can
// start and stop them.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/intake/alertmanager"
	"github.com/alertgate/alertgate/internal/intake/follow"
	"github.com/alertgate/alertgate/internal/intake/slackclicks"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/server/engine"
	"github.com/alertgate/alertgate/internal/server/web"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/redisstore"
)

// Together they fit in the 30 seconds that Kubernetes allows by default.
const (
	requestGrace  = 10 * time.Second
	deliveryGrace = 9 * time.Second
	// handOverGrace is apart from deliveryGrace, which a destination that hangs uses up.
	handOverGrace = 3 * time.Second
)

// Options are the flags of serve.
type Options struct {
	ConfigFile      string // empty: everything goes to the log
	StoragePath     string
	ListenAddress   string
	WebConfigFile   string // TLS and basic auth, as in Prometheus
	ExternalURL     string
	RoutePrefix     string
	EnableLifecycle bool
	RecordDir       string // empty: nothing is recorded
	RecordMaxBytes  int64
	Logger          *slog.Logger
}

// App is one replica.
type App struct {
	Options
	registry    *prometheus.Registry
	store       store.Store
	journal     *journal.Journal
	losses      func() uint64 // nil for the embedded store
	engine      *engine.Engine
	dispatchers []*delivery.Dispatcher
	poller      *alertmanager.Poller
	clicks      *slackclicks.Receiver
	follower    *follow.Follower
	recorder    *history.Recorder // nil without RecordDir
	listener    net.Listener
	stopping    atomic.Bool

	observing sync.Mutex // taken before reloading
	reloading sync.Mutex // guards plans
	plans     plans
	reloads   reloadMetrics
}

// New does everything that can fail at start. Call Run next.
func New(opts Options) (*App, error) {
	a := &App{Options: opts, registry: prometheus.NewRegistry()}
	a.registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		versioncollector.NewCollector("alertgate"),
	)
	a.reloads = newReloadMetrics(a.registry)

	cfg, loaded, err := a.load()
	if err != nil {
		return nil, err
	}
	if err := checkWebConfig(opts.WebConfigFile); err != nil {
		return nil, fmt.Errorf("--web.config.file: %w", err)
	}
	if a.store, err = a.openStore(cfg.Store); err != nil {
		return nil, err
	}
	if a.journal, err = a.openJournal(cfg.Store); err != nil {
		return nil, errors.Join(err, a.store.Close())
	}
	if a.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", opts.ListenAddress); err != nil {
		return nil, errors.Join(err, a.closeStores())
	}

	a.plans = loaded
	a.engine = engine.New(engine.Options{
		Config: cfg, Store: a.store, Journal: a.journal, Losses: a.losses, KeyInEachShard: redisstore.KeyInEachShard,
		Now: time.Now, Logger: opts.Logger, Registerer: a.registry,
	})
	a.engine.Versions.Observe(statesOf(loaded.destinations))
	if err := a.engine.Versions.CheckFormat(context.Background()); err != nil {
		return nil, errors.Join(err, a.listener.Close(), a.closeStores())
	}
	metrics := delivery.NewMetrics(a.registry)
	for _, queue := range a.engine.Queues() {
		queue.Metrics, queue.Logger, queue.Moved = metrics, opts.Logger, a.observe
		a.dispatchers = append(a.dispatchers, delivery.New(queue))
	}
	a.engine.Stores.OnCaughtUp(a.dispatchers[0].Wake)
	a.poller = alertmanager.New(alertmanager.Options{
		Rules: a.engine.Rules, Stores: a.engine.Stores, Heartbeats: a.engine.Heartbeats, Logger: opts.Logger, Registerer: a.registry,
	})
	a.clicks = slackclicks.New(slackclicks.Options{Act: a.engine.Gate.Act, Read: a.engine.Stores.Ledger.Read, Registerer: a.registry, Logger: opts.Logger})
	a.clicks.Configure(loaded.clicks)
	a.follower = follow.New(follow.Options{
		Rules: a.engine.Rules, Stores: a.engine.Stores, Gate: a.engine.Gate, Now: a.engine.Now, Logger: opts.Logger, Registerer: a.registry,
	})
	a.reloads.succeeded(cfg)
	a.warnOfAccess(cfg.Auth)
	return a, nil
}

// Addr is where the App listens.
func (a *App) Addr() net.Addr { return a.listener.Addr() }

// StoreEpisodes adds past episodes to the weekly review.
func (a *App) StoreEpisodes(ctx context.Context, episodes []incident.Episode) error {
	return a.engine.Reports.Store(ctx, episodes)
}

// Run serves until ctx ends, and then drains.
func (a *App) Run(ctx context.Context) error {
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBackground()
	a.engine.Start(ctx)
	var loops sync.WaitGroup
	loops.Go(func() { a.engine.Run(background) })
	loops.Go(func() { a.watchDestinations(background) })
	listening, stopListening := context.WithCancel(background)
	loops.Go(func() { a.clicks.Run(listening) })
	a.reloading.Lock()
	a.carryOut(a.plans)
	a.reloading.Unlock()

	if a.RecordDir != "" {
		a.recorder = history.NewRecorder(a.RecordDir, a.RecordMaxBytes, a.registry, a.Logger)
	}
	server := a.newServer()
	failed := make(chan error, 1)
	go func() { failed <- a.serve(server) }()
	a.Logger.Info("Serving", "address", a.Addr().String(), "version", version.Info())
	if a.ExternalURL == "" {
		a.Logger.Info("Notifications will not link to their incident's page; set --web.external-url to where people reach alertgate")
	}

	var err error
	select {
	case <-ctx.Done():
	case err = <-failed:
		err = fmt.Errorf("serve: %w", err)
	}

	a.Logger.Info("Stopping")
	a.reloading.Lock()
	a.stopping.Store(true)
	a.reloading.Unlock()
	a.poller.Stop()
	stopListening() // Slack then sends clicks to the other replicas
	a.follower.Stop()
	within(requestGrace, func(ctx context.Context) {
		if server.Shutdown(ctx) != nil {
			_ = server.Close() // their senders will try again
		}
		a.clicks.Stop(ctx)
	})
	stopBackground()
	loops.Wait()
	within(deliveryGrace, func(ctx context.Context) {
		if a.recorder != nil {
			loops.Go(func() { a.recorder.Stop(ctx) })
		}
		for _, d := range a.dispatchers {
			loops.Go(func() { d.Stop(ctx) })
		}
		loops.Wait()
	})
	within(handOverGrace, func(ctx context.Context) {
		a.engine.Stores.RunOnce(ctx) // the journal may not be started again
		a.engine.Stop(ctx)
	})
	return errors.Join(err, a.closeStores())
}

func within(limit time.Duration, do func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	do(ctx)
}

func (a *App) newServer() *http.Server {
	opts := web.Options{Engine: a.engine, Registry: a.registry, Logger: a.Logger, Ready: func() bool { return !a.stopping.Load() }}
	opts.ExternalURL, opts.RoutePrefix = a.ExternalURL, a.RoutePrefix
	opts.SlackActions, opts.Authenticated = a.clicks, a.authenticated
	opts.PollHealth, opts.SocketHealth = a.follower.Health, a.clicks.Health
	if a.EnableLifecycle {
		opts.Reload = a.Reload
	}
	if a.recorder != nil {
		opts.Record = a.recorder.Record
	}
	return &http.Server{
		Handler:           web.New(opts),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       6 * time.Minute, // above Alertmanager's own, so that it hangs up first
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(a.Logger.Handler(), slog.LevelWarn),
	}
}

func (a *App) serve(server *http.Server) error {
	if a.WebConfigFile == "" {
		return server.Serve(a.listener)
	}
	return toolkit.Serve(a.listener, server, &toolkit.FlagConfig{WebConfigFile: &a.WebConfigFile}, a.Logger)
}
