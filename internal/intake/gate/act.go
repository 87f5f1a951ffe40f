package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// ErrStoreAway means that an action was not applied, since the other replicas would not know of it.
var ErrStoreAway = errors.New("the store is unavailable, or has yet to catch up after an outage; try again")

// Act applies what a person asked for. An Action on a storm goes to what is in it
// first, so that after an error in between it can be repeated.
func (g *Gate) Act(ctx context.Context, fp fingerprint.Fingerprint, event incident.Event) (incident.Outcome, error) {
	l := g.opts.Stores.Ledger
	if !g.opts.Stores.StoreUp() {
		return incident.Outcome{}, ErrStoreAway
	}
	action, byPerson := event.(incident.Action)
	if byPerson && action.Verb != incident.Resend {
		if err := g.actOnRelated(ctx, fp, action); err != nil {
			return incident.Outcome{}, err
		}
	}
	outcome, err := l.ApplyOne(ctx, fp, event)
	if byPerson && err == nil && outcome.Result == incident.Applied {
		g.actions.WithLabelValues(string(action.Verb), string(cmp.Or(action.Via, notification.ViaAPI))).Inc()
	}
	return outcome, err
}

func newActionCounter(reg prometheus.Registerer) *prometheus.CounterVec {
	actions := promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
		Name: "alertgate_actions_total",
		Help: "What people did to incidents, and through what. Repeats are not counted.",
	}, []string{"verb", "via"})
	for _, verb := range []incident.Verb{incident.Acknowledge, incident.Snooze, incident.Unacknowledge, incident.Close, incident.Resend} {
		for _, via := range []notification.Channel{notification.ViaAPI, notification.ViaWeb, notification.ViaSlack, notification.ViaPagerDuty} {
			actions.WithLabelValues(string(verb), string(via))
		}
	}
	return actions
}

func (g *Gate) actOnRelated(ctx context.Context, fp fingerprint.Fingerprint, action incident.Action) error {
	l := g.opts.Stores.Ledger
	headers, err := l.Read(ctx, ledger.Lookup{Fingerprint: fp})
	if err != nil || !headers[0].Accepts(action) {
		return err
	}
	if action.Verb == incident.Close {
		// First, or a missing source would open its incident again.
		if err := g.opts.Heartbeats.Forget(ctx, fp); err != nil {
			return err
		}
	}
	if headers[0].Storm == nil {
		return nil
	}
	action.OpenedAt = time.Time{} // that was of the storm's message
	// Other storms close by themselves once they are empty.
	return g.applyWithin(ctx, fp, action, action.Verb != incident.Close)
}

// ShareResolve tells what is in a storm that the storm was resolved at its pager.
func (g *Gate) ShareResolve(ctx context.Context, storm fingerprint.Fingerprint, event incident.StormResolved) error {
	if !g.opts.Stores.StoreUp() {
		return ErrStoreAway
	}
	return g.applyWithin(ctx, storm, event, true)
}

// applyWithin applies an event to a storm's incidents, and if asked to the storms that hold no others.
func (g *Gate) applyWithin(ctx context.Context, fp fingerprint.Fingerprint, event incident.Event, withTwins bool) error {
	l := g.opts.Stores.Ledger
	storm, err := l.ReadWhole(ctx, fp)
	if err != nil {
		return err
	}
	related := storm.FoldedIncidents()
	if withTwins {
		twins, err := g.stormsWithin(ctx, fp, related)
		if err != nil {
			return err
		}
		related = append(related, twins...)
	}
	ops := make([]ledger.Op, len(related))
	for i := range related {
		ops[i] = ledger.Op{Fingerprint: related[i], Event: event}
	}
	_, err = l.Apply(ctx, ops...)
	return err
}

// stormsWithin finds the storms at other destinations that hold none but these incidents.
func (g *Gate) stormsWithin(ctx context.Context, own fingerprint.Fingerprint, folded []fingerprint.Fingerprint) (found []fingerprint.Fingerprint, err error) {
	l, within := g.opts.Stores.Ledger, map[fingerprint.Fingerprint]bool{}
	lookups := make([]ledger.Lookup, len(folded))
	for i, fp := range folded {
		lookups[i].Fingerprint, within[fp] = fp, true
	}
	incidents, err := l.Read(ctx, lookups...)
	if err != nil {
		return nil, err
	}
	seen := map[fingerprint.Fingerprint]bool{own: true, "": true}
	for _, inc := range incidents {
		for i := range inc.Lanes {
			fp := inc.Lanes[i].Fold.Storm
			if seen[fp] {
				continue
			}
			seen[fp] = true
			other, err := l.ReadWhole(ctx, fp)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(other.FoldedIncidents(), func(fp fingerprint.Fingerprint) bool { return !within[fp] }) {
				found = append(found, fp)
			}
		}
	}
	return found, nil
}
