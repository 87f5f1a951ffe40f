package failover

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

// Redis acknowledges a write before its replicas have it, so a failover can lose
// the last ones. Each replica keeps its own for a while, and makes them again.
const (
	recentAge      = 30 * time.Second
	maxRecentBytes = 8 << 20
)

type recentWrites struct {
	mu     sync.Mutex
	writes []recentWrite // oldest first
	bytes  int
	// generation is the store's when they were last known to be in it.
	generation uint64
}

type recordAt struct {
	key        string
	generation uint64
}

type recentWrite struct {
	recordAt
	at   time.Time
	head []byte // nil if the record was deleted
	put  []store.Part
}

func (w *recentWrite) size() int {
	const overhead = 64
	size := overhead + len(w.key) + cap(w.head)
	for _, part := range w.put {
		size += overhead + cap(part.Value)
	}
	return size
}

func (r *recentWrites) add(writes []store.Write, applied []bool, generation uint64, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range applied {
		if w := &writes[i]; applied[i] && fingerprint.Fingerprint(w.Key).Version() != 0 {
			r.writes = append(r.writes, recentWrite{recordAt{w.Key, generation}, now, w.Head, w.Put})
			r.bytes += r.writes[len(r.writes)-1].size()
		}
	}
	r.dropWhile(func(*recentWrite) bool { return r.bytes > maxRecentBytes })
}

func (r *recentWrites) dropWhile(condition func(oldest *recentWrite) bool) {
	for len(r.writes) > 0 && condition(&r.writes[0]) {
		r.bytes -= r.writes[0].size()
		r.writes[0], r.writes = recentWrite{}, r.writes[1:]
	}
}

// adoptions returns an event for each incident written, oldest first, with its
// latest header and the latest of each member. Each generation gets its own,
// since a write to the new server does not build on what that has lost.
func (r *recentWrites) adoptions() []ledger.Op {
	r.mu.Lock()
	writes := slices.Clone(r.writes)
	r.mu.Unlock()

	var ops []ledger.Op
	incidents := map[recordAt]*incident.Incident{}
	for _, w := range slices.Backward(writes) {
		inc, seen := incidents[w.recordAt]
		if !seen {
			inc, _ = incident.Decode(fingerprint.Fingerprint(w.key), w.head) // nil if it was deleted
			if incidents[w.recordAt] = inc; inc != nil {
				ops = append(ops, ledger.Op{Fingerprint: inc.Fingerprint, Event: incident.Adopt{From: inc, Earlier: true}})
			}
		}
		if inc != nil {
			for _, part := range w.put {
				_ = inc.AddPart(part.Name, part.Value) // we wrote it; of two, the first added stays
			}
		}
	}
	slices.Reverse(ops)
	return ops
}

// rewriteRecent merges the recent writes in again if the store has become
// another server since. What that already has changes nothing.
func (f *Failover) rewriteRecent(ctx context.Context) error {
	if f.opts.Generation == nil {
		return nil
	}
	generation, r := f.opts.Generation(), &f.recent
	r.mu.Lock()
	same := generation == r.generation
	if same && !f.opts.Rules.Load().InOutage {
		r.dropWhile(func(oldest *recentWrite) bool { return f.opts.Now().Sub(oldest.at) > recentAge })
	}
	r.mu.Unlock()
	if same {
		return nil
	}
	if _, err := f.Ledger.Apply(ctx, r.adoptions()...); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.generation = generation
	return nil
}
