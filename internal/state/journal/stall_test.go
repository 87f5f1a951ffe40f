package journal

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// hangingDisk holds some kinds of call until it is released. They then take effect.
type hangingDisk struct {
	Disk
	kinds    atomic.Pointer[[]string]
	released chan struct{}
}

func (d *hangingDisk) hang(kinds ...string) { d.kinds.Store(&kinds) }

func (d *hangingDisk) release() {
	close(d.released)
	synctest.Wait()
}

func (d *hangingDisk) after(kind string) Disk {
	if kinds := d.kinds.Load(); kinds != nil && slices.Contains(*kinds, kind) {
		<-d.released
	}
	return d.Disk
}

func (d *hangingDisk) Read(f File) ([]byte, error)    { return d.after("read").Read(f) }
func (d *hangingDisk) Append(f File, b []byte) error  { return d.after("append").Append(f, b) }
func (d *hangingDisk) Sync(f File) error              { return d.after("sync").Sync(f) }
func (d *hangingDisk) Replace(f File, b []byte) error { return d.after("replace").Replace(f, b) }

// withHangingDisk runs a test on a virtual clock.
func withHangingDisk(t *testing.T, test func(*testing.T, *rig, *hangingDisk)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		disk := &hangingDisk{Disk: r.disk.MemoryDisk, released: make(chan struct{})}
		var err error
		r.Journal, err = Open(newImpatientDisk(disk), slog.New(slog.DiscardHandler))
		must(t, err)
		test(t, r, disk)
	})
}

func timed(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}

func TestAHungDiskDelaysCallersOnceAndLosesNoPendingFacts(t *testing.T) {
	withHangingDisk(t, func(t *testing.T, r *rig, disk *hangingDisk) {
		disk.hang("read", "append", "sync", "replace")
		use := func() {
			r.AddStored("kept", r.firing("1", "text"))
			r.AddPending("a", r.firing(fmt.Sprint(r.now), "x"))
			r.AddPending("confirmed", r.firing("1", "text"))
			r.Confirm(r.Pending("confirmed"))
			equal(t, "Sync fails", errors.Is(r.Sync(), errStalled), true)
			equal(t, "saved", r.Saved("a"), false)
			r.Recent()
		}
		equal(t, "the first wait", timed(use), 2*appendPatience+patience)
		equal(t, "the second", timed(use), 0)
		r.pass(time.Minute, true)
		equal(t, "the third", timed(use), 0)
		equal(t, "Close fails", errors.Is(r.Close(), errStalled), true)

		disk.release()
		r.pass(time.Second, true)
		equal(t, "saved", r.Sync() == nil && r.Saved("a"), true)
		r.restart()
		equal(t, "pending", r.pendingKeys(), "a")
		equal(t, "its text", r.pendingText("a"), "xxx")
	})
}

func TestAHungAppendDelaysNoQuestion(t *testing.T) {
	withHangingDisk(t, func(t *testing.T, r *rig, disk *hangingDisk) {
		defer disk.release()
		r.AddPending("a", r.firing("1", "x"))
		disk.hang("append")
		var writers sync.WaitGroup
		defer writers.Wait()
		facts := r.firing("2", "y")
		writers.Go(func() { r.AddPending("a", facts) })
		writers.Go(func() { r.AddStored("b", facts) })
		synctest.Wait()
		equal(t, "the wait", timed(func() {
			equal(t, "the earlier Add is saved", r.Has("a") && r.Saved("a"), true)
			equal(t, "pending", r.pendingKeys()+r.pendingText("a"), "axy")
			r.Usage()
			r.SetLimit(1000)
		}), 0)
	})
}

func TestAHungSyncDelaysNoAppend(t *testing.T) {
	withHangingDisk(t, func(t *testing.T, r *rig, disk *hangingDisk) {
		defer disk.release()
		disk.hang("sync")
		r.AddStored("a", r.firing("1", "text"))
		fail := func() { equal(t, "Sync fails", errors.Is(r.Sync(), errStalled), true) }
		equal(t, "the first Sync", timed(fail), patience)
		equal(t, "AddStored", timed(func() { r.AddStored("b", r.firing("1", "text")) }), 0)
		equal(t, "the second Sync", timed(fail), 0)
		equal(t, "recent", r.recentKeys(), "a b")
	})
}

func TestASlowCompactionDelaysNoKeepAndLosesNoAdd(t *testing.T) {
	for name, timesOut := range map[string]bool{"it ends in time": false, "it ends after Tend gave up": true} {
		t.Run(name, func(t *testing.T) {
			withHangingDisk(t, func(t *testing.T, r *rig, disk *hangingDisk) {
				r.AddPending("a", r.firing("1", "x"))
				r.AddPending("gone", r.firing("1", "x"))
				r.noteFailure(pendingFile, errFull)
				disk.hang("replace")
				var tend sync.WaitGroup
				tend.Go(func() { r.Tend(time.Now(), false) })
				synctest.Wait()

				equal(t, "Confirm", timed(func() { r.Confirm(r.Pending("gone")) }), 0)
				equal(t, "the first Add", timed(func() { r.AddPending("a", r.firing("2", "y")) }), patience)
				equal(t, "later calls", timed(func() {
					r.AddPending("b", r.firing("1", "z"))
					equal(t, "Sync fails", errors.Is(r.Sync(), errStalled), true)
					equal(t, "recent", r.recentKeys(), "gone")
				}), 0)
				if timesOut {
					tend.Wait()
				}
				disk.release()
				equal(t, "saved by the older snapshot", r.Saved("a"), false)
				if timesOut {
					r.pass(time.Second, false)
				}
				equal(t, "saved", r.Sync() == nil && r.Saved("a") && r.Saved("b"), true)
				equal(t, "bytes saved", r.savedBytes, r.pendingBytes)
				r.restart()
				equal(t, "pending", r.pendingText("a")+r.pendingText("b"), "xyz")
			})
		})
	}
}

func TestAnAddDuringAQuickCompactionIsOnDiskWhenItReturns(t *testing.T) {
	withHangingDisk(t, func(t *testing.T, r *rig, disk *hangingDisk) {
		r.noteFailure(pendingFile, errFull)
		disk.hang("replace")
		go r.Tend(r.now, false)
		synctest.Wait()
		time.AfterFunc(patience/2, func() { close(disk.released) })
		r.AddPending("a", r.firing("1", "text"))
		r.restart()
		equal(t, "pending", r.pendingKeys(), "a")
	})
}
