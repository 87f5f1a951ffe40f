package outage

import (
	"maps"
	"slices"
	"sync"

	"github.com/alertgate/alertgate/internal/core/fact"
)

// recalled is the facts that the store once had, and that are to be replayed in case it has lost them.
type recalled struct {
	mu    sync.Mutex
	facts map[string]*fact.Set
}

func (r *recalled) add(key string, facts fact.List) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.facts == nil {
		r.facts = map[string]*fact.Set{}
	}
	if r.facts[key] == nil {
		r.facts[key] = &fact.Set{}
	}
	r.facts[key].Merge(facts)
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

func (r *recalled) forget(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.facts, key)
}
