package gate

import (
	"context"

	"github.com/alertgate/alertgate/internal/store"
)

// snapshot is a store for one trial. It keeps each record as it was when first
// read, and gives it whole, as a message needs it. No write reaches base.
type snapshot struct {
	base    store.Store
	records map[string]store.Record
	// failed is kept because the gate shrugs some failures off, and would answer with a guess.
	failed bool
}

func (s *snapshot) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	records := make([]store.Record, len(reads))
	for i, read := range reads {
		if _, taken := s.records[read.Key]; !taken {
			loaded, err := s.base.Load(ctx, []store.Read{{Key: read.Key, AllParts: true}})
			if err != nil {
				return nil, s.note(err)
			}
			s.records[read.Key] = loaded[0]
		}
		records[i] = s.records[read.Key]
	}
	return records, nil
}

func (s *snapshot) Commit(_ context.Context, writes []store.Write) ([]bool, error) {
	applied := make([]bool, len(writes))
	for i := range writes {
		// The ledger deletes an unreadable record, and loads it again.
		if applied[i] = true; writes[i].Delete {
			s.records[writes[i].Key] = store.Record{}
		}
	}
	return applied, nil
}

func (s *snapshot) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	pages, err := s.base.Range(ctx, queries)
	return pages, s.note(err)
}

func (s *snapshot) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	counts, err := s.base.Count(ctx, indexes)
	return counts, s.note(err)
}

func (*snapshot) Close() error { return nil }

func (s *snapshot) note(err error) error {
	s.failed = s.failed || err != nil
	return err
}
