package members

import (
	"cmp"
	"slices"

	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// The stored fields. To add one, give it the next free tag of its type. The fields of a Set
// share the tags of the incident's header, and lie between its other fields.

// WireTimes lists the times.
func (s *Set) WireTimes(x *wire.Fields) {
	x.Time(66, &s.latestStart)
	x.Time(67, &s.reportedAt)
	x.Time(68, &s.sweepAt)
}

// WireTotals lists the totals and the description.
func (s *Set) WireTotals(x *wire.Fields) {
	wire.Number(x, 70, &s.sequence)
	wire.Number(x, 71, &s.stored)
	wire.Text(x, 72, &s.description)
}

// WireCounts lists the routes and the counts.
func (s *Set) WireCounts(x *wire.Fields) {
	wire.List(x, 74, &s.routes, (*route).wire)
	wire.List(x, 75, &s.counts, func(c *memberCount, x *wire.Fields) {
		c.wire(x)
		wire.Number(x, 5, &c.count)
	})
}

// WireLead lists the lead.
func (s *Set) WireLead(x *wire.Fields) {
	wire.Number(x, 40, &s.lead.id)
	wire.Number(x, 41, &s.lead.rank)
	x.Time(42, &s.lead.startsAt)
}

// WireOverflow lists the overflow.
func (s *Set) WireOverflow(x *wire.Fields) {
	wire.List(x, 77, &s.overflow, func(m *member, x *wire.Fields) {
		wire.Number(x, 15, &m.id)
		m.wire(x)
	})
}

// WireSample lists the sample.
func (s *Set) WireSample(x *wire.Fields) { wire.Optional(x, 50, &s.sample, (*sample).wire) }

func (r *route) wire(x *wire.Fields) {
	wire.Number(x, 2, &r.id)
	wire.List(x, 1, &r.targets, (*target).wire)
}

func (t *target) wire(x *wire.Fields) {
	wire.Text(x, 5, &t.Destination)
	wire.Nested(x, 2, &t.Policy, policy.Wire)
	wire.Text(x, 3, &t.Via.Receiver)
	wire.Text(x, 4, &t.Via.GroupBy)
	wire.Number(x, 1, &t.level)
	wire.Number(x, 6, &t.keptFrom)
	wire.Text(x, 12, &t.Via.RouteLabels)
}

func (k *countKey) wire(x *wire.Fields) {
	wire.Number(x, 1, &k.route)
	wire.Number(x, 2, &k.level)
	x.Bool(3, &k.firing)
	x.Bool(4, &k.inactive)
	wire.Number(x, 6, &k.unseenBy)
	wire.Number(x, 7, &k.cause)
}

func (m *member) wire(x *wire.Fields) {
	wire.List(x, 1, &m.alerts, (*memberAlert).wire)
	wire.Nested(x, 9, &m.counted, (*countKey).wire)
	x.Time(10, &m.newsAt)
	wire.Text(x, 11, &m.text)
	wire.Number(x, 2, &m.joined)
	x.Time(3, &m.toldUntil)
	wire.Text(x, 4, &m.folded.Fingerprint)
	wire.Text(x, 5, &m.folded.Rule)
	wire.Text(x, 6, &m.folded.Scope)
	wire.Number(x, 7, &m.folded.Revision)
	wire.Number(x, 8, &m.folded.State)
	x.Bool(14, &m.folded.Confirmed)
	x.Time(12, &m.clearedAt)
	wire.List(x, 13, &m.joinedBy, func(l *Labels, x *wire.Fields) { wire.Text(x, 1, l) })
}

func (alert *memberAlert) wire(x *wire.Fields) {
	wire.Text(x, 1, &alert.severityValue)
	wire.Number(x, 2, &alert.level)
	wire.Number(x, 3, &alert.route)
	wire.Number(x, 4, &alert.annotationsHash)
	x.Time(5, &alert.startsAt)
	x.Time(6, &alert.heardAt)
	x.Time(7, &alert.firstHeardAt)
	x.Time(8, &alert.endsAt)
	x.Time(9, &alert.clearedAt)
	wire.Text(x, 10, &alert.silence.By)
	wire.Text(x, 11, &alert.silence.Comment)
	x.Time(12, &alert.silence.Until)
	wire.Number(x, 13, &alert.replica)
	wire.Number(x, 14, &alert.listedBy)
	x.Bool(15, &alert.unconfirmed)
	x.Bool(16, &alert.muted)
	wire.Number(x, 17, &alert.cause)
	wire.Text(x, 21, &alert.discardedVia.Receiver)
	wire.Text(x, 22, &alert.discardedVia.GroupBy)
	wire.Text(x, 23, &alert.discardedVia.RouteLabels)
}

// Wire lists the fields of a text that is stored without a dictionary.
func (d *Text) Wire(x *wire.Fields) {
	for i, pairs := range [...]*[]pair{&d.labels, &d.annotations} {
		wire.List(x, 1+wire.Tag(i), pairs, func(p *pair, x *wire.Fields) {
			wire.Text(x, 1, &p.name)
			wire.Text(x, 2, &p.value)
		})
	}
	wire.Text(x, 3, &d.generatorURL)
	wire.Text(x, 4, &d.externalURL)
	wire.Text(x, 5, &d.silenceURL)
}

// ReadMember loads a stored member. Call Loaded after the last.
func (s *Set) ReadMember(id ID, value []byte) error {
	m := &member{id: id}
	if err := wire.Unmarshal(value, m.wire); err != nil {
		return err
	}
	if len(m.alerts) > 0 && s.byID[id] == nil {
		s.takeHeard(m)
		if s.track(m); s.sample != nil {
			m.standing = m.currentStanding()
		}
	}
	return nil
}

// Loaded makes what follows independent of the order in which a store gave the parts.
func (s *Set) Loaded() {
	slices.SortFunc(s.members, func(a, b *member) int { return cmp.Compare(a.id, b.id) })
}

// ChangedMembers yields the members to store. The value is nil for one that is to be removed.
func (s *Set) ChangedMembers(yield func(id ID, value []byte) bool) {
	for _, m := range s.members {
		switch {
		case m.removed && s.byID[m.id] == nil && !yield(m.id, nil):
			return
		case !m.removed && m.dirty && !yield(m.id, wire.Marshal(m.wire)):
			return
		}
	}
}

// KeepOnlyLoaded makes the loaded members all that there are, each yet to be stored.
func (s *Set) KeepOnlyLoaded() {
	s.recountAll()
	s.sample, s.heard = nil, nil
	for _, m := range s.members {
		m.dirty = true
	}
}
