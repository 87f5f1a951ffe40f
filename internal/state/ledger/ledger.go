// Package ledger keeps incidents in a store. It loads what an event needs, runs
// the step, and commits the result if nobody else has written meanwhile.
//
// Concurrent callers share round trips, and their events for one fingerprint
// share a commit. There is no lock and no leader between replicas: whoever
// loses a race loads again and repeats the step.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/store"
)

// ErrContended means that other replicas kept changing an incident first. The
// store itself is in order.
var ErrContended = errors.New("the incident is being changed by other replicas")

// NewerError names the incidents whose records only a later release can read.
// The store has failed for those, and for no others.
type NewerError []fingerprint.Fingerprint

func (e NewerError) Error() string {
	return fmt.Sprintf("the record of %s was %v", e[0], wire.ErrNewer)
}
func (NewerError) Unwrap() error { return wire.ErrNewer }

// errStep means that an incident's step panicked. The other incidents go on.
var errStep = errors.New("internal error")

// Options configures a Ledger.
type Options struct {
	Store  store.Store
	Env    func() *incident.Env
	Now    func() time.Time
	Logger *slog.Logger
	// Guard, if set, is held from committing writes until their watchers have been called.
	// It is not held during a load, which may take much longer.
	Guard sync.Locker
	// Flush, if set, finishes what the watchers have gathered from a batch, before Guard is
	// released and before anything is answered or sent.
	Flush func()
	// Added, if set, is told of the repeats that take no step, which no watcher sees.
	Added func(Addition)
	// BeforeSetAside, if set, must succeed before a damaged record is removed.
	BeforeSetAside func(context.Context) error
	// AlwaysStep has every repeat stepped and stored as any event is, to compare with.
	AlwaysStep bool
}

// Ledger is safe for concurrent use.
type Ledger struct {
	Options
	watchers    []func(*Change)
	takers      []func(*Offer)
	sharedReads sharedReads
	batches     batcher
	alarm       alarm
	shortcuts   shortcutTable
	writerMark  []byte
}

// New returns a Ledger. It starts nothing: see RunTimers.
func New(opts Options) *Ledger {
	if opts.Flush == nil {
		opts.Flush = func() {}
	}
	l := &Ledger{Options: opts, alarm: newAlarm(), writerMark: incident.WriterMark(rand.Uint32())}
	l.sharedReads.turn = make(chan struct{}, 1)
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
	// Loaded is the record that the steps began from, with its ChangedAt. Write is nil if they changed nothing.
	Loaded    store.Record
	ChangedAt time.Time
	Write     *store.Write

	env *incident.Env
}

// repeated is nil unless the change is one repeat, of a record that takes additions.
func (c *Change) repeated() *incident.MereRepeat {
	if len(c.Steps) != 1 || wire.IsPositional(c.Loaded.Head) {
		return nil
	}
	return c.Steps[0].Repeat
}

// Step is an event with its outcome.
type Step struct {
	Event incident.Event
	incident.Outcome
}

// Watch has watcher called, before Apply returns, for each incident that events
// were applied to, but for a mere repeat: see Options.Added. It must be quick. Call Watch before the Ledger is in use.
func (l *Ledger) Watch(watcher func(*Change)) { l.watchers = append(l.watchers, watcher) }

// Apply steps and commits each incident on its own. After an error any of the
// events may have taken effect, and all may be applied again.
func (l *Ledger) Apply(ctx context.Context, ops ...Op) ([]incident.Outcome, error) {
	outcomes := make([]incident.Outcome, len(ops))
	var first error
	var newer NewerError
	// Other callers get their turn between the parts of a long list.
	for start := 0; start < len(ops); start += MaxTurn {
		end := min(start+MaxTurn, len(ops))
		req := l.batches.submit(ops[start:end], outcomes[start:end])
		if !req.wait(ctx) {
			return nil, ctx.Err()
		}
		if req.storeErr != nil {
			return outcomes, req.storeErr
		}
		first, newer = cmp.Or(first, req.err), append(newer, req.newer...)
	}
	if first == nil && len(newer) > 0 {
		return outcomes, newer
	}
	return outcomes, first
}

// ApplyOne is Apply for a single event.
func (l *Ledger) ApplyOne(ctx context.Context, fp fingerprint.Fingerprint, event incident.Event) (incident.Outcome, error) {
	outcomes, err := l.Apply(ctx, Op{Fingerprint: fp, Event: event})
	if err != nil {
		return incident.Outcome{}, err
	}
	return outcomes[0], nil
}
