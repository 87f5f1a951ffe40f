package alertmanager

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

var errSuspended = errors.New("the store is away, or the severity label has changed")

// review reads every active incident, and writes those that the listings change.
// It works on the store alone: during an outage nothing is polled into the journal.
func (p *Poller) review(ctx context.Context, plan *Plan, listings []incident.Listing) error {
	l := p.gate.Ledger
	if !p.gate.StoreUp() {
		return nil
	}

	var skipped error // one incident's trouble does not stop the others
	visit := func(entries []store.Entry) error {
		incidents, err := l.ReadEntries(ctx, entries, incident.Needs{All: true})
		if err != nil {
			return err
		}
		env := l.Env()
		if !p.gate.StoreUp() || env.Router.SeverityLabel() != plan.severityLabel {
			return errSuspended
		}
		var ops []ledger.Op
		for _, inc := range incidents {
			if event := inc.PollChanges(listings, env, time.Now()); len(event.Members) > 0 {
				ops = append(ops, ledger.Op{Fingerprint: inc.Fingerprint, Event: event})
			}
		}
		_, err = l.Apply(ctx, ops...)
		skipped = cmp.Or(err, skipped)
		return nil
	}
	for _, index := range p.gate.ActiveIndexes() {
		if err := l.Each(ctx, index, visit); err != nil {
			return err
		}
	}
	return skipped
}
