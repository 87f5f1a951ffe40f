package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/alertgate/alertgate/internal/store"
)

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
