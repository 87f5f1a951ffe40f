package incident

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// A stored incident is its header, one part a member, and a ring of timeline
// parts. A part's name tells which it is. Parts with other names are a later
// release's, and are left as they are.
const (
	memberPrefix   = 'm'
	timelinePrefix = 't'
	memberNameSize = 9
	entryNameSize  = 2
)

func (id MemberID) appendPartName(to []byte) []byte {
	return binary.BigEndian.AppendUint64(append(to, memberPrefix), uint64(id))
}

func (id MemberID) partName() string {
	return string(id.appendPartName(make([]byte, 0, memberNameSize)))
}

// PartNames names the parts that hold some members.
func PartNames(ids []MemberID) []string {
	joined := make([]byte, 0, len(ids)*memberNameSize)
	for _, id := range ids {
		joined = id.appendPartName(joined)
	}
	names, all := make([]string, len(ids)), string(joined) // one allocation for all
	for i := range names {
		names[i] = all[i*memberNameSize:][:memberNameSize]
	}
	return names
}

// Decode reads a header. Call AddPart with the parts that were loaded, and
// then Loaded. An error that is not wire.ErrNewer means that the header is damaged.
func Decode(fp fingerprint.Fingerprint, header []byte) (*Incident, error) {
	inc := New(fp)
	if err := wire.Decode(header, inc.wire); err != nil {
		return nil, fmt.Errorf("decode header: %w", err)
	}
	for i := range inc.Lanes {
		for _, item := range inc.Lanes[i].Outbox.Items {
			if item.Kind > notification.Acknowledge || item.Severity > routing.Critical {
				return nil, fmt.Errorf("%w: it holds a notification of kind %d and severity %d", wire.ErrNewer, item.Kind, item.Severity)
			}
		}
	}
	return inc, nil
}

// AddPart reads a member or a timeline entry.
func (inc *Incident) AddPart(name string, value []byte) error {
	switch {
	case len(name) == entryNameSize && name[0] == timelinePrefix:
		var e TimelineEntry
		if err := wire.Decode(value, e.wirePart); err != nil {
			return fmt.Errorf("decode timeline entry: %w", err)
		}
		inc.timeline.earlier = append(inc.timeline.earlier, e)
	case len(name) == memberNameSize && name[0] == memberPrefix:
		m := &member{id: MemberID(binary.BigEndian.Uint64([]byte(name[1:])))}
		if err := wire.Decode(value, m.wirePart); err != nil {
			return fmt.Errorf("decode member: %w", err)
		}
		if len(m.alerts) > 0 && inc.byID[m.id] == nil {
			inc.track(m)
			if inc.sample != nil {
				m.standing = m.currentStanding()
			}
		}
	}
	return nil
}

// Loaded makes what follows independent of the order in which a store gave the parts.
func (inc *Incident) Loaded() {
	slices.SortFunc(inc.members, func(a, b *member) int { return cmp.Compare(a.id, b.id) })
}

// Header encodes all but the parts.
func (inc *Incident) Header() []byte {
	return wire.Encode(inc.wire)
}

// Gone reports that nothing is left to remember, so the record can be deleted.
func (inc *Incident) Gone() bool { return inc.gone }

// Changes yields the parts that steps have changed. The value is nil for one
// that is to be removed.
func (inc *Incident) Changes(yield func(name string, value []byte) bool) {
	for _, m := range inc.members {
		switch {
		case m.removed && inc.byID[m.id] == nil && !yield(m.id.partName(), nil):
			return
		case !m.removed && m.dirty && !yield(m.id.partName(), wire.Encode(m.wirePart)):
			return
		}
	}
	for _, e := range inc.timeline.earlier[len(inc.timeline.earlier)-min(inc.timeline.unsaved, TimelineLength):] {
		if !yield(string([]byte{timelinePrefix, byte(e.number % TimelineLength)}), wire.Encode(e.wirePart)) {
			return
		}
	}
}

// The positional fields below are frozen. A new field goes in record_extension.go.

func (inc *Incident) wire(c *wire.Codec) {
	c.Times(&inc.FirstSeen, &inc.Since, &inc.HeardAt, &inc.EndedAt, &inc.WakeAt, &inc.latestStart, &inc.sweepAt)
	wire.Int(c, &inc.peak)
	wire.Int(c, &inc.sequence)
	wire.Int(c, &inc.stored)
	wire.String(c, &inc.description)
	wire.Slice(c, &inc.routes, (*route).wire)
	wire.Slice(c, &inc.counts, func(co *memberCount, c *wire.Codec) {
		co.wire(c)
		wire.Int(c, &co.count)
	})
	wire.Slice(c, &inc.overflow, func(m *member, c *wire.Codec) {
		wire.Int(c, &m.id)
		m.wire(c)
	})
	wire.Slice(c, &inc.Lanes, (*Lane).wire)
	wire.Int(c, &inc.expected)
	wire.Slice(c, &inc.parked, (*Lane).wire)
	wire.Slice(c, &inc.Losses, (*Loss).wire)
	inc.timeline.latest.wire(c)
	inc.Drop.Wire(c)
	inc.Reentries.Wire(c)
	inc.Sighting.Wire(c)
	inc.extend(c.Extension())
}

