package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/storetest"
)

// fill makes branch pages, values that span pages, and small and large indexes.
func fill(t testing.TB, s *Store, records int) (reads []store.Read) {
	var writes []store.Write
	for i := range records {
		key := fmt.Sprintf("record %08d", i)
		w := store.Write{Key: key, Next: 1, Head: bytes.Repeat([]byte("h"), 100), Enter: []store.Placement{{Index: "due", Score: store.Score(i)}}}
		if i%100 == 0 {
			w.Put, w.Enter = []store.Part{{Name: "big", Value: bytes.Repeat([]byte("p"), 9000)}}, append(w.Enter, store.Placement{Index: "few"})
		}
		writes, reads = append(writes, w), append(reads, store.Read{Key: key, AllParts: true})
	}
	for batch := range slices.Chunk(writes, 1000) {
		storetest.MustCommit(t, s, batch...)
	}
	return reads
}

func TestADamagedFileIsRefusedOrWorks(t *testing.T) {
	const pageHeaderBytes = 16
	path, page := newPath(t), os.Getpagesize()
	s := open(t, path)
	reads := fill(t, s, 200)
	used := inspect(t, s, func(tx *bolt.Tx) int { return int(tx.Size()) })
	check(t, s.Close())
	whole, err := os.ReadFile(path)
	check(t, err)
	whole = whole[:used]

	// Damage may fall on a free page or inside a value, and then the file opens.
	refused := func(content []byte) bool {
		t.Helper()
		check(t, os.WriteFile(path, content, 0o600))
		s, err := Open(path)
		if err != nil {
			if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), path) {
				t.Fatalf("got error %v, want the path and ErrDamaged", err)
			}
			if left, _ := os.ReadFile(path); !bytes.Equal(left, content) {
				t.Fatalf("a refused file was changed: %v", err)
			}
			return true
		}
		_, err = s.Load(t.Context(), reads)
		check(t, errors.Join(err, s.Close()))
		return false
	}
	if refused(whole) {
		t.Fatal("the whole file was refused")
	}
	for size := 100; size < used; size += page / 2 {
		if !refused(whole[:size]) {
			t.Errorf("the first %d of %d bytes were accepted", size, used)
		}
	}

	random := rand.NewChaCha8([32]byte{})
	scramble := func(b []byte) { _, _ = random.Read(b) }
	garbage := make([]byte, used)
	if scramble(garbage); !refused(garbage) || !refused(make([]byte, used)) {
		t.Error("garbage or zeros were accepted")
	}
	for name, spoil := range map[string]func(page []byte){
		"zeroed":            func(p []byte) { clear(p) },
		"garbage":           scramble,
		"zeroed content":    func(p []byte) { clear(p[pageHeaderBytes:]) },
		"garbage content":   func(p []byte) { scramble(p[pageHeaderBytes:]) },
		"garbage in counts": func(p []byte) { scramble(p[10:pageHeaderBytes]) },
		"another's content": func(p []byte) { copy(p[8:], whole[used/page/2*page+8:]) },
	} {
		caught := 0
		for at := 0; at < used; at += page {
			content := bytes.Clone(whole)
			if spoil(content[at : at+page]); refused(content) {
				caught++
			}
		}
		if caught == 0 {
			t.Errorf("%s: no page made a difference", name)
		}
	}
}

func TestDamageWhileOpenIsAnError(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	reads := fill(t, s, 200)
	check(t, os.Truncate(path, 4*int64(os.Getpagesize())))
	_, loadErr := s.Load(t.Context(), reads)
	_, commitErr := s.Commit(t.Context(), []store.Write{{Key: "a", Next: 1}})
	for _, err := range []error{loadErr, commitErr} {
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), path) {
			t.Errorf("got error %v, want the path and ErrDamaged", err)
		}
	}
}

func BenchmarkVerify(b *testing.B) {
	path := newPath(b)
	s := open(b, path)
	fill(b, s, 100_000)
	b.SetBytes(int64(inspect(b, s, func(tx *bolt.Tx) int { return int(tx.Size()) })))
	check(b, s.Close())
	for b.Loop() {
		check(b, verify(path))
	}
}
