package incident

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// Acknowledged is an incident's acknowledgement or snooze. It is zero if there is none.
type Acknowledged struct {
	notification.Acknowledgement
	severity routing.Severity // anything worse ends it
	members  int              // that fired then
	from     string           // as Action.From

	// If there is none, ended is the At of the latest. takenBack says that a
	// person ended that, so that a mute interval need not be feared.
	ended     time.Time
	takenBack bool
}

// Active reports whether there is one. A step ends it when it runs out.
func (a *Acknowledged) Active() bool { return !a.At.IsZero() }

// order is later for a later answer, and for the end of an answer than for that answer.
func (a *Acknowledged) order() time.Time {
	if a.ended.IsZero() {
		return a.At
	}
	return a.ended.Add(time.Millisecond)
}

func (a *Acknowledged) end() {
	if a.Active() {
		*a = Acknowledged{ended: a.At}
	}
}

func (s *step) acknowledge(a Action, at time.Time) bool {
	if s.betweenEpisodes() && (s.Storm == nil || !s.Storm.gathering) {
		return false
	}
	ack := &s.Acknowledged
	if ack.Active() && a.Verb == Acknowledge {
		return true // the first one stays, and a snooze is not cut short
	}
	var severity routing.Severity
	var timeout time.Duration
	if s.Fires() || s.Storm != nil {
		severity = s.Severity()
	}
	for _, l := range s.Lanes {
		if l.State() != StateClosed {
			severity = max(severity, l.Severity)
			timeout = min(cmp.Or(timeout, math.MaxInt64), cmp.Or(l.Policy.AckTimeout, routing.DefaultAckTimeout))
		}
	}
	cause := causeAcknowledged
	if a.Verb == Snooze {
		cause, timeout = causeSnoozed, a.For
	}
	// Each has an At of its own, which is how a lane tells that it has changed.
	at = when.Latest(at, ack.order().Add(time.Millisecond))
	*ack = Acknowledged{severity: severity, members: s.Firing(), from: a.From, Acknowledgement: notification.Acknowledgement{
		By: a.By, Via: cmp.Or(a.Via, notification.ViaAPI), Snoozed: a.Verb == Snooze,
		At: at, Until: wire.Rounded(s.now.Add(cmp.Or(timeout, routing.DefaultAckTimeout))),
	}}
	s.log(TimelineEntry{cause: cause, Detail: a.who(), Until: ack.Until})
	return true
}

func (s *step) takeBack(a Action) {
	if l := s.lane(a.From); l != nil && l.traits.Keyed {
		l.Desk.Unanswer(s.now) // a pager notifies by itself when that is done there
	}
	s.endAcknowledgement(TimelineEntry{cause: causeUnacknowledged, Detail: a.who()})
	s.Acknowledged.takenBack = true
}

func (s *step) endAcknowledgement(why TimelineEntry) {
	if s.Acknowledged.Active() {
		s.Acknowledged.end()
		s.log(why)
	}
}

// reviewAcknowledgement ends one that has run out, or that no longer covers what fires.
func (s *step) reviewAcknowledgement() {
	ack := &s.Acknowledged
	switch _, active := s.Levels(); {
	case !ack.Active():
	case s.due(ack.Until):
		s.endAcknowledgement(TimelineEntry{cause: causeAcknowledgementRanOut})
	case active > ack.severity, s.spreadWhileClosed():
		s.endAcknowledgement(TimelineEntry{cause: causeAcknowledgementOutgrown})
		for _, l := range s.lanes {
			// Whoever acknowledged it must hear of this now, whatever the cooldown.
			if l.Open() || l.Hold.Running() {
				l.marks |= markUrgent
			}
		}
	}
}

// spreadWhileClosed is for the lanes that an acknowledgement holds, which have no size of their own.
func (s *step) spreadWhileClosed() bool {
	return slices.ContainsFunc(s.Lanes, func(l *Lane) bool {
		want := s.WantOf(l.Destination)
		return !l.Open() && lane.HasSpread(want.Policy.Spread, max(s.Acknowledged.members, 1), want.ActiveMembers)
	})
}

// wait holds a closed lane for its route's wait, and for as long as someone has answered.
func (s *step) wait() {
	for _, l := range s.lanes {
		if l.want.Active <= l.Severity || l.marks.has(markForced) {
			continue
		}
		if l.want.Policy.Wait > 0 && !l.Open() && !l.marks.has(markUrgent) {
			l.notBefore = when.Latest(l.notBefore, l.WaitEnds(l.demand()))
		}
		if l.heldByAnswer(l.want.Policy) {
			l.notBefore = when.Latest(l.notBefore, s.Acknowledged.Until)
		}
	}
}

// An acknowledgement holds only closed lanes with a wait, and a snooze all.
func (l *laneStep) heldByAnswer(p routing.Policy) bool {
	ack := &l.s.Acknowledged
	return ack.Snoozed || ack.Active() && p.Wait > 0 && !l.Open()
}

// followAnswer has the lane's ticket show an answer, and announces the lane
// again when one that the ticket shows has ended.
func (l *laneStep) followAnswer() {
	s, ack := l.s, &l.s.Acknowledged
	switch {
	case !l.Open() || l.Folded():
	case ack.Active() && s.env.CutOff: // the answer may be to an episode that has ended since
	case ack.Active():
		known := l.traits.Edits || ack.from == l.Destination
		if !l.Desk.Answer(ack.At, known, s.now) {
			return
		}
		if l.marks |= markChanged; !known {
			l.queued(ticket.Request{Kind: notification.Acknowledge, Key: l.Desk.Key, At: s.now, Severity: l.Severity, Since: s.Since})
		}
	case l.Desk.Answered() && l.want.Active != 0 && (!l.want.ByReceiver || ack.takenBack || l.marks.has(markHeard|markUrgent)):
		l.tellAgain()
	case s.answerBefore.Active():
		l.marks |= markChanged // it is announced when it fires again
	}
}

func (l *laneStep) tellAgain() {
	l.marks |= markReminded | markChanged
	l.log(TimelineEntry{cause: causeToldAgain, Severity: l.Severity})
	l.announce(notification.Remind, "", true)
}

// forgetAcknowledgement ends one with its episode. A snooze lasts.
func (s *step) forgetAcknowledgement() {
	if !s.Acknowledged.Snoozed && s.betweenEpisodes() && (s.Storm == nil || !s.Storm.gathering) {
		s.Acknowledged.end()
	}
}
