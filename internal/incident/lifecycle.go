package incident

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/routing"
)

func (s *step) decideLanes() {
	s.startFallbacks()
	for i := range s.Lanes {
		s.Lanes[i].wanted = s.demandOn(s.Lanes[i].Destination)
	}
	s.divert()
	s.addFallbackDemand()
	for i := range s.Lanes {
		s.decide(&s.Lanes[i])
	}
}

func (s *step) decide(l *Lane) {
	if l.wanted.level != 0 {
		l.Policy = l.wanted.policy
	}
	s.noticeNewPlace(l)
	// Of an assumed lane's members, nobody here knows which are new.
	l.news = l.Open() && !l.assumed && (l.news || l.marks.has(markNews))
	s.reassertIfInDoubt(l)

	if l.wanted.active > l.Severity {
		s.rise(l)
	} else {
		s.letHoldLapse(l)
	}
	if l.Open() {
		s.recede(l)
	}
	if s.reminderDue(l) {
		s.remind(l)
	}
	if l.Open() && !l.assumed && l.marks.has(markChanged) {
		s.refresh(l)
	}
	s.sendEchoes(l)
	s.noteDeferral(l)
}

// rise opens or escalates a lane, unless the cooldown holds that back.
func (s *step) rise(l *Lane) {
	level := l.wanted.active
	if s.now.Before(l.CooldownUntil) && level <= l.cooling && !l.marks.has(markForced) {
		fresh := l.HoldUntil.IsZero()
		if fresh {
			l.heldSince, l.HoldUntil = s.now, l.CooldownUntil
		}
		// A member with a shorter max_hold may have joined since.
		l.HoldUntil = earliest(l.HoldUntil, l.heldSince.Add(l.Policy.MaxHold))
		if !s.due(l.HoldUntil) {
			if fresh {
				s.out.Held = append(s.out.Held, l.Destination)
			}
			if fresh || !l.lapsedAt.IsZero() {
				s.log(Entry{cause: causeHeld, Destination: l.Destination, Severity: level, Until: l.HoldUntil})
			}
			l.lapsedAt = time.Time{}
			return
		}
	}

	previous := l.Severity
	switch {
	case previous == 0:
		s.open(l, level, 0)
	case s.escalation(l.Destination, l.Policy) == routing.Reopen:
		s.close(l, Escalated)
		s.open(l, level, previous)
	default:
		l.Severity = level
		l.marks |= markEscalated | markChanged
		s.notify(l, Item{Kind: Escalate, Previous: previous})
		s.log(Entry{cause: causeEscalated, Destination: l.Destination, Severity: level})
	}
	l.forgetHold()
}

func (s *step) letHoldLapse(l *Lane) {
	if l.Holding() {
		l.lapsedAt = s.now
		s.log(Entry{cause: causeHoldLapsed, Destination: l.Destination})
	}
	if s.due(s.confirmedAt(l, l.lapsedAt)) {
		l.forgetHold()
	}
}

func (s *step) open(l *Lane, level, previous routing.Severity) {
	l.key = 0
	if s.escalation(l.Destination, l.Policy) == routing.Reopen {
		l.key = keyForm(level)
	}
	l.Severity, l.OpenedAt, l.triggers = level, s.now, 0

	cause, mark := causeOpened, markOpened
	if previous != 0 {
		cause, mark = causeReopened, markEscalated
	} else if !l.heldSince.IsZero() {
		cause = causeOpenedAfterHold
	}
	l.marks |= mark
	s.notify(l, Item{Kind: Open, Previous: previous})
	s.log(Entry{cause: cause, Destination: l.Destination, Severity: level})
}

// notify queues an opening, an escalation or a reminder, each of which starts
// the cooldown afresh.
func (s *step) notify(l *Lane, item Item) {
	item.newsSince = l.NotifiedAt
	l.NotifiedAt, l.CooldownUntil, l.cooling = s.now, s.now.Add(l.Policy.Cooldown), l.Severity
	l.news, l.assumed, l.reassertAt = false, false, time.Time{}
	l.triggers++
	s.enqueue(l, item)
}

// recede lowers or closes an open lane once less has been wanted of it for
// resolve_after.
func (s *step) recede(l *Lane) {
	level := l.wanted.level
	if level >= l.Severity {
		l.lowSince = time.Time{}
	} else if l.lowSince.IsZero() {
		l.lowSince = s.now
	}

	if level != 0 {
		if !l.UnwantedSince.IsZero() {
			l.UnwantedSince = time.Time{}
			s.log(Entry{cause: causeReturned, Destination: l.Destination})
		}
		if s.due(s.confirmedAt(l, l.lowSince)) {
			s.lower(l, level)
		}
		return
	}

	if l.marks.has(markOutgrown) && !s.env.Provisional {
		s.close(l, Escalated)
		return
	}
	if l.UnwantedSince.IsZero() {
		l.UnwantedSince, l.ending = s.now, s.ending
		s.log(Entry{cause: causeRecovering, Destination: l.Destination, Until: s.now.Add(l.Policy.ResolveAfter)})
	}
	if s.due(s.confirmedAt(l, l.UnwantedSince)) {
		s.close(l, l.ending)
	}
}

func (s *step) lower(l *Lane, level routing.Severity) {
	l.Severity, l.lowSince = level, time.Time{}
	l.marks |= markChanged
	s.log(Entry{cause: causeLowered, Destination: l.Destination, Severity: level})
}

func (s *step) close(l *Lane, ending Ending) {
	s.enqueue(l, Item{Kind: Close, Ending: ending})
	s.log(Entry{cause: causeClosed, Destination: l.Destination, Detail: ending.String()})
	l.marks |= markClosed
	l.reset(s.now)
	if l.wanted.level == 0 || ending != Escalated {
		l.Fallback = ""
	}
}

func (l *Lane) reset(now time.Time) {
	l.Severity, l.ClosedAt, l.news, l.assumed = 0, now, false, false
	l.UnwantedSince, l.lowSince, l.reassertAt = time.Time{}, time.Time{}, time.Time{}
}

func (s *step) escalation(destination string, policy routing.Policy) routing.Escalation {
	return cmp.Or(s.env.Destinations[destination].Escalation, policy.Escalation)
}

func (s *step) nextTimer(l *Lane) time.Time {
	next := s.confirmedAt(l, l.improvedSince())
	if l.Holding() {
		next = earliest(next, l.HoldUntil)
	}
	for _, t := range [...]time.Time{s.reminderAt(l), l.nextEcho(), s.fallbackCheckAt(l), s.abandonAt(l), s.noticeCheckAt(l), l.settledAt} {
		next = earliest(next, t)
	}
	return next
}
