package incident

import "slices"

// undoLateDelivery handles a worker that reports after its job was taken over:
// what it sent may have overturned something later, or be a second copy. The
// report may also be the retry of one that has been recorded.
func (s *step) undoLateDelivery(e Delivered) {
	job := e.Job
	l := s.Lane(job.Destination)
	if l == nil || job.Kind == Notice || slices.Contains(l.recorded[:], job.Owner) {
		return
	}
	open, d := l.openUnder(job.key), s.env.Destinations[l.Destination]
	switch {
	case d.Edits:
		s.undoLateMessage(l, e)
	case l.pendingFor(job.key):
		s.watchOrder(l, job.Item) // what is pending puts it right, and is echoed if need be
	case open == job.announces():
	case d.Keyed && (!open || l.UnwantedSince.IsZero()):
		*l.echoFor(job.key) = echo{key: job.key, open: open, lastAt: s.now, oppositeAt: s.now, dueAt: s.now}
	case open:
		l.reassertAt = s.now // for a recovering lane, only if the problem returns
	default:
		s.closeStray(l, job.Item, "", Resolved)
	}
}

// undoLateMessage closes a message that says "firing" and is not the lane's
// own, and rewrites the lane's own after an outdated edit.
func (s *step) undoLateMessage(l *Lane, e Delivered) {
	switch {
	case e.Receipt == "" || e.Job.Kind == Close:
	case e.Job.Kind == Refresh && l.Open() && l.announced && e.Job.postedBy == l.postedBy:
		l.receipt, l.marks = e.Receipt, l.marks|markChanged
	case e.Job.Kind == Refresh:
		s.closeStray(l, e.Job.Item, e.Receipt, Resolved)
	case e.Job.Owner != l.postedBy:
		s.closeStray(l, e.Job.Item, e.Receipt, Duplicate)
	}
}

// closeStray closes what an item has opened beside the lane, once.
func (s *step) closeStray(l *Lane, opened Item, receipt Receipt, ending Ending) {
	for _, item := range l.Outbox {
		if item.stray && item.key == opened.key && item.receipt == receipt {
			return
		}
	}
	s.push(l, Item{Kind: Close, Severity: opened.Severity, Ending: ending, key: opened.key, receipt: receipt, stray: true})
}
