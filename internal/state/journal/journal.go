// Package journal is a replica's log of facts, on its own disk.
//
// Facts that the store has are kept in case it loses them: for 10 to 20 minutes, longer in an
// outage, and less if a file passes half the limit. They are only on disk, in two files that
// take turns. Facts that it has yet to get are pending: those are merged in memory too, and
// kept until they are confirmed.
package journal

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/core/fact"
)

const (
	// keepFor is far above the lag of any Redis replica that would be promoted.
	keepFor = 10 * time.Minute
	// compactionSlack keeps a small pending file from being rewritten for every few repeats.
	compactionSlack = 1 << 20
	// retryBytesPerTend spaces out the retries of a large compaction, as on a full disk.
	retryBytesPerTend = 4 << 20
	// maxKeptBuffer lets go of the memory that one huge payload took.
	maxKeptBuffer = 1 << 20
)

// Journal is safe for concurrent use. It never stops a page: if its disk fails or hangs, it goes on in memory.
type Journal struct {
	disk   Disk // nil if there is none
	logger *slog.Logger

	// syncing is held while files are synced or replaced. It is taken first, and mu last.
	syncing      *timedLock
	currentSince time.Time
	tendsToSkip  int // before a failed compaction is tried again

	saving *timedLock // held while the pending file is written

	// keeping is held while a recent file is appended to. Changing these takes syncing too.
	keeping    sync.Mutex
	current    File   // the recent file that is appended to
	generation int    // counts the turns, so that Open can tell which file is newer
	gathered   []byte // frames for the current file; it needs keeping alone
	lastMark   Mark   // zero if facts have followed it; it needs keeping alone

	mu           sync.Mutex // never held across a call to the disk
	limit        int
	files        map[File]*fileState
	pending      map[string]*entry
	missed       map[string]bool // keys that AddPending did not write, because saving was held too long
	savedBytes   int             // of the pending facts that are on disk
	pendingBytes int
}

type fileState struct {
	bytes    int
	unsynced bool
	// torn says that a write has failed, so that the file may lack some of its frames.
	torn bool
}

type entry struct {
	facts             fact.Set
	revision          int
	bytes, savedBytes int
	unsaved           bool // the disk lacks some of its facts
}

// Open reads what an earlier process left. With a nil disk nothing is ever saved.
func Open(disk Disk, logger *slog.Logger) (*Journal, error) {
	j := &Journal{
		disk: disk, logger: logger, syncing: newTimedLock(), saving: newTimedLock(), current: recentA,
		limit: math.MaxInt, files: map[File]*fileState{}, pending: map[string]*entry{}, missed: map[string]bool{},
	}
	if disk == nil {
		return j, nil
	}
	if impatient, ok := disk.(*impatientDisk); ok {
		disk = impatient.disk // a slow first read must not fail the start
	}
	for _, file := range Files {
		data, err := disk.Read(file)
		if err != nil {
			return nil, fmt.Errorf("read the journal: %w", err)
		}
		unreadable := readFrames(data, func(stored storedFrame) {
			if file != pendingFile {
				if stored.generation > j.generation {
					j.current, j.generation = file, stored.generation
				}
			} else if f, ok := stored.decode(); ok {
				e := j.merge(f.key, f.facts)
				j.markSaved(snapshot{f.key, e, e.revision, e.bytes})
			}
		})
		if j.files[file] = (&fileState{bytes: len(data)}); unreadable > 0 {
			logger.Error("Skipping an unreadable part of the journal", "file", string(file), "bytes", unreadable)
		}
	}
	return j, nil
}

// Durable reports whether the journal has a disk.
func (j *Journal) Durable() bool { return j.disk != nil }

// SetLimit bounds the bytes of the pending facts on disk, and apart from those the recent ones.
func (j *Journal) SetLimit(bytes int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.limit = bytes
}

// AddStored writes facts that the store has.
func (j *Journal) AddStored(key string, facts fact.List) {
	if !facts.Empty() {
		j.Gather(key, facts)
		j.WriteGathered()
	}
}

// Gather is AddStored for one of many keys. Its facts are safe only after WriteGathered.
func (j *Journal) Gather(key string, facts fact.List) {
	if j.disk == nil || facts.Empty() {
		return
	}
	j.keeping.Lock()
	defer j.keeping.Unlock()
	j.gathered, j.lastMark = (&frame{key: key, facts: facts, generation: j.generation}).appendTo(j.gathered), 0
}

