package lane

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
)

// An improvement (a lane unwanted, wanted less, or no longer holding) is believed
// once it has lasted for resolve_after, unless there is a reason for caution.

const (
	// maxDeferrals caps the delay from outages, in multiples of resolve_after, so that
	// one replica with a bad link cannot keep everything open.
	maxDeferrals = 2
	// minDeferral gives journals time to be replayed where resolve_after is zero.
	minDeferral = time.Second
	// A lane that waits for a heartbeat looks again every resolve_after, within these.
	minHeartbeatRecheck = time.Second
	maxHeartbeatRecheck = time.Minute
)

// Caution is why an improvement may not be real.
type Caution struct {
	// CutOff says that members may fire which this replica cannot know of. Nothing is believed.
	CutOff bool
	// UnsureUntil is until when a replica's journal may have held a newer report.
	// The wait of ResolveAfter starts afresh from then.
	UnsureUntil  time.Time
	ResolveAfter time.Duration
	// LacksMembersUntil is set while the store is known to have lost members that fired.
	LacksMembersUntil time.Time

	// Silent says that the heartbeat of a cleared member's source is missing. If none is,
	// BackAt is when the last of them came back.
	Silent bool
	BackAt time.Time
}

// improvedSince is when the oldest improvement that has yet to be believed began, or zero.
func (l *Lane) improvedSince(d *Demand) time.Time {
	if d.Level == 0 {
		return when.Earliest(l.Hold.LapsedAt, l.Recovery.ClearSince)
	}
	return when.Earliest(l.Hold.LapsedAt, l.Recovery.LowSince)
}

// patience is how long an improvement must last.
func (l *Lane) patience(d *Demand) time.Duration {
	if d.Level == 0 {
		return l.CloseAfter()
	}
	return l.Dips.calmNeeded(l.Policy)
}

// believedAt is the earliest that an improvement which began at since is
// believed, or zero if it is not going to be.
func (l *Lane) believedAt(since time.Time, d *Demand) time.Time {
	c := &d.Caution
	if since.IsZero() || c.CutOff {
		return time.Time{}
	}
	if l.Open() && (d.Level != 0 || l.Recovery.Ending != notification.Expired) {
		if c.Silent {
			recheck := min(max(l.Policy.ResolveAfter, minHeartbeatRecheck), maxHeartbeatRecheck)
			return when.Earliest(when.NextPeriod(since, recheck, d.Now), since.Add(l.Policy.StaleAfter))
		}
		since = when.Latest(since, c.BackAt)
	}
	lasted := when.Latest(since.Add(l.patience(d)), c.LacksMembersUntil)
	if d.Now.Before(lasted) || c.UnsureUntil.IsZero() {
		return lasted
	}
	// The cap counts from the first step after the closing fell due. No step runs
	// during an outage, so one long outage does not use it up.
	deferral := max(c.ResolveAfter, l.Policy.ResolveAfter, minDeferral)
	limit := when.Latest(lasted, cmp.Or(l.Recovery.DeferredAt, d.Now)).Add(maxDeferrals * deferral)
	return when.Earliest(c.UnsureUntil.Add(deferral), limit)
}

// noteDeferral records when an outage first delayed an improvement.
func (l *Lane) noteDeferral(d *Demand) {
	since, c := l.improvedSince(d), &d.Caution
	lasted := when.Latest(when.Latest(since, c.BackAt).Add(l.patience(d)), c.LacksMembersUntil)
	if c.CutOff || since.IsZero() || c.Silent || d.Now.Before(lasted) {
		l.Recovery.DeferredAt = time.Time{}
	} else {
		l.Recovery.DeferredAt = cmp.Or(l.Recovery.DeferredAt, d.Now)
	}
}
