package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// Episode is the row that an episode leaves for the report.
//
// One with no Began is not counted as an incident, and only its Counts matter. It
// is a storm's, a notice's, or the earlier part of a long episode.
type Episode struct {
	// ID is the same in every copy of the row, so that it is counted once.
	ID     uint64
	Labels members.Labels

	Began        time.Time // when alertgate first heard of it
	Acknowledged time.Time // the first time
	Cleared      time.Time // zero while anything fires
	Ended        time.Time
	// CutShort says that it was closed by hand or expired, and did not clear by itself.
	CutShort bool

	Destinations []Reached
	Counts       []Count
}

// Reached is a destination that an episode was routed to.
type Reached struct {
	Name     string
	Notified time.Time // when the first announcement was delivered, if one was
	Paged    bool
}

// Count is one thing for the report to add up.
type Count struct {
	Kind        CountKind
	At          time.Time
	Destination int // an index into Episode.Destinations
}

// CountKind is stored. The zero value counts as nothing.
type CountKind uint8

const (
	// Page is a PagerDuty incident opened or raised.
	Page CountKind = iota + 1
	// Post is a message in a channel.
	Post
	// Saved is a return that stayed one incident, a hold that lapsed, or a folded opening.
	Saved
	// SavedToo is the same return or lapse at a further destination.
	SavedToo
)

// CountsAs returns Page, Post, or zero for what becomes an edit or a reply in a thread.
func CountsAs(r *ticket.Request, traits notification.Traits) CountKind {
	fresh := r.IsPage() || r.Kind == notification.Notice
	followUp := r.Kind == notification.Remind || r.Kind == notification.Close && !traits.OmitsClosings
	switch {
	case traits.Medium == notification.Pager && fresh:
		return Page
	case traits.Medium == notification.Chat && (fresh || followUp && !traits.Threads):
		return Post
	}
	return 0
}

// Latest is the time of the last thing in the row.
func (e *Episode) Latest() time.Time {
	last := when.Latest(e.Began, e.Ended)
	for _, c := range e.Counts {
		last = when.Latest(last, c.At)
	}
	return last
}

// Wire lists the stored fields, except ID and Labels, which package report keeps apart.
func (e *Episode) Wire(c *wire.Codec) {
	c.Times(&e.Began, &e.Acknowledged, &e.Cleared, &e.Ended)
	c.Flags(&e.CutShort)
	wire.Slice(c, &e.Destinations, func(d *Reached, c *wire.Codec) {
		wire.String(c, &d.Name)
		c.Times(&d.Notified)
		c.Flags(&d.Paged)
	})
	wire.Slice(c, &e.Counts, func(n *Count, c *wire.Codec) {
		wire.Int(c, &n.Kind)
		c.Times(&n.At)
		wire.Int(c, &n.Destination)
	})
	if c.Reading() {
		e.Counts = slices.DeleteFunc(e.Counts, func(n Count) bool { return n.Destination < 0 || n.Destination >= len(e.Destinations) })
	}
}

func (e *Episode) wire(x *wire.Fields) {
	wire.Number(x, 1, &e.ID)
	wire.Text(x, 2, &e.Labels)
	var figures string
	if !x.Reading() {
		figures = string(wire.Encode(e.Wire))
	}
	if wire.Text(x, 3, &figures); x.Reading() {
		_ = wire.Decode(figures, e.Wire) // damaged figures must not cost the incident its record
	}
}

// destination returns the index of one, which it adds if need be.
func (e *Episode) destination(name string) int {
	i := slices.IndexFunc(e.Destinations, func(d Reached) bool { return d.Name == name })
	if i < 0 {
		i, e.Destinations = len(e.Destinations), append(e.Destinations, Reached{Name: name})
	}
	return i
}

func (e *Episode) reached(name string) *Reached {
	i := e.destination(name)
	return &e.Destinations[i]
}
