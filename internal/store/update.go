package store

import (
	"context"
	"math/rand/v2"
)

// NewVersion draws a version for a write.
func NewVersion() Version { return Version(rand.Uint64() | 1) }

// Get returns a record's head, or nil if it is absent or damaged.
func Get(ctx context.Context, s Store, key string) ([]byte, error) {
	records, err := s.Load(ctx, []Read{{Key: key}})
	if err != nil {
		return nil, err
	}
	return records[0].Head, nil
}

// Update replaces a record's head with what change makes of it, and starts over
// if someone else was quicker. If change returns nil, nothing is written. A damaged
// record is taken for an absent one.
func Update(ctx context.Context, s Store, key string, change func(head []byte) ([]byte, error)) error {
	for ctx.Err() == nil {
		records, err := s.Load(ctx, []Read{{Key: key}})
		if err != nil {
			return err
		}
		head, err := change(records[0].Head)
		if head == nil || err != nil {
			return err
		}
		applied, err := s.Commit(ctx, []Write{{Key: key, Expect: records[0].Version, Next: NewVersion(), Head: head}})
		if err != nil || applied[0] {
			return err
		}
	}
	return ctx.Err()
}

// Walk calls visit with each page of a query, until the entries run out.
func Walk(ctx context.Context, s Store, query Query, visit func([]Entry) error) error {
	for {
		pages, err := s.Range(ctx, []Query{query})
		if err != nil || len(pages[0]) == 0 {
			return err
		}
		page := pages[0]
		if err := visit(page); err != nil || len(page) < query.Limit {
			return err
		}
		query.After = &page[len(page)-1]
	}
}

// CountOne returns the number of entries in one index.
func CountOne(ctx context.Context, s Store, index Index) (int, error) {
	counts, err := s.Count(ctx, []Index{index})
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}
