package incident

import (
	"slices"

	"github.com/alertgate/alertgate/internal/hygiene"
)

// withoutDropped takes out the firing alerts that a drop rule keeps from the
// incident, and lists the fingerprint. Resolves always get through.
func (e Alerts) withoutDropped(s *step) []Alert {
	matched := func(a Alert) bool { return a.Drop != nil && !a.Resolved }
	if !s.Drop.Permanent && !slices.ContainsFunc(e.Alerts, matched) {
		return e.Alerts
	}
	for i := range e.Alerts {
		a := &e.Alerts[i]
		if !matched(*a) {
			continue
		}
		s.out.DroppedAs = a.Drop.Tag
		if s.Drop.Listed() || !s.env.DropsFull {
			if s.about == "" {
				s.describe(e.Fields(), detailOf(a, sightingDetailBytes))
			}
			s.out.DropListed = s.out.DropListed || !s.Drop.Listed()
			s.Drop = s.Drop.Merge(a.Drop.Under(s.now))
		}
	}
	return slices.DeleteFunc(slices.Clone(e.Alerts), func(a Alert) bool {
		if !a.Resolved && s.Drop.Permanent {
			s.out.DroppedAs, s.Drop = s.Drop.Tag, s.Drop.Merge(hygiene.Drop{Last: s.now})
			return true
		}
		return matched(a)
	})
}
