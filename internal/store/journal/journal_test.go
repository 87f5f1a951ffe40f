package journal

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/memory"
	"github.com/alertgate/alertgate/internal/store/storetest"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

func open(t testing.TB, disk store.Store) *Journal {
	t.Helper()
	j, err := Open(t.Context(), disk, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	j.SetLimit(1 << 30)
	return j
}

func wantSaved(t *testing.T, j *Journal, key string, want bool) {
	t.Helper()
	if got := j.Saved(key); got != want {
		t.Fatalf("Saved(%q) = %t, want %t", key, got, want)
	}
}

// wantAfterCrash compares what a new process reads with what j holds.
func wantAfterCrash(t *testing.T, j *Journal, key string) {
	t.Helper()
	restored, reads := open(t, j.disk), []store.Read{{Key: key, AllParts: true}}
	want, _ := j.Load(t.Context(), reads)
	got, _ := restored.Load(t.Context(), reads)
	if want[0].Version != store.Absent {
		want[0].Version = got[0].Version // the disk draws its own
	}
	storetest.WantRecord(t, restored, key, want[0])
}

func part(name, value string) []store.Part { return []store.Part{{Name: name, Value: []byte(value)}} }

func TestContract(t *testing.T) {
	storetest.Run(t, func(t testing.TB) storetest.Subject {
		j := open(t, memory.New())
		return storetest.Subject{Store: j, Stored: func() int {
			onDisk, _ := j.disk.Count(t.Context(), []store.Index{everything})
			return j.Len() + j.bytes + j.saved + onDisk[0]
		}}
	})
}

func TestRecordsAndIndexesSurviveACrash(t *testing.T) {
	j := open(t, memory.New())
	storetest.MustCommit(t, j, store.Write{Key: "a", Next: 1, Head: []byte("1"), Put: part("p1", "x"), Enter: []store.Placement{{Index: "left", Score: 1}}})
	storetest.MustCommit(t, j, store.Write{
		Key: "a", Expect: 1, Next: 2, Head: []byte("2"), Put: part("p2", "y"), Remove: []string{"p1"},
		Enter: []store.Placement{{Index: "timers", Score: 7}}, Leave: []store.Index{"left"},
	})
	wantAfterCrash(t, j, "a")
	restored := open(t, j.disk)
	storetest.WantIndex(t, restored, "timers", store.Entry{Key: "a", Score: 7})
	storetest.WantIndex(t, restored, "left")
}

func TestAFullJournalWorksFromMemoryAndCatchesUp(t *testing.T) {
	j := open(t, memory.New())
	j.SetLimit(100)
	big := bytes.Repeat([]byte("x"), 60)
	storetest.MustCommit(t, j, store.Write{Key: "a", Next: 1, Head: big}, store.Write{Key: "b", Next: 1, Head: big, Put: part("p1", "x")})
	wantSaved(t, j, "a", true)
	wantSaved(t, j, "b", false)
	if total, unsaved := j.Usage(); total != 123 || unsaved != 63 {
		t.Errorf("Usage() = %d, %d, want 123, 63", total, unsaved)
	}

	storetest.MustCommit(t, j, store.Write{Key: "a", Expect: 1, Delete: true})
	storetest.MustCommit(t, j, store.Write{Key: "b", Expect: 1, Next: 2, Head: big})
	wantSaved(t, j, "b", true)
	wantAfterCrash(t, j, "b")
}

func TestAFailingDiskStopsNoWriteAndIsMadeGood(t *testing.T) {
	for name, faults := range map[string]faulty.Faults{"failed": {Fail: 1}, "seemed to fail": {LoseReply: 1}} {
		t.Run(name, func(t *testing.T) {
			disk := faulty.New(memory.New(), 1)
			j := open(t, disk)
			storetest.MustCommit(t, j, store.Write{Key: "deleted", Next: 1, Head: []byte("1")}, store.Write{Key: "anew", Next: 1, Head: []byte("1"), Put: part("p0", "x")})

			disk.Set(faults)
			storetest.MustCommit(t, j, store.Write{Key: "a", Next: 1, Head: []byte("1"), Put: part("p1", "x")})
			storetest.MustCommit(t, j, store.Write{Key: "deleted", Expect: 1, Delete: true}, store.Write{Key: "anew", Expect: 1, Delete: true})
			wantSaved(t, j, "a", false)

			disk.Set(faulty.Faults{})
			storetest.MustCommit(t, j, store.Write{Key: "a", Expect: 1, Next: 2, Head: []byte("2")}, store.Write{Key: "anew", Next: 2, Head: []byte("2")})
			for _, key := range []string{"a", "deleted", "anew"} {
				wantSaved(t, j, key, true)
				wantAfterCrash(t, j, key)
			}
			if j.saved != j.bytes {
				t.Errorf("%d bytes count against the limit, want %d", j.saved, j.bytes)
			}
		})
	}
}

func TestWithoutADiskNothingCountsAsSaved(t *testing.T) {
	j := open(t, nil)
	storetest.MustCommit(t, j, store.Write{Key: "a", Next: 1, Head: []byte("1")})
	wantSaved(t, j, "a", false)
}
