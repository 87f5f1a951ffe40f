package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/wire"
)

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
	newer         NewerError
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
	// known is nil unless it has shortcuts that may still hold.
	known *shortcuts
	// damage is why the record has just been set aside, if it has.
	damage error
	// err is trouble with this incident alone.
	err error
	// others counts the other incidents in its batch.
	others int
	// taken are the calls that Offer.Take has promised.
	taken []func(stored bool, err error)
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
		works[i], g.waiting = work{group: g, tasks: g.waiting, others: size - 1}, nil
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
		case errors.Is(w.err, wire.ErrNewer):
			for _, t := range w.tasks {
				t.newer = append(t.newer, w.group.fingerprint)
			}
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
	err := b.run(batch)
	for _, w := range batch {
		w.endOffer(false, err)
	}
	return err
}

func finish(tasks []task, err, storeErr error) {
	for _, t := range tasks {
		t.err, t.storeErr = cmp.Or(t.err, err), cmp.Or(t.storeErr, storeErr)
		t.open--
		if t.open == 0 {
			close(t.done)
		}
	}
}
