package incident

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// Acknowledged is an incident's acknowledgement or snooze. It is zero if there is none.
type Acknowledged struct {
	notification.Acknowledgement
	severity routing.Severity // anything worse ends it
	members  int              // that fired then
	from     string           // as Action.From
	unknown  wire.Unknown
}

// Active reports whether there is one. A step ends it when it runs out.
func (a *Acknowledged) Active() bool { return !a.At.IsZero() }

// shown is the acknowledgement as one lane's destination knows it.
type shown struct {
	at time.Time // its At; zero if the destination shows none
	// takenBack says that a person ended it, so that a mute interval need not be feared.
	takenBack bool
}

func (s *step) acknowledge(a Action, at time.Time) bool {
	if s.betweenEpisodes() && (s.Storm == nil || !s.Storm.gathering) {
		return false
	}
	ack := &s.Acknowledged
	if ack.Active() && a.Verb == Acknowledge {
		return true // the first one stays, and a snooze is not cut short
	}
	severity, timeout := s.Severity(), time.Duration(0)
	for i := range s.Lanes {
		if l := &s.Lanes[i]; l.State() != StateClosed {
			severity = max(severity, l.Severity)
			timeout = min(cmp.Or(timeout, math.MaxInt64), cmp.Or(l.Policy.AckTimeout, routing.DefaultAckTimeout))
		}
	}
	cause := causeAcknowledged
	if a.Verb == Snooze {
		cause, timeout = causeSnoozed, a.For
	}
	// Each has an At of its own, which is how a lane tells that it has changed.
	at = latest(at, ack.At.Add(time.Millisecond))
	*ack = Acknowledged{severity: severity, members: s.Firing(), from: a.From, Acknowledgement: notification.Acknowledgement{
		By: a.By, Via: cmp.Or(a.Via, notification.ViaAPI), Snoozed: a.Verb == Snooze,
		At: at, Until: wire.Rounded(s.now.Add(cmp.Or(timeout, routing.DefaultAckTimeout))),
	}}
	s.log(TimelineEntry{cause: cause, Detail: a.who(), Until: ack.Until})
	return true
}

func (s *step) takeBack(a Action) {
	for i := range s.Lanes {
		l := &s.Lanes[i]
		if l.shown.takenBack = !l.shown.at.IsZero(); l.Destination == a.From && s.env.Destinations[a.From].Keyed {
			l.shown = shown{} // a pager notifies by itself when that is done there
		}
	}
	s.endAcknowledgement(TimelineEntry{cause: causeUnacknowledged, Detail: a.who()})
}

func (s *step) endAcknowledgement(why TimelineEntry) {
	if s.Acknowledged.Active() {
		s.Acknowledged = Acknowledged{}
		s.log(why)
	}
}

// reviewAcknowledgement ends one that has run out, or that no longer covers what fires.
func (s *step) reviewAcknowledgement() {
	ack := &s.Acknowledged
	switch {
	case !ack.Active():
	case s.due(ack.Until):
		s.endAcknowledgement(TimelineEntry{cause: causeAcknowledgementRanOut})
	case slices.ContainsFunc(s.counts, func(c memberCount) bool { return !c.inactive && c.level > ack.severity }), s.spreadWhileClosed():
		s.endAcknowledgement(TimelineEntry{cause: causeAcknowledgementOutgrown})
		for i := range s.Lanes {
			// Whoever acknowledged it must hear of this now, whatever the cooldown.
			if l := &s.Lanes[i]; l.Open() || l.Hold.Running() {
				l.marks |= markUrgent
			}
		}
	}
}

// spreadWhileClosed is for the lanes that an acknowledgement holds, which have no size of their own.
func (s *step) spreadWhileClosed() bool {
	return slices.ContainsFunc(s.Lanes, func(l Lane) bool {
		wanted := s.wantedOf(l.Destination)
		return !l.Open() && spreads(wanted.policy.Spread, max(s.Acknowledged.members, 1), wanted.activeMembers)
	})
}

// wait holds a closed lane for its route's wait, and for as long as someone has
// answered. An acknowledgement holds only lanes with a wait, and a snooze all.
func (s *step) wait() {
	for i := range s.Lanes {
		l, ack := &s.Lanes[i], &s.Acknowledged
		wait := l.wanted.policy.Wait
		if l.wanted.active <= l.Severity || l.marks.has(markForced) {
			continue
		}
		if wait > 0 && !l.Open() && !l.marks.has(markUrgent) {
			l.wanted.notBefore = latest(l.wanted.notBefore, cmp.Or(l.Hold.since, s.now).Add(wait))
		}
		if ack.Snoozed || ack.Active() && wait > 0 && !l.Open() {
			l.wanted.notBefore = latest(l.wanted.notBefore, ack.Until)
		}
	}
}

// showAcknowledgement tells an open lane's destination of one, and announces the
// lane again when one that it was told of has ended.
func (s *step) showAcknowledgement(l *Lane) {
	ack, d := &s.Acknowledged, s.env.Destinations[l.Destination]
	switch {
	case !l.Open() || l.Folded():
		l.shown = shown{}
	case ack.At.Equal(l.shown.at):
	case ack.Active():
		l.shown, l.marks = shown{at: ack.At}, l.marks|markChanged
		if !d.Edits && ack.from != l.Destination {
			s.enqueue(l, Item{Kind: notification.Acknowledge})
		}
	case l.wanted.active != 0 && (!l.wanted.byReceiver || l.shown.takenBack || l.marks.has(markHeard|markUrgent)):
		l.marks |= markReminded | markChanged
		s.log(TimelineEntry{cause: causeToldAgain, Destination: l.Destination, Severity: l.Severity})
		s.pageAnew(l, Item{Kind: notification.Remind})
	case s.hadAcknowledgement:
		l.marks |= markChanged // it is announced when it fires again
	}
}

// forgetAcknowledgement ends one with its episode. A snooze lasts.
func (s *step) forgetAcknowledgement() {
	if !s.Acknowledged.Snoozed && s.betweenEpisodes() && (s.Storm == nil || !s.Storm.gathering) {
		s.Acknowledged = Acknowledged{}
	}
}
