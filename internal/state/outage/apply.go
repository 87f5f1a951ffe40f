package outage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// ErrNotSaved means that a payload was acted on, but that a crash would forget it.
var ErrNotSaved = errors.New("the store is unavailable and the journal cannot be written; new pages are still sent")

// Apply commits events in the store, or else in the scratch store. Once it returns nil, their facts are safe.
func (s *Stores) Apply(ctx context.Context, ops []ledger.Op) ([]incident.Outcome, error) {
	if s.Scratch == nil {
		return s.Ledger.Apply(ctx, ops...)
	}
	// A sender that has given up waiting still gets its page.
	ctx = context.WithoutCancel(ctx)
	outcomes := make([]incident.Outcome, len(ops))
	var stored, scratched []int
	for i, op := range ops {
		if s.belongsInScratch(op.Fingerprint) {
			scratched = append(scratched, i)
		} else {
			stored = append(stored, i)
		}
	}
	err := applyAt(ctx, s.Ledger.Apply, ops, stored, outcomes)
	newer, isNewer := errors.AsType[ledger.NewerError](err)
	switch {
	case isNewer:
		scratched = append(scratched, slices.DeleteFunc(stored, func(i int) bool { return !slices.Contains(newer, ops[i].Fingerprint) })...)
	case err != nil && s.StoreUp():
		return nil, err
	case err != nil:
		scratched = append(scratched, stored...)
	}
	if len(scratched) == 0 {
		return outcomes, nil
	}
	if err := s.makeRoom(ctx, ops); err != nil {
		return outcomes, err
	}

	// The store may have come back, or taken an incident back, since the choice above.
	s.choosing.RLock()
	var staying, handedBack []int
	for _, i := range scratched {
		if fp := ops[i].Fingerprint; s.belongsInScratch(fp) || slices.Contains(newer, fp) {
			staying = append(staying, i)
		} else {
			handedBack = append(handedBack, i)
		}
	}
	err = applyAt(ctx, s.Scratch.Apply, ops, staying, outcomes)
	s.choosing.RUnlock()
	if err != nil {
		return outcomes, fmt.Errorf("scratch store: %w", err)
	}

	again := func(ctx context.Context, ops ...ledger.Op) ([]incident.Outcome, error) { return s.Apply(ctx, ops) }
	err = applyAt(ctx, again, ops, handedBack, outcomes)
	unsaved := func(i int) bool { return !s.opts.Journal.Saved(string(ops[i].Fingerprint)) }
	if err == nil && (s.opts.Journal.Sync() != nil || slices.ContainsFunc(staying, unsaved)) {
		err = ErrNotSaved
	}
	return outcomes, err
}

// belongsInScratch stays true for as long as the caller holds choosing.
func (s *Stores) belongsInScratch(fp fingerprint.Fingerprint) bool {
	return s.Scratch != nil && (!s.StoreUp() || s.InScratch(fp))
}

// applyAt applies the ops at some positions, and puts their outcomes at the same ones.
func applyAt(ctx context.Context, apply func(context.Context, ...ledger.Op) ([]incident.Outcome, error), ops []ledger.Op, positions []int, outcomes []incident.Outcome) error {
	if len(positions) == 0 {
		return nil
	}
	chosen := make([]ledger.Op, len(positions))
	for i, position := range positions {
		chosen[i] = ops[position]
	}
	results, err := apply(ctx, chosen...)
	for i := range results {
		outcomes[positions[i]] = results[i]
	}
	return err
}

// Recorder returns where the workers of one of Ledgers record their results. A result
// must reach whichever store decides on the incident by then, and also the one with the lease.
func (s *Stores) Recorder(of *ledger.Ledger) func(context.Context, fingerprint.Fingerprint, incident.Event) (incident.Outcome, error) {
	return func(ctx context.Context, fp fingerprint.Fingerprint, event incident.Event) (outcome incident.Outcome, err error) {
		// The step can take seconds when the store is in trouble, and a crash would lose the only trace of a page.
		if delivered, ok := event.(incident.Delivered); ok && s.Scratch != nil && fp.Version() != 0 {
			defer s.checkpoints.hold()()
			s.opts.Journal.AddStored(string(fp), delivered.Facts())
		}
		s.choosing.RLock()
		inScratch := s.belongsInScratch(fp)
		if inScratch {
			outcome, err = s.Scratch.ApplyOne(ctx, fp, event)
		}
		s.choosing.RUnlock()
		if inScratch && of == s.Scratch {
			return outcome, err
		}
		return s.Ledger.ApplyOne(ctx, fp, event)
	}
}
