package incident

import "time"

// PagerDuty takes 100 triggers for one incident. Reminders are spread so that
// 90 last 60 days, which leaves room for escalations.
const (
	freeTriggers    = 20
	budgetTriggers  = 90
	triggerLifetime = 60 * 24 * time.Hour
)

func (s *step) reminderDue(l *Lane) bool {
	if s.due(s.reminderAt(l)) {
		return true
	}
	// Without news, a reminder waits for proof that the alert still fires. At
	// 90%, a repeat_interval equal to remind_every is never just too early.
	every := l.Policy.RemindEvery
	return l.remindable() && !l.assumed && l.marks.has(markHeard) && every > 0 &&
		s.due(latest(l.NotifiedAt.Add(every-every/10), s.quietUntil(l)))
}

// reminderAt is when a reminder goes out with no further webhook, or zero.
func (s *step) reminderAt(l *Lane) time.Time {
	switch {
	case !l.remindable():
		return time.Time{}
	case l.news:
		return earliest(l.reassertAt, s.quietUntil(l))
	}
	return l.reassertAt
}

func (l *Lane) remindable() bool { return l.Open() && l.wanted.active != 0 }

// quietUntil is the earliest time for a reminder.
func (s *step) quietUntil(l *Lane) time.Time {
	until := latest(l.CooldownUntil, l.NotifiedAt)
	if l.triggers < freeTriggers || !s.env.Destinations[l.Destination].Keyed {
		return until
	}
	// A fourth power leaves the first days, when reminders matter, untouched.
	spent := min(float64(l.triggers)/budgetTriggers, 1)
	until = latest(until, l.OpenedAt.Add(time.Duration(spent*spent*spent*spent*float64(triggerLifetime))))
	if l.triggers >= budgetTriggers {
		until = latest(until, l.NotifiedAt.Add(24*time.Hour))
	}
	return until.Truncate(time.Millisecond)
}

func (s *step) remind(l *Lane) {
	// The recalled message may say "resolved" by now, and nobody reads a reply to that.
	if l.assumed && !s.env.Destinations[l.Destination].Keyed {
		l.announced, l.receipt = false, ""
		s.open(l, l.wanted.active, 0)
		return
	}
	cause := causeReminded
	if s.due(l.reassertAt) {
		cause = causeReasserted
	} else if l.news {
		cause = causeRemindedOfNews
	}
	l.marks |= markReminded
	// A reminder is no reason to let a held escalation through, or to hold it longer.
	cooling := l.cooling
	s.notify(l, Item{Kind: Remind})
	if l.Holding() {
		l.cooling = cooling
	}
	s.log(Entry{cause: cause, Destination: l.Destination, Severity: l.Severity})
}