// WriteGathered makes one write of all that Gather has been given.
func (j *Journal) WriteGathered() {
	j.keeping.Lock()
	defer j.keeping.Unlock()
	j.writeGathered()
}

func (j *Journal) writeGathered() {
	if len(j.gathered) == 0 {
		return
	}
	// A write that has stalled may still read its bytes.
	if whole := j.append(j.current, j.gathered); whole && cap(j.gathered) <= maxKeptBuffer {
		j.gathered = j.gathered[:0]
	} else {
		j.gathered = nil
	}
}

// AddPending takes facts that the store has yet to get. See Saved.
func (j *Journal) AddPending(key string, facts fact.List) {
	if facts.Empty() {
		return
	}
	if j.disk != nil && j.saving.lock(patience) {
		defer j.saving.unlock()
		j.save(key, facts)
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.merge(key, facts).unsaved = true
	if j.disk != nil {
		j.missed[key] = true
	}
}

// save merges facts, which may be none, and appends what the disk lacks of the key. It needs saving.
func (j *Journal) save(key string, facts fact.List) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.missed, key)
	if e := j.pending[key]; facts.Empty() && (e == nil || !e.unsaved) {
		return
	}
	e := j.merge(key, facts)
	if growth := e.bytes - e.savedBytes; growth > 0 && j.savedBytes+growth > j.limit {
		e.unsaved = true
		return
	}
	if e.unsaved {
		facts = e.facts.List()
	}
	// The entry is not marked unsaved meanwhile, or Saved would fail an earlier AddPending of the key.
	written := snapshot{key, e, e.revision, e.bytes}
	j.mu.Unlock()
	whole := j.append(pendingFile, (&frame{key: key, facts: facts}).appendTo(nil))
	j.mu.Lock()
	if whole {
		j.markSaved(written)
	} else {
		e.unsaved = true
	}
}

func (j *Journal) merge(key string, facts fact.List) *entry {
	e := j.pending[key]
	if e == nil {
		e = &entry{}
		j.pending[key] = e
	}
	e.facts.Merge(facts)
	j.pendingBytes += e.facts.Bytes() - e.bytes
	e.bytes, e.revision = e.facts.Bytes(), e.revision+1
	return e
}

// snapshot is an entry as it was when it was written. It may have changed or gone since.
type snapshot struct {
	key             string
	entry           *entry
	revision, bytes int
}

func (j *Journal) markSaved(s snapshot) {
	if e := s.entry; j.pending[s.key] == e {
		j.savedBytes += s.bytes - e.savedBytes
		e.savedBytes, e.unsaved = s.bytes, e.revision != s.revision
	}
}

// Saved reports whether a key's pending facts will survive a crash once Sync has succeeded.
// It speaks only for calls to AddPending that have returned.
func (j *Journal) Saved(key string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.pending[key] == nil || !j.pending[key].unsaved
}

// Has reports whether a key has pending facts.
func (j *Journal) Has(key string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.pending[key] != nil
}

// Keys lists those that have, in order.
func (j *Journal) Keys() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Sorted(maps.Keys(j.pending))
}

// Usage counts the keys with pending facts, the bytes of those, and the bytes that a crash would lose.
func (j *Journal) Usage() (keys, bytes, unsaved int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.pending), j.pendingBytes, max(j.pendingBytes-j.savedBytes, 0)
}

// Pending is one key's pending facts at some moment.
type Pending struct {
	Key      string
	Facts    fact.List
	revision int
}

// Pending returns a key's pending facts, which may be none.
func (j *Journal) Pending(key string) Pending {
	j.mu.Lock()
	defer j.mu.Unlock()
	if e := j.pending[key]; e != nil {
		return Pending{key, e.facts.List(), e.revision}
	}
	return Pending{Key: key}
}

// Confirm notes that the store has some facts. If more have been added since, all stay pending.
func (j *Journal) Confirm(p Pending) {
	j.AddStored(p.Key, p.Facts)
	j.Forget(p)
}

// Forget is Confirm for facts that are given up.
func (j *Journal) Forget(p Pending) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if e := j.pending[p.Key]; e != nil && e.revision == p.revision {
		j.pendingBytes, j.savedBytes = j.pendingBytes-e.bytes, j.savedBytes-e.savedBytes
		delete(j.pending, p.Key)
	}
}

// Close syncs first.
func (j *Journal) Close() error {
	if j.disk == nil {
		return nil
	}
	return errors.Join(j.Sync(), j.disk.Close())
}