func (m *member) wirePart(c *wire.Codec) {
	m.wire(c)
	m.extend(c.Extension())
}

func (e *TimelineEntry) wirePart(c *wire.Codec) {
	e.wire(c)
	e.extend(c.Extension())
}

func (r *route) wire(c *wire.Codec) {
	wire.Int(c, &r.id)
	wire.Slice(c, &r.targets, func(l *target, c *wire.Codec) {
		wire.String(c, &l.Destination)
		wirePolicy(c, &l.Policy)
		wire.Int(c, &l.keptFrom)
	})
}

func wirePolicy(c *wire.Codec, p *routing.Policy) {
	c.Durations(&p.Cooldown, &p.MaxHold, &p.ResolveAfter, &p.RemindEvery, &p.StaleAfter)
	wire.String(c, &p.Escalation)
}

func (st *countKey) wire(c *wire.Codec) {
	wire.Int(c, &st.route)
	wire.Int(c, &st.level)
	c.Flags(&st.firing, &st.inactive)
}

func (m *member) wire(c *wire.Codec) {
	m.counted.wire(c)
	c.Times(&m.newsAt)
	wire.Slice(c, &m.alerts, (*memberAlert).wire)
	wire.String(c, &m.detail)
}

func (alert *memberAlert) wire(c *wire.Codec) {
	wire.String(c, &alert.severityValue)
	wire.Int(c, &alert.level)
	wire.Int(c, &alert.route)
	wire.Int(c, &alert.annotationsHash)
	wire.Int(c, &alert.listedBy)
	c.Times(&alert.startsAt, &alert.heardAt, &alert.endsAt, &alert.clearedAt)
	c.Flags(&alert.unconfirmed, &alert.muted)
}

func (l *Lane) wire(c *wire.Codec) {
	wire.String(c, &l.Destination)
	wire.String(c, &l.address.place)
	wire.String(c, &l.address.former)
	wire.String(c, &l.Fallback)
	wire.String(c, &l.sent.receipt)
	wirePolicy(c, &l.Policy)
	wire.Int(c, &l.Severity)
	wire.Int(c, &l.key)
	wire.Int(c, &l.Cooldown.level)
	wire.Int(c, &l.Recovery.ending)
	wire.Int(c, &l.reminder.triggers)
	wire.Int(c, &l.Outbox.lease.owner)
	wire.Int(c, &l.sent.recorded[0])
	wire.Int(c, &l.sent.recorded[1])
	wire.Int(c, &l.sent.postedBy)
	c.Times(&l.OpenedAt, &l.Cooldown.Since, &l.ClosedAt, &l.Cooldown.Until, &l.Hold.Until, &l.Recovery.ClearSince,
		&l.Hold.since, &l.Hold.lapsedAt, &l.Recovery.lowSince, &l.reminder.reassertAt, &l.Outbox.lease.until, &l.address.settledAt, &l.sent.announcedAt)
	c.Flags(&l.reminder.news, &l.sent.announced, &l.assumed, &l.standIn, &l.address.feed)
	l.Outbox.Trouble.wire(c)
	wire.Slice(c, &l.Outbox.Items, (*Item).wire)
	wire.Slice(c, &l.sent.order, (*keyOrder).wire)
}

func (t *Trouble) wire(c *wire.Codec) {
	c.Times(&t.Since, &t.RetryAt)
	wire.Int(c, &t.Attempts)
	wire.Int(c, &t.refusals)
	wire.String(c, &t.Error)
}

func (it *Item) wire(c *wire.Codec) {
	if it.Kind == notification.Acknowledge { // see Item.extend
		wire.Int(c, new(notification.Refresh))
	} else {
		wire.Int(c, &it.Kind)
	}
	wire.Int(c, &it.Severity)
	wire.Int(c, &it.Previous)
	wire.Int(c, &it.Ending)
	wire.Int(c, &it.sequence)
	wire.Int(c, &it.key)
	wire.String(c, &it.Note)
	wire.String(c, &it.receipt)
	c.Times(&it.At, &it.since, &it.newsSince, &it.untoldSince)
	c.Flags(&it.ForOrder, &it.tried, &it.fellBack, &it.leftover)
}

func (e *keyOrder) wire(c *wire.Codec) {
	wire.Int(c, &e.key)
	c.Flags(&e.open)
	c.Times(&e.lastAt, &e.oppositeAt, &e.resendAt)
}

func (l *Loss) wire(c *wire.Codec) {
	c.Times(&l.At)
	wire.String(c, &l.Kind)
	wire.String(c, &l.Destination)
	wire.String(c, &l.Key)
	wire.String(c, &l.Detail)
}

func (e *TimelineEntry) wire(c *wire.Codec) {
	wire.Int(c, &e.cause)
	wire.Int(c, &e.number)
	wire.Int(c, &e.Count)
	wire.Int(c, &e.Severity)
	c.Times(&e.At, &e.Last, &e.Until)
	wire.String(c, &e.Destination)
	wire.String(c, &e.Detail)
}
