// Package failover keeps incidents running while the store is away.
//
// The first call to the store that fails starts an outage. Apply then runs the
// same steps on the journal, a store of this replica's own. RunOnce probes the
// store, and once it answers hands each incident in the journal over to it.
package failover

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/inforce"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/journal"
)

// Options configures a Failover.
type Options struct {
	Store store.Store
	// Journal may be nil. A failing store then fails the payload.
	Journal *journal.Journal
	// Generation changes when Store may have lost its latest writes. It is nil
	// for a store that never does.
	Generation func() uint64
	// MaxUnsent is how many undelivered pages are kept for an outage. Zero means 5000.
	MaxUnsent int
	// ShareOutageEnd tells the other replicas that this one has the store back.
	ShareOutageEnd func(context.Context) error

	Rules      *inforce.Holder
	Now        func() time.Time
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Failover is safe for concurrent use.
type Failover struct {
	// Ledger has the incidents in the store, and OnJournal those in the journal, if there is one.
	Ledger, OnJournal *ledger.Ledger
	// View reads the store for those who only look. Its failures start no outage.
	View *ledger.Ledger

	opts        Options
	outages     prometheus.Counter
	lastKnown   *lastKnown
	recent      recentWrites
	down        atomic.Bool
	failedAt    atomic.Int64 // Unix nanoseconds of the start, or the store's latest failure
	handingOver sync.RWMutex // keeps payloads off the journal meanwhile
}

// New returns a Failover that takes the store to be up.
func New(opts Options) *Failover {
	f := &Failover{opts: opts, lastKnown: newLastKnown(cmp.Or(opts.MaxUnsent, maxUnsent))}
	f.failedAt.Store(opts.Now().UnixNano())
	newLedger := func(s store.Store, env func() *incident.Env) *ledger.Ledger {
		return ledger.New(ledger.Options{Store: s, Env: env, Now: opts.Now, Logger: opts.Logger})
	}
	f.View = newLedger(opts.Store, opts.Rules.Env)
	if opts.Journal == nil {
		f.Ledger = newLedger(opts.Store, opts.Rules.Env)
	} else {
		f.Ledger = newLedger(watched{opts.Store, f}, opts.Rules.Env)
		f.Ledger.Watch(func(change *ledger.Change) { f.lastKnown.see(change.Incident, opts.Rules.Env(), opts.Now()) })
		f.OnJournal = newLedger(opts.Journal, func() *incident.Env { return opts.Rules.Load().JournalEnv })
		f.OnJournal.Private = true
		opts.Rules.Watch(func(r *inforce.Rules) { opts.Journal.SetLimit(r.Config.Limits.MaxJournalBytes) })
	}
	f.registerMetrics(promauto.With(opts.Registerer))
	return f
}

// Ledgers returns those that have timers to fire and notifications to deliver.
func (f *Failover) Ledgers() []*ledger.Ledger {
	if f.OnJournal == nil {
		return []*ledger.Ledger{f.Ledger}
	}
	return []*ledger.Ledger{f.Ledger, f.OnJournal}
}

// InJournal reports whether the journal has an incident, and so is ahead of the store.
func (f *Failover) InJournal(fp fingerprint.Fingerprint) bool {
	return f.opts.Journal != nil && f.opts.Journal.Len() > 0 && f.opts.Journal.Has(string(fp))
}

func (f *Failover) registerMetrics(with promauto.Factory) {
	f.outages = with.NewCounter(prometheus.CounterOpts{Name: "alertgate_store_outages_total", Help: "Times that this replica fell back on its journal."})
	gauge := func(name, help string, value func() float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	gauge("alertgate_store_up", "Whether this replica is working from the store, not from its journal.",
		func() float64 {
			if f.StoreUp() {
				return 1
			}
			return 0
		})
	gauge("alertgate_newer_records", "Incidents lately met in the store that only a newer release can read. They run from the journal.",
		func() float64 { return float64(f.Ledger.CountNewer()) })
	if f.opts.Journal == nil {
		return
	}
	gauge("alertgate_journal_incidents", "Incidents in the journal, which the store has yet to take over.",
		func() float64 { return float64(f.opts.Journal.Len()) })
	gauge("alertgate_journal_bytes", "Size of the records in the journal.", func() float64 {
		bytes, _ := f.opts.Journal.Usage()
		return float64(bytes)
	})
	gauge("alertgate_journal_unsaved_bytes", "Size of what the journal holds in memory alone, for lack of room on disk.", func() float64 {
		_, unsaved := f.opts.Journal.Usage()
		return float64(unsaved)
	})
}
