// Package storetest holds the tests and benchmarks that every store must pass.
package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/alertgate/alertgate/internal/state/store"
)

// Subject is an empty store under test.
type Subject struct {
	store.Store

	// Stored counts what the store holds, from behind its interface and in any unit.
	Stored func() int

	// Damages are the ways to spoil the record at a key, by name, if the store has any.
	Damages map[string]func(key string)
}

// Run checks the contract. open is called once for each test, and arranges its cleanup.
func Run(t *testing.T, open func(testing.TB) Subject) {
	for name, test := range map[string]func(*testing.T, Subject){
		"a write needs the expected version":    testVersions,
		"queues are listed while they hold any": testQueues,
		"an append keeps all else":              testAppend,
		"a retry has one effect":                testRetry,
		"concurrent writes are atomic":          testAtomicity,
		"a record holds 20,000 parts":           testBigRecord,
		"paging crosses equal scores":           testPaging,
		"deletion frees everything":             testDeletion,
		"an invalid write stops its batch":      testInvalidWrites,
		"a damaged record harms no other":       testDamage,
		"a cancelled call fails":                testCancelled,
		"random calls agree with naive lists":   testAgainstModel,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

// MustCommit fails the test unless every write takes effect.
func MustCommit(t testing.TB, s store.Store, writes ...store.Write) {
	t.Helper()
	if i := slices.Index(commit(t, s, writes...), false); i >= 0 {
		t.Fatalf("write %d, to %q, was refused", i, writes[i].Key)
	}
}

// WantRecord fails the test unless the whole record at key is want.
func WantRecord(t testing.TB, s store.Store, key string, want store.Record) {
	t.Helper()
	equal(t, "record "+key, want, load(t, s, store.Read{Key: key, AllParts: true})[0])
}

// WantIndex fails the test unless the index lists and counts exactly these entries.
func WantIndex(t testing.TB, s store.Store, index store.Index, want ...store.Entry) {
	t.Helper()
	equal(t, "entries", want, list(t, s, store.Query{Index: index, Max: store.MaxScore, Limit: len(want) + 1})[0])
	equal(t, "count", []int{len(want)}, count(t, s, index))
}

func commit(t testing.TB, s store.Store, writes ...store.Write) []bool {
	t.Helper()
	written, err := s.Commit(t.Context(), writes)
	check(t, err)
	return written
}

// load returns each record with its parts sorted by name.
func load(t testing.TB, s store.Store, reads ...store.Read) []store.Record {
	t.Helper()
	records, err := s.Load(t.Context(), reads)
	check(t, err)
	for _, record := range records {
		sortParts(record.Parts)
	}
	return records
}

func sortParts(parts []store.Part) {
	slices.SortFunc(parts, func(a, b store.Part) int { return strings.Compare(a.Name, b.Name) })
}

func list(t testing.TB, s store.Store, queries ...store.Query) [][]store.Entry {
	t.Helper()
	lists, err := s.Range(t.Context(), queries)
	check(t, err)
	return lists
}

func count(t testing.TB, s store.Store, indexes ...store.Index) []int {
	t.Helper()
	counts, err := s.Count(t.Context(), indexes)
	check(t, err)
	return counts
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	sameParts := cmp.Comparer(func(a, b []store.Part) bool { // far quicker than reflection
		return slices.EqualFunc(a, b, func(a, b store.Part) bool {
			return a.Name == b.Name && string(a.Value) == string(b.Value)
		})
	})
	notParts := func(p cmp.Path) bool { return p.Last().String() != ".Parts" }
	if diff := cmp.Diff(want, got, sameParts, cmp.FilterPath(notParts, cmpopts.EquateEmpty())); diff != "" {
		t.Fatalf("%s (-want +got):\n%.4000s", what, diff)
	}
}

// numberedParts returns n parts with binary names, sorted by name.
func numberedParts(n int) []store.Part {
	parts := make([]store.Part, n)
	for i := range parts {
		parts[i] = store.Part{Name: string([]byte{0, byte(i >> 8), byte(i)}), Value: fmt.Appendf(nil, "value %034d", i)}
	}
	return parts
}

func partNames(parts []store.Part) []string {
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.Name
	}
	return names
}

func numberedKey(i int) string { return fmt.Sprintf("fp1:%024d", i) }

const benchRecords = 100_000

// Bench measures an empty store after filling it with 100,000 records, each with a
// head of 500 bytes and ten parts, and each in two indexes.
func Bench(b *testing.B, s store.Store) {
	parts := numberedParts(10)
	names, head := partNames(parts), make([]byte, 500)
	versions := make([]store.Version, benchRecords)
	rewrite := func(i int) store.Write {
		versions[i]++
		return store.Write{
			Key: numberedKey(i), Expect: versions[i] - 1, Next: versions[i], Head: head, Put: parts,
			Enter: []store.Placement{{Index: "open", Score: 1}, {Index: "due", Score: store.Score(versions[i])}},
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for chunk := range slices.Chunk(random.Perm(benchRecords), 1000) {
		var writes []store.Write
		for _, i := range chunk {
			writes = append(writes, rewrite(i))
		}
		MustCommit(b, s, writes...)
	}

	for _, size := range []int{1, 64} {
		b.Run(fmt.Sprintf("Load/batch=%d", size), func(b *testing.B) {
			reads := make([]store.Read, size)
			for b.Loop() {
				for i := range reads {
					reads[i] = store.Read{Key: numberedKey(random.IntN(benchRecords)), Parts: names}
				}
				load(b, s, reads...)
			}
		})
		b.Run(fmt.Sprintf("Commit/batch=%d", size), func(b *testing.B) {
			writes := make([]store.Write, size)
			for b.Loop() {
				for i := range writes {
					writes[i] = rewrite(random.IntN(benchRecords))
				}
				MustCommit(b, s, writes...)
			}
		})
	}
	b.Run("Range/idle", func(b *testing.B) {
		for b.Loop() {
			list(b, s, store.Query{Index: "due", Limit: 256})
		}
	})
	b.Run("Range/100 among equal scores", func(b *testing.B) {
		after := &store.Entry{Key: numberedKey(benchRecords / 2), Score: 1}
		for b.Loop() {
			list(b, s, store.Query{Index: "open", Max: store.MaxScore, Limit: 100, After: after})
		}
	})
}
