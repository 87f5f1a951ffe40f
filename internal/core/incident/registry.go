package incident

import (
	"slices"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
)

// withoutDropped takes out the firing alerts that a drop rule keeps from the
// incident, and lists the fingerprint. Resolves always get through.
func (e Alerts) withoutDropped(s *step) []members.Alert {
	matched := func(a members.Alert) bool { return a.Drop != nil && !a.Resolved }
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
			if s.Description() == "" {
				s.Describe(e.Fields(), members.TextOf(a, sightingTextBytes))
			}
			s.out.DropListed = s.out.DropListed || !s.Drop.Listed()
			s.Drop = s.Drop.Merge(a.Drop.Under(s.now))
			if s.env.CutOff {
				s.note(s.dropNote)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(e.Alerts), func(a members.Alert) bool {
		if !a.Resolved && s.Drop.Permanent {
			s.out.DroppedAs, s.Drop = s.Drop.Tag, s.Drop.Merge(hygiene.Drop{Last: s.now})
			return true
		}
		return matched(a)
	})
}

// Registry is a list that an entry can be deleted from.
type Registry uint8

// The registries.
const (
	Drops Registry = iota + 1
	Audits
	Sightings
)

// DeleteEntry deletes an entry from a registry.
type DeleteEntry struct {
	From Registry
	// Overrun names the destinations whose backlog has no room for the entry's notice.
	Overrun []string
}

// Needs implements Event.
func (DeleteEntry) Needs() Needs { return Needs{} }

func (e DeleteEntry) apply(s *step) {
	s.out.Deleted = s.ListedIn(e.From)
	switch e.From {
	case Drops:
		if s.out.Deleted {
			s.Drop, s.dropDeletedAt = hygiene.Drop{}, s.now
		}
	case Audits:
		if s.out.Deleted {
			s.Reentries = hygiene.Entries{}
		}
	case Sightings:
		s.Sighting = hygiene.Sighting{}
		for _, name := range e.Overrun {
			if l := s.Lane(name); s.out.Deleted && l != nil && l.Undelivered() {
				*l = Lane{Destination: name}
				s.lose(Loss{Kind: GivenUp, Destination: name, Key: string(s.Fingerprint), Detail: "notice: too many are waiting"})
			}
		}
	}
}

// ListedIn reports whether a registry has an entry for the record.
func (inc *Incident) ListedIn(registry Registry) bool {
	switch registry {
	case Drops:
		return inc.Drop.Listed()
	case Audits:
		return inc.Reentries.Listed()
	default:
		return inc.Sighting.Listed()
	}
}
