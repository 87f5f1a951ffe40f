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

// addAll keeps the sets that it is given.
func (r *recalled) addAll(sets map[string]*fact.Set) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, known := range r.facts {
		if more := sets[key]; more != nil {
			known.Merge(more.List())
		}
		sets[key] = known
	}
	r.facts = sets
}

// outline returns a key's place in a replay, as far as the recalled facts decide it.
func (r *recalled) outline(key string) queued {
	r.mu.Lock()
	defer r.mu.Unlock()
	if set := r.facts[key]; set != nil {
		return queued{key: key, notes: set.Notes(), storm: set.IsStorm(), latest: set.Latest()}
	}
	return queued{key: key}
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
