package embedded

import (
	"errors"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/alertgate/alertgate/internal/store"
)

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
	if err := e.records.Put(rowKey(w.Key, headRow, ""), encodeHead(w.Next, w.Head)); err != nil {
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
