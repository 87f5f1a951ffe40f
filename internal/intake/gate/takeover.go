package gate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/routing"
)

const (
	takeOverPrefix = "takeover/"
	// surelySentAfter is twice Alertmanager's default group_interval. It may never have
	// sent an alert that joined a group less than this before going live.
	surelySentAfter = 10 * time.Minute
	// newWithin is twice Alertmanager's default group_wait. A first webhook
	// is taken to be the first news of an alert that began less than this before it.
	newWithin = time.Minute
)

// handOver gives Alertmanager's key for a payload's group to one of its incidents, at
// each destination that takes over. A replay has no Alertmanager before it.
func (g *Gate) handOver(ctx context.Context, r *inforce.Rules, groupKey string, groups []group) {
	if groupKey == "" || r.Offline {
		return
	}
	for i := range groups {
		groups[i].grouped = true
	}
	for name, d := range r.Env.Destinations {
		if !d.TakesOver {
			continue
		}
		alerts := routedTo(name, groups)
		if len(alerts) == 0 {
			continue
		}
		liveAt, known := g.firstUse(ctx, r, d.Place)
		heir, found := chooseHeir(alerts, liveAt)
		if !found {
			continue
		}
		in := incident.Inheritance{Destination: name, Key: ticket.Key{Group: fmt.Sprintf("%x", sha256.Sum256([]byte(groupKey)))}}
		// Without the store the incident pages under its own key, and only closes this one.
		owner := heir.group.fingerprint
		if known {
			if owner, known = g.claim(ctx, d.Place, in.Key, owner); known {
				in.Level = toldLevel(alerts, owner, heir, liveAt)
			}
		}
		if i := slices.IndexFunc(groups, func(each group) bool { return each.fingerprint == owner }); i >= 0 {
			groups[i].inherits = append(groups[i].inherits, in)
		}
	}
}

// groupedAlert is an alert with the incident that it goes to.
type groupedAlert struct {
	*members.Alert
	group *group
}

func (a groupedAlert) firesSince(t time.Time) bool { return !a.Resolved && a.StartsAt.Before(t) }

// routedTo leaves out the alerts that have no start.
func routedTo(destination string, groups []group) (alerts []groupedAlert) {
	for i := range groups {
		for j := range groups[i].alerts {
			a := &groups[i].alerts[j]
			if !a.StartsAt.IsZero() && slices.ContainsFunc(a.Targets, func(t routing.Target) bool { return t.Destination == destination }) {
				alerts = append(alerts, groupedAlert{a, &groups[i]})
			}
		}
	}
	return alerts
}

// chooseHeir returns the oldest alert, if it began before going live. One that
// Alertmanager surely sent, and that still fires, goes before those that have resolved.
func chooseHeir(alerts []groupedAlert, liveAt time.Time) (heir groupedAlert, found bool) {
	sentBy := liveAt.Add(-surelySentAfter)
	heir = slices.MinFunc(alerts, func(a, b groupedAlert) int {
		switch {
		case a.firesSince(sentBy) == b.firesSince(sentBy):
			return a.StartsAt.Compare(b.StartsAt)
		case a.firesSince(sentBy):
			return -1
		}
		return 1
	})
	return heir, heir.StartsAt.Before(liveAt)
}

// toldLevel is the worst of an incident's firing alerts that Alertmanager's page was about.
func toldLevel(alerts []groupedAlert, of fingerprint.Fingerprint, heir groupedAlert, liveAt time.Time) (level routing.Severity) {
	sentBy := when.Latest(liveAt.Add(-surelySentAfter), heir.StartsAt.Add(time.Nanosecond))
	for _, a := range alerts {
		if a.group.fingerprint == of && a.firesSince(sentBy) {
			level = max(level, a.Level)
		}
	}
	return level
}

// claim returns the one incident that has a key. If two had it, the first to end would resolve the other's page.
func (g *Gate) claim(ctx context.Context, place string, key ticket.Key, heir fingerprint.Fingerprint) (owner fingerprint.Fingerprint, known bool) {
	if !g.opts.Stores.StoreUp() {
		return heir, false
	}
	err := store.Update(ctx, g.opts.Stores.Ledger.Store, takeOverPrefix+place+"/"+key.Group, func(head []byte) ([]byte, error) {
		if owner = fingerprint.Fingerprint(head); owner != "" {
			return nil, nil
		}
		owner = heir
		return []byte(heir), nil
	})
	if err != nil {
		return heir, false
	}
	return owner, true
}

// firstUse is what a replica remembers of when a destination was first in use.
type firstUse struct {
	at time.Time
	// stored says that the store had it, when its birth and its latest loss were these.
	stored       bool
	born, lostAt time.Time
}

// notePlaces remembers when this replica first had each place that takes over.
func (g *Gate) notePlaces(r *inforce.Rules) {
	for _, d := range r.Env.Destinations {
		if d.TakesOver {
			g.configuredAt.LoadOrStore(d.Place, g.opts.Now())
		}
	}
}

// firstUse returns when a place that takes over went live. Alertmanager may go on paging
// long after the place is configured, so that goes by its first webhook. The earliest time
// that any replica knows of wins, so that one can mend an emptied store. If it is not known, it is no later than at.
func (g *Gate) firstUse(ctx context.Context, r *inforce.Rules, place string) (at time.Time, known bool) {
	noted, _ := g.configuredAt.Load(place)
	configuredAt, _ := noted.(time.Time)
	remembered, _ := g.firstUses.LoadOrStore(place, firstUse{at: when.Latest(configuredAt, g.opts.Now().Add(-newWithin))})
	use, _ := remembered.(firstUse)
	current := use.stored && use.born.Equal(r.StoreBorn) && use.lostAt.Equal(r.WritesLostAt)
	if current || place == "" || !g.opts.Stores.StoreUp() {
		return use.at, current
	}
	err := store.Update(ctx, g.opts.Stores.Ledger.Store, takeOverPrefix+place, func(head []byte) ([]byte, error) {
		var stored time.Time
		if stored.UnmarshalText(head) == nil && !stored.After(use.at) {
			use.at = stored
			return nil, nil
		}
		return use.at.MarshalText()
	})
	use.stored, use.born, use.lostAt = err == nil, r.StoreBorn, r.WritesLostAt
	g.firstUses.Store(place, use)
	return use.at, use.stored
}
