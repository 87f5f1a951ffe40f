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
	"log/slog"
	"slices"
	"sync"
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
	watchers    []func(*Change)
	sharedReads sharedReads
	batches     batcher
	alarm       alarm
	newer       newerRecords
}

// New returns a Ledger. It starts nothing: see RunTimers.
func New(opts Options) *Ledger {
	l := &Ledger{Options: opts, alarm: newAlarm()}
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
	outcomes := make([]incident.Outcome, len(ops))
	var first error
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
		first = cmp.Or(first, req.err)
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

const (
	// Fewer batches at once make each larger; a second keeps the processor
	// busy while the first waits for the store.
	maxRunners = 2
	maxBatch   = 256
	// MaxTurn is how many events one caller may have waiting.
	MaxTurn = 4 * maxBatch
)

// batcher gathers the events that arrive while the store is busy. It never
// waits for more, so a lone caller is served at once, on its own goroutine.
type batcher struct {
	run func([]*work) error

	mu      sync.Mutex
	groups  map[fingerprint.Fingerprint]*group
	ready   []*group // have tasks, and are in no running batch
	runners int
}

type request struct {
	ops      []Op
	outcomes []incident.Outcome
	// err is the first trouble with one incident alone.
	err, storeErr error
	open          int
	done          chan struct{}
}

// wait reports whether the request is done, which counts even if ctx has ended too.
func (r *request) wait(ctx context.Context) bool {
	select {
	case <-r.done:
	case <-ctx.Done():
	}
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

type task struct {
	*request
	index int
}

func (t task) op() *Op { return &t.ops[t.index] }

// group is the tasks that wait for one incident. It exists while there are
// some, or while a batch works on that incident.
type group struct {
	fingerprint fingerprint.Fingerprint
	waiting     []task
}

// slow reports whether a large incident is to be swept.
func (g *group) slow() bool {
	return slices.ContainsFunc(g.waiting, func(t task) bool {
		sweep, ok := t.op().Event.(incident.Sweep)
		return ok && sweep.Large
	})
}

// work is one incident's share of a batch.
type work struct {
	group *group
	tasks []task
	// contended are the tasks that were given up after too many conflicts.
	contended []task
	committed bool
	// damage is why the record has just been set aside, if it has.
	damage error
	// err is trouble with this incident alone.
	err error
}

func (b *batcher) submit(ops []Op, outcomes []incident.Outcome) *request {
	req := &request{ops: ops, outcomes: outcomes, open: len(ops), done: make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range ops {
		g := b.groups[ops[i].Fingerprint]
		if g == nil {
			g = &group{fingerprint: ops[i].Fingerprint}
			b.groups[g.fingerprint], b.ready = g, append(b.ready, g)
		}
		g.waiting = append(g.waiting, task{req, i})
	}
	if b.runners < maxRunners && len(b.ready) > 0 {
		b.runners++
		b.runBatch()
		if len(b.ready) > 0 {
			go b.drain()
		} else {
			b.runners--
		}
	}
	return req
}

func (b *batcher) drain() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.ready) > 0 {
		b.runBatch()
	}
	b.runners--
}

// runBatch is called with the lock held, and releases it meanwhile.
func (b *batcher) runBatch() {
	size := min(len(b.ready), maxBatch)
	if i := slices.IndexFunc(b.ready[:size], (*group).slow); i >= 0 {
		size = max(i, 1) // it gets a batch to itself
	}
	works, batch := make([]work, size), make([]*work, size)
	for i, g := range b.ready[:size] {
		works[i], g.waiting = work{group: g, tasks: g.waiting}, nil
		batch[i] = &works[i]
	}
	b.ready = b.ready[size:]

	err := b.unlocked(batch)

	for i := range works {
		w := &works[i]
		finish(w.contended, ErrContended, nil)
		switch {
		case w.committed:
			finish(w.tasks, nil, nil)
		case w.err != nil:
			finish(w.tasks, w.err, nil)
		default:
			finish(w.tasks, nil, err)
		}
		if len(w.group.waiting) > 0 {
			b.ready = append(b.ready, w.group)
		} else {
			delete(b.groups, w.group.fingerprint)
		}
	}
	if err != nil {
		// Those who queued behind a frozen store must not each wait for it in turn.
		for _, g := range b.ready {
			finish(g.waiting, nil, err)
			delete(b.groups, g.fingerprint)
		}
		b.ready = nil
	}
}

func (b *batcher) unlocked(batch []*work) error {
	b.mu.Unlock()
	defer b.mu.Lock()
	return b.run(batch)
}

func finish(tasks []task, err, storeErr error) {
	for _, t := range tasks {
		t.err, t.storeErr = cmp.Or(t.err, err), cmp.Or(t.storeErr, storeErr)
		if t.open--; t.open == 0 {
			close(t.done)
		}
	}
}
