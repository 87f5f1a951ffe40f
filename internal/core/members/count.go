package members

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// countKey is the group that a member is counted in, or last was.
type countKey struct {
	route    routeID
	level    routing.Severity
	firing   bool
	inactive bool // muted or unconfirmed: it keeps open lanes open, and opens none
	// unseenBy is the time, in Unix milliseconds, of the latest Answer that has not seen the member.
	unseenBy int64
	cause    CauseKey
}

// CauseKey is a hash of the labels that a declared cause shares with its symptoms. It is stored.
type CauseKey uint64

// CauseKeyOf is never zero.
func CauseKeyOf(equal model.LabelSet) CauseKey { return CauseKey(hashOf(equal, "") | 1) }

// Causes returns the keys of the members that are declared causes, and can notify.
func (s *Set) Causes() (keys []CauseKey) {
	for _, c := range s.counts {
		if c.cause != 0 && !c.inactive && !slices.Contains(keys, c.cause) {
			keys = append(keys, c.cause)
		}
	}
	return keys
}

// memberCount is the number of firing members with one key. Lanes decide on these
// counts alone, so a step loads only the members that its event names.
type memberCount struct {
	countKey
	count int
}

// Fires reports whether any member does.
func (s *Set) Fires() bool { return len(s.counts) > 0 }

// Firing counts the members that fire.
func (s *Set) Firing() int {
	total := 0
	for _, c := range s.counts {
		total += c.count
	}
	return total
}

// Levels returns the highest severity among the firing members, and among those that can notify.
func (s *Set) Levels() (firing, active routing.Severity) {
	for _, c := range s.counts {
		if firing = max(firing, c.level); !c.inactive {
			active = max(active, c.level)
		}
	}
	return firing, active
}

// WantOf returns what the members ask of one lane.
func (s *Set) WantOf(destination string) (want policy.Want) {
	for _, c := range s.counts {
		if t := s.route(c.route).target(destination); t != nil {
			inactive := c.inactive || t.keptFrom >= c.level
			want.Add(cmp.Or(t.level, c.level), inactive, t.Policy)
			want.ByReceiver = want.ByReceiver || t.Via.Receiver != ""
			if want.Members += c.count; !inactive {
				want.ActiveMembers += c.count
			}
		}
	}
	return want
}

// recountChanged recounts the members whose alerts have changed.
func (e *edit) recountChanged() {
	for m := range e.loaded {
		if m.changed {
			e.recountMember(m)
			m.changed, m.restarted, m.reworded, m.dirty = false, false, false, true
		}
	}
}

func (e *edit) recountMember(m *member) {
	before, top := m.counted, m.top()
	after := before
	if after.firing = top.firing(); after.firing {
		after.route = e.routeOf(m)
		after.level, after.inactive, after.cause = top.level, !top.active(), top.cause
		e.out.Peak = max(e.out.Peak, after.level)
		if !before.firing {
			after.unseenBy = e.unseenBy(m)
		}
	}
	m.counted = after
	e.count(before, -1)
	e.count(after, +1)
	if before != after {
		e.countNews(m, before)
	}
	if before.firing && !after.firing {
		m.clearedAt = e.Now
		e.tellCleared(m)
	}
	if before != after || m.restarted || m.reworded {
		e.tellLanes(m, before)
	}
	for i := range m.alerts {
		e.sweepAt = when.Earliest(e.sweepAt, e.lapseAt(&m.alerts[i]))
	}
	if !after.firing && e.stored > e.MaxMembers {
		e.removeMember(m)
	}
}

func (s *Set) count(st countKey, delta int) {
	if !st.firing {
		return
	}
	i := slices.IndexFunc(s.counts, func(c memberCount) bool { return c.countKey == st })
	if i < 0 {
		i, s.counts = len(s.counts), append(s.counts, memberCount{countKey: st})
	}
	if s.counts[i].count += delta; s.counts[i].count <= 0 {
		s.counts = slices.Delete(s.counts, i, i+1)
	}
}

// recountAll derives the counts from the members, which mends them if the store
// was damaged.
func (s *Set) recountAll() {
	s.counts, s.stored = nil, len(s.byID)
	for m := range s.loaded {
		s.count(m.counted, +1)
	}
}

// CheckCounts compares the header's counts with the members. It needs all of them.
func (s *Set) CheckCounts() error {
	surplus := map[countKey]int{}
	for _, c := range s.counts {
		surplus[c.countKey] += c.count
	}
	for m := range s.loaded {
		if m.counted.firing != m.top().firing() {
			return fmt.Errorf("member %x counts as %+v, but its top alert is %+v", m.id, m.counted, *m.top())
		} else if m.counted.firing {
			surplus[m.counted]--
		}
	}
	if maps.DeleteFunc(surplus, func(_ countKey, n int) bool { return n == 0 }); len(surplus) > 0 || s.stored != len(s.byID) {
		return fmt.Errorf("the header's counts are off by %v, and it has %d members for %d", surplus, s.stored, len(s.byID))
	}
	return nil
}

func (e *edit) tellCleared(m *member) {
	if e.WantsCleared {
		e.out.Cleared = append(e.out.Cleared, setOf(e.text(m).labels))
	}
}

func (e *edit) tellLanes(m *member, before countKey) {
	from := e.route(before.route)
	for _, t := range from.targets {
		e.tell(t.Destination, Reworded)
	}
	if !m.counted.firing {
		return
	}
	for _, t := range e.route(m.counted.route).targets {
		effect := Routed
		if m.restarted || from.target(t.Destination) == nil {
			effect, m.newsAt = Routed|News, e.Now
		}
		e.tell(t.Destination, effect)
	}
}

// countNews runs when a member's countKey has changed. One that returns to a
// lane which has named it is no news.
func (e *edit) countNews(m *member, before countKey) {
	left, joined := e.lanesWithNews(before), e.lanesWithNews(m.counted)
	if len(left) > 0 {
		m.toldUntil = e.Now
	}
	for _, destination := range left {
		if m.joined > e.Lanes.Lane(destination).Told {
			e.tell(destination, UntoldLeft)
			m.toldUntil = time.Time{}
		}
	}
	isNew := func(destination string) bool {
		wasThere := before.firing && !before.inactive && e.route(before.route).target(destination) != nil
		return !wasThere && m.toldUntil.Before(e.Lanes.Lane(destination).OpenedAt)
	}
	if slices.ContainsFunc(joined, isNew) {
		e.sequence++
		m.joined = e.sequence
	}
	for _, destination := range joined {
		effect := Counted
		if m.joined > e.Lanes.Lane(destination).Told {
			effect |= Untold
		}
		e.tell(destination, effect)
	}
}

func (e *edit) lanesWithNews(key countKey) (destinations []string) {
	if !key.firing || key.inactive {
		return nil
	}
	for _, t := range e.route(key.route).targets {
		if t.Policy.NewsAfter > 0 && e.isOpen(t.Destination) {
			destinations = append(destinations, t.Destination)
		}
	}
	return destinations
}
