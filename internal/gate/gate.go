// Package gate turns webhook payloads into steps of incidents, under the
// configuration in force. While the store is away it runs the same steps on a
// journal, and afterwards hands that over.
package gate

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/journal"
)

const (
	syncInterval = time.Second
	// ReviewInterval is how often Run calls Review.
	ReviewInterval = time.Second
)

// Options configures a Gate.
type Options struct {
	Config *config.Config
	Store  store.Store
	// Journal may be nil. A failing store then fails the payload.
	Journal *journal.Journal
	// Generation changes when Store may have lost its latest writes. It is nil
	// for a store that never does.
	Generation func() uint64
	Now        func() time.Time
	Logger     *slog.Logger
	// Registerer may be nil.
	Registerer prometheus.Registerer
	// Rehearsal is for runs that nobody looks at afterwards. It decides the same,
	// but counts every notification as delivered, keeps no closed incident longer
	// than it must, and edits no message.
	Rehearsal bool
}

// Gate is safe for concurrent use.
type Gate struct {
	// Ledger holds the incidents, and Standby those in the journal, if there is one.
	Ledger, Standby *ledger.Ledger
	// View reads the same store for those who only look. Its failures start no outage.
	View *ledger.Ledger

	now       func() time.Time
	logger    *slog.Logger
	metrics   *metrics
	rehearsal bool

	rules        atomic.Pointer[rules]
	changing     sync.Mutex // held to replace rules
	configuring  sync.Mutex // held from reading the stored versions to using them
	unreconciled atomic.Bool
	// The journal is reconciled on its own, since that needs no store.
	journalUnreconciled atomic.Bool

	noise    noise
	evicting sync.Mutex

	journal     *journal.Journal
	recall      *recall
	generation  func() uint64
	recent      recentWrites
	down        atomic.Bool
	failedAt    atomic.Int64 // Unix nanoseconds of the start, or the store's latest failure
	handingOver sync.RWMutex // keeps payloads off the journal meanwhile
}

// New returns a Gate. Nothing happens in the background until Run.
func New(opts Options) *Gate {
	g := &Gate{
		now: opts.Now, logger: opts.Logger, rehearsal: opts.Rehearsal,
		journal: opts.Journal, generation: opts.Generation, recall: newRecall(),
	}
	g.metrics = newMetrics(opts.Registerer, g)
	newLedger := func(s store.Store, env func() *incident.Env) *ledger.Ledger {
		l := ledger.New(ledger.Options{Store: s, Env: env, Now: opts.Now, Logger: opts.Logger})
		l.Watch(g.report)
		return l
	}
	if opts.Journal == nil {
		g.Ledger = newLedger(opts.Store, g.env)
	} else {
		g.Ledger = newLedger(watched{opts.Store, g}, g.env)
		g.Ledger.Watch(func(change *ledger.Change) { g.recall.see(change.Incident, g.env(), g.now()) })
		g.Standby = newLedger(opts.Journal, func() *incident.Env { return g.rules.Load().provisional })
		g.Standby.Private = true
	}
	g.View = newLedger(opts.Store, g.env)
	g.rules.Store(&rules{})
	g.change(func(r *rules) { r.config, r.scheme = opts.Config, opts.Config.Scheme })
	g.failedAt.Store(g.now().UnixNano())
	g.needReconciling()
	return g
}

// Ledgers returns those that have timers to fire and notifications to deliver.
func (g *Gate) Ledgers() []*ledger.Ledger {
	if g.Standby == nil {
		return []*ledger.Ledger{g.Ledger}
	}
	return []*ledger.Ledger{g.Ledger, g.Standby}
}

// Run does the background work until ctx ends. Each part is also a method, for
// those who keep the time themselves.
func (g *Gate) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, l := range g.Ledgers() {
		wg.Go(func() { l.RunTimers(ctx) })
	}
	wg.Go(func() { every(ctx, ledger.PollInterval, g.Mend) })
	wg.Go(func() { every(ctx, syncInterval, g.whileUp("read the fingerprint versions", g.SyncVersions)) })
	wg.Go(func() { every(ctx, ledger.PollInterval, g.whileUp("apply the configuration", g.Reconcile)) })
	wg.Go(func() { every(ctx, ledger.PollInterval, g.ReconcileJournal) })
	wg.Go(func() { every(ctx, ReviewInterval, g.whileUp("review the noise", g.Review)) })
	wg.Wait()
}

// whileUp skips a chore during an outage, which has been logged already.
func (g *Gate) whileUp(what string, chore func(context.Context) error) func(context.Context) {
	return func(ctx context.Context) {
		if !g.StoreUp() {
			return
		}
		if err := chore(ctx); err != nil && g.StoreUp() && ctx.Err() == nil {
			g.logger.Warn("A background task failed, and will be tried again", "task", what, "err", err)
		}
	}
}

func every(ctx context.Context, interval time.Duration, do func(context.Context)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do(ctx)
		}
	}
}
