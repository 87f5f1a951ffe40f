package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/wire"
)

// Recollection is the little that a replica keeps in memory of an incident's
// open lanes, for the day that the store is away. It is empty if there are none.
type Recollection string

type recollection struct {
	latestStart time.Time
	lanes       []Lane
}

func (r *recollection) wire(c *wire.Codec) {
	c.Times(&r.latestStart)
	wire.Slice(c, &r.lanes, func(l *Lane, c *wire.Codec) {
		wire.String(c, &l.Destination)
		wire.String(c, &l.receipt)
		wire.Int(c, &l.Severity)
		wire.Int(c, &l.key)
		wire.Int(c, &l.postedBy)
		c.Times(&l.OpenedAt)
	})
}

func (r Recollection) decode() recollection {
	var decoded recollection
	_ = wire.Decode(r, decoded.wire) // it never left memory, so it is whole or empty
	return decoded
}

// Predates reports whether an alert started no later than those recalled, and
// so is probably one of them.
func (r Recollection) Predates(startsAt time.Time) bool {
	return r != "" && !wire.Rounded(startsAt).After(r.decode().latestStart)
}

// Recollect returns the lanes whose destinations know all that they should.
func (inc *Incident) Recollect() Recollection {
	untold := func(l Lane) bool { return !l.told() }
	r := recollection{inc.latestStart, inc.Lanes}
	if slices.ContainsFunc(r.lanes, untold) {
		r.lanes = slices.DeleteFunc(slices.Clone(r.lanes), untold)
	}
	if len(r.lanes) == 0 {
		return ""
	}
	return Recollection(wire.Encode(64, r.wire))
}

// told reports whether the lane is open with no rise left to deliver.
func (l *Lane) told() bool { return l.Open() && l.announced && !l.owes() }

func (l *Lane) owes() bool {
	return slices.ContainsFunc(l.Outbox, func(it Item) bool { return it.Kind == Open || it.Kind == Escalate })
}

// Recalled is Alerts during an outage, with what the replica last saw.
type Recalled struct {
	Alerts
	Recollection Recollection
	// WantedAt is when the replica last saw every recalled lane wanted.
	WantedAt time.Time
}

// A recalled lane is assumed to be open still, and is not announced again.
// Another replica may have closed it, though, so where a repeat does no harm it
// is sent at once, and elsewhere a new alert waits for max_hold at the most.
func (e Recalled) apply(s *step) {
	e.Alerts.apply(s)
	r := e.Recollection.decode()
	for _, recalled := range r.lanes {
		l := s.Lane(recalled.Destination)
		if l == nil || !l.marks.has(markHeard) {
			continue
		}
		if l.OpenedAt.IsZero() {
			l.Severity, l.key, l.OpenedAt, l.receipt = recalled.Severity, recalled.key, recalled.OpenedAt, recalled.receipt
			l.postedBy, l.NotifiedAt, l.announced, l.assumed = recalled.postedBy, s.now, true, true
		}
		switch policy := s.demandOn(l.Destination).policy; {
		case !l.assumed:
		case s.env.Destinations[l.Destination].Keyed:
			l.reassertAt = s.now
		case s.latestStart.After(r.latestStart) && s.now.Sub(e.WantedAt) >= policy.ResolveAfter:
			l.reassertAt = earliest(l.reassertAt, s.now.Add(policy.MaxHold))
		}
	}
}

// maxUnsentMembers is enough to word a page.
const maxUnsentMembers = 20

// Unsent returns a copy of an incident that owes a destination an opening or an
// escalation, and from when on. The copy is nil if it owes none. Should the
// store go away first, Adopt puts the copy into the journal, which delivers it.
//
// A step that loads no members borrows those of the previous copy.
func (inc *Incident) Unsent(previous *Incident, env *Env) (unsent *Incident, due time.Time) {
	// What a worker is sending will arrive anyway, or be safe to send again.
	owing := func(l *Lane) bool { return l.owes() && (!l.Leased() || env.Destinations[l.Destination].Keyed) }
	for i := range inc.Lanes {
		if l := &inc.Lanes[i]; owing(l) {
			due = earliest(due, l.NotifiedAt)
		} else if l.Holding() {
			due = earliest(due, l.HoldUntil)
		}
	}
	if due.IsZero() {
		return nil, due
	}

	unsent = &Incident{
		Fingerprint: inc.Fingerprint, FirstSeen: inc.FirstSeen, Since: inc.Since, HeardAt: inc.HeardAt,
		latestStart: inc.latestStart, about: inc.about, routes: inc.routes,
	}
	for _, l := range inc.Lanes {
		if !owing(&l) {
			l.Outbox, l.assumed = nil, true
		}
		unsent.Lanes = append(unsent.Lanes, l)
	}
	candidates := inc.members
	if previous != nil {
		candidates = slices.Concat(candidates, previous.members)
	}
	for _, m := range candidates {
		if !m.removed && unsent.byID[m.id] == nil && len(unsent.members) < maxUnsentMembers {
			unsent.track(m)
		}
	}
	return unsent, due
}
