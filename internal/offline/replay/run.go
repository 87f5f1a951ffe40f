package replay

import (
	"context"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// Run plays a history to cfg, and runs the clock on until no timer is left.
func Run(ctx context.Context, source history.Source, cfg *config.Config) (*Report, error) {
	return RunWatched(ctx, source, cfg, func(time.Time, *ledger.Change) {})
}

// RunWatched is Run, and calls watch with each change to an incident.
func RunWatched(ctx context.Context, source history.Source, cfg *config.Config, watch func(time.Time, *ledger.Change)) (*Report, error) {
	t := newTally(cfg)
	machine := NewMachine(cfg, func(at time.Time, change *ledger.Change) {
		t.watch(at, change)
		watch(at, change)
	})
	if err := play(ctx, source, t.read, machine); err != nil {
		return nil, err
	}
	return t.finish(), nil
}

// RunAgainst is Run, and says how cfg's pages differ from those of a baseline.
func RunAgainst(ctx context.Context, source history.Source, cfg, baseline *config.Config) (*Report, error) {
	ours, theirs, m := newTally(cfg), newTally(baseline), newMatcher()
	machine := func(t *tally, own, other *config.Config) *Machine {
		s := m.side(own, other, t == theirs)
		return NewMachine(own, func(at time.Time, change *ledger.Change) {
			t.watch(at, change)
			s.watch(at, change)
		})
	}
	read := func(entry *history.Entry) {
		ours.read(entry)
		theirs.until = ours.until
	}
	err := play(ctx, source, read, machine(ours, cfg, baseline), machine(theirs, baseline, cfg))
	if err != nil {
		return nil, err
	}
	report := ours.finish()
	report.Against = m.finish()
	report.Against.Counts, report.Against.Naming = theirs.report.Counts, theirs.names.Naming
	return report, nil
}

// play keeps the machines in step: all have fired their timers before any is fed.
func play(ctx context.Context, source history.Source, read func(*history.Entry), machines ...*Machine) error {
	for entry, err := range source(ctx) {
		if err != nil {
			return err
		}
		read(&entry)
		for _, m := range machines {
			if err := m.Advance(ctx, entry.At); err != nil {
				return err
			}
		}
		for _, m := range machines {
			if _, err := m.Feed(ctx, entry.At, &entry.Payload); err != nil {
				return err
			}
		}
	}
	for _, m := range machines {
		if err := m.Finish(ctx); err != nil {
			return err
		}
	}
	return nil
}
