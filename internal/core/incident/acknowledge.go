package incident

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// Acknowledged is a lane's acknowledgement or snooze. It is zero if there is none. The lanes
// that one action covered have the same At.
type Acknowledged struct {
	notification.Acknowledgement
	severity   routing.Severity // anything worse ends it
	members    int              // that fired then
	shownSince time.Time        // as in members.Answer
	from       string           // as Action.From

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

// acknowledge leaves an earlier answer as it is, unless the action is a snooze.
func (s *step) acknowledge(a Action, at time.Time) bool {
	covered := s.covered(a.From)
	lanes := slices.DeleteFunc(slices.Clone(covered), func(l *laneStep) bool {
		return l.Acknowledged.Active() && a.Verb == Acknowledge || a.precedesLastOn(l.Lane)
	})
	if len(lanes) == 0 {
		return len(covered) > 0
	}
	cause, timeout := causeSnoozed, a.For
	if a.Verb == Acknowledge {
		cause, timeout = causeAcknowledged, math.MaxInt64
		for _, l := range lanes {
			timeout = min(timeout, cmp.Or(l.Policy.AckTimeout, routing.DefaultAckTimeout))
		}
	}
	given := notification.Acknowledgement{By: a.By, Via: cmp.Or(a.Via, notification.ViaAPI), Snoozed: a.Verb == Snooze, At: at, Until: wire.Rounded(s.now.Add(timeout))}
	for _, l := range s.lanes { // each answer has an At of its own
		given.At = when.Latest(given.At, l.Acknowledged.order().Add(time.Millisecond))
	}
	for _, l := range lanes {
		level, _ := l.levels()
		l.othersSince, l.actedAt = time.Time{}, when.Latest(l.actedAt, at)
		l.Acknowledged = Acknowledged{
			Acknowledgement: given, from: a.From, severity: max(level, l.Severity), members: s.WantOf(l.Destination).Members,
			shownSince: when.Earliest(at, l.Recovery.ClearSince).Add(-l.Policy.ResolveAfter),
		}
	}
	who := a.who()
	if left := s.unanswered(); len(left) > 0 {
		who += ", but not for " + strings.Join(left, ", ")
	}
	s.log(TimelineEntry{cause: cause, Detail: who, Until: given.Until})
	return true
}

func (s *step) takeBack(a Action, at time.Time) {
	if l := s.lane(a.From); l != nil && l.traits.Keyed {
		l.Desk.Unanswer(s.now) // a pager notifies by itself when that is done there
	}
	ended := false
	for _, l := range s.sharing(a.From) {
		if !a.precedesLastOn(l.Lane) {
			ended = ended || l.Acknowledged.Active()
			l.Acknowledged.end()
			l.Acknowledged.takenBack, l.actedAt = true, when.Latest(l.actedAt, at)
		}
	}
	if ended {
		s.log(TimelineEntry{cause: causeUnacknowledged, Detail: a.who()})
	}
}

func (l *laneStep) endAcknowledgement(why cause) {
	if l.Acknowledged.Active() {
		l.Acknowledged.end()
		l.log(TimelineEntry{cause: why})
	}
}

// reviewAcknowledgement ends one that has run out, or that no longer covers what fires.
func (l *laneStep) reviewAcknowledgement() {
	s, ack := l.s, &l.Acknowledged
	if !ack.Active() {
		l.othersSince = time.Time{}
		return
	}
	if ack.Snoozed || s.Storm != nil || s.SeenFires(ack.At, l.standsFor()) {
		l.othersSince = time.Time{}
	} else {
		l.othersSince = cmp.Or(l.othersSince, s.now)
	}
	switch _, active := l.levels(); {
	case s.due(ack.Until):
		l.endAcknowledgement(causeAcknowledgementRanOut)
	case max(active, l.Severity) > ack.severity, l.spreadWhileClosed(): // a ticket may show a rise that the members lack
		l.endAcknowledgement(causeAcknowledgementOutgrown)
		l.hurry()
	case active != 0 && s.due(l.outlastedAt()):
		l.endAcknowledgement(causeAcknowledgementOutlasted)
		l.hurry()
	}
}

// hurry has whoever acknowledged hear of the lane now, whatever its cooldown.
func (l *laneStep) hurry() {
	if l.Open() || l.Hold.Running() {
		l.marks |= markUrgent
	}
}

// outlastedAt is when members that the acknowledgement has not seen end it, or zero.
func (l *Lane) outlastedAt() time.Time {
	if l.othersSince.IsZero() || !l.Acknowledged.Active() {
		return time.Time{}
	}
	return l.othersSince.Add(l.Policy.ResolveAfter)
}

// answerEndsAt is when the lane's answer ends if nothing more happens, or zero.
func (l *laneStep) answerEndsAt() time.Time {
	if l.want.Active == 0 {
		return l.Acknowledged.Until
	}
	return when.Earliest(l.Acknowledged.Until, l.outlastedAt())
}

// spreadWhileClosed is for a lane that an answer holds, which has no size of its own.
func (l *laneStep) spreadWhileClosed() bool {
	want := l.s.WantOf(l.Destination)
	return !l.Open() && lane.HasSpread(want.Policy.Spread, max(l.Acknowledged.members, 1), want.ActiveMembers)
}

// answers lists the acknowledgements in force, for the members to be judged by.
func (inc *Incident) answers() (answers []members.Answer) {
	for _, l := range inc.Lanes {
		if ack := &l.Acknowledged; ack.Active() && !ack.Snoozed {
			answers = append(answers, members.Answer{At: ack.At, ShownSince: cmp.Or(ack.shownSince, ack.At)})
		}
	}
	return answers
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
			l.notBefore = when.Latest(l.notBefore, l.Acknowledged.Until)
		}
	}
}

