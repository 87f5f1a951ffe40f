package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/routing"
)

// adoptLane makes one lane of ours and of theirs, which is open. What either
// has announced ends up open exactly once, or closed.
func (s *step) adoptLane(ours, theirs *Lane) {
	switch {
	case s.env.Provisional && ours.Open() && !ours.assumed && ours.Severity >= theirs.Severity:
		// There is no page to rescue, and the journal's own may be under way.
	case !ours.Open() && s.overtaken(ours, theirs):
		s.discard(ours, theirs, Resolved)
	case !ours.Open():
		s.takeOver(ours, theirs)
	case ours.key != theirs.key && ours.Severity >= theirs.Severity:
		s.discard(ours, theirs, Escalated)
	// A lane that was lowered reopens under the key that it has.
	case ours.key != theirs.key || ours.key != 0 && ours.Severity < theirs.Severity:
		// Closing twice is harmless, except where each closing is a post.
		if d := s.env.Destinations[ours.Destination]; d.Keyed || d.Edits || !ours.closedBy(theirs) {
			s.close(ours, Escalated)
		}
		s.takeOver(ours, theirs)
	case !ours.announced && theirs.announced:
		owed := ours.Severity
		s.takeOver(ours, theirs)
		s.raise(ours, owed, true)
	default:
		s.discard(ours, theirs, Duplicate)
		s.raise(ours, theirs.Severity, !theirs.told())
	}
}

// closedBy reports whether the other copy's closing can only have been of this
// very opening, and followed all that was said of it.
func (l *Lane) closedBy(other *Lane) bool {
	return l.ClosedAt.IsZero() && l.announced && other.ClosedAt.After(l.announcedAt)
}

// overtaken reports whether the problem that theirs stands for has been
// announced and closed through the store since.
func (s *step) overtaken(ours, theirs *Lane) bool {
	return ours.ClosedAt.After(theirs.OpenedAt) && ours.cooling >= theirs.Severity && s.demandOn(ours.Destination).level == 0
}

// discard keeps our lane, and closes whatever else theirs has left open.
func (s *step) discard(ours, theirs *Lane, ending Ending) {
	d := s.env.Destinations[ours.Destination]
	if s.env.Provisional {
		return
	}
	closeStray := func(key keyForm, receipt Receipt, ending Ending) {
		if !d.Edits && !ours.openUnder(key) || d.Edits && receipt != "" && (!ours.Open() || ours.postedBy != theirs.postedBy) {
			s.closeStray(ours, Item{Severity: theirs.Severity, key: key}, receipt, ending)
		}
	}
	// While a closing waits, the lane's receipt is still that of the old message.
	receipt := theirs.receipt
	for _, item := range theirs.Outbox {
		if item.Kind == Close {
			closeStray(item.key, receipt, item.Ending)
			receipt = ""
		}
	}
	if theirs.announced || slices.ContainsFunc(theirs.Outbox, func(it Item) bool { return it.tried }) {
		closeStray(theirs.key, receipt, ending)
	}
	if ours.openUnder(theirs.key) {
		ours.announcedAt = latest(ours.announcedAt, theirs.announcedAt)
	}
	if !d.Edits && ours.undoneBy(theirs, d.Keyed) {
		ours.reassertAt = s.now
	}
}

// undoneBy reports whether the last word on our key may be a closing of the other
// copy, which closes only to escalate. A keyed destination promises no order.
func (l *Lane) undoneBy(other *Lane, keyed bool) bool {
	reopened := l.key == other.key && other.told() && !keyed
	return l.Open() && !other.ClosedAt.IsZero() && l.key <= other.key && !reopened
}

// takeOver replaces our lane with theirs. Of our outbox there stays what
// concerns something else.
func (s *step) takeOver(ours, theirs *Lane) {
	d := s.env.Destinations[ours.Destination]
	byKey := !d.Edits // the others know a message by its receipt
	var outbox []Item
	superseded := false
	for _, item := range ours.Outbox {
		superseded = superseded || item.Kind == Open
		switch {
		case item.Kind == Notice || item.stray && (!byKey || item.key != theirs.key):
			outbox = append(outbox, item)
		case item.Kind == Close && (byKey && item.key != theirs.key || !byKey && !superseded):
			item.stray, item.receipt = true, ours.receipt
			outbox = append(outbox, item)
		}
	}
	// One of our resolves may have ended what they triggered.
	doubtful := byKey && theirs.announced && (d.Keyed && !ours.ClosedAt.IsZero() || ours.key == theirs.key && ours.ClosedAt.After(theirs.OpenedAt.Add(-echoDelay)))
	previous := *ours

	*ours = *theirs
	ours.Outbox, ours.echoes = append(outbox, theirs.Outbox...), slices.Clone(theirs.echoes)
	ours.lease, ours.Trouble.RetryAt = lease{}, time.Time{}
	ours.UnwantedSince, ours.lowSince = time.Time{}, time.Time{}
	ours.ClosedAt = latest(previous.ClosedAt, theirs.ClosedAt)
	ours.marks = previous.marks &^ markNews // theirs has announced its members
	ours.forgetHold()
	if doubtful {
		ours.reassertAt = s.now
	}
	s.peak = max(s.peak, ours.Severity)
	s.log(Entry{cause: causeAdopted, Destination: ours.Destination, Severity: ours.Severity})
}

// raise brings an open lane up to the severity that the other copy had reached.
func (s *step) raise(l *Lane, level routing.Severity, tell bool) {
	if level <= l.Severity {
		return
	}
	previous := l.Severity
	l.Severity, l.marks = level, l.marks&^markNews|markChanged
	if tell {
		s.notify(l, Item{Kind: Escalate, Previous: previous})
	} else {
		l.NotifiedAt, l.CooldownUntil, l.cooling = s.now, s.now.Add(l.Policy.Cooldown), level
	}
	l.forgetHold()
	s.log(Entry{cause: causeAdopted, Destination: l.Destination, Severity: level})
}
