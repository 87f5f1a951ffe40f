package storetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/alertgate/alertgate/internal/state/store"
)

// model is the contract written as plainly as possible. It shares no code with
// the stores.
type model struct {
	records map[string]store.Record
	scores  map[membership]store.Score
}

type membership struct {
	index store.Index
	key   string
}

func (m model) load(read store.Read) store.Record {
	record := m.records[read.Key]
	record.Parts = slices.DeleteFunc(slices.Clone(record.Parts), func(p store.Part) bool {
		return !read.AllParts && !slices.Contains(read.Parts, p.Name)
	})
	sortParts(record.Parts)
	return record
}

func (m model) commit(w store.Write) bool {
	record, exists := m.records[w.Key]
	if !w.Delete && record.Version == w.Next {
		return true
	}
	if record.Version != w.Expect && (exists || !w.Delete) {
		return false
	}
	for _, index := range w.Leave {
		delete(m.scores, membership{index, w.Key})
	}
	if w.Delete {
		delete(m.records, w.Key)
		return true
	}
	kept := slices.DeleteFunc(record.Parts, func(p store.Part) bool {
		return slices.Contains(w.Remove, p.Name) || slices.Contains(partNames(w.Put), p.Name)
	})
	if w.Append {
		w.Head = append(slices.Clone(record.Head), w.Head...)
	}
	m.records[w.Key] = store.Record{Version: w.Next, Head: w.Head, Parts: append(kept, w.Put...)}
	for _, p := range w.Enter {
		m.scores[membership{p.Index, w.Key}] = p.Score
	}
	return true
}

func (m model) entries(index store.Index) []store.Entry {
	var entries []store.Entry
	for member, score := range m.scores {
		if member.index == index {
			entries = append(entries, store.Entry{Key: member.key, Score: score})
		}
	}
	return entries
}

func (m model) list(q store.Query) []store.Entry {
	before := func(a, b store.Entry) bool {
		if q.Descending {
			a, b = b, a
		}
		return a.Score < b.Score || a.Score == b.Score && a.Key < b.Key
	}
	entries := slices.DeleteFunc(m.entries(q.Index), func(e store.Entry) bool {
		return e.Score < q.Min || e.Score > q.Max || q.After != nil && !before(*q.After, e)
	})
	slices.SortFunc(entries, func(a, b store.Entry) int {
		if before(a, b) {
			return -1
		}
		return 1
	})
	return entries[:min(len(entries), q.Limit)]
}

// Names that are prefixes of each other, binary, or special to some layout.
var (
	keyPieces     = []string{"a", "B", "h", "p", "\x00", "\xff", "é", "{x}"}
	awkwardParts  = []string{"vv", "hh", "p\x00", "p\x00\x00", "\xff\xff", "\r\n"}
	awkwardIndex  = []store.Index{"due", "due:a", "outbox/{pager} é"}
	awkwardScores = []store.Score{0, 1, 2, 256, 1_700_000_000_000, store.MaxScore - 1, store.MaxScore}
)

func testAgainstModel(t *testing.T, s Subject) {
	m := model{records: map[string]store.Record{}, scores: map[membership]store.Score{}}
	g := generator{rand.New(rand.NewPCG(1, 2))}
	for step := range 300 {
		var writes []store.Write
		var written []bool
		for range g.IntN(8) {
			w := g.write(m)
			writes, written = append(writes, w), append(written, m.commit(w))
		}
		equal(t, fmt.Sprintf("step %d: %+v", step, writes), written, commit(t, s, writes...))

		var reads []store.Read
		var records []store.Record
		var queries []store.Query
		var lists [][]store.Entry
		for range g.IntN(6) {
			read, query := store.Read{Key: g.key(), Parts: some(g, awkwardParts), AllParts: g.oneIn(3)}, g.query()
			reads, records = append(reads, read), append(records, m.load(read))
			queries, lists = append(queries, query), append(lists, m.list(query))
		}
		equal(t, fmt.Sprintf("step %d: %+v", step, reads), records, load(t, s, reads...))
		equal(t, fmt.Sprintf("step %d: %+v", step, queries), lists, list(t, s, queries...))

		var counts []int
		for _, index := range awkwardIndex {
			counts = append(counts, len(m.entries(index)))
		}
		equal(t, fmt.Sprintf("step %d: counts", step), counts, count(t, s, awkwardIndex...))
	}
}

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func some[T any](g generator, from []T) []T {
	var chosen []T
	for _, i := range g.Perm(len(from))[:g.IntN(len(from))] {
		chosen = append(chosen, from[i])
	}
	return chosen
}

func (g generator) key() string {
	if g.oneIn(4) {
		return pick(g, keyPieces)
	}
	return pick(g, keyPieces) + pick(g, keyPieces)
}

func (g generator) write(m model) store.Write {
	w := store.Write{Key: g.key(), Next: store.Version(g.Uint64() | 1), Delete: g.oneIn(6), Remove: some(g, awkwardParts)}
	w.Expect = m.records[w.Key].Version
	switch {
	case g.oneIn(8):
		w.Expect++
	case g.oneIn(8) && w.Expect != store.Absent:
		w.Expect, w.Next = store.Absent, w.Expect
	}
	w.Append = w.Expect != store.Absent && g.oneIn(3)
	if !g.oneIn(8) {
		w.Head = []byte(g.key())
	}
	for _, name := range some(g, awkwardParts) {
		w.Put = append(w.Put, store.Part{Name: name, Value: []byte(g.key())})
	}
	for _, index := range awkwardIndex {
		if g.oneIn(2) {
			w.Enter = append(w.Enter, store.Placement{Index: index, Score: pick(g, awkwardScores)})
		} else if g.oneIn(2) {
			w.Leave = append(w.Leave, index)
		}
	}
	return w
}

func (g generator) query() store.Query {
	q := store.Query{
		Index:      pick(g, awkwardIndex),
		Max:        store.MaxScore,
		Limit:      pick(g, []int{0, 1, 3, 20, math.MaxInt}),
		Descending: g.oneIn(2),
	}
	if g.oneIn(2) {
		q.Min, q.Max = pick(g, awkwardScores), pick(g, awkwardScores)
	}
	if g.oneIn(2) {
		q.After = &store.Entry{Key: g.key(), Score: pick(g, awkwardScores)}
	}
	return q
}
