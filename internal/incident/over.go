package incident

import "slices"

// over returns how the problem that a job announces has ended, or zero if it
// goes on. A journal cannot tell, since other members may fire in the store.
func (inc *Incident) over(job *Job, n *Notification, env *Env) Ending {
	l := inc.Lane(job.Destination)
	fires := func(a AlertView) bool { return a.Firing() && a.Severity >= job.Severity }
	if l == nil || !job.announces() || env.Provisional || n.Overflow || slices.ContainsFunc(n.Alerts, fires) {
		return 0
	}
	for i := range l.Outbox {
		if item := &l.Outbox[i]; item.closes() {
			return item.Ending
		}
	}
	if l.State() == StateRecovering {
		return l.ending
	}
	return 0
}

// conclude has people told at once if what they were told is over returns before
// its lane closes. A return is otherwise no news.
func (e Delivered) conclude(s *step) {
	if !e.Job.saidOver {
		return
	}
	for i := range s.Lanes {
		l := &s.Lanes[i]
		justRecorded := l.recorded[0] == e.Job.Owner && l.announcedAt.Equal(s.now)
		if justRecorded && l.Open() && !l.owes() {
			l.reassertAt = s.now
		}
	}
}
