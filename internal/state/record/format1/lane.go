package format1

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// oldLane is a lane in format 1, which had a queue of items in place of tickets.
type oldLane struct {
	lane.Lane
	Desk        ticket.Desk
	destination string
	// copied is what needs no conversion, but for doubtAt and the lane's Fold and Remote.
	copied, fold, remote fields
	doubtAt              time.Time

	key   ticket.Key
	items []item
	order []keyOrder

	announced, assumed                   bool
	announcedAt, escalatedAt, answeredAt time.Time
	receipt                              notification.Receipt
	postedBy                             ticket.Owner
}

type item struct {
	ticket.Page
	sequence        ticket.Owner
	receipt         notification.Receipt
	tried, leftover bool
}

// keyOrder is the last two events of a key at a pager.
type keyOrder struct {
	key                          ticket.Key
	open                         bool
	lastAt, oppositeAt, resendAt time.Time
}

func (r *reader) lane() *oldLane {
	l := new(oldLane)
	c, d := r.Codec, &l.Desk
	var standIn, feed bool
	var settledAt time.Time
	wire.String(c, &l.destination)
	l.copied = r.texts(4, 6, 8)
	wire.String(c, &l.receipt)
	r.unmarshal(r.policy(), func(x *wire.Fields) { policy.Wire(&l.Policy, x) })
	wire.Int(c, &l.Severity)
	wire.Int(c, &l.key.Level)
	wire.Int(c, &l.Cooldown.Level)
	wire.Int(c, &l.Recovery.Ending)
	wire.Int(c, &d.Budget.Triggers)
	wire.Int(c, &d.Lease.Owner)
	wire.Int(c, new(ticket.Owner))
	wire.Int(c, new(ticket.Owner))
	wire.Int(c, &l.postedBy)
	c.Times(&l.OpenedAt, &l.Cooldown.Since, &l.ClosedAt, &l.Cooldown.Until, &l.Hold.Until, &l.Recovery.ClearSince,
		&l.Hold.Since, &l.Hold.LapsedAt, &l.Recovery.LowSince, &l.doubtAt, &d.Lease.Until, &settledAt, &l.announcedAt)
	c.Flags(&l.News.Any, &l.announced, &l.assumed, &standIn, &feed)
	c.Times(&d.Trouble.Since, &d.Trouble.RetryAt)
	wire.Int(c, &d.Trouble.Attempts)
	wire.Int(c, &d.Trouble.Refusals)
	wire.String(c, &d.Trouble.Error)
	wire.Slice(c, &l.items, (*item).read)
	wire.Slice(c, &l.order, func(o *keyOrder, c *wire.Codec) {
		wire.Int(c, &o.key.Level)
		c.Flags(&o.open)
		c.Times(&o.lastAt, &o.oppositeAt, &o.resendAt)
	})
	l.copied = join(l.copied, marshal(func(x *wire.Fields) {
		x.Bool(5, &feed)
		x.Time(7, &settledAt)
		x.Bool(9, &standIn)
	}))
	return l
}

func (it *item) read(c *wire.Codec) {
	wire.Int(c, &it.Kind)
	wire.Int(c, &it.Severity)
	wire.Int(c, &it.Previous)
	wire.Int(c, &it.Ending)
	wire.Int(c, &it.sequence)
	wire.Int(c, &it.Key.Level)
	wire.String(c, &it.Note)
	wire.String(c, &it.receipt)
	c.Times(&it.At, &it.Since, &it.NewsSince, &it.UntoldSince)
	c.Flags(&it.Echo, &it.tried, &it.FellBack, &it.leftover)
}

func (l *oldLane) readTagged(r *reader, tagged fields) {
	for i := range l.items {
		r.unmarshal(tagged.take(1), l.items[i].readTagged)
	}
	l.fold, l.remote = tagged.take(13), tagged.take(20)
	l.copied = join(l.copied, nested(11, tagged.take(12)), nested(16, tagged.take(21)), number(10, tagged.number(40)))
	r.unmarshal(tagged, func(x *wire.Fields) {
		x.Time(2, &l.Recovery.DeferredAt)
		wire.Nested(x, 3, &l.Policy, policy.Wire)
		x.Time(4, &l.Flap.CalmAt)
		x.Duration(5, &l.Flap.Needed)
		wire.Number(x, 6, &l.News.Told)
		wire.Number(x, 7, &l.News.Untold)
		x.Time(8, &l.News.Since)
		wire.Number(x, 9, &l.News.Rounds)
		wire.Number(x, 10, &l.Size.Members)
		x.Time(11, &l.Size.PagedAt)
		x.Time(14, &l.answeredAt)
		x.Time(16, &l.escalatedAt)
	})
}

func (it *item) readTagged(x *wire.Fields) {
	var acknowledges bool
	wire.Number(x, 1, &it.SpreadFrom)
	x.Bool(2, &it.Gated)
	x.Time(3, &it.GateOpens)
	x.Duration(4, &it.HeldFor)
	if x.Bool(5, &acknowledges); acknowledges {
		it.Kind = notification.Acknowledge
	}
}

// These are the tags of Fold.Storm and Remote.Resolved.At.
const tagStorm, tagResolvedAt = 1, 4

