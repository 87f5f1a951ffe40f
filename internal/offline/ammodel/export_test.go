package ammodel

import "time"

// Next is the time of the next flush, or zero if there is no group.
func (m *Model) Next() time.Time {
	if g, ok := m.timers.Min(); ok {
		return g.next
	}
	return time.Time{}
}
