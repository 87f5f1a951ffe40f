package incident

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/internal/wire"
)

// An improvement (a lane unwanted, wanted less, or no longer holding) is believed
// once it has lasted for resolve_after. An outage starts that wait afresh, since
// a journal may hold a newer report.

const (
	// maxDeferrals is how many more times resolve_after outages can add, so that
	// one replica with a bad link cannot keep everything open.
	maxDeferrals = 2
	// minDeferral leaves a handover some time where resolve_after is zero.
	minDeferral = time.Second
)

// improvedSince is when the oldest improvement that has yet to be believed began, or zero.
func (l *Lane) improvedSince() time.Time {
	if l.wanted.level == 0 {
		return earliest(l.lapsedAt, l.UnwantedSince)
	}
	return earliest(l.lapsedAt, l.lowSince)
}

// overdue reports whether an improvement has lasted for resolve_after.
func (s *step) overdue(l *Lane, since time.Time) bool {
	return !since.IsZero() && s.due(since.Add(l.Policy.ResolveAfter))
}

// confirmedAt is the earliest that an improvement which began at since is
// believed, or zero if it is not going to be.
func (s *step) confirmedAt(l *Lane, since time.Time) time.Time {
	if since.IsZero() || s.env.Provisional {
		return time.Time{}
	}
	lasted, deferral := since.Add(l.Policy.ResolveAfter), max(l.Policy.ResolveAfter, minDeferral)
	if !s.due(lasted) {
		return lasted
	}
	settled := latest(since, wire.Rounded(s.env.OutageEnd)).Add(l.Policy.ResolveAfter)
	if s.env.InOutage {
		settled = s.now.Add(deferral)
	}
	// The cap counts from a step on the store, so one long outage does not use it up.
	limit := latest(lasted, cmp.Or(l.deferredAt, s.now)).Add(maxDeferrals * deferral)
	return earliest(settled, limit)
}

// noteDeferral runs once the lane has decided, so what is overdue has been put off.
func (s *step) noteDeferral(l *Lane) {
	if s.env.Provisional || !s.overdue(l, l.improvedSince()) {
		l.deferredAt = time.Time{}
	} else if l.deferredAt.IsZero() {
		l.deferredAt = s.now
	}
}
