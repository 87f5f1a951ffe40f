package incident

import (
	"cmp"
	"slices"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/routing"
)

// Urgency orders a destination's queue: the lowest goes first. The numbers are
// stored, in index scores and in quotas.
type Urgency uint8

// urgencyLive and urgencyOver each begin a range with one value per severity.
const (
	urgencyLive    = Urgency(0)
	urgencyRoutine = urgencyLive + Urgency(routing.Critical)
	urgencyOver    = urgencyRoutine + 1
	// Edits come last because they never run out, and would starve what follows.
	// So do the requests that are only sent in case.
	urgencyCosmetic = urgencyOver + Urgency(routing.Critical)
)

// MostUrgent is the urgency of a critical page whose problem goes on.
const MostUrgent = urgencyLive

// at returns a severity's place in the range that u begins.
func (u Urgency) at(level routing.Severity) Urgency {
	return u + Urgency(routing.Critical-max(level, routing.Info))
}

// Urgency returns the place of a lane's next step among those waiting for its destination,
// from the header alone. A page lends its urgency to what must go before it.
func (inc *Incident) Urgency(l *Lane, next *ticket.Step) Urgency {
	page, live := l.Desk.Page(), inc.liveAt(l)
	told := slices.ContainsFunc(l.Desk.Tickets, func(t ticket.Ticket) bool { return t.Open() })
	switch {
	case page.Kind == 0 && (next.Kind == notification.Refresh || next.Echo || next.Kind == notification.Close && !next.Ticket.Open()):
		return urgencyCosmetic
	case page.Kind == 0, page.Kind == notification.Remind && told && live != 0:
		return urgencyRoutine
	case live != 0:
		return urgencyLive.at(min(page.Severity, live))
	case told && !l.Open():
		return urgencyRoutine // the closing of what people were told must not wait with a page that is over
	}
	return urgencyOver.at(page.Severity)
}

// liveAt is the severity at which an open lane's problem goes on, or zero.
// Unlike Lane.Severity, it does not wait for resolve_after.
func (inc *Incident) liveAt(l *Lane) routing.Severity {
	switch {
	case !l.Open() || l.Recovery.LowSince.IsZero():
		return l.Severity
	case !l.Recovery.ClearSince.IsZero():
		return 0
	}
	// A lane that stands in for another has no members of its own.
	return min(l.Severity, cmp.Or(inc.WantOf(l.Destination).Level, inc.Severity()))
}
