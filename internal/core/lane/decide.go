package lane

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// turn is one call of Decide.
type turn struct {
	*Lane
	d       *Demand
	decided []Decision
}

func (t *turn) add(d Decision)           { t.decided = append(t.decided, d) }
func (t *turn) due(timer time.Time) bool { return when.Due(timer, t.d.Now) }

// Decide opens, raises, holds, lowers or closes the lane, as the demand calls for.
func (l *Lane) Decide(d *Demand) []Decision {
	t := turn{Lane: l, d: d}
	if d.Level != 0 {
		l.Policy = d.Policy
	}
	l.trackNews(d)
	t.watchFlapping()
	if d.Active <= l.Severity {
		t.letHoldLapse()
	} else if !t.holds() {
		t.decided = append(t.decided, l.Raise(d.Active, d)...)
	}
	if l.Open() {
		t.lowerOrClose()
	}
	t.watchSpread(slices.ContainsFunc(t.decided, func(d Decision) bool { return d.Kind == Opens || d.Kind == Escalates }))
	l.noteDeferral(d)
	return t.decided
}

// Raise opens or escalates the lane, whatever would hold it.
func (l *Lane) Raise(level routing.Severity, d *Demand) (decided []Decision) {
	page := Decision{Kind: Escalates, Level: level, Previous: l.Severity, WasHeld: !l.Hold.Since.IsZero()}
	if page.WasHeld {
		page.Duration, page.Until = d.Now.Sub(l.Hold.Since), l.Hold.Until
	}
	if l.Open() && d.Reopens {
		decided = append(decided, l.Close(notification.Escalated, d.Now))
	}
	if !l.Open() {
		page.Kind, l.OpenedAt, l.News = Opens, d.Now, News{}
	}
	l.Severity, l.Hold = level, Hold{}
	page.NewsSince = l.Announce(d)
	return append(decided, page)
}

// Announce starts the cooldown afresh, and takes every member to have been named.
// It returns the time of the announcement before.
func (l *Lane) Announce(d *Demand) (previous time.Time) {
	previous = l.Cooldown.Since
	l.Cooldown = Cooldown{Since: d.Now, Until: d.Now.Add(l.Policy.Cooldown), Level: l.Severity}
	l.ForgetNews(d.Sequence)
	return previous
}

// holds starts or continues a hold. It reports false if there is none, or once it is over.
func (t *turn) holds() bool {
	d, h := t.d, t.Hold
	held := Decision{Kind: Holds, Level: d.Active, Fresh: h.Until.IsZero()}
	since := when.Earliest(h.Since, d.Since, d.Now)
	// A page that outlived its problem waits behind all others, and has told nobody. The new page takes its place.
	untold := !t.Open() && d.Page == Waiting
	if t.Cooldown.holdsBack(d.Active, d.Now) && !d.Urgent && !untold {
		// A member with a shorter max_hold may have joined since.
		held.Until = when.Earliest(t.Cooldown.Until, since.Add(t.Policy.MaxHold))
	}
	if d.Now.Before(d.NotBefore) {
		held.Kind, held.Until = Waits, when.Latest(held.Until, d.NotBefore)
	} else if !held.Fresh && !held.Until.IsZero() {
		held.Until = when.Earliest(held.Until, h.Until) // a reminder does not lengthen it
	}
	if !d.Now.Before(held.Until) {
		return false
	}
	if !h.Running() || held.Kind == Waits && !held.Until.Equal(h.Until) {
		t.add(held)
	}
	t.Hold = Hold{Since: since, Until: held.Until}
	return true
}

// WaitEnds returns when the route's wait lets a closed lane open.
func (l *Lane) WaitEnds(d *Demand) time.Time {
	return when.Earliest(l.Hold.Since, d.Since, d.Now).Add(d.Policy.Wait)
}

// letHoldLapse stops a hold that is no longer wanted, and forgets it after resolve_after.
func (t *turn) letHoldLapse() {
	if t.Hold.Running() {
		t.Hold.LapsedAt = t.d.Now
		t.add(Decision{Kind: HoldLapses})
	}
	if t.due(t.believedAt(t.Hold.LapsedAt, t.d)) {
		t.Hold = Hold{}
	}
}

// lowerOrClose acts on an open lane once less has been wanted of it for resolve_after.
func (t *turn) lowerOrClose() {
	d, r := t.d, &t.Recovery
	if d.Level >= t.Severity {
		r.LowSince = time.Time{}
	} else {
		r.LowSince = cmp.Or(r.LowSince, d.Now)
	}

	switch {
	case d.Level != 0:
		if !r.ClearSince.IsZero() {
			r.ClearSince = time.Time{}
			t.add(Decision{Kind: Returns})
		}
		if t.due(t.believedAt(r.LowSince, d)) {
			t.add(t.Lower(d.Level))
		}
		return
	case d.Moved != 0 && !d.Caution.CutOff:
		t.add(t.Close(d.Moved, d.Now))
		return
	case r.ClearSince.IsZero():
		r.ClearSince, r.Ending = d.Now, d.Ending
		t.add(Decision{Kind: Recovers, Until: d.Now.Add(t.CloseAfter())})
	}
	if t.due(t.believedAt(r.ClearSince, d)) {
		if d.Caution.Silent {
			r.Ending = notification.Expired
		}
		t.add(t.Close(r.Ending, d.Now))
	}
}

// Lower lowers an open lane, which notifies nobody.
func (l *Lane) Lower(level routing.Severity) Decision {
	l.Severity, l.Recovery.LowSince = level, time.Time{}
	return Decision{Kind: Lowers, Level: level}
}

// Close closes an open lane. Its cooldown runs on.
func (l *Lane) Close(ending notification.Ending, now time.Time) Decision {
	closed := Decision{Kind: Closes, Level: l.Severity, Ending: ending}
	l.Severity, l.ClosedAt, l.News.Any = 0, now, false
	l.Recovery.ClearSince, l.Recovery.LowSince = time.Time{}, time.Time{}
	return closed
}

// WakeAt is when the lane must decide again if the demand stays the same, or zero.
func (l *Lane) WakeAt(d *Demand) time.Time {
	at := l.believedAt(l.improvedSince(d), d)
	if l.Hold.Running() {
		at = when.Earliest(at, l.Hold.Until)
	}
	return at
}
