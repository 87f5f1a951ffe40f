package outage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/record"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/routing"
)

const (
	refreshInterval = 4 * time.Second
	// refreshOverlap allows for the clock of a replica that is behind, and for a slow commit.
	refreshOverlap = 10 * time.Second
	refreshBatch   = 256
	// maxClassBytes bounds the copies of each class. Without its copy, an outage causes
	// an incident a duplicate, or delays its page until the store is back or its alert repeats.
	maxClassBytes = 12 << 20
	// retryWindow is how long after a change a repeat may be the sender's second try at it.
	retryWindow = 10 * time.Second
	// maxLargeParts bounds the copy of an incident that is too large to be read whole.
	maxLargeParts = 500
)

// class keeps a flood of lesser incidents from crowding out the copies that matter most.
type class uint8

const (
	quiet class = iota
	pageAhead
	criticalPageAhead
	classes
)

// recordCopy is an incident's record as this replica last saw it in the store.
type recordCopy struct {
	version store.Version
	head    []byte
	parts   map[string][]byte // its members, or some of them
	// changedAt is the incident's ChangedAt.
	changedAt time.Time
	seenAt    time.Time
	bytes     int

	class  class
	pageAt time.Time // as Incident.NextPage
	own    bool      // this replica has written it since any other did
	// partial says that others have written it since its members were read.
	partial bool
	// answered says that this replica has answered a webhook for it since any other changed it.
	answered bool
}

// copies has a recordCopy of each incident that is WorthCopying. It is safe for concurrent use.
type copies struct {
	view *ledger.Ledger
	// shared says that other replicas write to the store.
	shared bool

	mu    sync.Mutex
	byKey map[fingerprint.Fingerprint]*recordCopy
	bytes [classes]int
	// displaced has, for this refresh and the one before, the copies that gave way to a record
	// which was not built on them. The store may have lost them, and that is noticed only later.
	displaced [2]map[fingerprint.Fingerprint]*recordCopy
	// read has the scores in ledger.Changed that need no second look.
	read        map[fingerprint.Fingerprint]store.Score
	refreshedAt time.Time
}

func newCopies(view *ledger.Ledger, shared bool) *copies {
	c := &copies{view: view, shared: shared, byKey: map[fingerprint.Fingerprint]*recordCopy{}, read: map[fingerprint.Fingerprint]store.Score{}}
	c.displaced = [2]map[fingerprint.Fingerprint]*recordCopy{{}, {}}
	return c
}

