package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/alertgate/alertgate/internal/state/store"
)

// view answers each question from one bucket of a snapshot, beside any commit in
// progress. An answer must copy what it keeps: the pages are reused afterwards.
func view[Q, A any](ctx context.Context, s *Store, bucket []byte, questions []Q, answer func(*bolt.Bucket, Q) A) ([]A, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	answers := make([]A, len(questions))
	err := s.db.View(func(tx *bolt.Tx) error {
		return guarded(s.path, func() error {
			b := tx.Bucket(bucket)
			for i, question := range questions {
				answers[i] = answer(b, question)
			}
			return nil
		})
	})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", bucket, err)
	}
	return answers, nil
}

// Load implements [store.Store].
func (s *Store) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	return view(ctx, s, recordsBucket, reads, loadRecord)
}

func loadRecord(records *bolt.Bucket, read store.Read) store.Record {
	c := records.Cursor()
	get := func(row []byte) []byte { // Bucket.Get would allocate a cursor each time
		if found, value := c.Seek(row); bytes.Equal(found, row) {
			return value
		}
		return nil
	}
	version, head := decodeHead(get(rowKey(read.Key, headRow, "")))
	if version == store.Unreadable {
		return store.DamagedRecord(errors.New("the record has no version"))
	}
	record := store.Record{Version: version, Head: bytes.Clone(head)}
	if version == store.Absent {
		return record
	}
	row := rowKey(read.Key, partRow, "")
	nameAt := len(row)
	if read.AllParts {
		for row, value := range partRows(records, read.Key) {
			record.Parts = append(record.Parts, store.Part{Name: string(row[nameAt:]), Value: bytes.Clone(value)})
		}
		return record
	}
	record.Parts = make([]store.Part, 0, len(read.Parts))
	for _, name := range read.Parts {
		row = append(row[:nameAt], name...)
		if value := get(row); value != nil {
			record.Parts = append(record.Parts, store.Part{Name: name, Value: bytes.Clone(value)})
		}
	}
	return record
}

// Range implements [store.Store].
func (s *Store) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	return view(ctx, s, indexesBucket, queries, listEntries)
}

func listEntries(indexes *bolt.Bucket, q store.Query) []store.Entry {
	index := indexes.Bucket([]byte(q.Index))
	if index == nil {
		return nil
	}
	c := index.Cursor()
	start := encodeEntry(q.Start())
	row, _ := c.Seek(start)
	step := c.Next
	if q.Descending {
		step = c.Prev
	}
	switch {
	case q.Descending && row == nil:
		row, _ = c.Last()
	case q.Descending || bytes.Equal(row, start):
		row, _ = step()
	}
	var list []store.Entry
	for ; row != nil && len(list) < q.Limit && q.Covers(decodeScore(row)); row, _ = step() {
		list = append(list, decodeEntry(row))
	}
	return list
}

// Count implements [store.Store].
func (s *Store) Count(ctx context.Context, names []store.Index) ([]int, error) {
	return view(ctx, s, indexesBucket, names, func(indexes *bolt.Bucket, name store.Index) int {
		if index := indexes.Bucket([]byte(name)); index != nil {
			return int(index.Sequence())
		}
		return 0
	})
}

// Queues implements [store.Store].
func (s *Store) Queues(ctx context.Context) ([]store.Index, error) {
	lists, err := view(ctx, s, indexesBucket, [][]byte{[]byte(store.QueuePrefix)}, func(indexes *bolt.Bucket, prefix []byte) (queues []store.Index) {
		c := indexes.Cursor()
		for name, _ := c.Seek(prefix); bytes.HasPrefix(name, prefix); name, _ = c.Next() {
			if indexes.Bucket(name).Sequence() > 0 {
				queues = append(queues, store.Index(name))
			}
		}
		return queues
	})
	return slices.Concat(lists...), err
}
