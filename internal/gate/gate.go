// Package gate turns webhook payloads into steps of incidents, under the
// configuration in force.
package gate

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

// Options configures a Gate.
type Options struct {
	Config *config.Config
	Store  store.Store
	Now    func() time.Time
	Logger *slog.Logger
	// Registerer may be nil.
	Registerer prometheus.Registerer
}

// Gate is safe for concurrent use.
type Gate struct {
	// Ledger holds the incidents.
	Ledger *ledger.Ledger

	now     func() time.Time
	logger  *slog.Logger
	metrics *metrics

	rules       atomic.Pointer[rules]
	changing    sync.Mutex // held to replace rules
	reconciling chan struct{}
}

// New returns a Gate. Nothing happens in the background until Run.
func New(opts Options) *Gate {
	g := &Gate{now: opts.Now, logger: opts.Logger, reconciling: make(chan struct{}, 1)}
	g.Ledger = ledger.New(ledger.Options{Store: opts.Store, Env: g.env, Now: opts.Now, Logger: opts.Logger})
	g.metrics = newMetrics(opts.Registerer, g)
	g.Ledger.Watch(g.report)
	g.rules.Store(&rules{})
	g.change(func(r *rules) { r.config, r.scheme = opts.Config, opts.Config.Scheme })
	return g
}

// Run fires timers and follows changes of configuration until ctx ends.
func (g *Gate) Run(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { g.Ledger.RunTimers(ctx) })
	wg.Go(func() { g.runReconciler(ctx) })
	wg.Wait()
}
