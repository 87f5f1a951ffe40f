package journal

import (
	"errors"
	"sync/atomic"
	"time"
)

const (
	// appendPatience is short, since pages wait for appends and those need only reach the kernel.
	appendPatience = 500 * time.Millisecond
	// patience is how long a caller waits for a sync, a read or a compaction.
	patience = 2 * time.Second
	// replacePatience is long, or a large compaction would never succeed. Only Tend waits this long.
	replacePatience = 30 * time.Second
)

// errStalled means that a call was not made, or has not returned and may yet take effect.
var errStalled = errors.New("the disk is stalled")

// timedLock is a mutex that nobody waits for once its holder has had it too long.
type timedLock struct {
	held  chan struct{}
	since atomic.Pointer[time.Time]
}

func newTimedLock() *timedLock { return &timedLock{held: make(chan struct{}, 1)} }

func (l *timedLock) lock(wait time.Duration) (locked bool) {
	select {
	case l.held <- struct{}{}:
	default:
		if since := l.since.Load(); since != nil {
			wait -= time.Since(*since)
		}
		select {
		case l.held <- struct{}{}:
		case <-time.After(wait):
			return false
		}
	}
	l.since.Store(new(time.Now()))
	return true
}

func (l *timedLock) unlock() {
	l.since.Store(nil)
	<-l.held
}

// impatientDisk turns a hang into errStalled. A call keeps its locks until it really returns,
// so no later write overtakes it. Appends have their own, so a slow sync does not hold them up.
type impatientDisk struct {
	disk             Disk
	reading, syncing *timedLock
	writing          map[File]*timedLock
}

func newImpatientDisk(disk Disk) *impatientDisk {
	d := &impatientDisk{disk: disk, reading: newTimedLock(), syncing: newTimedLock(), writing: map[File]*timedLock{}}
	for _, file := range Files {
		d.writing[file] = newTimedLock()
	}
	return d
}

// within runs call under the locks, and stops waiting for it after a while.
func within(wait time.Duration, call func() error, locks ...*timedLock) error {
	for i, l := range locks {
		if !l.lock(min(wait, patience)) {
			unlockAll(locks[:i])
			return errStalled
		}
	}
	done := make(chan error, 1)
	go func() {
		err := call()
		unlockAll(locks)
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(wait):
		return errStalled
	}
}

func unlockAll(locks []*timedLock) {
	for _, l := range locks {
		l.unlock()
	}
}

func (d *impatientDisk) Read(file File) ([]byte, error) {
	var data []byte
	read := func() (err error) {
		data, err = d.disk.Read(file)
		return err
	}
	if err := within(patience, read, d.reading); err != nil {
		return nil, err
	}
	return data, nil
}

func (d *impatientDisk) Append(file File, data []byte) error {
	return within(appendPatience, func() error { return d.disk.Append(file, data) }, d.writing[file])
}

func (d *impatientDisk) Sync(file File) error {
	// A sync would not cover an append that still hangs.
	if !d.writing[file].lock(appendPatience) {
		return errStalled
	}
	d.writing[file].unlock()
	return within(patience, func() error { return d.disk.Sync(file) }, d.syncing)
}

func (d *impatientDisk) Replace(file File, data []byte) error {
	return within(replacePatience, func() error { return d.disk.Replace(file, data) }, d.syncing, d.writing[file])
}

// Close leaves the disk open, and so its folder locked, while a write may yet take effect.
func (d *impatientDisk) Close() error {
	return within(patience, d.disk.Close, d.syncing, d.writing[recentA], d.writing[recentB], d.writing[pendingFile])
}
