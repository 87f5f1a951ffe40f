package routing

import "time"

// Escalation is how an open incident is told that it has become more severe.
type Escalation string

const (
	// Update raises the severity of the open incident.
	Update Escalation = "update"
	// Reopen closes the open incident and opens a new one.
	Reopen Escalation = "reopen"
)

// Policy is the timing of one route, with everything inherited filled in.
type Policy struct {
	// Cooldown is how long the same news is not sent again.
	Cooldown time.Duration
	// MaxHold is the longest that a cooldown holds back a problem that has returned.
	MaxHold time.Duration
	// ResolveAfter is how long a problem must stay clear before it is closed.
	ResolveAfter time.Duration
	// RemindEvery is the time between reminders when nothing has changed. Zero means never.
	RemindEvery time.Duration
	// StaleAfter is how long an alert that is not heard of still counts as firing.
	StaleAfter time.Duration
	Escalation Escalation
}

// DefaultPolicy returns the policy of a route that sets nothing. Its timings
// suit Alertmanager's default group_interval and repeat_interval.
func DefaultPolicy() Policy {
	return Policy{
		Cooldown:     time.Hour,
		MaxHold:      10 * time.Minute,
		ResolveAfter: 6 * time.Minute,
		RemindEvery:  4 * time.Hour,
		StaleAfter:   13 * time.Hour,
		Escalation:   Update,
	}
}

// Target is a destination that an alert is routed to.
type Target struct {
	Destination string
	Policy      Policy
}
