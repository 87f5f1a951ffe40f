package outage

import (
	"cmp"
	"slices"
	"sync"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/state/journal"
)

// A batch has to fit in the time that one call to the store may take.
const maxBatchIncidents, maxBatchNotes = 256, 4000

// rank is a key's place in a replay.
type rank uint8

const (
	// rankTopic comes first, since heartbeats keep incidents from closing.
	rankTopic rank = iota
	// rankStorm comes before the incidents, which would find their storms lost and go out one by one.
	rankStorm
	// rankWanted has a notification waiting, in the store or in a copy.
	rankWanted
	// rankPending has facts that the store has never had.
	rankPending
	// rankRecalled has only facts that the store once had.
	rankRecalled
	// rankLarge needs a batch to itself, and holds up nobody if that times out.
	rankLarge
)

type queued struct {
	key   string
	rank  rank
	notes int
	storm bool
	first journal.Place
}

// queue is what is left of one replay, in order.
type queue []queued

// keysToReplay is sorted.
func (s *Stores) keysToReplay() []string {
	keys := append(s.opts.Journal.Keys(), s.recalled.keys()...)
	for _, fp := range s.scratch.list() {
		if fp.Version() != 0 { // the counts of openings stay until they lapse, for a link that keeps dropping
			keys = append(keys, string(fp))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s *Stores) replayQueue() (q queue) {
	for _, key := range s.keysToReplay() {
		next, pending := s.recalled.outline(key), s.opts.Journal.Pending(key).Facts
		next.notes += len(pending.Notes)
		unshared := !pending.Empty() || s.InScratch(fingerprint.Fingerprint(key))
		switch {
		case s.opts.Topics[Topic(key)] != nil:
			next.rank = rankTopic
		case next.storm || pending.Has(fact.Storm):
			next.rank = rankStorm
		case next.notes > maxBatchNotes:
			next.rank = rankLarge
		case unshared:
			next.rank = rankPending
		default:
			next.rank = rankRecalled
		}
		q = append(q, next)
	}
	q.sort()
	return q
}

// sort goes in the journal's order, so that the checkpoints can follow, and a restart does not begin
// again. It puts the largest of the large last, as the most likely to time out.
func (q queue) sort() {
	slices.SortStableFunc(q, func(a, b queued) int {
		if a.rank == rankLarge && b.rank == rankLarge {
			return cmp.Compare(a.notes, b.notes)
		}
		return cmp.Or(cmp.Compare(a.rank, b.rank), a.first.Compare(b.first))
	})
}

func (q queue) promote(keys map[string]bool) {
	moved := false
	for i, next := range q {
		if keys[next.key] && next.rank > rankWanted && next.notes <= maxBatchNotes {
			q[i].rank, moved = rankWanted, true
		}
	}
	if moved {
		q.sort()
	}
}

// nextBatch returns the first key, and as many of the following as fit.
func (q queue) nextBatch() (keys []string) {
	notes := 0
	for _, next := range q[:min(len(q), maxBatchIncidents)] {
		notes += next.notes
		if len(keys) > 0 && notes > maxBatchNotes {
			break
		}
		keys = append(keys, next.key)
	}
	return keys
}

// wanted is the keys whose notifications wait for the replay. It is safe for concurrent use.
type wanted struct {
	mu   sync.Mutex
	keys map[string]bool
}

func (w *wanted) add(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.keys == nil {
		w.keys = map[string]bool{}
	}
	w.keys[key] = true
}

func (w *wanted) take() map[string]bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	keys := w.keys
	w.keys = nil
	return keys
}
