package incident

import (
	"maps"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/ticket"
)

// address is where the destination led when it was last told something.
type address struct {
	place string // as Destination.Place
	feed  bool   // as Traits.Feed, kept in case the destination is removed
	// In a rollout replicas disagree on the place, so a move back to former is
	// ignored until settledAt.
	former    string
	settledAt time.Time
	// shadows says that it is a feed, and that the lane's alerts come in Alertmanager's groups.
	// awaitsGroup says that a destination which takes over has replaced it, and has yet to learn the key.
	shadows, awaitsGroup bool
}

// abandonAfter is how long what is undelivered to an unknown destination is left for a
// replica that has another configuration, as during a rollout.
const abandonAfter = 5 * time.Minute

func (s *step) removed(destination string) bool {
	_, known := s.env.Destinations[destination]
	return !known
}

// followRenames hands the lane of a removed destination to one that leads to
// the same place, so that a rename neither pages nor leaves anything open.
func (s *step) followRenames() {
	for _, l := range s.Lanes {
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
	s.RenameDestination(old, name)
	for _, other := range s.Lanes {
		if other.Fallback == old {
			other.Fallback = name
		}
	}
	s.log(TimelineEntry{cause: causeRenamed, Destination: name, Detail: old})
}

// followMove handles a destination whose key, channel or URL has changed:
// the new place knows nothing, and the old one can no longer be reached.
func (l *laneStep) followMove() {
	s, a, place := l.s, &l.address, l.traits.Place
	if s.due(a.settledAt) {
		a.former, a.settledAt = "", time.Time{}
	}
	if place == "" || place == a.place || place == a.former {
		return
	}
	if a.place != "" {
		if s.now.Before(l.Desk.Lease.Until) {
			return // a request under way may still go to the old place
		}
		if l.leavesOpen() {
			s.lose(Loss{Kind: Orphaned, Destination: l.Destination, Key: l.Key(s.Fingerprint), Detail: "its key, channel or URL has changed"})
		}
		l.Desk.Forget(s.now)
		a.shadows, a.awaitsGroup = false, a.shadows && l.traits.TakesOver && l.Open()
		a.former, a.settledAt = a.place, s.now.Add(abandonAfter)
	}
	a.place, a.feed = place, l.traits.Feed
}

// leavesOpen reports whether something stays open at the destination if nothing more is sent there.
func (l *Lane) leavesOpen() bool {
	return !l.address.feed && slices.ContainsFunc(l.Desk.Tickets, func(t ticket.Ticket) bool { return t.Open() })
}

func (l *laneStep) abandonAt() time.Time {
	if l.s.env.CutOff || !l.s.removed(l.Destination) {
		return time.Time{}
	}
	if next, found := l.Desk.Next(); found {
		return l.Desk.DueAt(&next).Add(abandonAfter)
	}
	return time.Time{}
}

func (s *step) namesRemovedDestination() bool {
	return slices.ContainsFunc(s.Lanes, func(l *Lane) bool { return s.removed(l.Destination) })
}

// leaveRemovedDestinations routes anew the members that went to a destination
// which no longer exists, and gives up its lane. It needs every member.
func (s *step) leaveRemovedDestinations() {
	for _, l := range s.Lanes {
		loss := Loss{Kind: Orphaned, Destination: l.Destination, Key: l.Key(s.Fingerprint), Detail: "the destination was removed"}
		switch {
		case !s.removed(l.Destination):
			if l.Fallback != "" && s.removed(l.Fallback) {
				l.Fallback = ""
				l.Desk.SetFellBack(false)
			}
		case l.leavesOpen():
			s.lose(loss)
		case l.Undelivered():
			loss.Kind = GivenUp
			s.lose(loss)
		}
	}
	s.Lanes = slices.DeleteFunc(s.Lanes, func(l *Lane) bool { return s.removed(l.Destination) })
	s.lanes = slices.DeleteFunc(s.lanes, func(l *laneStep) bool { return s.removed(l.Destination) })
	s.take(s.Reroute(s.membersEnv()))
}
