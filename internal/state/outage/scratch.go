package outage

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
)

// othersPagesWait is how long an outage must last before a replica sends pages that another
// one decided on. That one may be sending them, and most failovers are over sooner.
const othersPagesWait = 10 * time.Second

// scratchStore is a store in memory that takes a record from seed when it is first asked for.
type scratchStore struct {
	*memory.Store
	seed func(fingerprint.Fingerprint) *incident.Incident // nil if there is nothing to start from

	size atomic.Int64 // of keys, so that a webhook takes no lock while the store is up
	mu   sync.Mutex
	keys map[fingerprint.Fingerprint]bool
}

func newScratchStore(seed func(fingerprint.Fingerprint) *incident.Incident) *scratchStore {
	return &scratchStore{Store: memory.New(), seed: seed, keys: map[fingerprint.Fingerprint]bool{}}
}

func (s *scratchStore) has(fp fingerprint.Fingerprint) bool {
	if s.size.Load() == 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keys[fp]
}

func (s *scratchStore) list() []fingerprint.Fingerprint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.keys))
}

func (s *scratchStore) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	for _, read := range reads {
		if fp := fingerprint.Fingerprint(read.Key); s.has(fp) {
			continue
		} else if inc := s.seed(fp); inc != nil {
			if _, err := s.Commit(ctx, []store.Write{ledger.Insert(inc)}); err != nil {
				return nil, err
			}
		}
	}
	return s.Store.Load(ctx, reads)
}

func (s *scratchStore) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	applied, err := s.Store.Commit(ctx, writes)
	for i := range applied {
		if fp := fingerprint.Fingerprint(writes[i].Key); applied[i] && writes[i].Delete {
			delete(s.keys, fp)
		} else if applied[i] {
			s.keys[fp] = true
		}
	}
	s.size.Store(int64(len(s.keys)))
	return applied, err
}

// seed returns nil once the store is back; otherwise an incident that has just left the scratch store could run in both.
func (s *Stores) seed(fp fingerprint.Fingerprint) *incident.Incident {
	if s.StoreUp() {
		return nil
	}
	inc, asOf := s.copies.of(fp)
	if inc != nil {
		// Another replica may have delivered it, and a restart must not announce it again.
		s.opts.Journal.AddStored(string(fp), inc.TicketFacts(asOf))
		inc.Resume(asOf)
	}
	return inc
}

// rescue brings into the scratch store the copies that have a page due.
func (s *Stores) rescue(ctx context.Context) {
	if s.awaySince.IsZero() {
		s.awaySince = time.UnixMilli(s.downSince.Load())
	}
	now := s.opts.Now()
	var ops []ledger.Op
	for _, fp := range s.copies.due(now, now.Sub(s.awaySince) >= othersPagesWait) {
		if !s.InScratch(fp) {
			ops = append(ops, ledger.Op{Fingerprint: fp, Event: incident.Tick{}})
		}
	}
	_, _ = s.Scratch.Apply(ctx, ops...) // a step that panics is logged
}

// lockScratch stops all commits in the scratch store, so that incidents can be removed from it.
func (s *Stores) lockScratch() {
	s.choosing.Lock()
	s.scratching.Lock()
}

func (s *Stores) unlockScratch() {
	s.scratching.Unlock()
	s.choosing.Unlock()
}

// scratched is an incident's header in the scratch store, with the write that removes it from there.
type scratched struct {
	*incident.Incident
	removal store.Write
}

// readScratch takes nothing from the copies. The caller has called lockScratch.
func (s *Stores) readScratch(ctx context.Context, fp fingerprint.Fingerprint) (scratched, error) {
	records, err := s.scratch.Store.Load(ctx, []store.Read{{Key: string(fp)}})
	if err != nil {
		return scratched{}, err
	}
	inc, err := s.Scratch.Decode(fp, records[0])
	return scratched{inc, ledger.Delete(inc, records[0].Version)}, err
}

// CopyOutage gives a trial what s would go by for one incident without the store.
// Both need a journal, and the trial must not be in use yet.
func (s *Stores) CopyOutage(ctx context.Context, trial *Stores, fp fingerprint.Fingerprint) error {
	trial.down.Store(true)
	if !s.InScratch(fp) {
		s.copies.lend(fp, trial.copies)
		return nil
	}
	records, err := s.scratch.Store.Load(ctx, []store.Read{{Key: string(fp), AllParts: true}})
	if err != nil || records[0].Version == store.Absent {
		return err
	}
	r := records[0]
	_, err = trial.scratch.Commit(ctx, []store.Write{{Key: string(fp), Next: r.Version, Head: r.Head, Put: r.Parts}})
	return err
}
