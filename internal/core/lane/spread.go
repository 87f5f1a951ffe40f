package lane

import (
	"time"

	"github.com/alertgate/alertgate/routing"
)

// Size is the most members that a lane had within settle of its last page.
type Size struct {
	Members int
	PagedAt time.Time
}

// HasSpread reports whether growing from one size to another is worth a page.
func HasSpread(rule routing.Spread, from, to int) bool {
	return rule.Factor > 0 && to >= rule.MinMembers && float64(to) >= rule.Factor*float64(from)
}

// watchSpread pages again when a lane has grown to a multiple of its size.
func (t *turn) watchSpread(justPaged bool) {
	rule, members, now := t.Policy.Spread, t.d.ActiveMembers, t.d.Now
	switch {
	case rule.Factor == 0 || !t.Open():
		t.Size = Size{}
	case t.Size.PagedAt.IsZero() || justPaged:
		t.Size = Size{members, now}
	// A page that still waits is worded when it is sent, so it will count them.
	case !t.due(t.Size.PagedAt.Add(rule.Settle)) || t.d.Page == Waiting || t.Size.Members == 0:
		t.Size.Members = max(t.Size.Members, members)
	case t.d.Page == Delivered && HasSpread(rule, t.Size.Members, members):
		t.add(Decision{Kind: Spreads, Level: t.Severity, Previous: t.Severity, SpreadFrom: t.Size.Members, NewsSince: t.Announce(t.d)})
		t.Size = Size{members, now}
	}
}
