package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

const (
	// maxRememberedActions is how many ids an incident keeps, to recognise a repeat.
	maxRememberedActions = 32
	maxNameBytes         = 200
	// pagerLag is how late a pager may show an event. Meanwhile people answer what it showed before.
	pagerLag = 10 * time.Second
)

// Verb is what a person asks for.
type Verb string

// The verbs.
const (
	Acknowledge   Verb = "acknowledge"
	Snooze        Verb = "snooze"
	Unacknowledge Verb = "unacknowledge"
	Close         Verb = "close"
	Resend        Verb = "resend"
)

// Action is something that a person does to an incident. Outcome.Result answers it.
type Action struct {
	Verb Verb
	For  time.Duration // of a Snooze
	By   string
	Via  notification.Channel
	// ID, unless empty, makes a repeat of the action do nothing.
	ID string
	// At is when the person acted, if that is known. An action from before the
	// latest one does nothing.
	At time.Time
	// From is the destination that it was done at, if any. It is not told of it.
	From string
	// OpenedAt, unless zero, is the Notification.OpenedAt of the message at From
	// that was acted on. If that lane has closed since, the action does nothing.
	OpenedAt time.Time
	// Severity, unless zero, is the level that the person saw.
	Severity routing.Severity
}

// Result is what became of an Action.
type Result uint8

const (
	// Applied means that the incident is now as the action asked.
	Applied Result = iota + 1
	// Repeated means that an action with its ID has been applied before.
	Repeated
	// Outdated means that it was about an earlier opening or a lesser problem, or that a later action came first.
	Outdated
	// NothingToDo means that nothing is open or held for it to apply to.
	NothingToDo
	// Worse means that the problem has risen above Action.Severity.
	Worse
)

// Needs implements Event.
func (a Action) Needs() Needs { return Needs{All: a.Verb == Close} }

func (a Action) hash() uint64 { return xxhash.Sum64String(string(a.Verb) + a.ID) }

// Accepts reports whether an action is not Repeated, Outdated or too late for a rise.
func (inc *Incident) Accepts(a Action) bool { return inc.refusal(a) == 0 }

func (inc *Incident) refusal(a Action) Result {
	from := inc.Lane(a.From)
	switch {
	case a.ID != "" && slices.Contains(inc.actionIDs, a.hash()):
		return Repeated
	case a.Severity != 0 && a.Verb != Unacknowledge && a.Verb != Resend && inc.severityAt(from) > a.Severity:
		return Worse
	case from != nil && a.precedesLastOn(from), a.From == "" && slices.ContainsFunc(inc.Lanes, a.precedesLastOn),
		!a.OpenedAt.IsZero() && (from == nil || !from.Open() || a.OpenedAt.Before(from.OpenedAt)),
		a.missedEscalation(from):
		return Outdated
	}
	return 0
}

// severityAt is what a lane's message shows by now, or for nil what the page does.
func (inc *Incident) severityAt(l *Lane) routing.Severity {
	if l == nil {
		return inc.Severity()
	}
	return l.Severity
}

func (a Action) precedesLastOn(l *Lane) bool {
	return !a.At.IsZero() && wire.Rounded(a.At).Before(l.actedAt)
}

// missedEscalation reports whether someone answered an open lane's message before an escalation reached it.
func (a Action) missedEscalation(from *Lane) bool {
	if from == nil || !from.Open() || a.At.IsZero() || a.Verb != Acknowledge && a.Verb != Snooze {
		return false
	}
	sawAt := a.At
	if from.Desk.Style.Keyed {
		sawAt = sawAt.Add(-pagerLag)
	}
	if t := from.Desk.Current(); t != nil && sawAt.Before(t.Raised.Time()) && t.Raised > t.Opened {
		return true
	}
	return from.Desk.Page().Kind == notification.Escalate
}

// repeatMissedEscalation pages anew, since an update to an acknowledged incident has woken nobody.
func (s *step) repeatMissedEscalation(a Action) {
	l := s.lane(a.From)
	if l == nil || !a.missedEscalation(l.Lane) || !l.traits.Keyed || l.Acknowledged.Active() ||
		!a.OpenedAt.IsZero() && a.OpenedAt.Before(l.OpenedAt) {
		return
	}
	s.remember(a)
	l.marks |= markForced
	l.tellAgain()
}

