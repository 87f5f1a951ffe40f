// Package policy is what members and lanes both know of a route's policy.
package policy

import (
	"cmp"

	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// Want is what an incident's members ask of a lane.
type Want struct {
	// Level is zero if the lane is not wanted. Active is the same, leaving out the
	// members that are muted or unconfirmed: those keep a lane open, and open none.
	Level, Active          routing.Severity
	Policy                 routing.Policy
	Members, ActiveMembers int
	// ByReceiver says that the lane may be in a mute interval of Alertmanager, which
	// shows only in that its receiver sends no webhook.
	ByReceiver bool
}

// Add takes in members at one level. It does not count them.
func (w *Want) Add(level routing.Severity, inactive bool, policy routing.Policy) {
	active := level
	if inactive {
		active = 0
	}
	if cmp.Or(cmp.Compare(active, w.Active), cmp.Compare(level, w.Level), CompareUrgency(policy, w.Policy)) > 0 {
		w.Policy = policy
	}
	w.Level, w.Active = max(w.Level, level), max(w.Active, active)
}

// CompareUrgency is positive if a keeps quiet for less time than b. Between equally
// severe alerts, that policy wins.
func CompareUrgency(a, b routing.Policy) int {
	return cmp.Or(cmp.Compare(b.MaxHold, a.MaxHold), cmp.Compare(b.Cooldown, a.Cooldown))
}

// Wire lists the stored fields of a policy.
func Wire(p *routing.Policy, x *wire.Fields) {
	x.Duration(1, &p.MaxResolveAfter)
	x.Duration(2, &p.NewsAfter)
	x.Float(3, &p.Spread.Factor)
	wire.Number(x, 4, &p.Spread.MinMembers)
	x.Duration(5, &p.Spread.Settle)
	wire.Number(x, 6, &p.Storm.After)
	x.Duration(7, &p.Storm.Window)
	x.Duration(8, &p.Storm.Gather)
	wire.Text(x, 9, &p.Storm.By)
	x.Duration(10, &p.Wait)
	x.Duration(11, &p.AckTimeout)
	x.Duration(12, &p.Cooldown)
	x.Duration(13, &p.MaxHold)
	x.Duration(14, &p.ResolveAfter)
	x.Duration(15, &p.RemindEvery)
	x.Duration(16, &p.StaleAfter)
	wire.Text(x, 17, &p.Escalation)
}
