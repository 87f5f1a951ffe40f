package gate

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
	maxRecollections = 200_000
	maxUnsent        = 5000
)

// recall is what this replica last saw in the store, kept for when that is away.
type recall struct {
	mu     sync.Mutex
	open   map[fingerprint.Fingerprint]recollected
	unsent *unsentPages
}

type recollected struct {
	incident.LastKnown
	wantedAtMillis int64
}

func newRecall() *recall {
	return &recall{open: map[fingerprint.Fingerprint]recollected{}, unsent: newUnsentPages(maxUnsent)}
}

func (r *recall) see(inc *incident.Incident, env *incident.Env, now time.Time) {
	fp, seen := inc.Fingerprint, recollected{LastKnown: inc.LastKnown()}
	if !slices.ContainsFunc(inc.Lanes, func(l incident.Lane) bool { return l.State() == incident.StateRecovering }) {
		seen.wantedAtMillis = now.UnixMilli()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if old, known := r.open[fp]; seen.LastKnown == "" {
		delete(r.open, fp)
	} else {
		if !known && len(r.open) >= maxRecollections {
			r.forgetOne()
		}
		seen.wantedAtMillis = max(seen.wantedAtMillis, old.wantedAtMillis)
		r.open[fp] = seen
	}
	r.unsent.see(inc, env, now)
}

// forgetOne takes any: those that another replica has closed are never seen again.
func (r *recall) forgetOne() {
	for fp := range r.open {
		delete(r.open, fp)
		return
	}
}

func (r *recall) of(fp fingerprint.Fingerprint) (incident.LastKnown, time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.open[fp]
	return seen.LastKnown, time.UnixMilli(seen.wantedAtMillis)
}

// stalest returns the unsent pages that have gone longest without a look, since
// another replica may have delivered them.
func (r *recall) stalest(before time.Time, limit int) []ledger.Lookup {
	r.mu.Lock()
	defer r.mu.Unlock()
	pages := r.unsent.where(func(p *unsentPage) bool { return p.seenAt.Before(before) })
	slices.SortFunc(pages, func(a, b *unsentPage) int { return cmp.Or(a.seenAt.Compare(b.seenAt), a.compare(b)) })
	lookups := make([]ledger.Lookup, min(len(pages), limit))
	for i := range lookups {
		lookups[i].Fingerprint = pages[i].copy.Fingerprint
	}
	return lookups
}

// takeDue removes the unsent pages that are due, as events for the journal. The
// most urgent come first, since the journal may not have room for all.
func (r *recall) takeDue(now time.Time) []ledger.Op {
	r.mu.Lock()
	defer r.mu.Unlock()
	pages := r.unsent.where(func(p *unsentPage) bool { return !p.Due.After(now) })
	slices.SortFunc(pages, (*unsentPage).compare)
	ops := make([]ledger.Op, len(pages))
	for i, p := range pages {
		ops[i] = ledger.Op{Fingerprint: p.copy.Fingerprint, Event: incident.Adopt{From: p.copy}}
		r.unsent.remove(p)
	}
	return ops
}
