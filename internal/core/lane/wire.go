package lane

import (
	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// Wire lists the stored fields.
func (l *Lane) Wire(x *wire.Fields) {
	wire.Nested(x, 1, &l.Policy, policy.Wire)
	wire.Number(x, 2, &l.Severity)
	x.Time(3, &l.OpenedAt)
	x.Time(4, &l.ClosedAt)
	x.Time(5, &l.Cooldown.Since)
	x.Time(6, &l.Cooldown.Until)
	wire.Number(x, 7, &l.Cooldown.Level)
	x.Time(8, &l.Hold.Since)
	x.Time(9, &l.Hold.Until)
	x.Time(10, &l.Hold.LapsedAt)
	x.Time(11, &l.Recovery.ClearSince)
	x.Time(12, &l.Recovery.LowSince)
	wire.Number(x, 13, &l.Recovery.Ending)
	x.Time(14, &l.Recovery.DeferredAt)
	x.Bool(15, &l.News.Any)
	wire.Number(x, 16, &l.News.Told)
	wire.Number(x, 17, &l.News.Untold)
	x.Time(18, &l.News.Since)
	wire.Number(x, 19, &l.News.Rounds)
	wire.Number(x, 20, &l.Size.Members)
	x.Time(21, &l.Size.PagedAt)
	x.Time(22, &l.Flap.CalmAt)
	x.Duration(23, &l.Flap.Needed)
	x.Time(24, &l.Dips.CalmAt)
	x.Duration(25, &l.Dips.Needed)
}