// convert starts from what had been delivered, and decides on each queued item again.
func (l *oldLane) convert(since time.Time) fields {
	d, triggers := &l.Desk, l.Desk.Budget.Triggers
	d.Style.Edits = l.receipt != ""
	if fold := l.fold; len(fold.take(tagStorm)) > 0 { // its doubtAt was when it reports next
		l.fold, l.doubtAt = join(number(10, millis(l.doubtAt)), number(11, uint64(l.Severity)), l.fold), time.Time{}
	}
	l.convertDelivered()
	for _, it := range l.items {
		l.convertItem(it)
	}
	if !l.answeredAt.IsZero() {
		d.Answer(l.answeredAt, !slices.ContainsFunc(l.items, func(it item) bool { return it.Kind == notification.Acknowledge }), l.answeredAt)
	}
	d.Key, d.Want, d.Budget = l.key, ticket.Want{Level: l.Severity, Since: since}, ticket.Budget{Since: l.OpenedAt, Triggers: triggers}
	if next, found := d.Next(); found {
		d.Trouble.Kind, d.Trouble.Stamp = next.Kind, next.Stamp
	}
	return join(nested(1, fields(l.destination)), nested(2, marshal(l.Wire)), nested(3, marshal(d.Wire)),
		number(12, millis(l.doubtAt)), nested(14, l.fold), nested(15, l.remote), l.copied)
}

func (l *oldLane) convertDelivered() {
	d := &l.Desk
	for _, o := range l.order {
		if !o.open && !o.resendAt.IsZero() { // its resolve is to be repeated
			d.Note(l.delivered(ticket.ID{Key: o.key}, l.Cooldown.Level, o.oppositeAt))
			d.CloseAgain(ticket.ID{Key: o.key}, notification.Resolved, o.lastAt)
			d.Note(ticket.Ticket{ID: ticket.ID{Key: o.key}, Closed: d.Tick(o.lastAt)})
		}
	}
	// A journal's assumed lane is only what its replica last saw in the store.
	if l.announcedAt.IsZero() && (!l.announced || l.assumed) {
		return
	}
	own := item{Page: ticket.Page{Request: ticket.Request{Key: l.key, Severity: l.Severity}}}
	if i := slices.IndexFunc(l.items, func(it item) bool { return it.Kind != notification.Notice && !it.leftover && !it.Echo }); i >= 0 {
		own = l.items[i]
	}
	if own.Kind == notification.Open {
		return // what is open has a closing of its own in the queue
	}
	id, level := ticket.ID{Key: own.Key}, cmp.Or(own.Previous, own.Severity, l.Cooldown.Level)
	if l.receipt != "" {
		id.Post = l.postedBy
	}
	t := l.delivered(id, level, cmp.Or(l.announcedAt, l.OpenedAt))
	t.Receipt.Value, t.Raised = l.receipt, ticket.StampOf(l.escalatedAt)
	t.Size = ticket.Size{PagedAt: ticket.StampOf(l.Size.PagedAt), Members: l.Size.Members}
	if l.Open() && l.OpenedAt.Before(l.announcedAt) && !slices.ContainsFunc(l.items, func(it item) bool { return it.Kind == notification.Close }) {
		t.Decided, t.Opened = ticket.StampOf(l.OpenedAt), ticket.StampOf(l.OpenedAt)
	}
	for _, o := range l.order {
		if o.key == id.Key && o.open && !o.resendAt.IsZero() {
			t.Closed = ticket.StampOf(o.oppositeAt) // its trigger is to be repeated
		}
	}
	d.Note(t)
	switch closed := (ticket.Ticket{ID: id, Closed: d.Tick(l.ClosedAt)}); {
	case !l.announced || l.remote.number(tagResolvedAt) != 0:
		d.Note(closed)
	case !l.Open() && own.Kind == 0:
		closed.Abandoned = closed.Closed
		d.Note(closed)
	}
}

// delivered returns a ticket that was opened at some time.
func (l *oldLane) delivered(id ticket.ID, level routing.Severity, at time.Time) ticket.Ticket {
	opened := ticket.StampOf(at) + 1 // after a closing of the same millisecond
	t := ticket.Ticket{ID: id, Decided: opened - 1, Opened: opened, Worded: opened}
	t.Announced[min(max(level, routing.Info), routing.Critical)-1] = t.Opened
	return t
}

func (l *oldLane) convertItem(it item) {
	d := &l.Desk
	d.Want.Since, d.Key = it.Since, it.Key
	switch {
	case it.Kind == notification.Notice:
		d.Notify(it.Severity, it.Note, it.At)
	case it.Kind == notification.Refresh:
		d.Reword(it.At, 0)
	case it.Kind == notification.Close && (it.leftover || it.Echo):
		id := ticket.ID{Key: it.Key}
		if it.receipt != "" {
			id.Post = 2 * it.sequence // a worker's is odd
		}
		d.Note(ticket.Ticket{ID: id, Receipt: ticket.Receipt{Value: it.receipt}, Retired: ticket.Retirement{Stamp: 1, Severity: it.Severity}})
		d.CloseAgain(id, it.Ending, it.At)
	case it.Kind == notification.Close:
		d.End(it.Ending, it.Severity, it.At)
	case it.Announces():
		it.Echo, it.ClosesFirst, it.GateOpens = false, l.Policy.Escalation == routing.Reopen, cmp.Or(it.GateOpens, it.At)
		page := d.Owe(it.Page, it.At)
		d.Owed.UntoldSince = when.Earliest(d.Owed.UntoldSince, it.UntoldSince)
		if it.tried && it.Kind == notification.Open && l.receipt == "" {
			d.Note(ticket.Ticket{ID: ticket.ID{Key: it.Key}, Decided: page.Stamp, Doubted: d.Tick(it.At)})
		}
	}
}
