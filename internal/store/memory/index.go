package memory

import (
	"context"

	"github.com/tidwall/btree"

	"github.com/alertgate/alertgate/internal/store"
)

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
