package simulation

import (
	"math/bits"
	"slices"
	"time"
)

// period ends at never while it goes on.
type period struct{ from, to moment }

type periods []period

func (ps periods) has(t moment) bool {
	return slices.ContainsFunc(ps, func(p period) bool { return p.from <= t && t < p.to })
}

// set begins a period or ends the last, if that changes anything.
func (ps *periods) set(on bool, now moment) {
	switch last := len(*ps) - 1; {
	case on == ps.going():
	case on:
		*ps = append(*ps, period{now, never})
	default:
		(*ps)[last].to = now
	}
}

func (ps periods) going() bool { return len(ps) > 0 && ps[len(ps)-1].to == never }

// seconds returns those that the periods touch, with each made longer by extra.
func (ps periods) seconds(extra time.Duration) (s seconds) {
	for _, p := range ps {
		s = s.or(during(p.from, p.to+extra))
	}
	return s
}

// seconds is a set of the seconds of a run. The judge sees no finer.
type seconds [settledAt/time.Second/64 + 1]uint64

var always = during(0, settledAt)

func during(from, to moment) (s seconds) {
	first, last := int(max(from, 0)/time.Second), int(min(to, settledAt)/time.Second)
	for i := first; i <= last && max(from, 0) <= to; i = i/64*64 + 64 {
		s[i/64] = ^uint64(0) << (i % 64) & (^uint64(0) >> max(i/64*64+63-last, 0))
	}
	return s
}

func (s *seconds) has(t moment) bool {
	i := uint(t / time.Second)
	return t >= 0 && t <= settledAt && s[i/64]>>(i%64)&1 != 0
}

func (s *seconds) add(t moment) { s[t/time.Second/64] |= 1 << (t / time.Second % 64) }

func (s seconds) or(other seconds) seconds {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

func (s seconds) and(other seconds) seconds {
	for i := range s {
		s[i] &= other[i]
	}
	return s
}

func (s seconds) minus(other seconds) seconds {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

func (s seconds) touches(from, to moment) bool { return s.and(during(from, to)) != seconds{} }

// next returns the first second that is not before t's, or never.
func (s seconds) next(t moment) moment {
	for i, word := range s.and(during(t, settledAt)) {
		if word != 0 {
			return moment(i*64+bits.TrailingZeros64(word)) * time.Second
		}
	}
	return never
}

// runs returns the first and last second of each unbroken stretch.
func (s seconds) runs() (ps periods) {
	gaps := always.minus(s)
	for from := s.next(0); from != never; {
		end := min(gaps.next(from), settledAt+time.Second)
		ps, from = append(ps, period{from, end - time.Second}), s.next(end)
	}
	return ps
}

// count is a stopwatch that runs only in the seconds of s. It returns when that
// shows length if it is started at from, or never.
func (s seconds) count(from moment, length time.Duration) moment {
	for t := from; t <= settledAt; t += time.Second {
		if s.has(t) {
			if length -= time.Second; length < 0 {
				return t
			}
		}
	}
	return never
}

// prolonged makes each stretch longer by length, as counted in the seconds of clock.
func (s seconds) prolonged(length time.Duration, clock seconds) seconds {
	for _, run := range s.runs() {
		s = s.or(during(run.to, clock.count(run.to, length)))
	}
	return s
}
