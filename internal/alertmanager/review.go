package alertmanager

import (
	"context"
	"errors"
	"time"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
)

var errSuspended = errors.New("the store is away, or the severity label has changed")

// review reads every active incident, and writes those that the listings change.
// During an outage it does nothing.
func (p *Poller) review(ctx context.Context, plan *Plan, listings []incident.Listing) error {
	if !p.engine.Failover.StoreUp() {
		return nil
	}
	return p.engine.UpdateActive(ctx, func(incidents []*incident.Incident) ([]ledger.Op, error) {
		env := p.engine.Rules.Env()
		if !p.engine.Failover.StoreUp() || env.Router.SeverityLabel() != plan.severityLabel {
			return nil, errSuspended
		}
		var ops []ledger.Op
		for _, inc := range incidents {
			if event := inc.PollChanges(listings, env, time.Now()); len(event.Members) > 0 {
				ops = append(ops, ledger.Op{Fingerprint: inc.Fingerprint, Event: event})
			}
		}
		return ops, nil
	})
}
