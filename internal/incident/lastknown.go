package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/wire"
)

// LastKnown is the little that a replica keeps in memory of an incident's
// open lanes, for the day that the store is away. It is empty if there are none.
type LastKnown string

type lastKnown struct {
	latestStart time.Time
	lanes       []Lane
}

func (r *lastKnown) wire(c *wire.Codec) {
	c.Times(&r.latestStart)
	wire.Slice(c, &r.lanes, func(l *Lane, c *wire.Codec) {
		wire.String(c, &l.Destination)
		wire.String(c, &l.sent.receipt)
		wire.Int(c, &l.Severity)
		wire.String(c, &l.Fold.Storm)
		wire.Int(c, &l.key)
		wire.Int(c, &l.sent.postedBy)
		c.Times(&l.OpenedAt)
	})
}

func (r LastKnown) decode() lastKnown {
	var decoded lastKnown
	_ = wire.Decode(r, decoded.wire) // it never left memory, so it is whole or empty
	return decoded
}

// Predates reports whether an alert started no later than the incident's latest
// known start, and so has probably been announced.
func (r LastKnown) Predates(startsAt time.Time) bool {
	return r != "" && !wire.Rounded(startsAt).After(r.decode().latestStart)
}

// LastKnown returns the lanes whose destinations know all that they should.
func (inc *Incident) LastKnown() LastKnown {
	untold := func(l Lane) bool { return !l.upToDate() }
	r := lastKnown{inc.latestStart, inc.Lanes}
	if slices.ContainsFunc(r.lanes, untold) {
		r.lanes = slices.DeleteFunc(slices.Clone(r.lanes), untold)
	}
	if len(r.lanes) == 0 {
		return ""
	}
	return LastKnown(wire.Encode(r.wire))
}

// upToDate reports whether the lane is open and its destination knows its severity.
func (l *Lane) upToDate() bool {
	return l.Open() && (l.sent.announced || l.Fold.stormSent) && !l.Outbox.hasPage()
}

// OutageAlerts is Alerts during an outage, with what the replica last saw.
type OutageAlerts struct {
	Alerts
	LastKnown LastKnown
	// WantedAt is when the replica last saw every one of those lanes wanted.
	WantedAt time.Time
}

// A last known lane is assumed to be open still, and is not announced again.
// Another replica may have closed it, though, so where a repeat does no harm it
// is sent at once, and elsewhere a new alert waits for max_hold at the most.
func (e OutageAlerts) apply(s *step) {
	e.Alerts.apply(s)
	r := e.LastKnown.decode()
	for _, known := range r.lanes {
		l := s.Lane(known.Destination)
		if l == nil || !l.marks.has(markHeard) {
			continue
		}
		if l.OpenedAt.IsZero() {
			l.Severity, l.key, l.OpenedAt, l.sent.receipt = known.Severity, known.key, known.OpenedAt, known.sent.receipt
			l.sent.postedBy, l.Cooldown.Since, l.sent.announced, l.assumed = known.sent.postedBy, s.now, !known.Folded(), true
			l.Fold.Storm = known.Fold.Storm
		}
		switch policy := s.wantedOf(l.Destination).policy; {
		case !l.assumed:
		case s.env.Destinations[l.Destination].Keyed && !l.Folded():
			l.reminder.reassertAt = s.now
		case s.latestStart.After(r.latestStart) && s.now.Sub(e.WantedAt) >= policy.ResolveAfter:
			l.reminder.reassertAt = earliest(l.reminder.reassertAt, s.now.Add(policy.MaxHold))
		}
	}
}

// maxUnsentMembers is enough to word a page.
const maxUnsentMembers = 20

// UnsentPage is how pressing an incident's undelivered openings and escalations are,
// held ones included.
type UnsentPage struct {
	Urgency Urgency
	Due     time.Time
}

// Compare puts the more pressing page first.
func (d UnsentPage) Compare(other UnsentPage) int {
	return cmp.Or(cmp.Compare(d.Urgency, other.Urgency), d.Due.Compare(other.Due))
}

// UnsentPage reports whether the incident has a page for a journal to deliver, should
// the store go away.
func (inc *Incident) UnsentPage(env *Env) (page UnsentPage, owed bool) {
	page.Urgency = urgencyCosmetic
	for i := range inc.Lanes {
		l := &inc.Lanes[i]
		if l.needsRescue(env) {
			page = UnsentPage{min(page.Urgency, inc.Urgency(l)), earliest(page.Due, l.Cooldown.Since)}
		} else if l.Hold.Running() {
			page = UnsentPage{min(page.Urgency, urgencyLive.at(inc.wantedAt(l))), earliest(page.Due, l.Hold.Until)}
		}
	}
	return page, !page.Due.IsZero()
}

// needsRescue leaves out a page that a worker is sending, unless a repeat is harmless (Keyed).
func (l *Lane) needsRescue(env *Env) bool {
	return l.Outbox.hasPage() && (!l.Outbox.Leased() || env.Destinations[l.Destination].Keyed)
}

// RescueCopy returns a copy of an incident that has an UnsentPage. Should the store go away
// first, Adopt puts the copy into the journal, which delivers it.
//
// A step loads few members or none, so the others come from the previous copy.
func (inc *Incident) RescueCopy(previous *Incident, env *Env) *Incident {
	unsent := &Incident{
		Fingerprint: inc.Fingerprint, FirstSeen: inc.FirstSeen, Since: inc.Since, HeardAt: inc.HeardAt,
		latestStart: inc.latestStart, description: inc.description, memberSet: memberSet{routes: inc.routes}, figures: inc.figures.forRescue(),
	}
	if inc.Storm != nil {
		unsent.Storm = new(*inc.Storm)
	}
	for _, l := range inc.Lanes {
		if !l.needsRescue(env) {
			l.Outbox.Items, l.assumed = nil, true
		}
		l.shown = shown{} // the copy has no acknowledgement, and must not take it to have ended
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
