package embedded

import (
	"context"
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/alertgate/alertgate/internal/store"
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
