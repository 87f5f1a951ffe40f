package incident

import (
	"cmp"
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

// Debt is how pressing an incident's undelivered openings and escalations are,
// held ones included.
type Debt struct {
	Urgency Urgency
	Due     time.Time
}

// Compare puts the more pressing debt first.
func (d Debt) Compare(other Debt) int {
	return cmp.Or(cmp.Compare(d.Urgency, other.Urgency), d.Due.Compare(other.Due))
}

// Debt reports whether the incident has a page for a journal to deliver, should
// the store go away.
func (inc *Incident) Debt(env *Env) (debt Debt, owed bool) {
	debt.Urgency = urgencyCosmetic
	for i := range inc.Lanes {
		l := &inc.Lanes[i]
		if l.needsRescue(env) {
			debt = Debt{min(debt.Urgency, inc.Urgency(l)), earliest(debt.Due, l.NotifiedAt)}
		} else if l.Holding() {
			debt = Debt{min(debt.Urgency, urgencyLive.at(inc.wantedAt(l))), earliest(debt.Due, l.HoldUntil)}
		}
	}
	return debt, !debt.Due.IsZero()
}

// What a worker is sending will arrive anyway, or be safe to send again.
func (l *Lane) needsRescue(env *Env) bool {
	return l.owes() && (!l.Leased() || env.Destinations[l.Destination].Keyed)
}

// Unsent returns a copy of an incident that has a Debt. Should the store go away
// first, Adopt puts the copy into the journal, which delivers it.
//
// A step loads few members or none, so the others come from the previous copy.
func (inc *Incident) Unsent(previous *Incident, env *Env) *Incident {
	unsent := &Incident{
		Fingerprint: inc.Fingerprint, FirstSeen: inc.FirstSeen, Since: inc.Since, HeardAt: inc.HeardAt,
		latestStart: inc.latestStart, about: inc.about, routes: inc.routes,
	}
	for _, l := range inc.Lanes {
		if !l.needsRescue(env) {
			l.Outbox, l.assumed = nil, true
		}
		unsent.Lanes = append(unsent.Lanes, l)
	}
	members := slices.DeleteFunc(slices.Clone(inc.members), func(m *member) bool { return m.removed })
	if previous != nil {
		for _, m := range previous.members {
			if inc.byID[m.id] == nil {
				members = append(members, m)
			}
		}
	}
	// The journal ranks the page by the members that it is given.
	slices.SortStableFunc(members, func(a, b *member) int { return b.top().rank() - a.top().rank() })
	for _, m := range members[:min(len(members), maxUnsentMembers)] {
		unsent.track(m)
	}
	return unsent
}
