package outage

import (
	"maps"
	"slices"
	"sync"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/state/journal"
)

// recalled is the facts that the store once had, and that are to be replayed in case it has lost them.
type recalled struct {
	mu    sync.Mutex
	facts map[string]*journal.Entry
}

// add takes facts that are not from the journal.
func (r *recalled) add(key string, facts fact.List) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.facts == nil {
		r.facts = map[string]*journal.Entry{}
	}
	if r.facts[key] == nil {
		r.facts[key] = &journal.Entry{First: journal.End}
	}
	r.facts[key].Merge(facts)
}

// addAll keeps the entries that it is given.
func (r *recalled) addAll(entries map[string]*journal.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, known := range r.facts {
		if more := entries[key]; more != nil {
			known.Merge(more.List())
			if more.First.Compare(known.First) < 0 {
				known.First, known.After = more.First, more.After
			}
		}
		entries[key] = known
	}
	r.facts = entries
}

// limit returns a mark, or else the last one before the journal's facts that wait here. That is zero if there is none.
func (r *recalled) limit(mark journal.Mark) journal.Mark {
	r.mu.Lock()
	defer r.mu.Unlock()
	first := journal.End
	for _, e := range r.facts {
		if e.First.Compare(first) < 0 {
			first, mark = e.First, e.After
		}
	}
	return mark
}

// outline returns a key's place in a replay, as far as the recalled facts decide it.
func (r *recalled) outline(key string) queued {
	r.mu.Lock()
	defer r.mu.Unlock()
	if set := r.facts[key]; set != nil {
		return queued{key: key, notes: set.Notes(), storm: set.IsStorm(), first: set.First}
	}
	return queued{key: key, first: journal.End}
}

func (r *recalled) has(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.facts[key] != nil
}

// with returns a key's facts, merged with some more.
func (r *recalled) with(key string, more fact.List) fact.List {
	r.mu.Lock()
	defer r.mu.Unlock()
	if set := r.facts[key]; set != nil {
		set.Merge(more)
		return set.List()
	}
	return more
}

func (r *recalled) keys() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.facts))
}

func (r *recalled) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.facts = nil
}

func (r *recalled) forget(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.facts, key)
}
