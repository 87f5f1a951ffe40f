package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/routing"
)

// standing is how a member counts. Once it has cleared, it is how it last counted.
type standing struct {
	route   routeID
	level   routing.Severity
	firing  bool
	passive bool // muted or uncovered: it keeps open lanes open, and raises none
}

// cohort counts the firing members of one standing. Lanes decide on cohorts
// alone, so a webhook costs what it holds, not what its incident holds.
type cohort struct {
	standing
	count int
}

// demand is what the members ask of one lane.
type demand struct {
	level   routing.Severity // zero if the lane is not wanted
	active  routing.Severity // the same, leaving out passive members
	policy  routing.Policy
	members int
}

func (d *demand) add(level routing.Severity, passive bool, policy routing.Policy) {
	active := level
	if passive {
		active = 0
	}
	if cmp.Or(cmp.Compare(active, d.active), cmp.Compare(level, d.level), compareHaste(policy, d.policy)) > 0 {
		d.policy = policy
	}
	d.level, d.active = max(d.level, level), max(d.active, active)
}

// compareHaste is positive if a keeps quiet for less time than b. Between equally
// severe alerts, that policy wins.
func compareHaste(a, b routing.Policy) int {
	return cmp.Or(cmp.Compare(b.MaxHold, a.MaxHold), cmp.Compare(b.Cooldown, a.Cooldown))
}

func (inc *Incident) demandOn(destination string) demand {
	var d demand
	for _, c := range inc.cohorts {
		if l := inc.route(c.route).leg(destination); l != nil {
			d.add(cmp.Or(l.level, c.level), c.passive || l.keptFrom >= c.level, l.Policy)
			d.members += c.count
		}
	}
	return d
}

// placeMembers recounts the members whose signals have changed.
func (s *step) placeMembers() {
	for m := range s.loaded {
		if m.moved {
			s.place(m)
			m.moved, m.restarted, m.reworded, m.dirty = false, false, false, true
		}
	}
}

func (s *step) place(m *member) {
	before, top := m.standing, m.top()
	after := before
	if after.firing = top.firing(); after.firing {
		after.route = s.routeOf(m)
		after.level, after.passive = top.level, !top.plainlyFiring()
		s.peak = max(s.peak, after.level)
	}
	m.standing = after
	s.count(before, -1)
	s.count(after, +1)
	if before != after || m.restarted || m.reworded {
		s.markLanes(m, before)
	}
	for i := range m.signals {
		s.sweepAt = earliest(s.sweepAt, s.lapseAt(&m.signals[i]))
	}
	if !after.firing && s.stored > s.env.MaxMembers {
		s.removeMember(m)
	}
}

func (s *step) markLanes(m *member, before standing) {
	from := s.route(before.route)
	for _, l := range from.legs {
		if lane := s.Lane(l.Destination); lane != nil {
			lane.marks |= markChanged
		}
	}
	if !m.standing.firing {
		return
	}
	for _, l := range s.route(m.standing.route).legs {
		lane := s.laneFor(l.Destination)
		lane.marks |= markChanged
		if m.restarted || from.leg(l.Destination) == nil {
			lane.marks |= markNews
			m.newsAt = s.now
		}
	}
}

func (inc *Incident) count(st standing, delta int) {
	if !st.firing {
		return
	}
	i := slices.IndexFunc(inc.cohorts, func(c cohort) bool { return c.standing == st })
	if i < 0 {
		i, inc.cohorts = len(inc.cohorts), append(inc.cohorts, cohort{standing: st})
	}
	if inc.cohorts[i].count += delta; inc.cohorts[i].count <= 0 {
		inc.cohorts = slices.Delete(inc.cohorts, i, i+1)
	}
}

// lapseAt is when a firing signal expires, or a cleared one is forgotten.
func (inc *Incident) lapseAt(sig *signal) time.Time {
	r := inc.route(sig.route)
	if sig.firing() {
		return sig.heardAt.Add(r.staleAfter() + r.slack())
	}
	return sig.clearedAt.Add(r.staleAfter())
}