// see follows one of this replica's own steps. It reports a repeat that may be all that this replica
// hears of a change: the one that committed it can have died before it wrote its journal or answered.
func (c *copies) see(change *ledger.Change) (mayBeRetry bool) {
	inc, w := change.Incident, change.Write
	if inc.Fingerprint.Version() == 0 {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.take(inc, change.Loaded, change.ChangedAt)
	if w != nil {
		kept.update(inc, store.Record{Version: w.Next, Head: w.HeadAfter(change.Loaded.Head), Parts: w.Put}, w.Remove)
		kept.own = true
	}
	for i := range change.Steps {
		if _, webhook := change.Steps[i].Event.(incident.Alerts); webhook && !kept.answered {
			kept.answered, mayBeRetry = true, change.Steps[i].Facts.Empty() && c.view.Now().Sub(change.ChangedAt) < retryWindow
		}
	}
	c.keep(inc, kept)
	return mayBeRetry
}

// seeAddition follows the repeats that took no step.
func (c *copies) seeAddition(a ledger.Addition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.byKey[a.Fingerprint]
	if r == nil {
		return
	}
	if more := a.Beyond(r.version, r.head); more != nil {
		r.version, r.head, r.seenAt, r.own = r.version.After(more), slices.Concat(r.head, more), c.view.Now(), true
		r.bytes += len(more)
		c.bytes[r.class] += len(more)
	}
}

// take removes an incident's copy, and returns it as a record that was loaded leaves it.
func (c *copies) take(inc *incident.Incident, loaded store.Record, changedAt time.Time) *recordCopy {
	fp, old := inc.Fingerprint, c.byKey[inc.Fingerprint]
	next := &recordCopy{partial: loaded.Version != store.Absent}
	if old != nil {
		delete(c.byKey, fp)
		c.bytes[old.class] -= old.bytes
		if loaded.Version != store.Absent && changedAt.Equal(old.changedAt) {
			next = old // others have written repeats at most
		} else {
			c.displace(fp, old)
			if changedAt.After(old.changedAt) {
				next.parts, next.bytes = maps.Clone(old.parts), old.bytes-len(old.head)
			}
		}
	}
	next.update(inc, loaded, nil)
	return next
}

func (c *copies) displace(fp fingerprint.Fingerprint, old *recordCopy) {
	if c.shared && c.displaced[0][fp] == nil {
		old.seenAt, c.displaced[0][fp] = c.asOf(old), old
	}
}

func (r *recordCopy) update(inc *incident.Incident, with store.Record, removed []string) {
	const overhead = 64
	r.version, r.head, r.bytes = with.Version, with.Head, r.bytes+len(with.Head)-len(r.head)
	for _, name := range removed {
		if value, found := r.parts[name]; found {
			r.bytes -= overhead + len(value)
			delete(r.parts, name)
		}
	}
	for _, part := range with.Parts {
		old, found := r.parts[part.Name]
		if !found && (!record.IsMemberPart(part.Name) || inc.Storm == nil && len(r.parts) >= maxLargeParts) {
			continue
		}
		if r.parts == nil {
			r.parts = map[string][]byte{}
		}
		if !found {
			r.bytes += overhead
		}
		r.parts[part.Name], r.bytes = part.Value, r.bytes+len(part.Value)-len(old)
	}
}

// keep stores a copy, if the incident is worth one and its class has room.
func (c *copies) keep(inc *incident.Incident, r *recordCopy) {
	var level routing.Severity
	r.pageAt, level = inc.NextPage()
	switch {
	case r.pageAt.IsZero():
		r.class = quiet
	case level < routing.Critical:
		r.class = pageAhead
	default:
		r.class = criticalPageAhead
	}
	r.changedAt, r.seenAt = inc.ChangedAt, c.view.Now()
	worth, fits := inc.WorthCopying() && !inc.Gone(), c.bytes[r.class]+r.bytes <= maxClassBytes
	// Room for a page that waits may be free by the next refresh. Quiet copies stay for hours.
	if c.shared && (!r.partial || !worth || !fits && r.class == quiet) {
		c.read[inc.Fingerprint] = ledger.ScoreOf(inc.ChangedAt)
	}
	if worth && fits {
		c.byKey[inc.Fingerprint] = r
		c.bytes[r.class] += r.bytes
	}
}

// asOf is when a copy is last known to have been current.
func (c *copies) asOf(r *recordCopy) time.Time { return when.Latest(r.seenAt, c.refreshedAt) }

// decode returns nil for a copy that cannot be read. The caller holds mu.
func (c *copies) decode(fp fingerprint.Fingerprint, r *recordCopy) *incident.Incident {
	record := store.Record{Version: r.version, Head: r.head}
	for name, value := range r.parts {
		record.Parts = append(record.Parts, store.Part{Name: name, Value: value})
	}
	inc, err := c.view.Decode(fp, record)
	if err != nil {
		return nil
	}
	return inc
}

// of returns nil if there is no copy.
func (c *copies) of(fp fingerprint.Fingerprint) (inc *incident.Incident, asOf time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.byKey[fp]; r != nil {
		return c.decode(fp, r), c.asOf(r)
	}
	return nil, asOf
}

func (c *copies) lend(fp fingerprint.Fingerprint, to *copies) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.byKey[fp]; r != nil {
		to.byKey[fp] = &recordCopy{version: r.version, head: r.head, parts: maps.Clone(r.parts), seenAt: c.asOf(r)}
	}
}

// due returns the incidents with a page due: this replica's own, and if asked the others'. Criticals come first.
func (c *copies) due(now time.Time, othersToo bool) (due []fingerprint.Fingerprint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for fp, r := range c.byKey {
		if when.Due(r.pageAt, now) && (r.own || othersToo) {
			due = append(due, fp)
		}
	}
	slices.SortFunc(due, func(a, b fingerprint.Fingerprint) int {
		return cmp.Or(cmp.Compare(c.byKey[b].class, c.byKey[a].class), cmp.Compare(a, b))
	})
	return due
}

// recall gives each copy that a store no longer has as it is.
func (c *copies) recall(ctx context.Context, from store.Store, take func(inc *incident.Incident, asOf time.Time)) error {
	give := func(fp fingerprint.Fingerprint, r *recordCopy, asOf time.Time) {
		if inc := c.decode(fp, r); inc != nil {
			take(inc, asOf)
		}
	}
	c.mu.Lock()
	keys := slices.Sorted(maps.Keys(c.byKey))
	c.mu.Unlock()
	for batch := range slices.Chunk(keys, refreshBatch) {
		reads := make([]store.Read, len(batch))
		for i, fp := range batch {
			reads[i].Key = string(fp)
		}
		records, err := from.Load(ctx, reads)
		if err != nil {
			return err
		}
		c.mu.Lock()
		for i, fp := range batch {
			if r := c.byKey[fp]; r != nil && r.version != records[i].Version {
				give(fp, r, c.asOf(r))
			}
		}
		c.mu.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, displaced := range c.displaced {
		for fp, r := range displaced {
			give(fp, r, r.seenAt)
		}
	}
	return nil
}
