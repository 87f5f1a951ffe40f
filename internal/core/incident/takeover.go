package incident

import (
	"slices"

	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/routing"
)

// Inheritance is a key that Alertmanager may have left open at a destination, and that
// falls to this incident. Package gate chooses the incident.
type Inheritance struct {
	Destination string
	Key         ticket.Key
	// Level is the worst that people have been told of under the key. An opening that is
	// no worse is sent on it. If it is zero, the key is only to be closed.
	Level routing.Severity
}

// offerKey ignores a key that the lane has a ticket for, so each is taken over once.
func (s *step) offerKey(in Inheritance) {
	if l := s.laneFor(in.Destination); l.Desk.Find(ticket.ID{Key: in.Key}).Decided == 0 {
		l.inherited = in
	}
}

// hurryHeirs keeps a lane from being held, since a closed lane has its inherited key resolved.
func (s *step) hurryHeirs() {
	for _, l := range s.lanes {
		if l.inherited.Level != 0 && !l.Acknowledged.Snoozed && !l.Open() {
			l.marks |= markForced
		}
	}
}

// inherit gives the lane a ticket for the key, so that it is closed even if no page is sent on it.
func (l *laneStep) inherit() {
	if key := l.inherited.Key; key.Inherited() {
		l.Desk.Suspect(key, l.s.now)
		l.log(TimelineEntry{cause: causeInherited, Detail: key.Group})
	}
	if l.marks.has(markClosed) && l.AwaitsKey() {
		// It is no loss, since the group's next webhook mends it.
		l.log(TimelineEntry{cause: causeOrphaned, Detail: "no resolve was sent, since the key of Alertmanager's incident is unknown until its next webhook"})
	}
	l.address.awaitsGroup = l.address.awaitsGroup && l.Open() && !l.marks.has(markHeard)
}

// AwaitsKey reports whether the lane opened in a shadow run, and has yet to learn the key of
// Alertmanager's page. Closing it then resolves nothing at its destination.
func (l *Lane) AwaitsKey() bool {
	return l.address.awaitsGroup && !slices.ContainsFunc(l.Desk.Tickets, func(t ticket.Ticket) bool { return t.Key.Inherited() })
}

// takeOver returns the inherited key, for an opening that would have had its own.
func (l *laneStep) takeOver(own ticket.Key, level routing.Severity) ticket.Key {
	if l.mayHaveLostKey() { // an emptied store takes going live to be now
		l.Desk.Suspect(own, l.s.now)
	}
	l.log(TimelineEntry{cause: causeTakenOver, Severity: level})
	return l.inherited.Key
}
