// Package lane decides when one destination should be told about one incident. It is
// given a [Demand], and returns what it decided. It never sees members or a provider,
// does no I/O and reads no clock.
//
//	         wanted                  not wanted
//	closed ----------------> open  ------------> recovering
//	  | ^                     ^    <------------     |
//	  | | not wanted          |     wanted again     | resolve_after
//	  v |                     | the hold ends        v
//	 held --------------------+                    closed
//
// A lane is held in place of opening if it is wanted within its cooldown, at no
// higher severity than was last announced.
//
// Everything here is a decision, so two copies of a lane are never merged. A lane
// only [Lane.Follow]s what its destination is found to have been told.
package lane

import (
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// Lane is what has been decided for one destination.
type Lane struct {
	// Policy is that of the route which asks the most of the lane.
	Policy routing.Policy
	// Severity is what the destination has been told, or is about to be. It is zero while closed.
	Severity           routing.Severity
	OpenedAt, ClosedAt time.Time

	Cooldown Cooldown
	Hold     Hold
	Recovery Recovery
	News     News
	Size     Size
	// Flap is of clearing and coming back, and Dips of falling in severity and rising again.
	Flap, Dips Flap
}

// Cooldown is the quiet time that each opening, escalation and reminder starts.
// It runs on after the lane has closed.
type Cooldown struct {
	Since, Until time.Time
	Level        routing.Severity // what was announced; a higher one is not held
}

func (c Cooldown) holdsBack(level routing.Severity, now time.Time) bool {
	return now.Before(c.Until) && level <= c.Level
}

// Hold is an opening or an escalation that waits. It is zero if there is none.
type Hold struct {
	Since, Until time.Time
	// LapsedAt is when its alerts cleared. The hold is kept for resolve_after
	// longer, so that an alert which flaps does not start a new one each time.
	LapsedAt time.Time
}

// Running reports whether something goes out at Until.
func (h Hold) Running() bool { return !h.Until.IsZero() && h.LapsedAt.IsZero() }

// Recovery is the wait before an open lane is lowered or closed.
type Recovery struct {
	// ClearSince is when the last member stopped firing. It is zero while any fires.
	ClearSince time.Time
	// LowSince is since when less than Lane.Severity is wanted.
	LowSince time.Time
	// Ending is what the closing will say.
	Ending notification.Ending
	// DeferredAt is when an outage first put off a closing that was due.
	DeferredAt time.Time
}

// State summarises a lane.
type State string

// The states, the most urgent first.
const (
	Open       State = "open"
	Held       State = "held"
	Recovering State = "recovering"
	Closed     State = "closed"
)

// Open reports whether the destination has been, or will be, told of the incident.
func (l *Lane) Open() bool { return l.Severity != 0 }

// State summarises the lane.
func (l *Lane) State() State {
	switch {
	case l.Open() && l.Recovery.ClearSince.IsZero():
		return Open
	case l.Open():
		return Recovering
	case l.Hold.Running():
		return Held
	}
	return Closed
}

// Follow has the lane take an announcement that was decided elsewhere as its own.
func (l *Lane) Follow(level routing.Severity, at time.Time, d *Demand) {
	if !l.Open() {
		l.OpenedAt, l.News, l.Size = at, News{Told: d.Sequence}, Size{}
	}
	if level > l.Severity {
		l.Severity, l.Hold = level, Hold{}
	}
	if at.After(l.Cooldown.Since) {
		l.ForgetNews(d.Sequence)
		l.Cooldown = Cooldown{Since: at, Until: at.Add(l.Policy.Cooldown), Level: level}
	}
	l.Cooldown.Level = max(l.Cooldown.Level, l.Severity)
}

// HeldUntil returns when an alert that began at some time would have been announced under
// a policy. announced is the latest announcement before then at its severity or above.
func (l *Lane) HeldUntil(began, announced time.Time, p routing.Policy) time.Time {
	until := when.Latest(began, when.Earliest(announced.Add(p.Cooldown), began.Add(p.MaxHold)))
	if !l.Open() {
		return when.Latest(until, began.Add(p.Wait))
	}
	return until
}
