package members

import (
	"cmp"
	"slices"
	"time"
)

// lead is the member that a notification names first. The header keeps it for lists,
// since a large incident's sample may not have it. No decision depends on it.
type lead struct {
	id       ID
	rank     int
	startsAt time.Time
}

func (m *member) asLead() lead {
	top := m.top()
	return lead{m.id, top.rank(), top.startsAt}
}

// compare puts the more pressing first, and then the earlier.
func (a lead) compare(b lead) int { return cmp.Or(b.rank-a.rank, a.startsAt.Compare(b.startsAt)) }

func compareLabels(a, b Text) int {
	return slices.CompareFunc(a.labels, b.labels, func(p, q pair) int { return cmp.Compare(p.value, q.value) })
}

// followLead can only choose among the loaded members. After the lead has cleared,
// the right one is found when it is next heard of.
func (e *edit) followLead() {
	if e.Storm {
		return
	}
	current := e.byID[e.lead.id]
	if current != nil {
		e.lead = current.asLead()
	}
	for _, m := range e.members {
		if m.removed {
			if m.id == e.lead.id && e.byID[m.id] == nil {
				e.lead, current = lead{}, nil
			}
			continue
		}
		order := m.asLead().compare(e.lead)
		// Only a newcomer's text is decoded, so that a repeat stays cheap.
		if order == 0 && current != nil && current != m && m.newsAt.Equal(e.Now) {
			order = compareLabels(e.text(m), e.text(current))
		}
		if order < 0 {
			e.lead, current = m.asLead(), m
		}
	}
}

// Lead returns the member that a notification names first, and whether that one has fired.
func (s *Set) Lead() (id ID, fired bool) { return s.lead.id, s.lead.rank > 0 }
