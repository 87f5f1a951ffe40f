package journal

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/fact"
)

var errFull = errors.New("no space left on device")

// testDisk can fail, and can lose what was not synced.
type testDisk struct {
	*MemoryDisk
	failWrites, failSyncs bool
	synced                map[File][]byte
}

// Append writes half of the data if it fails.
func (d *testDisk) Append(file File, data []byte) error {
	if d.failWrites {
		return errors.Join(errFull, d.MemoryDisk.Append(file, data[:len(data)/2]))
	}
	return d.MemoryDisk.Append(file, data)
}

func (d *testDisk) Replace(file File, data []byte) error {
	if d.failWrites || d.failSyncs {
		return errFull
	}
	return errors.Join(d.MemoryDisk.Replace(file, data), d.Sync(file))
}

func (d *testDisk) Sync(file File) (err error) {
	if d.failSyncs {
		return errFull
	}
	d.synced[file], err = d.Read(file)
	return err
}

// rig is a journal on a clock that the test moves.
type rig struct {
	*Journal
	t    *testing.T
	disk *testDisk
	now  time.Time
	log  bytes.Buffer
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, disk: &testDisk{MemoryDisk: NewMemoryDisk(), synced: map[File][]byte{}}, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	r.restart()
	return r
}

func frameOf(key string, facts fact.List) []byte {
	return (&frame{key: key, facts: facts}).appendTo(nil)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) restart() {
	var err error
	r.Journal, err = Open(r.disk, slog.New(slog.NewTextHandler(&r.log, nil)))
	must(r.t, err)
}

func (r *rig) losePower() {
	r.disk.files = maps.Clone(r.disk.synced)
	r.restart()
}

func (r *rig) pass(d time.Duration, mayForget bool) {
	for end := r.now.Add(d); r.now.Before(end); r.now = r.now.Add(time.Second) {
		r.Tend(r.now, mayForget)
	}
}

// firing is news of one alert, later than all before it.
func (r *rig) firing(alert, text string) fact.List {
	r.now = r.now.Add(time.Millisecond)
	return fact.List{Notes: []fact.Note{{Subject: fact.Subject{Kind: fact.Firing, Name: alert}, At: r.now, Value: text}}}
}

func (r *rig) pendingKeys() string { return strings.Join(r.Keys(), " ") }
func (r *rig) recentKeys() string {
	return strings.Join(slices.Sorted(maps.Keys(r.Recent().From(Place{}))), " ")
}

func (r *rig) pendingText(key string) (text string) {
	for _, n := range r.Pending(key).Facts.Notes {
		text += n.Value
	}
	return text
}

func (r *rig) diskBytes() (total int) {
	for _, data := range r.disk.files {
		total += len(data)
	}
	return total
}

func TestWhatIsSyncedSurvivesALossOfPower(t *testing.T) {
	r := newRig(t)
	r.AddPending("a", r.firing("1", "old"))
	r.AddPending("a", r.firing("1", "new"))
	must(t, r.Sync())
	r.AddStored("b", r.firing("1", "text"))
	r.pass(time.Second, true)
	r.losePower()
	equal(t, "pending", r.pendingKeys(), "a")
	equal(t, "its text", r.pendingText("a"), "new")
	equal(t, "recent", r.recentKeys(), "b")
}

func TestAFileThatIsCutAnywhereKeepsItsWholeFramesAndTakesMore(t *testing.T) {
	for _, file := range []File{pendingFile, recentA} {
		write, keys := (*rig).AddPending, (*rig).pendingKeys
		if file == recentA {
			write, keys = (*rig).AddStored, (*rig).recentKeys
		}
		for cut := 1; cut <= len(frameOf("b", newRig(t).firing("1", "text"))); cut++ {
			r := newRig(t)
			write(r, "a", r.firing("1", "text"))
			write(r, "b", r.firing("1", "text"))
			r.disk.files[file] = r.disk.files[file][:len(r.disk.files[file])-cut]
			r.restart()
			write(r, "c", r.firing("1", "text"))
			r.restart()
			equal(t, fmt.Sprint(file, " less ", cut, " bytes"), keys(r), "a c")
		}
	}
}

func TestADamagedFrameCostsNoOther(t *testing.T) {
	size := len(frameOf("a", newRig(t).firing("1", "text")))
	for at := range size {
		r := newRig(t)
		for _, key := range []string{"a", "b", "c"} {
			r.AddPending(key, r.firing("1", "text"))
		}
		r.disk.files[pendingFile][size+at] ^= 0x10
		r.restart()
		equal(t, fmt.Sprint("with byte ", at, " damaged"), r.pendingKeys(), "a c")
		equal(t, "errors logged", strings.Count(r.log.String(), "unreadable"), 1)
	}
}

