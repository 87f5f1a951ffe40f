// Package format1 converts the records of format 1 to format 2 as they are loaded.
//
// A value in format 1 has positional fields, and then tagged ones. The code here lists the
// positional fields in their order, each by its tag in format 2: see wire.go in packages
// incident and members. The tagged fields are copied, since format 2 has kept their tags,
// except in lanes. Neither the order nor a tag ever changes.
package format1

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/wire"
)

// Kind is a kind of stored value.
type Kind func(*reader) fields

// The kinds.
var (
	Header Kind = (*reader).header
	Member Kind = (*reader).memberPart
	Entry  Kind = (*reader).entry
)

// Read calls read with a value in format 2. One that is not in format 1 is passed on as it is.
func (k Kind) Read(value []byte, read func([]byte) error) error {
	if !wire.IsPositional(value) {
		return read(value)
	}
	var r reader
	if err := wire.Decode(value, func(c *wire.Codec) { r.Codec = c; value = k(&r).value() }); err != nil || r.err != nil {
		return cmp.Or(err, r.err)
	}
	return read(value)
}

func (r *reader) header() fields {
	h := join(r.numbers(tagFirstSeen, tagSince, tagHeardAt, 63, 64, 66, 68, 69, 70, 71), r.texts(72))
	routes := list(r, (*reader).route)
	for _, count := range list(r, func(r *reader) fields { return join(r.countKey(), r.numbers(5)) }) {
		h = append(h, nested(75, count)...)
	}
	overflow := list(r, func(r *reader) member { return r.member(r.numbers(15)) })
	lanes := list(r, (*reader).lane)
	expected := r.numbers(3)
	parked := list(r, (*reader).lane)
	for _, loss := range list(r, func(r *reader) fields { return join(r.numbers(1), r.texts(2, 3, 4, 5)) }) {
		h = append(h, nested(78, loss)...)
	}
	h = join(h, nested(tagLatestEntry, r.entry()), r.hygiene())

	tagged := fields(r.Rest())
	for _, l := range lanes {
		l.readTagged(r, tagged.take(1))
	}
	for _, l := range parked {
		l.readTagged(r, tagged.take(2))
	}
	for _, route := range routes {
		h = append(h, nested(74, route.with(tagged.take(3)))...)
	}
	for _, m := range overflow {
		h = append(h, nested(77, m.with(tagged.take(4)))...)
	}
	if storm := tagged.take(8); storm != nil {
		policy := storm.take(4)
		policy = join(number(12, storm.number(5)), number(14, storm.number(6)), number(15, storm.number(7)), number(16, storm.number(8)), policy)
		h = join(h, nested(8, nested(4, policy), storm))
	}

	// A parked lane was open, with members that a failover had lost.
	answer, parkedAnswer := tagged.take(11), tagged.take(14)
	for _, p := range parked {
		lanes = append(slices.DeleteFunc(lanes, func(l *oldLane) bool { return l.destination == p.destination }), p)
	}
	if len(parked) > 0 {
		h = join(h, nested(84, number(1, cmp.Or(h.number(tagHeardAt), millis(parked[len(parked)-1].OpenedAt))), expected))
		if len(answer) == 0 {
			answer = parkedAnswer
		}
	}
	var since time.Time
	r.unmarshal(number(tagSince, h.number(tagSince)), func(x *wire.Fields) { x.Time(tagSince, &since) })
	for _, l := range lanes {
		h = append(h, nested(73, l.convert(since))...)
	}
	return join(h, nested(11, answer), tagged)
}

// These are the fields of a header that its conversion looks at.
const tagFirstSeen, tagSince, tagHeardAt, tagLatestEntry = 60, 61, 62, 76

type route struct {
	id      fields
	targets []target
}

type target struct{ destination, policy, keptFrom fields }

func (r *reader) route() route {
	return route{r.numbers(2), list(r, func(r *reader) target { return target{r.texts(5), r.policy(), r.numbers(6)} })}
}

func (rt route) with(tagged fields) fields {
	f := rt.id
	for _, t := range rt.targets {
		own := tagged.take(1)
		policy := nested(2, t.policy, own.take(2))
		f = append(f, nested(1, t.destination, t.keptFrom, policy, own)...)
	}
	return join(f, tagged)
}

func (r *reader) policy() fields { return join(r.numbers(12, 13, 14, 15, 16), r.texts(17)) }

func (r *reader) countKey() fields { return join(r.numbers(1, 2), r.flags(3, 4)) }

type member struct {
	fields fields
	alerts []fields
}

func (r *reader) member(id fields) member {
	f := join(id, nested(9, r.countKey()), r.numbers(10))
	alerts := list(r, func(r *reader) fields { return join(r.texts(1), r.numbers(2, 3, 4, 14, 5, 6, 8, 9), r.flags(15, 16)) })
	return member{join(f, r.texts(11)), alerts}
}

func (m member) with(tagged fields) fields {
	for _, alert := range m.alerts {
		m.fields = append(m.fields, nested(1, alert, tagged.take(1))...)
	}
	return join(m.fields, tagged)
}

func (r *reader) memberPart() fields { return r.member(nil).with(fields(r.Rest())) }

func (r *reader) entry() fields { return join(r.numbers(1, 2, 3, 7, 4, 5, 8), r.texts(6, 9)) }

// hygiene reads the drop, the audit's two windows and the sighting. Each ends early if its first field is zero.
func (r *reader) hygiene() fields {
	drop := r.texts(1)
	if drop != nil {
		drop = join(drop, r.flags(2), r.numbers(3, 4))
	}
	var windows [2]fields
	for i := range windows {
		if windows[i] = r.numbers(1); windows[i] != nil {
			windows[i] = join(windows[i], r.numbers(2, 3))
		}
	}
	sighting := r.texts(1)
	if sighting != nil {
		sighting = join(sighting, r.texts(2), r.numbers(3, 4, 5, 6, 7, 8))
	}
	return join(nested(80, drop), nested(82, nested(1, windows[0]), nested(2, windows[1])), nested(83, sighting))
}
