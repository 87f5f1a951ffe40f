package journal

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/fact"
)

// File is the name of one of a journal's files.
type File string

const (
	recentA     File = "journal.a"
	recentB     File = "journal.b"
	pendingFile File = "journal.pending"
)

// Files lists them all.
var Files = []File{recentA, recentB, pendingFile}

// append reports whether the file has all that it was given.
func (j *Journal) append(file File, data []byte) (whole bool) {
	err := j.disk.Append(file, data)
	if err != nil {
		j.noteFailure(file, err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	state := j.files[file]
	state.unsynced = true
	if !errors.Is(err, errStalled) { // dropped frames must not bring on a turn, which erases real ones
		state.bytes += len(data)
	}
	return !state.torn
}

func (j *Journal) replace(file File, data []byte) (written bool) {
	if err := j.disk.Replace(file, data); err != nil {
		j.noteFailure(file, err)
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	*j.files[file] = fileState{bytes: len(data)}
	return true
}

// noteFailure logs only the first since the file was last whole.
func (j *Journal) noteFailure(file File, err error) {
	j.mu.Lock()
	first := !j.files[file].torn
	j.files[file].torn, j.files[file].unsynced = true, true
	j.mu.Unlock()
	if first {
		j.logger.Error("Cannot write the journal to disk", "err", err)
	}
}

// Sync makes what has been written survive a loss of power.
func (j *Journal) Sync() error {
	if j.disk == nil {
		return nil
	}
	if !j.syncing.lock(patience) {
		return errStalled
	}
	defer j.syncing.unlock()
	return j.sync()
}

// sync lets writes go on meanwhile.
func (j *Journal) sync() error {
	err := j.saveMissed()
	for _, file := range Files {
		j.mu.Lock()
		unsynced := j.files[file].unsynced
		j.files[file].unsynced = false
		j.mu.Unlock()
		if !unsynced {
			continue
		}
		if failed := j.disk.Sync(file); failed != nil {
			j.noteFailure(file, failed)
			err = errors.Join(err, failed)
		}
	}
	return err
}

// saveMissed appends what came during a slow compaction. Another compaction would miss more.
func (j *Journal) saveMissed() error {
	j.mu.Lock()
	keys := slices.Collect(maps.Keys(j.missed))
	j.mu.Unlock()
	for _, key := range keys {
		if !j.saving.lock(patience) {
			return errStalled
		}
		j.save(key, fact.List{})
		j.saving.unlock()
	}
	return nil
}

// Tend syncs, and drops what is no longer needed. Call it once a second. Recent facts grow
// old only while mayForget is true, since an outage may hide that the store has lost them.
func (j *Journal) Tend(now time.Time, mayForget bool) {
	if j.disk == nil || !j.syncing.lock(patience) {
		return
	}
	defer j.syncing.unlock()
	_ = j.sync() // it is logged, and a torn pending file is replaced below

	if j.currentSince.IsZero() || !mayForget {
		j.currentSince = now
	}
	j.mu.Lock()
	full := j.files[j.current].bytes > j.limit/2
	j.mu.Unlock()
	if full || now.Sub(j.currentSince) >= keepFor {
		j.turnOver(now)
	}
	if j.tendsToSkip > 0 {
		j.tendsToSkip--
	} else if j.needsCompaction() && j.saving.lock(patience) {
		defer j.saving.unlock()
		j.compact()
	}
}

func (j *Journal) turnOver(now time.Time) {
	next := recentA
	if j.current == recentA {
		next = recentB
	}
	j.mu.Lock()
	empty := j.files[next].bytes == 0 && !j.files[next].torn
	j.mu.Unlock()
	if empty || j.replace(next, nil) {
		j.keeping.Lock()
		defer j.keeping.Unlock()
		j.writeGathered()
		j.current, j.currentSince, j.generation = next, now, j.generation+1
	}
}

func (j *Journal) needsCompaction() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	state := j.files[pendingFile]
	confirmed := len(j.pending) == 0 && state.bytes > 0 && !j.files[j.current].unsynced
	return state.torn || confirmed || state.bytes > 2*j.savedBytes+compactionSlack
}

// compact writes the pending facts as they are merged in memory: all that are on disk, and
// others as they fit. It needs saving, and holds mu only to copy one entry at a time.
func (j *Journal) compact() {
	var data []byte
	var written []snapshot
	grown := 0
	for _, key := range j.Keys() {
		j.mu.Lock()
		e := j.pending[key]
		if e == nil || e.savedBytes == 0 && e.bytes > j.limit-j.savedBytes-grown {
			j.mu.Unlock()
			continue
		}
		f := frame{key: key, facts: e.facts.List()}
		written, grown = append(written, snapshot{key, e, e.revision, e.bytes}), grown+e.bytes-e.savedBytes
		j.mu.Unlock()
		data = f.appendTo(data)
	}
	if !j.replace(pendingFile, data) {
		j.tendsToSkip = len(data) / retryBytesPerTend
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, s := range written {
		j.markSaved(s)
	}
}
