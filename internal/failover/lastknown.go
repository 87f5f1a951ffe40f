package failover

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
)

// Past these an outage causes a duplicate, or delays a page until its alert is repeated.
const (
	maxLastKnown = 200_000
	maxUnsent    = 5000
)

// lastKnown is what this replica last saw in the store, kept for when that is away.
type lastKnown struct {
	mu     sync.Mutex
	open   map[fingerprint.Fingerprint]knownLanes
	unsent *unsentPages
}

type knownLanes struct {
	incident.LastKnown
	wantedAtMillis int64
}

func newLastKnown(limit int) *lastKnown {
	return &lastKnown{open: map[fingerprint.Fingerprint]knownLanes{}, unsent: newUnsentPages(limit)}
}

func (k *lastKnown) see(inc *incident.Incident, env *incident.Env, now time.Time) {
	fp, seen := inc.Fingerprint, knownLanes{LastKnown: inc.LastKnown()}
	if !slices.ContainsFunc(inc.Lanes, func(l incident.Lane) bool { return l.State() == incident.StateRecovering }) {
		seen.wantedAtMillis = now.UnixMilli()
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	if old, known := k.open[fp]; seen.LastKnown == "" {
		delete(k.open, fp)
	} else {
		if !known && len(k.open) >= maxLastKnown {
			k.forgetOne()
		}
		seen.wantedAtMillis = max(seen.wantedAtMillis, old.wantedAtMillis)
		k.open[fp] = seen
	}
	k.unsent.see(inc, env, now)
}

// forgetOne drops an arbitrary entry. Age is no guide, and an incident that
// another replica has closed would otherwise stay here for ever.
func (k *lastKnown) forgetOne() {
	for fp := range k.open {
		delete(k.open, fp)
		return
	}
}

func (k *lastKnown) of(fp fingerprint.Fingerprint) (incident.LastKnown, time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	seen := k.open[fp]
	return seen.LastKnown, time.UnixMilli(seen.wantedAtMillis)
}

// stalest returns the unsent pages that have gone longest without a look, since
// another replica may have delivered them.
func (k *lastKnown) stalest(before time.Time, limit int) []ledger.Lookup {
	k.mu.Lock()
	defer k.mu.Unlock()
	pages := k.unsent.where(func(p *unsentPage) bool { return p.seenAt.Before(before) })
	slices.SortFunc(pages, func(a, b *unsentPage) int { return cmp.Or(a.seenAt.Compare(b.seenAt), a.compare(b)) })
	lookups := make([]ledger.Lookup, min(len(pages), limit))
	for i := range lookups {
		lookups[i].Fingerprint = pages[i].copy.Fingerprint
	}
	return lookups
}

// takeDue removes the unsent pages that are due, as events for the journal. The
// most urgent come first, since the journal may not have room for all.
func (k *lastKnown) takeDue(now time.Time) []ledger.Op {
	k.mu.Lock()
	defer k.mu.Unlock()
	pages := k.unsent.where(func(p *unsentPage) bool { return !p.Due.After(now) })
	slices.SortFunc(pages, (*unsentPage).compare)
	ops := make([]ledger.Op, len(pages))
	for i, p := range pages {
		ops[i] = ledger.Op{Fingerprint: p.copy.Fingerprint, Event: incident.Adopt{From: p.copy}}
		k.unsent.remove(p)
	}
	return ops
}

// Predates is incident.LastKnown.Predates for what this replica last saw of an incident.
func (f *Failover) Predates(fp fingerprint.Fingerprint, t time.Time) bool {
	lanes, _ := f.lastKnown.of(fp)
	return lanes.Predates(t)
}
