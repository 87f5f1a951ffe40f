package incident

import (
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// The tagged fields of a record. To add one, give it the next free tag of its
// type, and set it in extendedSample. An earlier release may strip it at any
// time, from the header or from one member alone, and that must lose no page.

func (inc *Incident) extend(x *wire.Extension) {
	wire.Each(x, 1, inc.Lanes, (*Lane).extend)
	wire.Each(x, 2, inc.parked, (*Lane).extend)
	wire.Each(x, 3, inc.routes, (*route).extend)
	wire.Each(x, 4, inc.overflow, (*member).extend)
	wire.Each(x, 5, inc.Losses, (*Loss).extend)
	wire.Nested(x, 6, &inc.timeline.latest, (*TimelineEntry).extend)
	x.Bool(7, &inc.detached)
	wire.Optional(x, 8, &inc.Storm, (*Storm).extend)
	wire.Optional(x, 9, &inc.openings, (*openings).extend)
	wire.List(x, 10, &inc.clearedFrom, func(source *BeatSource, x *wire.Extension) { wire.Text(x, 1, source) })
	wire.Nested(x, 11, &inc.Acknowledged, (*Acknowledged).extend)
	wire.List(x, 12, &inc.actions.ids, func(id *uint64, x *wire.Extension) { wire.Number(x, 1, id) })
	x.Time(13, &inc.actions.lastAt)
	wire.Nested(x, 14, &inc.parkedAcknowledgement, (*Acknowledged).extend)
	wire.Optional(x, 30, &inc.figures.current, (*Episode).extend)
	wire.List(x, 31, &inc.figures.sealed, (*Episode).extend)
	wire.Number(x, 32, &inc.figures.lateBy)
	wire.Number(x, 40, &inc.lead.id)
	wire.Number(x, 41, &inc.lead.rank)
	x.Time(42, &inc.lead.startsAt)
	wire.Optional(x, 50, &inc.sample, (*sample).extend)
	x.Rest(&inc.unknown)
}

func (l *Lane) extend(x *wire.Extension) {
	wire.Each(x, 1, l.Outbox.Items, (*Item).extend)
	x.Time(2, &l.Recovery.deferredAt)
	wire.Nested(x, 3, &l.Policy, extendPolicy)
	x.Time(4, &l.flap.calmAt)
	x.Duration(5, &l.flap.needed)
	wire.Number(x, 6, &l.news.told)
	wire.Number(x, 7, &l.news.untold)
	x.Time(8, &l.news.since)
	wire.Number(x, 9, &l.news.rounds)
	wire.Number(x, 10, &l.size.members)
	x.Time(11, &l.size.pagedAt)
	wire.Text(x, 12, &l.Recovery.WaitsFor)
	wire.Nested(x, 13, &l.Fold, (*Fold).extend)
	x.Time(14, &l.shown.at)
	x.Bool(15, &l.shown.takenBack)
	x.Time(16, &l.sent.escalatedAt)
	x.Time(17, &l.dips.calmAt)
	x.Duration(18, &l.dips.needed)
	wire.Nested(x, 20, &l.Remote, (*Remote).extend)
	wire.Nested(x, 21, &l.history, (*remoteHistory).extend)
	x.Time(40, &l.GivenUpAt)
	x.Rest(&l.unknown)
}

func (r *Remote) extend(x *wire.Extension) {
	x.Bool(1, &r.Unconfirmed)
	wire.Text(x, 2, &r.Resolved.By)
	wire.Text(x, 3, &r.Resolved.Via)
	x.Time(4, &r.Resolved.At)
	x.Time(5, &r.openedAt)
	x.Bool(6, &r.confirmed)
	x.Time(7, &r.missingSince)
	wire.Number(x, 8, &r.retriggers)
	wire.Number(x, 9, &r.repages)
	x.Bool(10, &r.heard)
	x.Rest(&r.unknown)
}

func (h *remoteHistory) extend(x *wire.Extension) {
	wire.Text(x, 1, &h.last.id)
	wire.Number(x, 2, &h.last.status)
	x.Time(3, &h.last.changedAt)
	wire.List(x, 4, &h.closings, func(c *closing, x *wire.Extension) {
		wire.Number(x, 1, &c.key)
		x.Time(2, &c.at)
		wire.Number(x, 3, &c.retries)
	})
	x.Time(5, &h.ownUntil)
	x.Rest(&h.unknown)
}

func (it *Item) extend(x *wire.Extension) {
	wire.Number(x, 1, &it.SpreadFrom)
	if x.Bool(2, &it.mayFold); it.mayFold {
		x.Time(3, &it.foldBy)
		x.Duration(4, &it.HeldFor)
	}
	// The first release would send an unknown kind as a trigger. It skips a Refresh.
	acknowledges := it.Kind == notification.Acknowledge
	if x.Bool(5, &acknowledges); acknowledges {
		it.Kind = notification.Acknowledge
	}
	x.Rest(&it.unknown)
}

// extendPolicy keeps no unknown field: a policy is the configuration's, and a
// replica stores its own with the next alert.
func extendPolicy(p *routing.Policy, x *wire.Extension) {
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
}

func (f *Fold) extend(x *wire.Extension) {
	wire.Text(x, 1, &f.Storm)
	x.Time(2, &f.since)
	x.Bool(3, &f.stormSent)
	wire.List(x, 4, &f.former, func(old *formerStorm, x *wire.Extension) {
		wire.Text(x, 1, &old.storm)
		wire.Number(x, 2, &old.ending)
	})
	wire.Number(x, 5, &f.revision)
	x.Bool(6, &f.firing)
	x.Bool(7, &f.toldElsewhere)
	x.Time(8, &f.unreportedSince)
	x.Bool(9, &f.heard)
	x.Rest(&f.unknown)
}

func (st *Storm) extend(x *wire.Extension) {
	wire.Number(x, 1, &st.Size)
	wire.Text(x, 2, &st.destination)
	wire.Number(x, 3, &st.severity)
	wire.Nested(x, 4, &st.policy, extendPolicy)
	x.Duration(5, &st.policy.Cooldown)
	x.Duration(6, &st.policy.ResolveAfter)
	x.Duration(7, &st.policy.RemindEvery)
	x.Duration(8, &st.policy.StaleAfter)
	x.Time(9, &st.began)
	x.Time(10, &st.lastAt)
	x.Bool(11, &st.gathering)
	x.Bool(12, &st.dispersed)
	wire.Number(x, 13, &st.peak)
	wire.Number(x, 14, &st.level)
	x.Time(15, &st.levelSince)
	x.Bool(16, &st.releasing)
	x.Rest(&st.unknown)
}

func (c *openings) extend(x *wire.Extension) {
	wire.Text(x, 1, &c.storm)
	x.Time(2, &c.until)
	wire.List(x, 3, &c.recent, func(o *countedOpening, x *wire.Extension) {
		wire.Number(x, 1, &o.id)
		x.Time(2, &o.at)
		x.Bool(3, &o.passed)
	})
}

func (r *route) extend(x *wire.Extension) {
	wire.Each(x, 1, r.targets, (*target).extend)
	x.Rest(&r.unknown)
}

func (l *target) extend(x *wire.Extension) {
	wire.Number(x, 1, &l.level)
	wire.Nested(x, 2, &l.Policy, extendPolicy)
	wire.Text(x, 3, &l.Via.Receiver)
	wire.Text(x, 4, &l.Via.GroupBy)
	x.Rest(&l.unknown)
}

func (m *member) extend(x *wire.Extension) {
	wire.Each(x, 1, m.alerts, (*memberAlert).extend)
	wire.Number(x, 2, &m.joined)
	x.Time(3, &m.toldUntil)
	wire.Text(x, 4, &m.folded.fingerprint)
	wire.Text(x, 5, &m.folded.rule)
	wire.Text(x, 6, &m.folded.scope)
	wire.Number(x, 7, &m.folded.revision)
	wire.Number(x, 8, &m.folded.state)
	x.Rest(&m.unknown)
}

func (alert *memberAlert) extend(x *wire.Extension) {
	wire.Text(x, 10, &alert.silence.By)
	wire.Text(x, 11, &alert.silence.Comment)
	x.Time(12, &alert.silence.Until)
	wire.Number(x, 13, &alert.replica)
	x.Rest(&alert.unknown)
}

func (l *Loss) extend(x *wire.Extension) { x.Rest(&l.unknown) }

func (e *TimelineEntry) extend(x *wire.Extension) { x.Rest(&e.unknown) }

func (a *Acknowledged) extend(x *wire.Extension) {
	wire.Text(x, 1, &a.By)
	wire.Text(x, 2, &a.Via)
	x.Time(3, &a.At)
	x.Time(4, &a.Until)
	x.Bool(5, &a.Snoozed)
	wire.Number(x, 6, &a.severity)
	wire.Text(x, 7, &a.from)
	wire.Number(x, 8, &a.members)
	x.Rest(&a.unknown)
}
