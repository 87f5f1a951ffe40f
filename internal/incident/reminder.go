package incident

import (
	"time"

	"github.com/alertgate/alertgate/internal/notification"
)

// PagerDuty takes 100 triggers for one incident. Reminders are spread so that
// 90 last 60 days, which leaves room for escalations and for spareTriggers.
const (
	freeTriggers    = 20
	budgetTriggers  = 90
	triggerLifetime = 60 * 24 * time.Hour
	// spareTriggers is how many triggers reassertIfInDoubt may run ahead of that pace.
	spareTriggers = 5
)

func (s *step) reminderDue(l *Lane) bool {
	if s.due(s.reminderAt(l)) {
		return true
	}
	// Without news, a reminder waits for proof that the alert still fires. At
	// 90%, a repeat_interval equal to remind_every is never just too early.
	every := l.Policy.RemindEvery
	return l.remindable() && !l.assumed && !s.Acknowledged.Active() && l.Remote.Resolved.At.IsZero() && l.marks.has(markHeard) && every > 0 &&
		s.due(latest(l.Cooldown.Since.Add(every-every/10), s.quietUntil(l)))
}

// reminderAt is when a reminder goes out with no further webhook, or zero.
func (s *step) reminderAt(l *Lane) time.Time {
	switch {
	case !l.remindable(), s.Acknowledged.Snoozed && l.sent.announced:
		return time.Time{}
	case l.reminder.news && (!l.wanted.byReceiver || l.marks.has(markHeard) || !l.news.since.IsZero()):
		return earliest(l.reminder.reassertAt, s.newsAt(l))
	}
	return l.reminder.reassertAt
}

// A folded lane leaves reminders to its storm, which a journal does not have.
func (l *Lane) remindable() bool {
	return l.Open() && l.wanted.active != 0 && (!l.Folded() || l.assumed)
}

// quietUntil is the earliest time for a reminder.
func (s *step) quietUntil(l *Lane) time.Time {
	until := latest(l.Cooldown.Until, l.Cooldown.Since)
	if s.env.Destinations[l.Destination].LimitsTriggers {
		return latest(until, l.affordableAt(l.reminder.triggers))
	}
	return until
}

// affordableAt is when the budget allows another trigger after so many, or zero
// if it is free.
func (l *Lane) affordableAt(triggers int) time.Time {
	if triggers < freeTriggers {
		return time.Time{}
	}
	// A fourth power leaves the first days, when reminders matter, untouched.
	spent := min(float64(triggers)/budgetTriggers, 1)
	until := l.OpenedAt.Add(time.Duration(spent * spent * spent * spent * float64(triggerLifetime)))
	if triggers >= budgetTriggers {
		until = latest(until, l.Cooldown.Since.Add(24*time.Hour))
	}
	return until.Truncate(time.Millisecond)
}

// reassertIfInDoubt triggers again within max_hold where the lane may have been
// closed without the record showing it, as after a restore from a backup. Only a
// keyed destination is told: there a repeat wakes nobody if the incident is open.
func (s *step) reassertIfInDoubt(l *Lane) {
	missedEnd := s.payload.missedEnd && l.marks.has(markNews)
	returnedLate := l.wanted.level != 0 && !l.Recovery.ClearSince.IsZero() && s.due(l.Recovery.ClearSince.Add(l.Policy.ResolveAfter))
	if (missedEnd || returnedLate) && l.Open() && s.env.Destinations[l.Destination].Keyed {
		at := latest(l.Cooldown.Since.Add(l.Policy.MaxHold), l.affordableAt(l.reminder.triggers-spareTriggers))
		l.reminder.reassertAt = earliest(l.reminder.reassertAt, latest(at, s.now))
	}
}

func (s *step) remind(l *Lane) {
	// The last known message may say "resolved" by now, and nobody reads a reply to that.
	if l.assumed && (l.Folded() || !s.env.Destinations[l.Destination].Keyed) {
		l.sent.announced, l.sent.receipt = false, ""
		s.open(l, l.wanted.active, 0)
		return
	}
	cause := causeReminded
	if s.due(l.reminder.reassertAt) {
		cause = causeReasserted
	} else if l.news.untold > 0 {
		cause, l.news.rounds = causeNamedNews, l.news.rounds+1
	} else if l.reminder.news {
		cause = causeRemindedOfNews
	}
	l.marks |= markReminded
	// A reminder is no reason to let a held escalation through, or to hold it longer.
	cooling := l.Cooldown.level
	s.notify(l, Item{Kind: notification.Remind})
	if l.Hold.Running() {
		l.Cooldown.level = cooling
	}
	s.log(TimelineEntry{cause: cause, Destination: l.Destination, Severity: l.Severity})
}
