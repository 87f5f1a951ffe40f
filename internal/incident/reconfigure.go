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
		if l.address.place == "" || !s.removed(l.Destination) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(s.env.Destinations)) {
			if s.env.Destinations[name].Place == l.address.place && s.Lane(name) == nil {
				s.rename(l, name)
				break
			}
		}
	}
}

func (s *step) rename(l *Lane, name string) {
	old := l.Destination
	l.Destination = name
	if s.Storm != nil && s.Storm.destination == old {
		s.Storm.destination = name
	}
	for _, r := range s.routes {
		if t := r.target(old); t != nil {
			t.Destination = name
		}
	}
	for i := range s.Lanes {
		if s.Lanes[i].Fallback == old {
			s.Lanes[i].Fallback = name
		}
	}
	s.log(TimelineEntry{cause: causeRenamed, Destination: name, Detail: old})
}

// followMove handles a destination whose key, channel or URL has changed:
// the new place knows nothing, and the old one can no longer be reached.
func (s *step) followMove(l *Lane) {
	if s.due(l.address.settledAt) {
		l.address.former, l.address.settledAt = "", time.Time{}
	}
	d := s.env.Destinations[l.Destination]
	if d.Place == "" || d.Place == l.address.place || d.Place == l.address.former {
		return
	}
	// A request under way may still go to the old place.
	if l.address.place != "" && l.Outbox.Leased() && !s.due(l.Outbox.lease.until) {
		return
	}
	if l.address.place != "" && l.sent.announced {
		if !l.address.feed {
			s.lose(Loss{Kind: Orphaned, Destination: l.Destination, Key: l.Key(s.Fingerprint), Detail: "its key, channel or URL has changed"})
		}
		l.sent.announced, l.sent.receipt, l.sent.order, l.reminder.triggers = false, "", nil, 0
		if l.Open() {
			l.reminder.reassertAt = s.now
		}
	}
	if l.address.place != "" {
		l.address.former, l.address.settledAt = l.address.place, s.now.Add(abandonAfter)
	}
	l.address.place, l.address.feed = d.Place, d.Feed
}

func (s *step) abandonAt(l *Lane) time.Time {
	if len(l.Outbox.Items) == 0 || s.env.OnJournal || !s.removed(l.Destination) {
		return time.Time{}
	}
	return l.Outbox.DueAt().Add(abandonAfter)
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
		leftOpen := l.sent.announced && !l.address.feed
		if !leftOpen {
			loss.Kind = GivenUp
		}
		if leftOpen || len(l.Outbox.Items) > 0 {
			s.lose(loss)
		}
		return true
	})
	for i := range s.Lanes {
		if l := &s.Lanes[i]; l.Fallback != "" && s.removed(l.Fallback) {
			l.Fallback = ""
			for j := range l.Outbox.Items {
				l.Outbox.Items[j].fellBack = false
			}
		}
	}

	outdated := func(id routeID) bool {
		return slices.ContainsFunc(s.route(id).targets, func(l target) bool { return s.removed(l.Destination) })
	}
	for m := range s.loaded {
		m.changed = m.changed || outdated(m.counted.route)
		for i := range m.alerts {
			if alert := &m.alerts[i]; alert.firing() && outdated(alert.route) {
				if s.Storm != nil { // its incidents are routed anew themselves
					s.clear(m, alert, time.Time{}, s.now)
					continue
				}
				labels := s.detail(m).labelsAs(alert, s.env.Router.SeverityLabel())
				alert.route, m.changed = s.intern(s.routeAgain(alert, labels)).id, true
			}
		}
	}
	s.recountChanged()
}
