package storetest

import (
	"slices"

	"github.com/alertgate/alertgate/internal/store"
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
