package incident

import (
	"maps"
	"slices"
	"time"
)

// abandonAfter is how long an outbox to an unknown destination is left for a
// replica that has another configuration, as during a rollout.
const abandonAfter = 5 * time.Minute

func (s *step) removed(destination string) bool {
	_, known := s.env.Destinations[destination]
	return !known
}

// followRenames hands the lane of a removed destination to one that leads to
// the same place, so that a rename neither pages nor leaves anything open.
func (s *step) followRenames() {
	for i := 0; i < len(s.Lanes); i++ {
		l := &s.Lanes[i]
		if l.place == "" || !s.removed(l.Destination) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(s.env.Destinations)) {
			if s.env.Destinations[name].Place == l.place && s.Lane(name) == nil {
				s.rename(l, name)
				break
			}
		}
	}
}

func (s *step) rename(l *Lane, name string) {
	old := l.Destination
	l.Destination = name
	for _, r := range s.routes {
		if leg := r.leg(old); leg != nil {
			leg.Destination = name
		}
	}
	for i := range s.Lanes {
		if s.Lanes[i].Fallback == old {
			s.Lanes[i].Fallback = name
		}
	}
	s.log(Entry{cause: causeRenamed, Destination: name, Detail: old})
}

// noticeNewPlace handles a destination whose key, channel or URL has changed:
// the new place knows nothing, and the old one can no longer be reached.
func (s *step) noticeNewPlace(l *Lane) {
	if s.due(l.settledAt) {
		l.formerPlace, l.settledAt = "", time.Time{}
	}
	d := s.env.Destinations[l.Destination]
	if d.Place == "" || d.Place == l.place || d.Place == l.formerPlace {
		return
	}
	// A request under way may still go to the old place.
	if l.place != "" && l.Leased() && !s.due(l.lease.until) {
		return
	}
	if l.place != "" && l.announced {
		if !l.feed {
			s.lose(Loss{Kind: Orphaned, Destination: l.Destination, Key: l.Key(s.Fingerprint), Detail: "its key, channel or URL has changed"})
		}
		l.announced, l.receipt, l.echoes, l.triggers = false, "", nil, 0
		if l.Open() {
			l.reassertAt = s.now
		}
	}
	if l.place != "" {
		l.formerPlace, l.settledAt = l.place, s.now.Add(abandonAfter)
	}
	l.place, l.feed = d.Place, d.Feed
}

func (s *step) abandonAt(l *Lane) time.Time {
	if len(l.Outbox) == 0 || s.env.Provisional || !s.removed(l.Destination) {
		return time.Time{}
	}
	return l.DueAt().Add(abandonAfter)
}

func (s *step) namesRemovedDestination() bool {
	return slices.ContainsFunc(s.Lanes, func(l Lane) bool { return s.removed(l.Destination) })
}

// leaveRemovedDestinations routes anew the members that went to a destination
// which no longer exists, and gives up its lane. It needs every member.
func (s *step) leaveRemovedDestinations() {
	s.Lanes = slices.DeleteFunc(s.Lanes, func(l Lane) bool {
		if !s.removed(l.Destination) {
			return false
		}
		loss := Loss{Kind: Orphaned, Destination: l.Destination, Key: l.Key(s.Fingerprint), Detail: "the destination was removed"}
		leftOpen := l.announced && !l.feed
		if !leftOpen {
			loss.Kind = GivenUp
		}
		if leftOpen || len(l.Outbox) > 0 {
			s.lose(loss)
		}
		return true
	})
	for i := range s.Lanes {
		if l := &s.Lanes[i]; l.Fallback != "" && s.removed(l.Fallback) {
			l.Fallback = ""
			for j := range l.Outbox {
				l.Outbox[j].fellBack = false
			}
		}
	}

	outdated := func(id routeID) bool {
		return slices.ContainsFunc(s.route(id).legs, func(l leg) bool { return s.removed(l.Destination) })
	}
	for m := range s.loaded {
		m.moved = m.moved || outdated(m.standing.route)
		for i := range m.signals {
			if sig := &m.signals[i]; sig.firing() && outdated(sig.route) {
				labels := s.detail(m).labelsAs(sig, s.env.Router.SeverityLabel())
				sig.route, m.moved = s.intern(s.env.Router.Route(labels, sig.level)).id, true
			}
		}
	}
	s.placeMembers()
}
