package incident

import (
	"fmt"
	"maps"
)

// CheckCounts compares the header's counts with the members. It needs all of them.
func (inc *Incident) CheckCounts() error {
	counted, found := map[countKey]int{}, map[countKey]int{}
	for _, c := range inc.counts {
		counted[c.countKey] += c.count
	}
	for m := range inc.loaded {
		if m.counted.firing != m.top().firing() {
			return fmt.Errorf("member %x counts as %+v, but its top signal is %+v", m.id, m.counted, *m.top())
		}
		if m.counted.firing {
			found[m.counted]++
		}
	}
	if !maps.Equal(counted, found) || inc.stored != len(inc.byID) {
		return fmt.Errorf("the header counts %v of %d, and the members are %v of %d", counted, inc.stored, found, len(inc.byID))
	}
	return nil
}
