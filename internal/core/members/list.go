package members

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/notification"
)

// Scope says which members a message tells of.
type Scope struct {
	Destination string
	// Since is when the latest episode began.
	Since time.Time
	// Members that cleared before ClearedSince are left out. Those that were news
	// after NewsSince are shown as new, unless it is zero.
	ClearedSince, NewsSince time.Time
}

// List gives a message its alerts. It needs every member, or enough for Covers.
func (s *Set) List(n *notification.Notification, scope Scope, severityLabel model.LabelName) {
	var listed []*member
	n.Alerts, listed = s.views(scope, severityLabel, func(m *member) bool {
		return m.listedSince(scope.ClearedSince) && s.route(m.counted.route).target(scope.Destination) != nil
	})
	if len(n.Alerts) == 0 { // a fallback, or a lane that its members have left
		n.Alerts, listed = s.views(scope, severityLabel, func(m *member) bool { return m.listedSince(scope.ClearedSince) })
	}
	s.accountForRest(n, scope, listed)
}

// ListCurrent is List for the members that fire or, if none does, those that have cleared.
// It reports whether any member is loaded.
func (s *Set) ListCurrent(n *notification.Notification, scope Scope, severityLabel model.LabelName) (anyLoaded bool) {
	var listed []*member
	n.Alerts, listed = s.views(scope, severityLabel, func(m *member) bool {
		return m.counted.firing || !s.Fires() && m.listedSince(scope.ClearedSince)
	})
	s.accountForRest(n, scope, listed)
	return len(s.members) > 0
}

// ListLoaded returns every loaded member that has fired. since is as in Scope.
func (s *Set) ListLoaded(since time.Time, severityLabel model.LabelName) []notification.Alert {
	alerts, _ := s.views(Scope{Since: since}, severityLabel, func(*member) bool { return true })
	return alerts
}

func (s *Set) views(scope Scope, severityLabel model.LabelName, include func(*member) bool) ([]notification.Alert, []*member) {
	type described struct {
		*member
		decoded Text
	}
	var chosen []*described
	for m := range s.loaded {
		if m.top().everFired() && include(m) {
			chosen = append(chosen, &described{m, s.text(m)})
		}
	}
	slices.SortFunc(chosen, func(a, b *described) int {
		if order := a.asLead().compare(b.asLead()); order != 0 {
			return order
		}
		return compareLabels(a.decoded, b.decoded)
	})

	views, members := make([]notification.Alert, len(chosen)), make([]*member, len(chosen))
	for i, m := range chosen {
		members[i] = m.member
		d, top := m.decoded, m.top()
		views[i] = notification.Alert{
			Labels:       d.labelsAs(top, severityLabel),
			Annotations:  setOf(d.annotations),
			Severity:     top.level,
			StartsAt:     cmp.Or(top.startsAt, m.newsAt, scope.Since),
			HeardAt:      top.heardAt,
			GeneratorURL: d.generatorURL,
			ExternalURL:  d.externalURL,
			SilenceURL:   d.silenceURL,
			Muted:        top.firing() && top.muted,
			New:          !scope.NewsSince.IsZero() && m.newsAt.After(scope.NewsSince),
		}
		if views[i].Muted {
			views[i].Silence = top.silence
		}
		if f := m.folded; f.Fingerprint != "" {
			views[i].Folded = notification.Folded{
				Fingerprint: f.Fingerprint, Rule: f.Rule, Scope: f.Scope, Recovering: top.firing() && f.State == FoldRecovering, Left: f.State.Departed(),
			}
		}
		for _, labels := range m.joinedBy {
			views[i].Joined = append(views[i].Joined, labels.Set())
		}
		if !top.firing() {
			views[i].EndsAt = cmp.Or(top.endsAt, top.clearedAt)
		}
	}
	return views, members
}

// ToShow names the members to load for a message that shows so many, from the header
// alone. It reports false if that takes all of them.
func (s *Set) ToShow(scope Scope, shows int) (ids []ID, ok bool) {
	cohorts, ok := s.cohortsFor(scope)
	if !ok || shows == 0 || slices.ContainsFunc(cohorts, func(c *cohort) bool { return len(c.named) == 0 }) {
		return nil, false
	}
	for _, c := range cohorts {
		for _, n := range c.named[:min(len(c.named), shows)] {
			ids = append(ids, n.id)
		}
	}
	return ids, true
}

// cohortsFor returns the cohorts that a message tells of. It reports
// false if the sample cannot give that message's counts.
func (s *Set) cohortsFor(scope Scope) (chosen []*cohort, ok bool) {
	if s.sample == nil || s.sample.givenUp {
		return nil, false
	}
	var inEpisode []*cohort
	unaccounted := s.Firing()
	for i := range s.sample.cohorts {
		c, cut := &s.sample.cohorts[i], scope.ClearedSince
		if c.firing {
			cut, unaccounted = scope.NewsSince, unaccounted-c.count
		} else if c.last.Before(cut) {
			continue
		}
		if divides([]time.Time{cut}, c.first, c.last) {
			return nil, false
		}
		if inEpisode = append(inEpisode, c); s.route(c.route).target(scope.Destination) != nil {
			chosen = append(chosen, c)
		}
	}
	overflowsHere := false
	for i := range s.overflow {
		m := &s.overflow[i]
		if m.counted.firing {
			unaccounted--
		}
		overflowsHere = overflowsHere || m.listedSince(scope.ClearedSince) && s.route(m.counted.route).target(scope.Destination) != nil
	}
	if len(chosen) == 0 && !overflowsHere {
		chosen = inEpisode
	}
	return chosen, unaccounted == 0
}

func (m *member) listedSince(clearedSince time.Time) bool {
	return m.counted.firing || !m.top().clearedAt.Before(clearedSince)
}

// InHand reports whether every member is loaded, and they are few.
func (s *Set) InHand() bool { return len(s.byID) >= s.stored && !s.Large() }

// Covers reports whether the loaded members are enough for a message. They
// may not be if the incident has changed since ToShow named them.
func (s *Set) Covers(scope Scope) bool {
	if len(s.byID) >= s.stored {
		return true
	}
	cohorts, ok := s.cohortsFor(scope)
	return ok && !slices.ContainsFunc(cohorts, func(c *cohort) bool {
		return !slices.ContainsFunc(s.members, func(m *member) bool { return c.holds(m.standing) })
	})
}

// accountForRest has the alerts of n stand for the members that were not loaded.
// listed are the members that they show.
func (s *Set) accountForRest(n *notification.Notification, scope Scope, listed []*member) {
	cohorts, ok := s.cohortsFor(scope)
	if !ok || len(s.byID) >= s.stored {
		return
	}
	shared := n.SharedLabels()
	for _, c := range cohorts {
		last, rest := -1, c.count
		for i, m := range listed {
			if c.holds(m.standing) {
				last, rest = i, rest-1
			}
		}
		if last < 0 || rest <= 0 {
			continue
		}
		if n.Alerts[last].StandsFor = rest; c.firing != n.Alerts[0].Firing() {
			continue // it is not among the Subjects
		}
		for name, value := range shared {
			if !slices.Contains(c.shared, hashLabel(name, value)) {
				n.Differing = append(n.Differing, name)
			}
		}
	}
	slices.Sort(n.Differing)
	n.Differing = slices.Compact(n.Differing)
}
