package gate

import (
	"maps"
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
	unsent map[fingerprint.Fingerprint]unsent
}

type recollected struct {
	incident.Recollection
	wantedAtMillis int64
}

// unsent is a page that the store holds and has not delivered.
type unsent struct {
	copy   *incident.Incident
	due    time.Time
	seenAt time.Time
}

func newRecall() *recall {
	return &recall{open: map[fingerprint.Fingerprint]recollected{}, unsent: map[fingerprint.Fingerprint]unsent{}}
}

func (r *recall) see(inc *incident.Incident, env *incident.Env, now time.Time) {
	fp, seen := inc.Fingerprint, recollected{Recollection: inc.Recollect()}
	if !slices.ContainsFunc(inc.Lanes, func(l incident.Lane) bool { return l.State() == incident.StateRecovering }) {
		seen.wantedAtMillis = now.UnixMilli()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if old, known := r.open[fp]; seen.Recollection == "" {
		delete(r.open, fp)
	} else {
		if !known && len(r.open) >= maxRecollections {
			r.forgetOne()
		}
		seen.wantedAtMillis = max(seen.wantedAtMillis, old.wantedAtMillis)
		r.open[fp] = seen
	}

	old, known := r.unsent[fp]
	if !known && len(r.unsent) >= maxUnsent {
		return
	}
	if copied, due := inc.Unsent(old.copy, env); copied != nil {
		r.unsent[fp] = unsent{copied, due, now}
	} else if known {
		delete(r.unsent, fp)
	}
}

// forgetOne takes any: those that another replica has closed are never seen again.
func (r *recall) forgetOne() {
	for fp := range r.open {
		delete(r.open, fp)
		return
	}
}

func (r *recall) of(fp fingerprint.Fingerprint) (incident.Recollection, time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.open[fp]
	return seen.Recollection, time.UnixMilli(seen.wantedAtMillis)
}

// stalest returns the unsent pages that have gone longest without a look, since
// another replica may have delivered them.
func (r *recall) stalest(before time.Time, limit int) []ledger.Lookup {
	r.mu.Lock()
	defer r.mu.Unlock()
	fps := r.choose(func(u unsent) bool { return u.seenAt.Before(before) })
	slices.SortStableFunc(fps, func(a, b fingerprint.Fingerprint) int { return r.unsent[a].seenAt.Compare(r.unsent[b].seenAt) })
	lookups := make([]ledger.Lookup, min(len(fps), limit))
	for i := range lookups {
		lookups[i].Fingerprint = fps[i]
	}
	return lookups
}

// takeDue removes the unsent pages that are due, as events for the journal.
func (r *recall) takeDue(now time.Time) []ledger.Op {
	r.mu.Lock()
	defer r.mu.Unlock()
	var ops []ledger.Op
	for _, fp := range r.choose(func(u unsent) bool { return !u.due.After(now) }) {
		ops = append(ops, ledger.Op{Fingerprint: fp, Event: incident.Adopt{From: r.unsent[fp].copy}})
		delete(r.unsent, fp)
	}
	return ops
}

func (r *recall) choose(wanted func(unsent) bool) []fingerprint.Fingerprint {
	fps := slices.DeleteFunc(slices.Collect(maps.Keys(r.unsent)), func(fp fingerprint.Fingerprint) bool { return !wanted(r.unsent[fp]) })
	slices.Sort(fps)
	return fps
}
