package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
func (g *Gate) StoreUp() bool { return !g.down.Load() }

// apply commits the events of a payload, in the journal if it must. An incident
// that is in the journal stays there until it is handed over, so that the store
// does not announce it a second time.
func (g *Gate) apply(ctx context.Context, ops []ledger.Op) ([]incident.Outcome, error) {
	if g.journal == nil {
		outcomes, err := g.Ledger.Apply(ctx, ops...)
		if slices.ContainsFunc(outcomes, func(o incident.Outcome) bool { return o.Newer }) {
			return nil, wire.ErrNewer
		}
		return outcomes, err
	}
	// A sender that has given up waiting still gets its page.
	ctx = context.WithoutCancel(ctx)

	stored, journaled := split(ops, func(op ledger.Op) bool {
		return g.StoreUp() && (g.journal.Len() == 0 || !g.journal.Has(string(op.Fingerprint)))
	})
	outcomes := make([]incident.Outcome, len(ops))
	results, err := g.Ledger.Apply(ctx, pick(ops, stored)...)
	switch {
	case err == nil:
		scatter(outcomes, stored, results)
		journaled = append(journaled, slices.DeleteFunc(stored, func(i int) bool { return !outcomes[i].Newer })...)
	case g.StoreUp():
		return nil, err
	default:
		journaled = append(journaled, stored...)
	}
	if len(journaled) == 0 {
		return outcomes, nil
	}
	if results, err = g.applyToJournal(ctx, pick(ops, journaled)); err != nil {
		return nil, err
	}
	scatter(outcomes, journaled, results)
	return outcomes, nil
}

func (g *Gate) applyToJournal(ctx context.Context, ops []ledger.Op) ([]incident.Outcome, error) {
	if err := g.makeRoom(ctx); err != nil {
		return nil, err
	}
	g.handingOver.RLock()
	defer g.handingOver.RUnlock()
	for i, op := range ops {
		if alerts, ok := op.Event.(incident.Alerts); ok {
			recollection, wantedAt := g.recall.of(op.Fingerprint)
			ops[i].Event = incident.OutageAlerts{Alerts: alerts, LastKnown: recollection, WantedAt: wantedAt}
		}
		if g.Ledger.Newer(op.Fingerprint) {
			ops = append(ops, ledger.Op{Fingerprint: op.Fingerprint, Event: incident.Detach{}})
		}
	}
	outcomes, err := g.Standby.Apply(ctx, ops...)
	if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	for _, op := range ops {
		if !g.journal.Saved(string(op.Fingerprint)) {
			return nil, ErrNotSaved
		}
	}
	return outcomes, nil
}

// makeRoom forgets what has been delivered and never reached the disk, once
// there is too much of it. Its sender was answered 503, and will send it again.
func (g *Gate) makeRoom(ctx context.Context) error {
	if _, unsaved := g.journal.Usage(); unsaved < journal.MaxUnsavedBytes {
		return nil
	}
	g.handingOver.Lock()
	defer g.handingOver.Unlock()
	err := g.eachJournaled(ctx, func(lookups []ledger.Lookup) error {
		incidents, err := g.Standby.Read(ctx, lookups...)
		if err != nil {
			return err
		}
		var forget []ledger.Op
		for _, inc := range incidents {
			if !g.journal.Saved(string(inc.Fingerprint)) && !inc.Undelivered() {
				forget = append(forget, ledger.Op{Fingerprint: inc.Fingerprint, Event: incident.Forget{}})
			}
		}
		_, err = g.Standby.Apply(ctx, forget...)
		return err
	})
	if _, unsaved := g.journal.Usage(); err == nil && unsaved >= journal.MaxUnsavedBytes {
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
	gate *Gate
}

func (w watched) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	records, err := w.Store.Load(ctx, reads)
	return records, w.gate.noticeFailure(ctx, err)
}

func (w watched) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	applied, err := w.Store.Commit(ctx, writes)
	if w.gate.generation != nil {
		w.gate.recent.add(writes, applied, w.gate.generation(), w.gate.now())
	}
	return applied, w.gate.noticeFailure(ctx, err)
}

func (w watched) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	pages, err := w.Store.Range(ctx, queries)
	return pages, w.gate.noticeFailure(ctx, err)
}

func (w watched) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	counts, err := w.Store.Count(ctx, indexes)
	return counts, w.gate.noticeFailure(ctx, err)
}

func (g *Gate) noticeFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, store.ErrInvalidWrite) {
		return err
	}
	g.failedAt.Store(g.now().UnixNano())
	if !g.down.Swap(true) {
		g.change(func(r *rules) { r.inOutage = true })
		g.metrics.outages.Inc()
		g.logger.Error("The store is unavailable; paging from the journal", "err", err)
	}
	return err
}
