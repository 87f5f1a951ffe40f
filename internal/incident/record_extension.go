package incident

import "github.com/alertgate/alertgate/internal/wire"

// The tagged fields of a record. To add one, give it the next free tag of its
// type, and set it in extendedSample. An earlier release may strip it at any
// time, from the header or from one member alone, and that must lose no page.

func (inc *Incident) extend(x *wire.Extension) {
	wire.Each(x, 1, inc.Lanes, (*Lane).extend)
	wire.Each(x, 2, inc.parked, (*Lane).extend)
	wire.Each(x, 3, inc.routes, (*route).extend)
	wire.Each(x, 4, inc.surplus, (*member).extend)
	wire.Each(x, 5, inc.Losses, (*Loss).extend)
	wire.Nested(x, 6, &inc.latest, (*Entry).extend)
	x.Bool(7, &inc.detached)
	x.Rest(&inc.unknown)
}

func (l *Lane) extend(x *wire.Extension) {
	wire.Each(x, 1, l.Outbox, (*Item).extend)
	x.Time(2, &l.deferredAt)
	x.Rest(&l.unknown)
}

func (it *Item) extend(x *wire.Extension) { x.Rest(&it.unknown) }

func (r *route) extend(x *wire.Extension) {
	wire.Each(x, 1, r.legs, (*leg).extend)
	x.Rest(&r.unknown)
}

func (l *leg) extend(x *wire.Extension) {
	wire.Number(x, 1, &l.level)
	x.Rest(&l.unknown)
}

func (m *member) extend(x *wire.Extension) {
	wire.Each(x, 1, m.signals, (*signal).extend)
	x.Rest(&m.unknown)
}

func (sig *signal) extend(x *wire.Extension) { x.Rest(&sig.unknown) }

func (l *Loss) extend(x *wire.Extension) { x.Rest(&l.unknown) }

func (e *Entry) extend(x *wire.Extension) { x.Rest(&e.unknown) }
