// Package memory is a store that lives and dies with the process, for replays
// and tests.
package memory

import (
	"bytes"
	"context"
	"sync"

	"github.com/tidwall/btree"

	"github.com/alertgate/alertgate/internal/store"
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
	r.version, r.head = w.Next, bytes.Clone(w.Head)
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
