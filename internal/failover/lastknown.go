package failover

import (
	"cmp"
	"container/heap"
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

// unsentPage is a page that the store holds and has not delivered.
type unsentPage struct {
	incident.UnsentPage
	copy     *incident.Incident
	seenAt   time.Time
	position int // in the heap
}

// compare puts the more urgent page first.
func (p *unsentPage) compare(other *unsentPage) int {
	return cmp.Or(p.Compare(other.UnsentPage), cmp.Compare(p.copy.Fingerprint, other.copy.Fingerprint))
}

// unsentPages keeps the most urgent pages, up to a limit. A change costs O(log n).
type unsentPages struct {
	limit         int
	byFingerprint map[fingerprint.Fingerprint]*unsentPage
	heap          leastUrgentFirst
}

func newUnsentPages(limit int) *unsentPages {
	return &unsentPages{limit: limit, byFingerprint: map[fingerprint.Fingerprint]*unsentPage{}}
}

// see adds, updates or removes an incident's page.
func (u *unsentPages) see(inc *incident.Incident, env *incident.Env, now time.Time) {
	var previous *incident.Incident
	if old := u.byFingerprint[inc.Fingerprint]; old != nil {
		previous = old.copy
		u.remove(old)
	}
	unsent, found := inc.UnsentPage(env)
	if !found {
		return
	}
	if len(u.heap) >= u.limit {
		leastUrgent := u.heap[0]
		if unsent.Compare(leastUrgent.UnsentPage) >= 0 {
			return
		}
		u.remove(leastUrgent)
	}
	page := &unsentPage{UnsentPage: unsent, copy: inc.RescueCopy(previous, env), seenAt: now}
	u.byFingerprint[inc.Fingerprint] = page
	heap.Push(&u.heap, page)
}

func (u *unsentPages) remove(p *unsentPage) {
	delete(u.byFingerprint, p.copy.Fingerprint)
	heap.Remove(&u.heap, p.position)
}

// where returns the pages that pass a test, in no order.
func (u *unsentPages) where(test func(*unsentPage) bool) []*unsentPage {
	return slices.DeleteFunc(slices.Clone(u.heap), func(p *unsentPage) bool { return !test(p) })
}

// leastUrgentFirst implements heap.Interface.
type leastUrgentFirst []*unsentPage

func (h leastUrgentFirst) Len() int           { return len(h) }
func (h leastUrgentFirst) Less(i, j int) bool { return h[i].compare(h[j]) > 0 }

func (h leastUrgentFirst) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i, j
}

func (h *leastUrgentFirst) Push(page any) {
	p := page.(*unsentPage)
	p.position, *h = len(*h), append(*h, p)
}

func (h *leastUrgentFirst) Pop() any {
	last := len(*h) - 1
	p := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return p
}
