package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
)

// lead is the member that a notification names first. The header keeps it for lists,
// since a large incident's sample may not have it. No decision depends on it.
type lead struct {
	id       MemberID
	rank     int
	startsAt time.Time
}

func (m *member) asLead() lead {
	top := m.top()
	return lead{m.id, top.rank(), top.startsAt}
}

// compare puts the more pressing first, and then the earlier.
func (a lead) compare(b lead) int { return cmp.Or(b.rank-a.rank, a.startsAt.Compare(b.startsAt)) }

func compareLabels(a, b detail) int {
	return slices.CompareFunc(a.labels, b.labels, func(p, q pair) int { return cmp.Compare(p.value, q.value) })
}

// followLead can only choose among the loaded members. After the lead has cleared,
// the right one is found when it is next heard of.
func (s *step) followLead() {
	if s.Storm != nil {
		return
	}
	current := s.byID[s.lead.id]
	if current != nil {
		s.lead = current.asLead()
	}
	for _, m := range s.members {
		if m.removed {
			if m.id == s.lead.id && s.byID[m.id] == nil {
				s.lead, current = lead{}, nil
			}
			continue
		}
		order := m.asLead().compare(s.lead)
		// Only a newcomer's text is decoded, so that a repeat stays cheap.
		if order == 0 && current != nil && current != m && m.newsAt.Equal(s.now) {
			order = compareLabels(s.detail(m), s.detail(current))
		}
		if order < 0 {
			s.lead, current = m.asLead(), m
		}
	}
}

// wholeEpisode stands for a message about the latest episode, to no destination in particular.
func (inc *Incident) wholeEpisode() *Job { return &Job{Item: Item{since: inc.Since}} }

// ListNeeds names the members that a list loads for Current: as for a message,
// all of them, or some of a large incident's sample.
func (inc *Incident) ListNeeds() Needs {
	switch {
	case inc.Storm != nil:
		return Needs{}
	case inc.stored == 1 && inc.lead.rank > 0:
		return Needs{Members: []MemberID{inc.lead.id}}
	}
	needs := inc.needsToShow(inc.wholeEpisode(), notification.Listed)
	if !needs.All && !slices.Contains(needs.Members, inc.lead.id) {
		needs.Members = append(needs.Members, inc.lead.id)
	}
	return needs
}

// Current is the latest episode as a notification would tell of it now, going by
// the loaded members. If others fire and none of those does, it has no alerts.
func (inc *Incident) Current(env *Env) notification.Notification {
	n := notification.Notification{Fingerprint: inc.Fingerprint, Fields: inc.Fields(), Severity: inc.Severity(), Overflow: inc.Overflow()}
	if inc.Storm != nil {
		n.StormSize = max(inc.Storm.Size, 1)
	}
	fires := inc.Firing() > 0
	var listed []*member
	n.Alerts, listed = inc.views(env, time.Time{}, func(m *member) bool {
		return m.counted.firing || !fires && !m.top().clearedAt.Before(inc.Since)
	})
	inc.accountForRest(&n, inc.wholeEpisode(), listed)
	if len(n.Alerts) == 0 && (!fires || len(inc.members) == 0) {
		labels, annotations := inc.FirstAlert()
		n.Alerts = []notification.Alert{{Labels: labels, Annotations: annotations}}
	}
	return n
}
