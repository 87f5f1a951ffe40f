package failover

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/inforce"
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
	// generation is the store's when they were last taken to be merged.
	generation uint64
	// unmerged says that this failed, or missed a write that was under way.
	unmerged bool
}

// span is the store's generation before a write and after it. If they differ, either server may have taken it.
type span struct{ before, after uint64 }

type recordAt struct {
	key string
	span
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

func (r *recentWrites) add(writes []store.Write, applied []bool, during span, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range applied {
		if w := &writes[i]; applied[i] && fingerprint.Fingerprint(w.Key).Version() != 0 {
			r.writes = append(r.writes, recentWrite{recordAt{w.Key, during}, now, w.Head, w.Put})
			r.bytes += r.writes[len(r.writes)-1].size()
			r.unmerged = r.unmerged || during.before < r.generation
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

// adoptions returns an event for each incident written, with its latest header and the
// latest of each member. Each generation gets its own, oldest first, since a write to
// the new server does not build on what that has lost. The incidents that were written
// last come first: they are the likeliest to be lost, and the replica may die meanwhile.
func adoptions(writes []recentWrite) []ledger.Op {
	var ops []ledger.Op
	incidents := map[recordAt]*incident.Incident{}
	lastWrite := map[fingerprint.Fingerprint]int{}
	for i, w := range slices.Backward(writes) {
		inc, seen := incidents[w.recordAt]
		if !seen {
			inc, _ = incident.Decode(fingerprint.Fingerprint(w.key), w.head) // nil if it was deleted
			if incidents[w.recordAt] = inc; inc != nil {
				ops = append(ops, ledger.Op{Fingerprint: inc.Fingerprint, Event: incident.Adopt{From: inc, Earlier: true}})
				lastWrite[inc.Fingerprint] = max(lastWrite[inc.Fingerprint], i)
			}
		}
		if inc != nil {
			for _, part := range w.put {
				_ = inc.AddPart(part.Name, part.Value) // we wrote it; of two, the first added stays
			}
		}
	}
	slices.Reverse(ops)
	slices.SortStableFunc(ops, func(a, b ledger.Op) int { return lastWrite[b.Fingerprint] - lastWrite[a.Fingerprint] })
	return ops
}

// take returns what is to be merged in again, if the store is in a generation that may lack some of it.
func (r *recentWrites) take(generation uint64) (writes []recentWrite, due bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if due = r.unmerged || generation != r.generation; due {
		writes = slices.Clone(r.writes)
	}
	r.generation, r.unmerged = generation, false
	return writes, due
}

func (r *recentWrites) takeAgainLater() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unmerged = true
}

func (r *recentWrites) forgetBefore(t time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropWhile(func(oldest *recentWrite) bool { return oldest.at.Before(t) })
}

// replacedUnnoticed reports whether the store has become another server since mergeRecent last looked.
func (f *Failover) replacedUnnoticed() bool {
	return f.noticed.Load() != f.opts.Generation().Replacements
}

// mergeRecent merges the recent writes in again if the store has become
// another server since. What that already has changes nothing.
func (f *Failover) mergeRecent(ctx context.Context) error {
	generation := f.opts.Generation()
	// The others have lost writes too, so closings wait as they do after an outage.
	if f.noticed.Load() != generation.Replacements {
		f.opts.Rules.Change(func(r *inforce.Rules) { r.OutageEnd = f.opts.Now() })
		if err := f.opts.ShareOutageEnd(ctx); err != nil {
			return err
		}
	}
	f.noticed.Store(generation.Replacements)

	writes, due := f.recent.take(generation.Number)
	if !due {
		if !f.opts.Rules.Load().InOutage {
			f.recent.forgetBefore(f.opts.Now().Add(-recentAge))
		}
		return nil
	}
	ops := adoptions(writes)
	if _, err := f.Ledger.Apply(ctx, ops...); err != nil {
		f.recent.takeAgainLater()
		return err
	}
	if generation.Replacements > 0 {
		f.opts.Logger.Info("Redis may be another process; this replica's latest writes are merged in again", "records", len(ops))
	}
	return nil
}
