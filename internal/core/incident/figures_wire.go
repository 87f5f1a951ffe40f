package incident

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// Wire lists the stored fields, except ID and Labels, which package report keeps apart. Tags 1 to 3 are not its own.
func (e *Episode) Wire(x *wire.Fields) {
	x.Time(4, &e.Began)
	x.Time(5, &e.Cleared)
	x.Time(6, &e.Ended)
	x.Bool(7, &e.CutShort)
	x.Bool(8, &e.Storm)
	wire.List(x, 9, &e.Alerts, func(l *members.Labels, x *wire.Fields) { wire.Text(x, 1, l) })
	wire.List(x, 10, &e.omitted, func(name *model.LabelName, x *wire.Fields) { wire.Text(x, 1, name) })
	wire.List(x, 11, &e.Destinations, func(d *Reached, x *wire.Fields) {
		wire.Text(x, 1, &d.Name)
		wire.Number(x, 2, &d.About)
		x.Time(3, &d.Since)
		x.Time(4, &d.Cleared)
		x.Time(5, &d.Notified)
		x.Time(6, &d.Acknowledged)
		x.Bool(7, &d.Paged)
		x.Bool(8, &d.Unwatched)
		x.Bool(9, &d.spent)
	})
	wire.List(x, 12, &e.Counts, func(n *Count, x *wire.Fields) {
		wire.Number(x, 1, &n.Kind)
		x.Time(2, &n.At)
		wire.Number(x, 3, &n.Destination)
		wire.Number(x, 4, &n.About)
		x.Bool(5, &n.Added)
	})
	if x.Reading() {
		e.dropStrayCounts()
	}
}

// ReadPositional reads a row as format 1 has it, with one acknowledgement for all destinations.
func (e *Episode) ReadPositional(c *wire.Codec) {
	var acknowledged time.Time
	c.Times(&e.Began, &acknowledged, &e.Cleared, &e.Ended)
	c.Flags(&e.CutShort)
	wire.Slice(c, &e.Destinations, func(d *Reached, c *wire.Codec) {
		wire.String(c, &d.Name)
		c.Times(&d.Notified)
		c.Flags(&d.Paged)
		d.Acknowledged = acknowledged
	})
	wire.Slice(c, &e.Counts, func(n *Count, c *wire.Codec) {
		if wire.Int(c, &n.Kind); n.Kind == savedAnywhereToo {
			n.Kind = SavedAnywhere
		}
		c.Times(&n.At)
		wire.Int(c, &n.Destination)
	})
	e.dropStrayCounts()
}

func (e *Episode) dropStrayCounts() {
	e.Counts = slices.DeleteFunc(e.Counts, func(n Count) bool { return n.Destination < 0 || n.Destination >= len(e.Destinations) })
}

func (e *Episode) wire(x *wire.Fields) {
	wire.Number(x, 1, &e.ID)
	wire.Text(x, 2, &e.Labels)
	var positional string
	if wire.Text(x, 3, &positional); positional == "" {
		e.Wire(x)
	} else {
		_ = wire.Decode(positional, e.ReadPositional) // damaged figures must not cost the incident its record
	}
}
