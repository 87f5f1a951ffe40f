// Package journal is the store that a replica falls back on while its own is
// away. It works from memory, so that it never stops a page, and copies each
// write to disk for as long as that has room.
package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/memory"
)

// MaxUnsavedBytes bounds what is held in memory alone, once the disk is full.
const MaxUnsavedBytes = 64 << 20

// Journal implements store.Store.
type Journal struct {
	*memory.Store
	disk   store.Store // nil if there is none
	logger *slog.Logger

	records atomic.Int64
	limit   atomic.Int64

	mu           sync.Mutex // held over a commit and its copy, to keep them in order
	entries      map[string]*entry
	undeleted    map[string]*entry // deleted, but still on disk
	bytes, saved int
	diskFailing  bool
}

// Open reads what an earlier process left on disk. With a nil disk nothing is
// ever saved.
func Open(ctx context.Context, disk store.Store, logger *slog.Logger) (*Journal, error) {
	j := &Journal{Store: memory.New(), disk: disk, logger: logger, entries: map[string]*entry{}, undeleted: map[string]*entry{}}
	if disk == nil {
		return j, nil
	}
	if err := j.restore(ctx); err != nil {
		return nil, fmt.Errorf("read the journal: %w", err)
	}
	return j, nil
}

// SetLimit bounds the bytes of the records on disk.
func (j *Journal) SetLimit(bytes int) { j.limit.Store(int64(bytes)) }

// Len counts the records. It never waits for the disk.
func (j *Journal) Len() int { return int(j.records.Load()) }

// Usage returns the size of all records, and of what a crash would lose.
func (j *Journal) Usage() (bytes, unsaved int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.bytes, max(j.bytes-j.saved, 0)
}

// Keys lists the records, in order.
func (j *Journal) Keys() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Sorted(maps.Keys(j.entries))
}

// Has reports whether a record exists.
func (j *Journal) Has(key string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.entries[key] != nil
}

// Saved reports whether a record would survive a crash as it stands.
func (j *Journal) Saved(key string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	e := j.entries[key]
	return e == nil || !e.behind
}

// Commit implements store.Store, except that it is Saved that tells whether a
// write is durable.
func (j *Journal) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	applied, err := j.Store.Commit(ctx, writes)
	if err != nil {
		return nil, err
	}
	var changed []*entry
	for i := range writes {
		if applied[i] {
			changed = append(changed, j.account(&writes[i]))
		}
	}
	if j.disk != nil {
		err := j.save(context.WithoutCancel(ctx), changed)
		if err != nil && !j.diskFailing {
			j.logger.Error("Cannot write the journal to disk", "err", err)
		}
		j.diskFailing = err != nil
	}
	return applied, nil
}

// Close implements store.Store.
func (j *Journal) Close() error {
	if j.disk == nil {
		return j.Store.Close()
	}
	return errors.Join(j.Store.Close(), j.disk.Close())
}