// An acknowledgement holds only closed lanes with a wait, and a snooze all.
func (l *laneStep) heldByAnswer(p routing.Policy) bool {
	ack := &l.Acknowledged
	return ack.Snoozed || ack.Active() && p.Wait > 0 && !l.Open()
}

// followAnswer has the lane's ticket show an answer, and announces the lane
// again when one that the ticket shows has ended.
func (l *laneStep) followAnswer() {
	s, ack := l.s, &l.Acknowledged
	switch {
	case !l.Open() || l.Folded():
	case ack.Active() && s.env.CutOff: // the answer may be to an episode that has ended since
	case ack.Active():
		l.Desk.KeepAnswerApart(s.now)
		known := l.traits.Edits || ack.from == l.Destination
		if !l.Desk.Answer(ack.At, known, s.now) {
			return
		}
		if l.marks |= markChanged; !known {
			l.queued(ticket.Request{Kind: notification.Acknowledge, Key: l.Desk.Key, At: s.now, Severity: l.Severity, Since: s.Since})
		}
	case l.Desk.Answered() && l.want.Active != 0 && (!l.want.ByReceiver || ack.takenBack || l.marks.has(markHeard|markUrgent)):
		l.tellAgain()
	case l.answerBefore.Active():
		l.marks |= markChanged // it is announced when it fires again
	}
}

func (l *laneStep) tellAgain() {
	l.marks |= markReminded | markChanged
	l.log(TimelineEntry{cause: causeToldAgain, Severity: l.Severity})
	l.announce(notification.Remind, "", true)
}

// forgetAcknowledgement ends one with its lane, so that a ticket which opens later rings. A snooze lasts.
func (l *laneStep) forgetAcknowledgement() {
	if !l.Acknowledged.Snoozed && !l.Open() && l.Hold.Until.IsZero() && l.want.Level == 0 {
		l.Acknowledged.end()
	}
}

// showUnanswered has the messages that show an answer say which destinations have none.
func (s *step) showUnanswered() {
	if slices.Equal(s.unanswered(), s.unansweredBefore) {
		return
	}
	for _, l := range s.lanes {
		if l.Acknowledged.Active() {
			l.marks |= markChanged
		}
	}
}
