package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/routing"
)

// A member can fire under several values of the severity label. Each keeps its
// own route, as in Alertmanager, unless another is known to be more severe.

// supersedes is false for an unknown value on either side: its level is only the default.
func (s *step) supersedes(higher, lower *signal) bool {
	return higher.level > lower.level && s.env.Router.KnowsSeverity(higher.spelling) && s.env.Router.KnowsSeverity(lower.spelling)
}

// besideTop returns the firing signals that keep their route, other than the top one.
func (s *step) besideTop(m *member) []*signal {
	var beside []*signal
	top := m.top()
	for i := range m.signals {
		sig := &m.signals[i]
		hides := func(other signal) bool { return other.plainlyFiring() && s.supersedes(&other, sig) }
		if sig != top && sig.firing() && !s.supersedes(top, sig) && !slices.ContainsFunc(m.signals, hides) {
			beside = append(beside, sig)
		}
	}
	return beside
}

// clear ends a signal. Those that it superseded may have ended long ago, since
// Alertmanager sends no resolve for an inhibited alert.
func (s *step) clear(m *member, sig *signal, endsAt, heardAt time.Time) {
	sig.endsAt, sig.clearedAt, m.moved = endsAt, heardAt, true
	for i := range m.signals {
		if other := &m.signals[i]; other.firing() && s.supersedes(sig, other) {
			other.uncovered = true
		}
	}
}

// routeOf works out where a firing member counts, given where it last did.
func (s *step) routeOf(m *member) routeID {
	top, beside := m.top(), s.besideTop(m)
	if len(beside) == 0 && m.standing.route == top.route {
		return top.route
	}
	r := route{legs: slices.Clone(s.route(top.route).legs)}
	for _, sig := range beside {
		if sig.plainlyFiring() {
			r.join(s.legsBeside(top, sig), top.level)
		}
	}
	s.addFollowers(&r, m.standing, top.level)
	for _, sig := range beside {
		for _, l := range s.legsBeside(top, sig) {
			if r.leg(l.Destination) == nil && s.isOpen(l.Destination) {
				l.keptFrom = max(sig.level, top.level)
				r.legs = append(r.legs, l)
			}
		}
	}
	return s.internLegs(r.legs).id
}

// legsBeside returns a signal's legs, which count at no more than its own level.
func (s *step) legsBeside(top, sig *signal) []leg {
	legs := slices.Clone(s.route(sig.route).legs)
	if sig.level < top.level {
		for i := range legs {
			legs[i].level = sig.level
		}
	}
	return legs
}

// join adds legs to the route of a member at some level. Of two to one
// destination, it keeps the one that asks for more.
func (r *route) join(legs []leg, level routing.Severity) {
	for _, l := range legs {
		if rival := r.leg(l.Destination); rival == nil {
			r.legs = append(r.legs, l)
		} else if cmp.Or(cmp.Compare(cmp.Or(l.level, level), cmp.Or(rival.level, level)), compareHaste(l.Policy, rival.Policy)) > 0 {
			*rival = l
		}
	}
}

// addFollowers adds the open update lanes that a member would otherwise have
// left by escalating to a level.
func (s *step) addFollowers(r *route, before standing, level routing.Severity) {
	for _, l := range s.route(before.route).legs {
		l.keptFrom, l.level = cmp.Or(l.keptFrom, before.level), 0
		switch {
		case r.leg(l.Destination) != nil || l.keptFrom >= level || !s.isOpen(l.Destination):
		case s.escalation(l.Destination, l.Policy) == routing.Update:
			r.legs = append(r.legs, l)
		default:
			s.Lane(l.Destination).marks |= markOutgrown
		}
	}
}

func (inc *Incident) isOpen(destination string) bool {
	l := inc.Lane(destination)
	return l != nil && l.Open()
}
