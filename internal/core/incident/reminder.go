package incident

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
)

const (
	// minRetellDelay keeps a refused announcement from being tried in a loop.
	minRetellDelay = time.Minute
	// minRetriggerDelay keeps an outage from using up a pager's budget where resolve_after is short.
	minRetriggerDelay = 10 * time.Second
)

// remind announces an open lane again: because its destination may not know that it
// is open, or because the lane has a reminder due.
func (l *laneStep) remind() {
	s := l.s
	if s.env.CutOff && l.marks.has(markBegan) {
		l.unshared = true
		if l.hearsay() || !l.traits.Edits && l.Desk.Current() != nil {
			l.doubt(when.Latest(l.closableAt(), s.now))
		}
	}
	if s.due(l.retellAt()) {
		l.marks, l.doubtAt = l.marks|markReminded, time.Time{}
		l.retell()
		l.log(TimelineEntry{cause: causeReasserted, Severity: l.Severity})
	} else if l.takesReminders() {
		if reminder, due := l.RemindIfDue(l.demand(), l.restraint()); due {
			l.carryOut(reminder)
		}
	}
	// The replicas that have the store may resolve the key at any time, since they do not hear what this one does.
	if s.env.CutOff && (l.unshared || l.marks.has(markHeard)) && l.traits.Keyed && !l.Folded() {
		l.doubt(s.now.Add(max(l.Policy.ResolveAfter, minRetriggerDelay)))
	}
}

// retell opens the lane afresh, as what fires now, if nothing is open: a reminder would end with its problem.
func (l *laneStep) retell() {
	if l.Desk.Current() != nil || !l.GivenUpAt.IsZero() {
		l.announce(notification.Remind, "", false)
		return
	}
	l.Desk.Tend(l.s.now, true) // a late page of an earlier episode must close before its key opens anew
	if l.want.Level < l.Severity {
		l.carryOut(l.Lower(l.want.Level))
	}
	l.announce(notification.Open, "", false)
}

func (l *laneStep) reminderAt() time.Time {
	if !l.takesReminders() {
		return l.retellAt()
	}
	return when.Earliest(l.retellAt(), l.NewsAt(l.demand(), l.restraint()))
}

// takesReminders is false for a folded lane, whose storm has them.
func (l *laneStep) takesReminders() bool { return l.Open() && !l.Folded() && !l.Acknowledged.Snoozed }

func (l *laneStep) restraint() lane.Restraint {
	r := lane.Restraint{OnlyNews: l.Acknowledged.Active() || !l.Remote.Resolved.At.IsZero() || l.Remote.reopened}
	if l.traits.LimitsTriggers {
		r.RoutineAt, r.NewsAt = l.Desk.Budget.RoutineAt(l.Cooldown.Since), l.Desk.Budget.SpareAt(l.Cooldown.Since)
	}
	return r
}

// retellAt is when a lane that fires is announced again because no ticket is surely open, or zero.
func (l *laneStep) retellAt() time.Time {
	d := &l.Desk
	owed := d.Owed.Kind != 0 || d.Lease.Page.Kind != 0
	if !l.Open() || l.want.Active == 0 || owed || l.address.awaitsGroup || l.Acknowledged.Snoozed || !l.Remote.Resolved.At.IsZero() {
		return time.Time{}
	}
	at := l.doubtAt
	switch {
	case l.Folded() || d.Sure():
	case l.GivenUpAt.IsZero():
		at = when.Latest(l.s.now, l.s.settleAt)
	default:
		at = l.GivenUpAt.Add(max(l.Policy.MaxHold, minRetellDelay))
	}
	if at.IsZero() || d.Current() == nil {
		return at
	}
	return when.Latest(at, l.restraint().NewsAt)
}

// doubt has an open lane announced again at some time, unless it is before then.
func (l *laneStep) doubt(at time.Time) {
	if l.Open() {
		l.doubtAt = when.Earliest(l.doubtAt, at)
	}
}

// doubtIfUnseenEnd triggers again within max_hold where the lane may have been
// closed without the record showing it, as after a restore from a backup. Only a
// keyed destination is always told: there a repeat wakes nobody if the incident is open.
func (l *laneStep) doubtIfUnseenEnd() {
	s := l.s
	missedEnd := s.payload.MissedEnd && l.marks.has(markNews)
	returnedLate := l.want.Level != 0 && !l.Recovery.ClearSince.IsZero() && s.due(l.Recovery.ClearSince.Add(l.Policy.ResolveAfter))
	mayBeLost := missedEnd && l.OpenedAt.Before(s.env.UnsureUntil) && !s.due(s.env.UnsureUntil.Add(l.Policy.Cooldown))
	mayBeLost = mayBeLost || returnedLate && s.settling() // the closing may be in another replica's journal
	if ((missedEnd || returnedLate) && l.traits.Keyed || mayBeLost) && !l.Folded() {
		l.doubt(when.Latest(l.Cooldown.Since.Add(l.want.Policy.MaxHold), s.now))
	}
}

// hearsay reports whether a scratch copy takes the lane to be open only from before the outage.
func (l *laneStep) hearsay() bool {
	if l.Folded() {
		return !l.knownOpenAt.IsZero()
	}
	t := l.Desk.Current()
	return t != nil && l.Desk.Hearsay(t)
}

// closableAt is the earliest that the replicas with the store can have closed a lane. They close it
// by its key, or by a receipt that they have from before the outage.
func (l *laneStep) closableAt() time.Time {
	known := cmp.Or(l.knownOpenAt, l.OpenedAt)
	if !l.traits.Edits { // each announcement opens it again
		known = when.Latest(known, l.announcedAt())
	}
	return known.Add(l.Policy.ResolveAfter)
}

// needsOwnMessage reports whether a scratch copy must post afresh: nobody reads a reply to a message that
// says "resolved". A rise does so at once, since it notifies anyway, and a later post would be a second time.
func (l *laneStep) needsOwnMessage(kind notification.Kind) bool {
	return l.hearsay() && (l.s.due(l.closableAt()) || l.traits.Edits && kind == notification.Escalate)
}
