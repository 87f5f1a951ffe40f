package lane

import (
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// Flap is what a lane has learnt from an improvement that did not last.
type Flap struct {
	CalmAt time.Time     // when the latest improvement began; it outlasts the closing or lowering
	Needed time.Duration // how long the next must last
}

// calmNeeded is how long an improvement must last to be believed.
func (f Flap) calmNeeded(p routing.Policy) time.Duration {
	return max(p.ResolveAfter, min(f.Needed, p.MaxResolveAfter))
}

// relapse ends the calm. If that was believed, the next must last twice as long.
func (f *Flap) relapse(p routing.Policy, believed bool, now time.Time) (lengthened bool) {
	if f.CalmAt.IsZero() {
		return false
	}
	calm := now.Sub(f.CalmAt)
	switch f.CalmAt = (time.Time{}); {
	case calm > p.MaxResolveAfter:
		f.Needed = 0
	case believed:
		f.Needed = max(f.Needed, 2*calm)
		return f.calmNeeded(p) > p.ResolveAfter
	}
	return false
}

// CloseAfter is how long the lane must stay clear before it closes.
func (l *Lane) CloseAfter() time.Duration { return l.Flap.calmNeeded(l.Policy) }

// Flapping reports whether that is longer than resolve_after.
func (l *Lane) Flapping() bool { return l.CloseAfter() > l.Policy.ResolveAfter }

// watchFlapping damps a problem that comes back after closing, and one that rises again after being lowered.
func (t *turn) watchFlapping() {
	if t.Policy.MaxResolveAfter <= t.Policy.ResolveAfter {
		t.Flap, t.Dips = Flap{}, Flap{}
		return
	}
	level, now := t.d.Level, t.d.Now
	if level == 0 {
		justNow := t.State() == Open || t.State() == Held
		if justNow && t.d.Ending == notification.Resolved && t.d.Moved != notification.Escalated {
			t.Flap.CalmAt = now
		}
		return
	}
	if t.Flap.relapse(t.Policy, !t.Open(), now) {
		t.add(Decision{Kind: Flaps, Duration: t.Flap.calmNeeded(t.Policy)})
	}
	switch fallen := !t.Recovery.LowSince.IsZero(); {
	case !t.Open():
		t.Dips.CalmAt = time.Time{}
	case level < t.Severity && !fallen:
		t.Dips.CalmAt = now
	case level > t.Severity || level == t.Severity && fallen:
		if t.Dips.relapse(t.Policy, level > t.Severity, now) {
			t.add(Decision{Kind: Dips, Duration: t.Dips.calmNeeded(t.Policy)})
		}
	}
}
