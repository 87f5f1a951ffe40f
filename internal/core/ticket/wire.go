package ticket

import "github.com/alertgate/alertgate/internal/core/wire"

// Wire lists the stored fields.
func (d *Desk) Wire(x *wire.Fields) {
	x.Bool(1, &d.Style.Keyed)
	x.Bool(2, &d.Style.Edits)
	x.Bool(3, &d.Style.Unordered)
	wire.Number(x, 4, &d.Want.Level)
	x.Time(5, &d.Want.Since)
	d.Key.Wire(x, 6, 22)
	wire.List(x, 7, &d.Tickets, (*Ticket).Wire)
	wire.Nested(x, 8, &d.Ended, (*Retirement).wire)
	wire.Nested(x, 9, &d.Owed, (*Page).wire)
	wire.List(x, 10, &d.Notices, (*Request).wire)
	wire.Number(x, 11, &d.Lease.Owner)
	x.Time(12, &d.Lease.Until)
	wire.Nested(x, 13, &d.Lease.Page, (*Page).wire)
	wire.Nested(x, 14, &d.Trouble, (*Trouble).wire)
	x.Time(15, &d.Budget.Since)
	wire.Number(x, 16, &d.Budget.Triggers)
	wire.Number(x, 17, &d.Reworded)
	x.Time(18, &d.EditAt)
	x.Time(19, &d.EchoesDue)
	wire.Number(x, 20, &d.CutOffAt)
	wire.Number(x, 21, &d.Clock)
}

// Wire lists the stored fields.
func (t *Ticket) Wire(x *wire.Fields) {
	t.Key.Wire(x, 1, 31)
	wire.Number(x, 2, &t.Post)
	wire.Number(x, 3, &t.Decided)
	wire.Number(x, 4, &t.Opened)
	for i := range t.Announced {
		wire.Number(x, 5+wire.Tag(i), &t.Announced[i])
	}
	wire.Number(x, 9, &t.Raised)
	wire.Number(x, 10, &t.Worded)
	wire.Number(x, 11, &t.Edited)
	wire.Nested(x, 12, &t.Retired, (*Retirement).wire)
	wire.Number(x, 13, &t.Closed)
	wire.Number(x, 14, &t.Abandoned)
	wire.Number(x, 15, &t.Doubted)
	wire.Number(x, 16, &t.Answered)
	wire.Number(x, 17, &t.Unanswered)
	wire.Number(x, 18, &t.Acknowledged)
	wire.Number(x, 19, &t.Receipt.Stamp)
	wire.Text(x, 20, &t.Receipt.Value)
	wire.Number(x, 21, &t.Size.PagedAt)
	wire.Number(x, 22, &t.Size.Members)
	for i := range t.Tried {
		wire.Number(x, 23+wire.Tag(i), &t.Tried[i])
	}
	for i := range t.Unheard {
		wire.Number(x, 27+wire.Tag(i), &t.Unheard[i])
	}
}

func (r *Retirement) wire(x *wire.Fields) {
	wire.Number(x, 1, &r.Stamp)
	x.Time(2, &r.At)
	wire.Number(x, 3, &r.Ending)
	wire.Number(x, 4, &r.Severity)
	x.Time(5, &r.Since)
}

func (r *Request) wire(x *wire.Fields) {
	wire.Number(x, 1, &r.Kind)
	r.Key.Wire(x, 2, 12)
	wire.Number(x, 3, &r.Stamp)
	x.Time(4, &r.At)
	wire.Number(x, 5, &r.Severity)
	wire.Number(x, 6, &r.Previous)
	wire.Text(x, 7, &r.Note)
	x.Time(8, &r.Since)
	x.Time(9, &r.NewsSince)
	wire.Number(x, 10, &r.SpreadFrom)
	x.Duration(11, &r.HeldFor)
}

func (p *Page) wire(x *wire.Fields) {
	wire.Nested(x, 1, &p.Request, (*Request).wire)
	x.Bool(2, &p.ClosesFirst)
	x.Time(3, &p.UntoldSince)
	x.Bool(4, &p.FellBack)
	x.Bool(5, &p.Gated)
	x.Time(6, &p.GateOpens)
	x.Bool(7, &p.Replayed)
}

func (t *Trouble) wire(x *wire.Fields) {
	x.Time(1, &t.Since)
	wire.Text(x, 2, &t.Error)
	wire.Number(x, 3, &t.Kind)
	wire.Number(x, 4, &t.Stamp)
	wire.Number(x, 5, &t.Attempts)
	wire.Number(x, 6, &t.Refusals)
	x.Time(7, &t.RetryAt)
}
