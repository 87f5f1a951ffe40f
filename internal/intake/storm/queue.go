package storm

import (
	"sync"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// queue serves its groups in turn, so that one cluster's flood delays no page of another.
type queue struct {
	added chan struct{}

	mu     sync.Mutex
	needs  map[fingerprint.Fingerprint]incident.Needs
	groups map[string][]fingerprint.Fingerprint
	turns  []string
}

func newQueue(added chan struct{}) *queue {
	return &queue{added: added, needs: map[fingerprint.Fingerprint]incident.Needs{}, groups: map[string][]fingerprint.Fingerprint{}}
}

func (q *queue) add(group string, lookup ledger.Lookup) {
	q.mu.Lock()
	defer q.mu.Unlock()
	needs, queued := q.needs[lookup.Fingerprint]
	q.needs[lookup.Fingerprint] = incident.Needs{All: needs.All || lookup.All, Large: needs.Large || lookup.Large}
	if queued {
		return
	}
	if len(q.groups[group]) == 0 {
		q.turns = append(q.turns, group)
	}
	q.groups[group] = append(q.groups[group], lookup.Fingerprint)
	select {
	case q.added <- struct{}{}:
	default:
	}
}

func (q *queue) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.needs)
}

func (q *queue) take(limit int) (taken []ledger.Lookup) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(taken) < limit && len(q.turns) > 0 {
		group := q.turns[0]
		fp, rest := q.groups[group][0], q.groups[group][1:]
		taken, q.turns = append(taken, ledger.Lookup{Fingerprint: fp, Needs: q.needs[fp]}), q.turns[1:]
		if delete(q.needs, fp); len(rest) == 0 {
			delete(q.groups, group)
		} else {
			q.groups[group], q.turns = rest, append(q.turns, group)
		}
	}
	return taken
}