// A loss of power can leave a file longer than what was written to it.
func TestZerosAtTheEndOfAFileAreNoFacts(t *testing.T) {
	r := newRig(t)
	r.AddPending("a", r.firing("1", "text"))
	must(t, r.disk.Append(pendingFile, make([]byte, 4096)))
	r.restart()
	equal(t, "keys", len(r.Keys()), 1)
}

func TestAFailingDiskLosesNothingOnceItIsMended(t *testing.T) {
	for name, fail := range map[string]func(*testDisk, bool){
		"writes": func(d *testDisk, fails bool) { d.failWrites = fails },
		"syncs":  func(d *testDisk, fails bool) { d.failSyncs = fails },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.AddPending("a", r.firing("1", "x"))
			must(t, r.Sync())
			fail(r.disk, true)
			for _, key := range []string{"a", "b"} {
				r.AddPending(key, r.firing("2", "y"))
				equal(t, key+" is called safe", r.Sync() == nil && r.Saved(key), false)
			}
			r.pass(time.Minute, false)
			equal(t, "pending in memory", r.pendingKeys(), "a b")
			equal(t, "errors logged", strings.Count(r.log.String(), "Cannot write"), 1)

			fail(r.disk, false)
			r.pass(time.Second, false)
			equal(t, "saved", r.Saved("a") && r.Saved("b"), true)
			r.losePower()
			equal(t, "a", r.pendingText("a"), "xy")
			equal(t, "b", r.pendingText("b"), "y")
		})
	}
}

func TestAFailingDiskCostsNoRecentFactsThatItHasTaken(t *testing.T) {
	r := newRig(t)
	r.AddStored("a", r.firing("1", "text"))
	for range 3 {
		r.disk.failWrites = true
		r.AddStored("lost", r.firing("1", "text"))
		r.disk.failWrites = false
		r.pass(time.Second, true)
	}
	r.AddStored("b", r.firing("1", "text"))
	equal(t, "recent", r.recentKeys(), "a b")
}

func TestWithoutADiskFactsArePendingAndNeverSaved(t *testing.T) {
	r := newRig(t)
	r.Journal, _ = Open(nil, slog.New(slog.DiscardHandler))
	r.AddPending("a", r.firing("1", "text"))
	r.AddStored("b", r.firing("1", "text"))
	r.pass(time.Second, true)
	equal(t, "pending", r.pendingKeys(), "a")
	equal(t, "saved", r.Saved("a"), false)
	equal(t, "recent", r.recentKeys(), "")
	must(t, r.Close())
}

func TestPastTheLimitFactsStayInMemoryUntilThereIsRoom(t *testing.T) {
	r, text := newRig(t), strings.Repeat("x", 600)
	r.SetLimit(1000)
	r.AddPending("a", r.firing("1", text))
	r.AddPending("b", r.firing("1", text))
	r.AddPending("a", r.firing("1", text))
	r.pass(time.Second, false)
	equal(t, "a, which has not grown, is saved", r.Saved("a"), true)
	equal(t, "b is saved", r.Saved("b"), false)
	keys, total, unsaved := r.Usage()
	equal(t, "keys, and bytes that are unsaved", fmt.Sprint(keys, unsaved), fmt.Sprint(2, total/2))

	r.Confirm(r.Pending("a"))
	r.AddPending("b", r.firing("2", "y"))
	equal(t, "b is saved", r.Saved("b"), true)
	r.restart()
	equal(t, "b", r.pendingText("b"), text+"y")
}

func TestRecentFactsKeepWithinTheLimit(t *testing.T) {
	const limit = 10_000
	r := newRig(t)
	r.SetLimit(limit)
	for i := range 500 {
		r.AddStored(fmt.Sprint(i), r.firing("1", strings.Repeat("x", 100)))
		if r.pass(time.Second, true); r.diskBytes() > limit*11/10 {
			t.Fatalf("%d bytes are on disk", r.diskBytes())
		}
	}
	equal(t, "the latest is kept", r.Recent().From(Place{})["499"] != nil, true)
}

func TestRecentFactsLastTenMinutesAndAtMostTwenty(t *testing.T) {
	for _, uptime := range []time.Duration{0, keepFor - time.Second, keepFor + time.Minute} {
		r := newRig(t)
		r.pass(uptime, true)
		r.AddStored("a", r.firing("1", "text"))
		r.pass(keepFor, true)
		equal(t, "after ten minutes", r.recentKeys(), "a")
		r.pass(keepFor+time.Second, true)
		equal(t, "after twenty", r.diskBytes(), 0)
	}
}

func TestARestartShortensTheLifeOfNoRecentFact(t *testing.T) {
	r := newRig(t)
	r.pass(keepFor+time.Minute, true)
	r.AddStored("a", r.firing("1", "text"))
	r.restart()
	r.pass(keepFor-time.Second, true)
	equal(t, "recent", r.recentKeys(), "a")
}

