// Package engine wires together the parts that decide. The server, replay, explain
// and the tests all build theirs here. It sends nothing and serves no HTTP.
package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/intake/firstseen"
	"github.com/alertgate/alertgate/internal/intake/gate"
	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/intake/noise"
	"github.com/alertgate/alertgate/internal/intake/storm"
	"github.com/alertgate/alertgate/internal/intake/strays"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/server/report"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/outage"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/internal/state/versions"
)

// Options configures an Engine. See outage.Options for Journal, Losses and KeyInEachShard.
type Options struct {
	Config         *config.Config
	Store          store.Store
	Journal        *journal.Journal
	Losses         func() uint64
	KeyInEachShard func(prefix string) []string
	Now            func() time.Time
	Logger         *slog.Logger
	Registerer     prometheus.Registerer // may be nil
	// Replay decides the same, but counts every notification as delivered, keeps no
	// closed incident longer than it must, and edits no message.
	Offline bool
}

// Engine is one replica's parts. It is safe for concurrent use.
type Engine struct {
	Rules      *inforce.Holder
	Gate       *gate.Gate
	Stores     *outage.Stores
	Versions   *versions.Tracker
	FirstSeen  *firstseen.Registry
	Noise      *noise.Monitor
	Heartbeats *heartbeat.Monitor
	Storms     *storm.Folder
	Reports    *report.Keeper
	View       *ledger.Ledger // for reading only
	Now        func() time.Time

	logger *slog.Logger
	loops  []loop
}

// New returns an Engine. Nothing happens in the background until Run.
func New(opts Options) *Engine {
	return build(opts, inforce.Rules{
		Config: opts.Config, Scheme: opts.Config.Scheme, StartedAt: opts.Now(),
		Offline: opts.Offline, Journals: opts.Journal != nil && opts.Journal.Durable(),
	})
}

// Trial returns an Engine on another store, under the rules now in force. Its
// clock stands still, and it has no journal, log or metrics.
func (e *Engine) Trial(s store.Store) *Engine { return e.trial(s, nil) }

// OutageTrial is a Trial with no store. It has a journal of its own, with what this
// replica knows of one incident. e must have a journal.
func (e *Engine) OutageTrial(ctx context.Context, fp fingerprint.Fingerprint) (*Engine, error) {
	j, err := journal.Open(journal.NewMemoryDisk(), slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	trial := e.trial(memory.New(), j)
	return trial, e.Stores.CopyOutage(ctx, trial.Stores, fp)
}

func (e *Engine) trial(s store.Store, j *journal.Journal) *Engine {
	now := e.Now()
	return build(Options{Store: s, Journal: j, Now: func() time.Time { return now }, Logger: slog.New(slog.DiscardHandler)}, *e.Rules.Load())
}

// build is where a new part is made, given its watchers, and added to the loops.
func build(opts Options, rules inforce.Rules) *Engine {
	now, logger, reg := opts.Now, opts.Logger, opts.Registerer
	e := &Engine{Rules: inforce.New(rules), Now: now, logger: logger}
	e.Stores = outage.New(outage.Options{
		Store: opts.Store, Journal: opts.Journal, Losses: opts.Losses, KeyInEachShard: opts.KeyInEachShard,
		Topics: map[outage.Topic]func(context.Context, fact.List) error{
			outage.Heartbeats: func(ctx context.Context, facts fact.List) error { return e.Heartbeats.Replay(ctx, facts) },
			outage.Versions:   func(_ context.Context, facts fact.List) error { e.Versions.Recall(facts); return nil },
		},
		ShareOutageEnd: func(ctx context.Context, loss time.Time) error { return e.Versions.ShareOutageEnd(ctx, loss) },
		Outdated:       func() bool { return e.Heartbeats.Outdated() },
		Rules:          e.Rules, Now: now, Logger: logger, Registerer: reg,
	})
	e.View = e.Stores.View
	e.Versions = versions.New(e.Rules, e.Stores, now, logger, reg)
	e.FirstSeen = firstseen.New(e.Rules, e.Stores, now, reg)
	e.Noise = noise.New(e.Rules, e.Stores, now, logger, reg)
	e.Heartbeats = heartbeat.New(e.Rules, e.Stores, now, logger, reg)
	e.Storms = storm.NewFolder(e.Stores, reg)
	e.Reports = report.NewKeeper(e.Rules, e.Stores.Ledger, e.View)
	e.Gate = gate.New(gate.Options{
		Rules: e.Rules, Stores: e.Stores, Versions: e.Versions, FirstSeen: e.FirstSeen, Noise: e.Noise,
		Heartbeats: e.Heartbeats, Storms: e.Storms, Strays: strays.New(now, logger, reg), Now: now, Registerer: reg,
	})

	metrics := newDecided(promauto.With(reg), logger)
	e.Rules.Watch(metrics.addSeries)
	e.Rules.Watch(func(r *inforce.Rules) {
		for name := range r.Env.Destinations {
			e.Storms.AddSeries(name)
		}
	})
	e.Watch(metrics.report)
	e.Watch(e.Noise.CountNotifications)
	if reg != nil {
		reg.MustRegister(totalsCollector{e})
	}

	e.loops = []loop{
		{time.Second, e.whileUp("read the fingerprint versions", e.Versions.RunOnce)},
		{ledger.PollInterval, e.whileUp("apply the configuration", e.Versions.Reconcile)},
		{ledger.PollInterval, e.whileUp("route the firing alerts anew", e.Versions.Reroute)},
		{ledger.PollInterval, e.Versions.ReconcileScratch},
		{ledger.PollInterval, e.Stores.RunOnce},
		{ledger.PollInterval, e.whileUp("copy the active incidents", e.Stores.RefreshCopies)},
		{time.Second, e.Stores.TendJournal},
		{noise.Interval, e.whileUp("review the noise", e.Noise.RunOnce)},
		{report.Interval, e.whileUp("store the rows of the report", e.Reports.RunOnce)},
		{heartbeat.Interval, e.always("watch the heartbeats", e.Heartbeats.RunOnce)},
		{heartbeat.Interval, e.Heartbeats.Ping},
	}
	return e
}

// Watch has watcher called for each change to an incident, in the store or the
// scratch store. It must be quick. Call Watch before the Engine is in use.
func (e *Engine) Watch(watcher func(*ledger.Change)) {
	for _, l := range e.Stores.Ledgers() {
		l.Watch(watcher)
	}
}

// Queues returns what the dispatchers of the store, and then of the scratch store, are made from.
func (e *Engine) Queues() []delivery.Options {
	s := e.Stores
	queues := []delivery.Options{{Ledger: s.Ledger, Quotas: s.Ledger.Store, Record: s.Recorder(s.Ledger), Behind: s.AwaitsReplay}}
	if s.Scratch != nil {
		// Without the store, each replica keeps the rate limits on its own.
		queues = append(queues, delivery.Options{Ledger: s.Scratch, Quotas: memory.New(), Record: s.Recorder(s.Scratch)})
	}
	return queues
}