// noteOverruled is for an acknowledgement at a pager that is heard of only after
// it was taken back elsewhere. The pager still shows it, and is told as if it had come in time.
func (s *step) noteOverruled(a Action) {
	l := s.lane(a.From)
	if a.Verb != Acknowledge || l == nil || !l.Open() || !l.traits.Keyed || l.Acknowledged.Active() ||
		a.OpenedAt.Before(l.OpenedAt) || a.At.IsZero() || a.missedEscalation(l.Lane) {
		return
	}
	s.remember(a)
	l.Desk.Answer(time.Time{}, true, s.now)
	l.Acknowledged.takenBack = true
}

func (a Action) apply(s *step) {
	if s.out.Result = s.refusal(a); s.out.Result != 0 {
		if s.out.Result == Outdated {
			s.repeatMissedEscalation(a)
			s.noteOverruled(a)
		}
		return
	}
	at := when.Earliest(wire.Rounded(a.At), s.now)
	a.By, s.out.Result = clip.Text(a.By, maxNameBytes), NothingToDo
	if s.FirstSeen.IsZero() || !s.perform(a, at) {
		return
	}
	s.out.Result = Applied
	s.remember(a)
}

func (s *step) remember(a Action) {
	if a.ID != "" {
		s.actionIDs = append(s.actionIDs[max(0, len(s.actionIDs)-maxRememberedActions+1):], a.hash())
	}
}

// perform reports whether the action had anything to apply to.
func (s *step) perform(a Action, at time.Time) bool {
	switch a.Verb {
	case Acknowledge, Snooze:
		return s.acknowledge(a, at)
	case Unacknowledge:
		s.takeBack(a, at)
	case Close:
		if s.Active() {
			s.log(TimelineEntry{cause: causeClosedByHand, Detail: a.who()})
		}
		s.closeByHand(a.From, at)
	case Resend:
		held := slices.ContainsFunc(s.Lanes, func(l *Lane) bool { return l.Hold.Running() })
		open := s.State() == StateOpen
		s.resend()
		return held || open || len(s.out.Queued) > 0
	}
	return true
}

func (a Action) who() string {
	return fmt.Sprintf("%s, through %s", cmp.Or(a.By, "someone"), cmp.Or(a.Via, notification.ViaAPI))
}

// closeByHand leaves the cooldowns running, so an alert that still fires comes back
// with its next repeat, after max_hold at the latest. Closings that were given up are sent again.
// At a destination it ends only the alerts that were shown there, and lanes that have others stay open.
func (s *step) closeByHand(destination string, at time.Time) {
	lanes := s.lanes
	s.ending = notification.ClosedByHand
	if from := s.lane(destination); from == nil {
		s.take(s.EndAll(s.membersEnv()))
	} else {
		shown := from.standsFor()
		lanes = slices.DeleteFunc(slices.Clone(lanes), func(l *laneStep) bool { return l != from && s.SharedLevel(shown, l.standsFor()) == 0 })
		s.take(s.EndAt(shown, s.membersEnv()))
	}
	if s.watchEpisode(s.ending); s.Storm != nil {
		s.Storm.gathering = false
	}
	s.awaited = census{}
	for _, l := range lanes {
		if level, _ := l.levels(); level != 0 {
			continue
		}
		l.retryClosings()
		if l.Hold, l.actedAt = (lane.Hold{}), when.Latest(l.actedAt, at); l.Open() {
			l.carryOut(l.Close(notification.ClosedByHand, s.now))
		}
	}
}

// resend reasserts the open lanes and releases the held ones, whatever their cooldown,
// and sends again the closings that were given up. It announces nothing that has cleared.
func (s *step) resend() {
	for _, l := range s.lanes {
		l.retryClosings()
		if l.Hold.Running() {
			l.marks |= markForced
		} else if l.State() == StateOpen {
			if level := s.WantOf(l.Destination).Level; level != 0 && !l.Recovery.LowSince.IsZero() {
				l.carryOut(l.Lower(level))
			}
			l.marks |= markForced // a folded lane goes out as itself
			l.announce(notification.Remind, "", false)
			l.log(TimelineEntry{cause: causeResent, Severity: l.Severity})
		}
	}
}

// retryClosings closes whatever a given-up closing has left open.
func (l *laneStep) retryClosings() {
	for _, t := range l.Desk.Tickets {
		if t.IsAbandoned() && (l.traits.Edits || !l.openUnder(t.Key)) {
			l.queued(l.Desk.CloseAgain(t.ID, notification.ClosedByHand, l.s.now))
			l.log(TimelineEntry{cause: causeClosed, Detail: notification.ClosedByHand.String()})
		}
	}
}
