package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// ForMembers is the Env of a look at some members that changes none.
func (env *Env) ForMembers(now time.Time) members.Env {
	return members.Env{Now: now, Router: env.Router, MaxMembers: env.MaxMembers, CutOff: env.CutOff, UnsureUntil: env.UnsureUntil}
}

func (s *step) membersEnv() members.Env {
	env := s.env.ForMembers(s.now)
	env.Lanes, env.Storm, env.Dropped, env.Answers = laneView{s}, s.Storm != nil, s.Drop.Permanent, s.answers()
	env.WantsNotes, env.WantsCleared = s.journals() && !s.replaying, len(s.env.Heartbeats) > 0 && s.Storm == nil
	return env
}

// laneView implements members.Lanes.
type laneView struct{ s *step }

func (v laneView) Lane(destination string) members.Lane {
	traits, known := v.s.env.Destinations[destination]
	view := members.Lane{Escalation: traits.Escalation, Removed: !known}
	if l := v.s.Lane(destination); l != nil {
		view.Open, view.Held, view.OpenedAt, view.Told = l.Open(), !l.Hold.Until.IsZero(), l.OpenedAt, l.News.Told
	}
	return view
}

func (v laneView) MessageCuts() []time.Time {
	cuts := []time.Time{v.s.Since}
	for _, l := range v.s.Lanes {
		cuts = append(cuts, l.Cooldown.Since)
		if page := l.Desk.Page(); page.Kind != 0 {
			cuts = append(cuts, page.Since, page.NewsSince)
		}
		if next, found := l.Desk.Next(); found {
			cuts = append(cuts, next.Since)
		}
	}
	return cuts
}

// take applies what a change to the members means for the rest of the incident.
func (s *step) take(c members.Changes) {
	s.peak, s.restarted = max(s.peak, c.Peak), s.restarted || c.Restarted
	s.noteworthy, s.out.Facts.Notes = s.noteworthy || c.Noteworthy, append(s.out.Facts.Notes, c.Notes...)
	s.countStarted(c.Started)
	for _, labels := range c.Cleared {
		s.noteSources(labels)
	}
	for _, change := range c.Lanes {
		if change.Effect&(members.Routed|members.Began) != 0 || s.lane(change.Destination) != nil {
			s.laneFor(change.Destination).takeEffect(change.Effect)
		}
	}
}

var marksOf = [...]struct {
	effect members.Effect
	mark   marks
}{
	{members.Routed | members.Reworded, markChanged},
	{members.Began, markBegan},
	{members.News, markNews},
	{members.Counted, markCounted},
	{members.Outgrown, markOutgrown},
}

func (l *laneStep) takeEffect(effect members.Effect) {
	for _, m := range marksOf {
		if effect&m.effect != 0 {
			l.marks |= m.mark
		}
	}
	if effect&members.Untold != 0 {
		l.CountUntold(l.s.now)
	} else if effect&members.UntoldLeft != 0 {
		l.News.Untold--
	}
}

// Sweep expires the members that have not been heard of, forgets those that
// cleared long ago, and gives up lanes to destinations that were removed.
type Sweep struct {
	// These are as in Tick.
	Reconcile, Reroute bool
	// Large is as in Needs.
	Large bool
}

// Needs implements Event.
func (e Sweep) Needs() Needs { return Needs{All: true, Large: e.Large} }

func (e Sweep) apply(s *step) {
	if e.Reroute && s.Storm == nil {
		if s.take(s.FollowRoutes(s.env.Receivers, s.membersEnv())); !s.namesRemovedDestination() {
			return // an incident that the change does not concern is not written
		}
	}
	if e.Reconcile || slices.ContainsFunc(s.lanes, func(l *laneStep) bool { return s.due(l.abandonAt()) }) {
		s.leaveRemovedDestinations()
	}
	changes, expired := s.Expire(s.membersEnv())
	if s.take(changes); expired {
		s.ending = notification.Expired
		s.log(TimelineEntry{cause: causeExpired})
	}
	// A message that is still to be sent may have to name them.
	s.ForgetCleared(s.now, s.Active() && (!s.Fires() || s.Undelivered()))
}

// Polled checks members against what the Alertmanagers list. It adds none.
type Polled struct {
	// Listings has one for each configured cluster, whether it answers or not.
	Listings []members.Listing
	Members  []members.ID
}

// PollChanges returns the event for those loaded members that the listings would
// change. If it names none, it is not worth applying.
func (inc *Incident) PollChanges(listings []members.Listing, env *Env, now time.Time) Polled {
	return Polled{listings, inc.ChangedBy(listings, env.ForMembers(now))}
}

// Needs implements Event.
func (e Polled) Needs() Needs { return Needs{Members: e.Members} }

// The members are judged afresh, since a webhook may have come after PollChanges.
func (e Polled) apply(s *step) {
	changes, found := s.Poll(e.Members, e.Listings, s.membersEnv())
	s.take(changes)
	if found.Unlisted {
		s.log(TimelineEntry{cause: causeUnlisted})
	}
	if found.Muted {
		s.log(TimelineEntry{cause: causeMuted})
	}
	if found.Active {
		s.log(TimelineEntry{cause: causeListedActive})
	}
}
