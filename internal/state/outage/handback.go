package outage

import (
	"context"
	"errors"
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

// handover is what this replica had of one incident at some moment.
type handover struct {
	pending journal.Pending
	removal store.Write // expects the scratch record of that moment
}

// replayIncidents hands incidents back to the store. Steps go on in the scratch store
// meanwhile, so that a store that freezes again holds up no page.
func (s *Stores) replayIncidents(ctx context.Context, keys []string) error {
	s.lockScratch()
	handovers, err := s.pick(ctx, keys)
	s.unlockScratch()
	if err != nil {
		return err
	}
	handovers, err = s.merge(ctx, handovers)
	if err != nil {
		return err
	}

	s.lockScratch()
	defer s.unlockScratch()
	changed, err := s.release(ctx, handovers)
	if err != nil || len(changed) == 0 {
		return err
	}
	// A busy incident would change during every round, and never leave. So those that have
	// changed go again with the steps stopped, now that the store has just answered.
	handovers, err = s.pick(ctx, changed)
	if err != nil {
		return err
	}
	handovers, err = s.merge(ctx, handovers)
	if err != nil {
		return err
	}
	_, err = s.release(ctx, handovers)
	return err
}

// pick leaves an incident that a worker is sending from the scratch store for the
// next round, so that it is not sent from both. The caller has called lockScratch.
func (s *Stores) pick(ctx context.Context, keys []string) (handovers []handover, _ error) {
	for _, key := range keys {
		inc, err := s.readScratch(ctx, fingerprint.Fingerprint(key))
		if err != nil {
			return nil, err
		}
		if !inc.Sending(s.opts.Now()) {
			handovers = append(handovers, handover{s.opts.Journal.Pending(key), inc.removal})
		}
	}
	return handovers, nil
}

// merge replays the facts in the store, and returns the handovers that it has taken.
func (s *Stores) merge(ctx context.Context, handovers []handover) ([]handover, error) {
	var ops []ledger.Op
	for _, h := range handovers {
		if facts := s.recalled.with(h.pending.Key, h.pending.Facts); !facts.Empty() {
			ops = append(ops, ledger.Op{Fingerprint: fingerprint.Fingerprint(h.pending.Key), Event: incident.Replay{Facts: facts}})
		}
	}
	left, err := s.applyEach(ctx, ops)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(handovers, func(h handover) bool { return slices.Contains(left, fingerprint.Fingerprint(h.pending.Key)) }), nil
}

// release removes incidents from the journal and the scratch store, and returns those that
// stay because they have changed since pick. The caller has called lockScratch.
func (s *Stores) release(ctx context.Context, handovers []handover) (changed []string, _ error) {
	for _, h := range handovers {
		key := h.pending.Key
		records, err := s.scratch.Store.Load(ctx, []store.Read{{Key: key}})
		if err != nil {
			return nil, err
		}
		sameRecord := records[0].Version == h.removal.Expect
		if sameRecord {
			s.confirm(h.pending) // all stays pending if facts have been added
		}
		if !sameRecord || s.opts.Journal.Has(key) {
			changed = append(changed, key)
		} else if _, err := s.scratch.Commit(ctx, []store.Write{h.removal}); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

// applyEach returns the incidents that had trouble of their own, which must not hold up the others.
func (s *Stores) applyEach(ctx context.Context, ops []ledger.Op) (left []fingerprint.Fingerprint, err error) {
	_, err = s.Ledger.Apply(ctx, ops...)
	if newer, isNewer := errors.AsType[ledger.NewerError](err); isNewer {
		return newer, nil
	}
	if err == nil || !s.StoreUp() || ctx.Err() != nil {
		return nil, err
	}
	for _, op := range ops {
		_, err = s.Ledger.Apply(ctx, op)
		if err != nil && !s.StoreUp() {
			return nil, err
		} else if err != nil {
			left = append(left, op.Fingerprint)
		}
	}
	return left, nil
}

func (s *Stores) confirm(pending journal.Pending) {
	s.opts.Journal.Confirm(pending)
	s.recalled.forget(pending.Key)
}
