// Package failover keeps incidents running while the store is away.
//
// The first call to the store that fails starts an outage. Apply then runs the
// same steps on the journal, a store of this replica's own. RunOnce probes the
// store, and once it answers hands each incident in the journal over to it.
package failover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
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
	"github.com/alertgate/alertgate/internal/wire"
)

// Options configures a Failover.
type Options struct {
	Store store.Store
	// Journal may be nil. A failing store then fails the payload.
	Journal *journal.Journal
	// Generation is Store's. It is nil for a store that never loses a write.
	Generation func() store.Generation
	// MaxUnsent is how many undelivered pages are kept for an outage. Zero means 5000.
	MaxUnsent int
	// ShareOutageEnd tells the other replicas that this one has the store back.
	ShareOutageEnd func(context.Context) error
	// Outdated reports whether the replica has fallen behind on what the others know,
	// as after a pause. It then puts closings off, as in an outage.
	Outdated func() bool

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
	noticed     atomic.Uint64 // how many replacements of the store mergeRecent has seen
	down        atomic.Bool
	failedAt    atomic.Int64 // Unix nanoseconds of the start, or the store's latest failure
	handingOver sync.RWMutex // keeps payloads off the journal meanwhile
}

// New returns a Failover that takes the store to be up.
func New(opts Options) *Failover {
	if opts.Generation == nil {
		opts.Generation = func() store.Generation { return store.Generation{} }
	}
	f := &Failover{opts: opts, lastKnown: newLastKnown(cmp.Or(opts.MaxUnsent, maxUnsent))}
	f.failedAt.Store(opts.Now().UnixNano())
	newLedger := func(s store.Store, env func() *incident.Env) *ledger.Ledger {
		return ledger.New(ledger.Options{Store: s, Env: env, Now: opts.Now, Logger: opts.Logger})
	}
	f.View = newLedger(opts.Store, opts.Rules.Env)
	env := func() *incident.Env {
		if opts.Outdated() || f.replacedUnnoticed() {
			return opts.Rules.Load().OutdatedEnv
		}
		return opts.Rules.Env()
	}
	if opts.Journal == nil {
		f.Ledger = newLedger(opts.Store, env)
	} else {
		f.Ledger = newLedger(watched{opts.Store, f}, env)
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

// ErrNotSaved means that a payload was acted on, but that a crash would forget it.
var ErrNotSaved = errors.New("the store is unavailable and the journal has no room; new pages are still sent")

var errExhausted = errors.New("the store is unavailable, and the journal is full of undelivered notifications")

// StoreUp reports whether the store answers, as far as this replica knows.
func (f *Failover) StoreUp() bool { return !f.down.Load() }

// Apply commits the events of a payload, in the journal if it must. An incident
// that is in the journal stays there until it is handed over, so that the store
// does not announce it a second time.
func (f *Failover) Apply(ctx context.Context, ops []ledger.Op) ([]incident.Outcome, error) {
	if f.opts.Journal == nil {
		outcomes, err := f.Ledger.Apply(ctx, ops...)
		if slices.ContainsFunc(outcomes, func(o incident.Outcome) bool { return o.Newer }) {
			return nil, wire.ErrNewer
		}
		return outcomes, err
	}
	// A sender that has given up waiting still gets its page.
	ctx = context.WithoutCancel(ctx)

	stored, journaled := split(ops, func(op ledger.Op) bool {
		return f.StoreUp() && !f.InJournal(op.Fingerprint)
	})
	outcomes := make([]incident.Outcome, len(ops))
	results, err := f.Ledger.Apply(ctx, pick(ops, stored)...)
	switch {
	case err == nil:
		scatter(outcomes, stored, results)
		journaled = append(journaled, slices.DeleteFunc(stored, func(i int) bool { return !outcomes[i].Newer })...)
	case f.StoreUp():
		return nil, err
	default:
		journaled = append(journaled, stored...)
	}
	if len(journaled) == 0 {
		return outcomes, nil
	}
	if results, err = f.applyToJournal(ctx, pick(ops, journaled)); err != nil {
		return nil, err
	}
	scatter(outcomes, journaled, results)
	return outcomes, nil
}

func (f *Failover) applyToJournal(ctx context.Context, ops []ledger.Op) ([]incident.Outcome, error) {
	if err := f.makeRoom(ctx); err != nil {
		return nil, err
	}
	f.handingOver.RLock()
	defer f.handingOver.RUnlock()
	for i, op := range ops {
		if alerts, ok := op.Event.(incident.Alerts); ok {
			lanes, wantedAt := f.lastKnown.of(op.Fingerprint)
			ops[i].Event = incident.OutageAlerts{Alerts: alerts, LastKnown: lanes, WantedAt: wantedAt}
		}
		if f.Ledger.Newer(op.Fingerprint) {
			ops = append(ops, ledger.Op{Fingerprint: op.Fingerprint, Event: incident.Detach{}})
		}
	}
	outcomes, err := f.OnJournal.Apply(ctx, ops...)
	if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	for _, op := range ops {
		if !f.opts.Journal.Saved(string(op.Fingerprint)) {
			return nil, ErrNotSaved
		}
	}
	return outcomes, nil
}

// makeRoom forgets what has been delivered and never reached the disk, once
// there is too much of it. Its sender was answered 503, and will send it again.
func (f *Failover) makeRoom(ctx context.Context) error {
	if _, unsaved := f.opts.Journal.Usage(); unsaved < journal.MaxUnsavedBytes {
		return nil
	}
	f.handingOver.Lock()
	defer f.handingOver.Unlock()
	err := f.eachJournaled(ctx, func(lookups []ledger.Lookup) error {
		incidents, err := f.OnJournal.Read(ctx, lookups...)
		if err != nil {
			return err
		}
		var forget []ledger.Op
		for _, inc := range incidents {
			if !f.opts.Journal.Saved(string(inc.Fingerprint)) && !inc.Undelivered() {
				forget = append(forget, ledger.Op{Fingerprint: inc.Fingerprint, Event: incident.Forget{}})
			}
		}
		_, err = f.OnJournal.Apply(ctx, forget...)
		return err
	})
	if _, unsaved := f.opts.Journal.Usage(); err == nil && unsaved >= journal.MaxUnsavedBytes {
		return errExhausted
	}
	return err
}

// split returns the positions of the ops that pass a test, and of the others.
func split(ops []ledger.Op, test func(ledger.Op) bool) (passed, failed []int) {
	for i, op := range ops {
		if test(op) {
			passed = append(passed, i)
		} else {
			failed = append(failed, i)
		}
	}
	return passed, failed
}

func pick(ops []ledger.Op, positions []int) []ledger.Op {
	picked := make([]ledger.Op, len(positions))
	for i, position := range positions {
		picked[i] = ops[position]
	}
	return picked
}

func scatter(into []incident.Outcome, positions []int, outcomes []incident.Outcome) {
	for i, position := range positions {
		into[position] = outcomes[i]
	}
}

// watched declares an outage when any call to the store fails, whoever made it.
type watched struct {
	store.Store
	f *Failover
}

func (w watched) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	records, err := w.Store.Load(ctx, reads)
	return records, w.f.noticeFailure(ctx, err)
}

func (w watched) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	before := w.f.opts.Generation().Number
	applied, err := w.Store.Commit(ctx, writes)
	if after := w.f.opts.Generation().Number; after != 0 {
		w.f.recent.add(writes, applied, span{before, after}, w.f.opts.Now())
	}
	return applied, w.f.noticeFailure(ctx, err)
}

func (w watched) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	pages, err := w.Store.Range(ctx, queries)
	return pages, w.f.noticeFailure(ctx, err)
}

func (w watched) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	counts, err := w.Store.Count(ctx, indexes)
	return counts, w.f.noticeFailure(ctx, err)
}

func (w watched) Queues(ctx context.Context) ([]store.Index, error) {
	queues, err := w.Store.Queues(ctx)
	return queues, w.f.noticeFailure(ctx, err)
}

func (f *Failover) noticeFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, store.ErrInvalidWrite) {
		return err
	}
	f.failedAt.Store(f.opts.Now().UnixNano())
	if !f.down.Swap(true) {
		f.opts.Rules.Change(func(r *inforce.Rules) { r.InOutage = true })
		f.outages.Inc()
		f.opts.Logger.Error("The store is unavailable; paging from the journal", "err", err)
	}
	return err
}
