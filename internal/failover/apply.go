package failover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alertgate/alertgate/internal/inforce"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/journal"
	"github.com/alertgate/alertgate/internal/wire"
)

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
	applied, err := w.Store.Commit(ctx, writes)
	if w.f.opts.Generation != nil {
		w.f.recent.add(writes, applied, w.f.opts.Generation(), w.f.opts.Now())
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
