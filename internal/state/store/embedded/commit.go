package embedded

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/alertgate/alertgate/internal/state/store"
)

var errClosed = errors.New("the store is closed")

// call is one Commit on its way through the committer, which owns written until
// it sends on done.
type call struct {
	writes  []store.Write
	written []bool
	done    chan error
}

// Commit implements [store.Store]. Calls that arrive during one transaction share
// the next, and its fsync; none waits for a timer.
func (s *Store) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := store.Validate(writes); err != nil {
		return nil, err
	}
	// The committer gets its own list, as it may outlast a caller that gives up.
	c := &call{writes: slices.Clone(writes), written: make([]bool, len(writes)), done: make(chan error, 1)}
	select {
	case s.calls <- c:
	case <-s.closing:
		return nil, errClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case err := <-c.done:
		if err != nil {
			return nil, fmt.Errorf("commit: %w", err)
		}
		return c.written, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Store) commitGroups() {
	for {
		select {
		case first := <-s.calls:
			group := s.gather(first)
			err := s.commitGroup(group)
			for _, c := range group {
				c.done <- err
			}
		case <-s.closing:
			return
		}
	}
}

// gather adds the calls that are already waiting.
func (s *Store) gather(first *call) []*call {
	group := []*call{first}
	for {
		select {
		case c := <-s.calls:
			group = append(group, c)
		default:
			return group
		}
	}
}

func (s *Store) commitGroup(group []*call) error {
	tx, err := s.db.Begin(true)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It fails only after Commit.
	return guarded(s.path, func() error { return s.applyGroup(tx, group) })
}

// applyGroup touches the disk only if a write applies. That is decided here and
// not from a snapshot, which can show a write whose fsync has yet to return.
func (s *Store) applyGroup(tx *bolt.Tx, group []*call) error {
	e := editor{records: tx.Bucket(recordsBucket), indexes: tx.Bucket(indexesBucket)}
	mustSync := s.unsynced
	for _, c := range group {
		for i := range c.writes {
			w := &c.writes[i]
			outcome := w.Against(e.version(w.Key))
			c.written[i] = outcome != store.Conflict
			if outcome != store.Apply {
				continue
			}
			mustSync = true
			if err := e.apply(w); err != nil {
				return err
			}
		}
	}
	if !mustSync {
		return nil
	}
	err := tx.Commit()
	s.unsynced = err != nil
	return err
}

// editor turns writes into rows, inside one transaction.
type editor struct {
	records, indexes *bolt.Bucket
}

func (e editor) version(key string) store.Version {
	version, _ := decodeHead(e.records.Get(rowKey(key, headRow, "")))
	return version
}

func (e editor) apply(w *store.Write) error {
	for _, name := range w.Leave {
		if err := e.leave(name, w.Key); err != nil {
			return err
		}
	}
	if w.Delete {
		return e.deleteRecord(w.Key)
	}
	if w.Expect == store.Unreadable {
		if err := e.deleteRecord(w.Key); err != nil {
			return err
		}
	}
	row := rowKey(w.Key, headRow, "")
	_, head := decodeHead(e.records.Get(row))
	if err := e.records.Put(row, encodeHead(w.Next, w.HeadAfter(head))); err != nil {
		return err
	}
	for _, placement := range w.Enter {
		if err := e.enter(placement, w.Key); err != nil {
			return err
		}
	}
	for _, name := range w.Remove {
		if err := e.records.Delete(rowKey(w.Key, partRow, name)); err != nil {
			return err
		}
	}
	// bbolt splits a page only on commit, so unsorted inserts take quadratic time.
	parts := slices.Clone(w.Put)
	slices.SortStableFunc(parts, func(a, b store.Part) int { return strings.Compare(a.Name, b.Name) })
	for _, part := range parts {
		if err := e.records.Put(rowKey(w.Key, partRow, part.Name), part.Value); err != nil {
			return err
		}
	}
	return nil
}

func (e editor) deleteRecord(key string) error {
	// Rows are listed first, since deleting under a cursor makes it skip some.
	rows := [][]byte{rowKey(key, headRow, "")}
	for row := range partRows(e.records, key) {
		rows = append(rows, row)
	}
	for _, row := range slices.Backward(rows) {
		if err := e.records.Delete(row); err != nil {
			return err
		}
	}
	return nil
}

func (e editor) enter(p store.Placement, key string) error {
	row := rowKey(key, scoreRow, string(p.Index))
	old := e.records.Get(row)
	if old != nil && decodeScore(old) == p.Score {
		return nil
	}
	index, err := e.indexes.CreateBucketIfNotExists([]byte(p.Index))
	if err != nil {
		return err
	}
	if old == nil {
		_, err = index.NextSequence()
	} else {
		err = index.Delete(encodeEntry(store.Entry{Key: key, Score: decodeScore(old)}))
	}
	entry := encodeEntry(store.Entry{Key: key, Score: p.Score})
	return errors.Join(err, index.Put(entry, []byte{}), e.records.Put(row, entry[:numberBytes]))
}

func (e editor) leave(name store.Index, key string) error {
	row := rowKey(key, scoreRow, string(name))
	old := e.records.Get(row)
	if old == nil {
		return nil
	}
	index := e.indexes.Bucket([]byte(name))
	if index.Sequence() == 1 {
		return errors.Join(e.indexes.DeleteBucket([]byte(name)), e.records.Delete(row))
	}
	return errors.Join(
		index.Delete(encodeEntry(store.Entry{Key: key, Score: decodeScore(old)})),
		index.SetSequence(index.Sequence()-1),
		e.records.Delete(row),
	)
}