func TestARestartResumesOnTheNewerRecentFile(t *testing.T) {
	for turns := 1; turns <= 4; turns++ {
		for _, newest := range []string{"small", strings.Repeat("x", 600), strings.Repeat("x", 900)} {
			r := newRig(t)
			for range turns {
				r.SetLimit(1000)
				r.AddStored("old", r.firing("1", strings.Repeat("x", 700)))
				r.pass(time.Second, true)
				r.restart()
				r.SetLimit(1000)
				r.pass(time.Second, true)
			}
			r.AddStored("new", r.firing("1", newest))
			r.restart()
			r.SetLimit(1000)
			r.pass(time.Minute, true)
			equal(t, fmt.Sprint(len(newest), " bytes are kept after ", turns, " turns"), r.Recent().From(Place{})["new"] != nil, true)
		}
	}
}

func TestALargeCompactionThatFailedIsNotRetriedEverySecond(t *testing.T) {
	r := newRig(t)
	r.disk.failWrites = true
	r.AddPending("a", r.firing("1", strings.Repeat("x", retryBytesPerTend)))
	r.pass(time.Second, false)
	r.disk.failWrites = false
	r.pass(time.Second, false)
	equal(t, "saved a second later", r.Saved("a"), false)
	r.pass(time.Second, false)
	equal(t, "saved after two", r.Saved("a"), true)
}

func TestRecentFactsDoNotAgeInAnOutage(t *testing.T) {
	r := newRig(t)
	r.AddStored("a", r.firing("1", "text"))
	r.pass(2*keepFor-time.Minute, true)
	r.pass(time.Hour, false)
	r.pass(time.Minute, true)
	equal(t, "recent", r.recentKeys(), "a")
}

func TestTheSizeFollowsTheNumberOfAlertsAndNotTime(t *testing.T) {
	const alerts = 20
	r, text := newRig(t), strings.Repeat("x", 1000)
	for round := range 500 {
		for i := range alerts {
			r.AddPending(fmt.Sprint(i), r.firing("1", fmt.Sprint(text, round)))
		}
		r.pass(time.Second, false)
		if _, merged, _ := r.Usage(); merged > alerts*1100 || r.diskBytes() > 2*merged+compactionSlack {
			t.Fatalf("after %d rounds: %d bytes in memory, and %d on disk", round, merged, r.diskBytes())
		}
	}
	r.losePower()
	equal(t, "keys", len(r.Keys()), alerts)
	equal(t, "the latest text", r.pendingText("7"), text+"499")
}

func TestConfirmedFactsBecomeRecent(t *testing.T) {
	r := newRig(t)
	r.AddPending("a", r.firing("1", "text"))
	r.AddPending("given up", r.firing("1", "text"))
	r.Confirm(r.Pending("a"))
	r.Forget(r.Pending("given up"))
	r.pass(time.Second, true)
	r.losePower()
	equal(t, "pending", r.pendingKeys(), "")
	equal(t, "recent", r.recentKeys(), "a")
}

func TestFactsThatCameDuringAReplayStayPending(t *testing.T) {
	r := newRig(t)
	r.AddPending("a", r.firing("1", "x"))
	replayed := r.Pending("a")
	r.AddPending("a", r.firing("2", "y"))
	r.Confirm(replayed)
	equal(t, "pending", r.pendingText("a"), "xy")
}

func TestAFolderHasOneUserAndKeepsItsFiles(t *testing.T) {
	r, dir := newRig(t), filepath.Join(t.TempDir(), "new")
	open := func() {
		disk, err := OpenFolder(dir)
		must(t, err)
		r.Journal, err = Open(disk, slog.New(slog.DiscardHandler))
		must(t, err)
	}
	open()
	_, impatient := r.Journal.disk.(*impatientDisk)
	equal(t, "it is guarded against hangs", impatient, true)
	if _, err := OpenFolder(dir); !errors.Is(err, ErrInUse) {
		t.Fatalf("a second user got %v", err)
	}
	r.AddPending("a", r.firing("1", "text"))
	r.Confirm(r.Pending("a"))
	r.pass(time.Second, true) // replaces the pending file
	r.AddPending("b", r.firing("1", "text"))
	must(t, r.Close())

	open()
	equal(t, "pending", r.pendingKeys(), "b")
	equal(t, "recent", r.recentKeys(), "a")
	must(t, r.Close())
	files, err := os.ReadDir(dir)
	must(t, err)
	equal(t, "files", len(files), len(Files))
}

func TestGatheredFactsAreWrittenTogetherAndOnce(t *testing.T) {
	r := newRig(t)
	a, b := r.firing("x", "one"), r.firing("y", "two")
	r.Gather("a", a)
	r.Gather("b", b)
	equal(t, "bytes before the write", r.diskBytes(), 0)
	r.WriteGathered()
	r.WriteGathered()
	equal(t, "bytes", r.diskBytes(), len(frameOf("a", a))+len(frameOf("b", b)))
	r.restart()
	equal(t, "keys", r.recentKeys(), "a b")
}
