// Package memory is a store that lives and dies with the process, for an
// outage's scratch copies, offline commands and tests.
package memory

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"github.com/alertgate/alertgate/internal/state/store"
)

// Store implements [store.Store]. Equal calls give equal answers, down to the
// order of parts, so that a seeded run can be repeated.
type Store struct {
	mu      sync.RWMutex
	records map[string]*record
	indexes map[store.Index]*index
}

type record struct {
	version store.Version
	head    []byte
	parts   btree.Map[string, []byte]
}

// New returns an empty store.
func New() *Store {
	return &Store{records: map[string]*record{}, indexes: map[store.Index]*index{}}
}

// Load implements [store.Store].
func (s *Store) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	records := make([]store.Record, len(reads))
	for i, read := range reads {
		if r := s.records[read.Key]; r != nil {
			records[i] = store.Record{Version: r.version, Head: r.head, Parts: r.selectParts(read)}
		}
	}
	return records, nil
}

func (r *record) selectParts(read store.Read) []store.Part {
	var parts []store.Part
	if read.AllParts {
		r.parts.Scan(func(name string, value []byte) bool {
			parts = append(parts, store.Part{Name: name, Value: value})
			return true
		})
		return parts
	}
	for _, name := range read.Parts {
		if value, ok := r.parts.Get(name); ok {
			parts = append(parts, store.Part{Name: name, Value: value})
		}
	}
	return parts
}

// Commit implements [store.Store].
func (s *Store) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := store.Validate(writes); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	written := make([]bool, len(writes))
	for i := range writes {
		w := &writes[i]
		r := s.records[w.Key]
		if r == nil {
			r = &record{}
		}
		outcome := w.Against(r.version)
		if outcome == store.Apply {
			s.apply(r, w)
		}
		written[i] = outcome != store.Conflict
	}
	return written, nil
}

func (s *Store) apply(r *record, w *store.Write) {
	for _, name := range w.Leave {
		s.leave(name, w.Key)
	}
	if w.Delete {
		delete(s.records, w.Key)
		return
	}
	// Values are copied, or a small one could keep a caller's large buffer alive.
	r.version, r.head = w.Next, bytes.Clone(w.HeadAfter(r.head))
	for _, name := range w.Remove {
		r.parts.Delete(name)
	}
	for _, part := range w.Put {
		r.parts.Set(part.Name, bytes.Clone(part.Value))
	}
	s.records[w.Key] = r
	for _, placement := range w.Enter {
		s.enter(placement, w.Key)
	}
}

// Close implements [store.Store]. The data stays, so that a test can start a new
// process's worth of components on it.
func (*Store) Close() error { return nil }

type index struct {
	scores  map[string]store.Score
	entries *btree.BTreeG[store.Entry]
}

func newIndex() *index {
	less := func(a, b store.Entry) bool { return a.Compare(b) < 0 }
	return &index{
		scores:  map[string]store.Score{},
		entries: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true}),
	}
}

func (x *index) remove(key string) {
	if score, ok := x.scores[key]; ok {
		x.entries.Delete(store.Entry{Key: key, Score: score})
		delete(x.scores, key)
	}
}

func (s *Store) enter(p store.Placement, key string) {
	x := s.indexes[p.Index]
	if x == nil {
		x = newIndex()
		s.indexes[p.Index] = x
	}
	x.remove(key)
	x.scores[key] = p.Score
	x.entries.Set(store.Entry{Key: key, Score: p.Score})
}

func (s *Store) leave(name store.Index, key string) {
	x := s.indexes[name]
	if x == nil {
		return
	}
	x.remove(key)
	if len(x.scores) == 0 {
		delete(s.indexes, name)
	}
}

// Range implements [store.Store].
func (s *Store) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	lists := make([][]store.Entry, len(queries))
	for i := range queries {
		if x := s.indexes[queries[i].Index]; x != nil {
			lists[i] = x.list(&queries[i])
		}
	}
	return lists, nil
}

func (x *index) list(q *store.Query) []store.Entry {
	var list []store.Entry
	start := q.Start()
	visit := func(e store.Entry) bool {
		if len(list) >= q.Limit || !q.Covers(e.Score) {
			return false
		}
		if e != start {
			list = append(list, e)
		}
		return true
	}
	if q.Descending {
		x.entries.Descend(start, visit)
	} else {
		x.entries.Ascend(start, visit)
	}
	return list
}

// Count implements [store.Store].
func (s *Store) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	counts := make([]int, len(indexes))
	for i, name := range indexes {
		if x := s.indexes[name]; x != nil {
			counts[i] = len(x.scores)
		}
	}
	return counts, nil
}

// Queues implements [store.Store].
func (s *Store) Queues(ctx context.Context) (queues []store.Index, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for name, x := range s.indexes {
		if name.IsQueue() && len(x.scores) > 0 {
			queues = append(queues, name)
		}
	}
	slices.Sort(queues)
	return queues, ctx.Err()
}
