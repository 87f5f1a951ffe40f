package failover

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
)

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
