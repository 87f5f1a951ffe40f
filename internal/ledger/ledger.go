// Package ledger keeps incidents in a store. It loads what an event needs, runs
// the step, and commits the result if nobody else has written meanwhile.
//
// Concurrent callers share round trips, and their events for one fingerprint
// share a commit. There is no lock and no leader between replicas: whoever
// loses a race loads again and repeats the step.
package ledger

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
)

// ErrContended means that other replicas kept changing an incident first. The
// store itself is in order.
var ErrContended = errors.New("the incident is being changed by other replicas")

// errStep means that an incident's step panicked. The other incidents go on.
var errStep = errors.New("internal error")

// Options configures a Ledger.
type Options struct {
	Store  store.Store
	Env    func() *incident.Env
	Now    func() time.Time
	Logger *slog.Logger
	// Private says that Store is this replica's journal. There is nowhere else to
	// run an incident, so a Newer record is replaced as if it were damaged, and
	// no copy is kept.
	Private bool
}

// Ledger is safe for concurrent use.
type Ledger struct {
	Options
	watchers   []func(*Change)
	wholeReads wholeReads
	batches    batcher
	alarm      alarm
	newer      newerRecords
}

// New returns a Ledger. It starts nothing: see RunTimers.
func New(opts Options) *Ledger {
	l := &Ledger{Options: opts, alarm: newAlarm()}
	l.wholeReads.turn = make(chan struct{}, 1)
	l.batches = batcher{run: l.commitBatch, groups: map[fingerprint.Fingerprint]*group{}}
	return l
}

// Op is an event for one incident.
type Op struct {
	Fingerprint fingerprint.Fingerprint
	Event       incident.Event
	// FoundIn is the index that led here, if one did. Should the incident not
	// belong there, as after an eviction, the entry is removed.
	FoundIn store.Index
}

// Change is what became of one incident once its steps were stored.
type Change struct {
	Incident *incident.Incident
	Steps    []Step
}

// Step is an event with its outcome.
type Step struct {
	Event incident.Event
	incident.Outcome
}

// Watch has watcher called, before Apply returns, for each incident that events
// were applied to. It must be quick. Call Watch before the Ledger is in use.
func (l *Ledger) Watch(watcher func(*Change)) { l.watchers = append(l.watchers, watcher) }

// Apply steps and commits each incident on its own. After an error any of the
// events may have taken effect, and all may be applied again.
func (l *Ledger) Apply(ctx context.Context, ops ...Op) ([]incident.Outcome, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	req := l.batches.submit(ops)
	select {
	case <-req.done:
	case <-ctx.Done():
	}
	// What was committed is reported even if ctx has ended too.
	select {
	case <-req.done:
		return req.outcomes, req.err
	default:
		return nil, ctx.Err()
	}
}

// ApplyOne is Apply for a single event.
func (l *Ledger) ApplyOne(ctx context.Context, fp fingerprint.Fingerprint, event incident.Event) (incident.Outcome, error) {
	outcomes, err := l.Apply(ctx, Op{Fingerprint: fp, Event: event})
	if err != nil {
		return incident.Outcome{}, err
	}
	return outcomes[0], nil
}
