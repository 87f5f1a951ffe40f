package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/routing"
)

// Seal keeps the workers of a journal off an incident while it is handed over,
// so that nothing is sent from both places. It fails while one is at work.
type Seal struct {
	Owner Owner
	// Force is for a journal whose workers have died.
	Force bool
	// Lift undoes it.
	Lift bool
}

// Needs implements Event.
func (Seal) Needs() Needs { return Needs{} }

func (Seal) apply(*step) {}

func (e Seal) conclude(s *step) {
	atWork := func(l Lane) bool { return l.Leased() && l.lease.owner != e.Owner && !s.due(l.lease.until) }
	s.out.Sealed = !e.Lift && (e.Force || !slices.ContainsFunc(s.Lanes, atWork))
	for i := range s.Lanes {
		if l := &s.Lanes[i]; s.out.Sealed && len(l.Outbox) > 0 {
			l.lease = lease{e.Owner, s.now.Add(LeaseTime)}
		} else if e.Lift && l.lease.owner == e.Owner {
			l.lease = lease{}
		}
	}
}

// Forget deletes an incident from a journal, once it has been handed over.
type Forget struct{}

// Needs implements Event.
func (Forget) Needs() Needs { return Needs{} }

func (Forget) apply(s *step) { *s.Incident = *New(s.Fingerprint) }

// Adopt merges in another copy of the incident: the one that a replica kept on
// its own during an outage. Copies may come in any order, long after the fact,
// and more than once. Of two reports on an alert, the one heard later wins.
type Adopt struct {
	From *Incident
	// Earlier says that the copy is a past state of this very record, which the
	// store may have lost.
	Earlier bool
}

// Needs implements Event.
func (e Adopt) Needs() Needs {
	ids := make([]MemberID, len(e.From.members))
	for i, m := range e.From.members {
		ids[i] = m.id
	}
	return Needs{Members: ids}
}

func (e Adopt) apply(s *step) {
	from := *e.From // reading its text fills a cache, which must not be shared
	from.words = nil
	before := s.past()
	s.borrowAbout(from.about)
	if !from.FirstSeen.IsZero() && s.quiet() {
		s.Since = from.Since
	}
	s.latestStart = mergeStarts(s.start(), from.start())
	s.FirstSeen, s.HeardAt = earliest(s.FirstSeen, from.FirstSeen), latest(s.HeardAt, from.HeardAt)
	if s.Drop.Listed() || !s.env.DropsFull {
		s.Drop = s.Drop.Merge(from.Drop)
	}

	for _, theirs := range from.members {
		s.adoptMember(&from, theirs, false)
	}
	for i := range from.surplus {
		s.adoptMember(&from, &from.surplus[i], true)
	}
	s.placeMembers()

	partial := e.Earlier && from.lacksFiringMembers()
	if partial && s.stored < from.stored {
		s.expected = max(s.expected, from.stored)
	}
	for i := range from.Lanes {
		theirs := &from.Lanes[i]
		if ours := s.Lane(theirs.Destination); e.Earlier && !theirs.Open() && ours != nil && ours.Open() && theirs.ClosedAt.After(ours.OpenedAt) {
			ours.reassertAt = s.now // its closing was lost, but may have been delivered
		}
		// The store knows better than a recollection. A journal knows nothing else.
		if !theirs.Open() || theirs.assumed && !s.env.Provisional {
			continue
		}
		if e.Earlier {
			s.restoreLane(theirs, partial)
		} else {
			s.adoptLane(s.laneFor(theirs.Destination), theirs)
		}
	}
	if e.Earlier {
		s.restoreParked()
	}
	s.audit(before)
}

func (s *step) adoptMember(from *Incident, theirs *member, surplus bool) {
	for _, sig := range theirs.signals {
		var targets []routing.Target
		for _, l := range from.route(sig.route).legs {
			targets = append(targets, l.Target)
		}
		sig.route = s.intern(targets).id

		m := s.byID[theirs.id]
		if full := s.Firing()+s.heard.joined >= s.env.MaxMembers; surplus || m == nil && full {
			if !sig.firing() {
				continue
			}
			m = s.surplusFor(sig.route, sig.level)
		} else if m == nil {
			m = s.addMember(theirs.id)
			s.heard.joined++
		}

		ours := m.signalFor(sig.spelling)
		before := *ours
		s.merge(m, ours, sig)
		m.moved = m.moved || *ours != before
		restarted := before.everFired() && before.start().restartedBy(ours.startsAt)
		m.restarted, s.heard.restarted = m.restarted || restarted && ours.firing(), s.heard.restarted || restarted
		if m.detail == "" && theirs.detail != "" {
			s.storeDetail(m, from.detail(theirs))
		}
	}
}

// merge applies the other copy's last firing and then its resolve, each as of
// the time that it was heard.
func (s *step) merge(m *member, ours *signal, theirs signal) {
	if !ours.everFired() {
		ours.level, ours.route = theirs.level, theirs.route
	}
	ours.listedBy = cmp.Or(ours.listedBy, theirs.listedBy)
	if theirs.heardAt.After(ours.heardAt) {
		ours.level, ours.route, ours.uncovered, ours.muted = theirs.level, theirs.route, theirs.uncovered, theirs.muted
		ours.heardAt, ours.startsAt = theirs.heardAt, ours.start().followedBy(theirs.startsAt)
		if !ours.endedBy(ours.endsAt, ours.clearedAt) {
			ours.endsAt, ours.clearedAt = time.Time{}, time.Time{}
		}
	}
	switch {
	case !ours.endedBy(theirs.endsAt, theirs.clearedAt):
	case ours.firing():
		s.clear(m, ours, theirs.endsAt, theirs.clearedAt)
	default:
		ours.endsAt, ours.clearedAt = latest(ours.endsAt, theirs.endsAt), latest(ours.clearedAt, theirs.clearedAt)
	}
}

// endedBy reports whether a resolve heard at clearedAt ends the signal's latest firing.
func (sig *signal) endedBy(endsAt, clearedAt time.Time) bool {
	return !clearedAt.IsZero() && !clearedAt.Before(sig.heardAt) && !sig.start().outdates(endsAt)
}
