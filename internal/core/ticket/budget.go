package ticket

import "time"

// PagerDuty takes 100 triggers for one incident. They are spread so that 90 last
// 60 days, which leaves room for escalations and for spareTriggers.
const (
	freeTriggers    = 20
	budgetTriggers  = 90
	triggerLifetime = 60 * 24 * time.Hour
	// spareTriggers is how far news and doubt may run ahead of that pace.
	spareTriggers = 5
)

// Budget counts the announcements since the lane's incident at a pager began.
type Budget struct {
	Since    time.Time
	Triggers int
}

// RoutineAt is when the budget allows a plain reminder, given the time of the last announcement. It is zero if that is free.
func (b Budget) RoutineAt(last time.Time) time.Time { return b.allows(b.Triggers, last) }

// SpareAt is the same for one that says something new.
func (b Budget) SpareAt(last time.Time) time.Time { return b.allows(b.Triggers-spareTriggers, last) }

func (b Budget) allows(triggers int, last time.Time) time.Time {
	if triggers < freeTriggers {
		return time.Time{}
	}
	// A fourth power leaves the first days, when reminders matter, untouched.
	spent := min(float64(triggers)/budgetTriggers, 1)
	at := b.Since.Add(time.Duration(spent * spent * spent * spent * float64(triggerLifetime)))
	if daily := last.Add(24 * time.Hour); triggers >= budgetTriggers && daily.After(at) {
		at = daily
	}
	return at.Truncate(time.Millisecond)
}
