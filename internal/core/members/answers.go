package members

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/routing"
)

// Answer is an acknowledgement in force. It has seen the members that fired at At, and
// those that had cleared no earlier than ShownSince.
type Answer struct{ At, ShownSince time.Time }

// unseenBy returns the At of the latest answer that has not seen a member which starts to fire, or zero.
func (e *edit) unseenBy(m *member) (latest int64) {
	for _, a := range e.Answers {
		returns := m.counted.unseenBy < a.At.UnixMilli() && !m.clearedAt.Before(a.ShownSince)
		if !returns && m.top().firstHeardAt.After(a.At) {
			latest = max(latest, a.At.UnixMilli())
		}
	}
	return latest
}

// SeenFires reports whether a member that an answer has seen fires for one of some destinations.
func (s *Set) SeenFires(answeredAt time.Time, destinations []string) bool {
	return slices.ContainsFunc(s.counts, func(c memberCount) bool {
		return c.unseenBy < answeredAt.UnixMilli() && s.levelAt(c.countKey, destinations) != 0
	})
}

// SharedLevel is the highest severity at which a member fires for both of two sets of destinations, or zero.
func (s *Set) SharedLevel(a, b []string) (level routing.Severity) {
	for _, c := range s.counts {
		level = max(level, min(s.levelAt(c.countKey, a), s.levelAt(c.countKey, b)))
	}
	return level
}

// levelAt is what the members with a key count as at some destinations, or zero.
func (s *Set) levelAt(key countKey, destinations []string) (level routing.Severity) {
	for _, t := range s.route(key.route).targets {
		if slices.Contains(destinations, t.Destination) {
			level = max(level, cmp.Or(t.level, key.level))
		}
	}
	return level
}
