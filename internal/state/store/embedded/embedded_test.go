package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/storetest"
)

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "data", "store.db") }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func inspect(t testing.TB, s *Store, measure func(*bolt.Tx) int) (n int) {
	t.Helper()
	check(t, s.db.View(func(tx *bolt.Tx) error {
		n = measure(tx)
		return nil
	}))
	return n
}

func wantRefusal(t *testing.T, path, reason string) {
	t.Helper()
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), reason) || !strings.Contains(err.Error(), path) {
		t.Fatalf("got error %v, want the path and %q", err, reason)
	}
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t testing.TB) storetest.Subject {
		s := open(t, newPath(t))
		rows := func(tx *bolt.Tx) int {
			return tx.Bucket(recordsBucket).Stats().KeyN + tx.Bucket(indexesBucket).Stats().KeyN
		}
		setHead := func(value []byte) func(string) {
			return func(key string) {
				check(t, s.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(recordsBucket).Put(rowKey(key, headRow, ""), value) }))
			}
		}
		return storetest.Subject{
			Store: s, Stored: func() int { return inspect(t, s, rows) },
			Damages: map[string]func(string){"short": setHead([]byte("abc")), "zeroed": setHead(make([]byte, 20))},
		}
	})
}

func TestReopeningKeepsEverything(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	parts := []store.Part{{Name: "member", Value: []byte("firing")}}
	write := store.Write{Key: "a", Next: 7, Head: []byte("head"), Put: parts, Enter: []store.Placement{{Index: "due", Score: 3}}}
	storetest.MustCommit(t, s, write)
	check(t, s.Close())
	if _, err := s.Commit(t.Context(), []store.Write{write}); !errors.Is(err, errClosed) {
		t.Errorf("commit after Close: got error %v", err)
	}

	s = open(t, path)
	storetest.WantRecord(t, s, "a", store.Record{Version: 7, Head: []byte("head"), Parts: parts})
	storetest.WantIndex(t, s, "due", store.Entry{Key: "a", Score: 3})
}

func TestFilesArePrivate(t *testing.T) {
	path := newPath(t)
	open(t, path)
	for name, want := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(name)
		check(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
}

func TestOpenRefusesAFileInUse(t *testing.T) {
	path := newPath(t)
	open(t, path)
	wantRefusal(t, path, "in use by another process")
}

func TestOpenRefusesOtherFormats(t *testing.T) {
	for reason, change := range map[string]func(*bolt.Tx) error{
		"newer release":          func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("2")) },
		"not an alertgate store": func(tx *bolt.Tx) error { return tx.DeleteBucket(metaBucket) },
	} {
		path := newPath(t)
		s := open(t, path)
		check(t, s.db.Update(change))
		check(t, s.Close())
		wantRefusal(t, path, reason)
	}
}

func TestBatchWithoutEffectWritesNothing(t *testing.T) {
	s := open(t, newPath(t))
	first := store.Write{Key: "a", Next: 1}
	storetest.MustCommit(t, s, first)
	before := inspect(t, s, (*bolt.Tx).ID)
	_, err := s.Commit(t.Context(), []store.Write{first, {Key: "a", Expect: 5, Next: 6}})
	check(t, err)
	if after := inspect(t, s, (*bolt.Tx).ID); after != before {
		t.Errorf("the file moved from transaction %d to %d", before, after)
	}
}

func TestLoadDoesNotWaitForAWriter(t *testing.T) {
	s := open(t, newPath(t))
	storetest.MustCommit(t, s, store.Write{Key: "a", Next: 1})
	check(t, s.db.Update(func(*bolt.Tx) error {
		storetest.WantRecord(t, s, "a", store.Record{Version: 1})
		return nil
	}))
}

func BenchmarkStore(b *testing.B) { storetest.Bench(b, open(b, newPath(b))) }
