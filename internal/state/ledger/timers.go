package ledger

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	// idlePoll is how soon a replica sees a timer that another one set, which matters
	// only if that one dies. Its own timers wake it at once.
	idlePoll = 2 * time.Second
	// PollInterval is how soon work that failed is tried again.
	PollInterval = 500 * time.Millisecond

	minTimerPause = 10 * time.Millisecond
)

// RunTimers fires timers until ctx ends. Every replica runs it: a timer needs no
// lease, because only one of them can commit the step.
func (l *Ledger) RunTimers(ctx context.Context) {
	failing := false
	for ctx.Err() == nil {
		// A timer that is set from here on may be missed by this turn, and rings.
		started := l.Now()
		l.alarm.set(started.Add(idlePoll))
		next, err := l.FireTimers(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			l.Logger.Warn("Timers are waiting for the store", "err", err)
		}
		failing = err != nil

		// A timer that was due and is still there could not be fired: do not spin on it.
		pause := PollInterval
		if next.After(started) {
			pause = min(idlePoll, max(next.Sub(l.Now()), minTimerPause))
		} else if next.IsZero() && !failing {
			pause = idlePoll
		}
		l.alarm.set(l.Now().Add(pause))
		select {
		case <-ctx.Done():
		case <-l.alarm.ring:
			time.Sleep(minTimerPause) // lets a burst of commits gather
		case <-time.After(pause):
		}
	}
}

// FireTimers fires the timers that are due, and returns the time of the next.
func (l *Ledger) FireTimers(ctx context.Context) (next time.Time, err error) {
	// The first entry alone usually says that nothing is due.
	if next, err = l.NextTimer(ctx); err != nil || next.IsZero() || next.After(l.Now()) {
		return next, err
	}
	query := store.Query{Index: timers, Max: ScoreOf(l.Now()), Limit: maxBatch}
	// An incident that could not be stepped keeps its timer, and is tried again.
	if err = l.tickAll(ctx, query, incident.Tick{}); err != nil && !concernsOneIncident(err) {
		return time.Time{}, err
	}
	return l.NextTimer(ctx)
}

// NextTimer returns the time of the earliest timer, or zero if there is none.
func (l *Ledger) NextTimer(ctx context.Context) (time.Time, error) {
	pages, err := l.Store.Range(ctx, []store.Query{{Index: timers, Max: store.MaxScore, Limit: 1}})
	if err != nil || len(pages[0]) == 0 {
		return time.Time{}, err
	}
	return TimeOf(pages[0][0].Score), nil
}

// Reconcile shows every incident in an index the configuration now in force.
// After an error some have not seen it.
func (l *Ledger) Reconcile(ctx context.Context, index store.Index) error {
	return l.tickAll(ctx, store.Query{Index: index, Max: store.MaxScore, Limit: maxBatch}, incident.Tick{Reconcile: true})
}

// Reroute is Reconcile, and also routes anew what fires. That reads every member.
func (l *Ledger) Reroute(ctx context.Context, index store.Index) error {
	return l.tickAll(ctx, store.Query{Index: index, Max: store.MaxScore, Limit: maxBatch}, incident.Tick{Reconcile: true, Reroute: true})
}

// tickAll goes on past an incident that cannot be stepped, and reports it last.
func (l *Ledger) tickAll(ctx context.Context, query store.Query, tick incident.Tick) error {
	var skipped error
	err := store.Walk(ctx, l.Store, query, func(entries []store.Entry) error {
		err := l.tick(ctx, query.Index, entries, tick)
		if concernsOneIncident(err) {
			skipped, err = err, nil
		}
		return err
	})
	return cmp.Or(err, skipped)
}

func concernsOneIncident(err error) bool {
	return errors.Is(err, ErrContended) || errors.Is(err, errStep) || errors.Is(err, wire.ErrNewer)
}

func (l *Ledger) tick(ctx context.Context, index store.Index, entries []store.Entry, tick incident.Tick) error {
	ticks := make([]Op, 0, len(entries))
	for _, entry := range entries {
		ticks = append(ticks, Op{Fingerprint: fingerprint.Fingerprint(entry.Key), Event: tick, FoundIn: index})
	}
	outcomes, err := l.Apply(ctx, ticks...)
	if err != nil && !concernsOneIncident(err) {
		return err
	}
	var sweeps, large []Op
	for i := range outcomes {
		op := Op{Fingerprint: ticks[i].Fingerprint, Event: incident.Sweep{Reconcile: tick.Reconcile, Reroute: tick.Reroute, Large: outcomes[i].Large}}
		if outcomes[i].SweepDue && outcomes[i].Large {
			large = append(large, op)
		} else if outcomes[i].SweepDue {
			sweeps = append(sweeps, op)
		}
	}
	_, sweepErr := l.Apply(ctx, sweeps...)
	// One at a time, which leaves a runner for everything else.
	for _, op := range large {
		if sweepErr == nil || concernsOneIncident(sweepErr) {
			_, failed := l.Apply(ctx, op)
			sweepErr = cmp.Or(failed, sweepErr)
		}
	}
	return cmp.Or(sweepErr, err)
}

// alarm wakes the timer loop when this replica sets a timer for before the
// loop's next turn.
type alarm struct {
	plannedMillis *atomic.Int64
	ring          chan struct{}
}

func newAlarm() alarm { return alarm{new(atomic.Int64), make(chan struct{}, 1)} }

func (a alarm) set(next time.Time) { a.plannedMillis.Store(next.UnixMilli()) }

func (a alarm) bringForward(at time.Time) {
	if !at.IsZero() && at.UnixMilli() < a.plannedMillis.Load() {
		select {
		case a.ring <- struct{}{}:
		default:
		}
	}
}
