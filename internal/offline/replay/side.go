package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/routing"
)

// side follows what fires in each incident of one configuration.
type side struct {
	matcher   *matcher
	config    *config.Config
	baseline  bool
	notesOpen bool                // sets firing.openAt
	audiences map[string]audience // of the destinations that are compared
	incidents map[fingerprint.Fingerprint]map[model.Fingerprint]membership
}

type membership struct {
	member members.ID
	level  routing.Severity
}

func (m *matcher) side(cfg, other *config.Config, baseline bool) *side {
	s := &side{
		matcher: m, config: cfg, baseline: baseline,
		audiences: map[string]audience{}, incidents: map[fingerprint.Fingerprint]map[model.Fingerprint]membership{},
	}
	for _, d := range cfg.Destinations {
		if slices.ContainsFunc(other.Destinations, func(o config.Destination) bool { return o.Name == d.Name }) {
			s.audiences[d.Name] = audience{name: d.Name}
		} else {
			s.audiences[d.Name] = audience{provider: d.ProviderName}
		}
	}
	return s
}

// pagersOf is the side of a configuration whose pages are compared with Alertmanager's.
func (m *matcher) pagersOf(cfg *config.Config) *side {
	s := m.side(cfg, cfg, false)
	clear(s.audiences)
	for _, d := range cfg.Destinations {
		if d.Provider.Traits().Medium == notification.Pager {
			s.audiences[d.Name] = anyPager
		}
	}
	s.notesOpen = true
	return s
}

// watch needs folds to have seen the change.
func (s *side) watch(at time.Time, change *ledger.Change, folds folds) {
	inc := change.Incident
	if inc.Storm != nil {
		return // the pages that it took stand for it
	}
	for i := range change.Steps {
		step := &change.Steps[i]
		switch event := step.Event.(type) {
		case incident.Alerts:
			if step.Decision != incident.DecisionIgnored {
				s.hear(inc.Fingerprint, event.Alerts)
				s.noteOpen(at, inc, event.Alerts)
			}
		case incident.Sweep:
			s.forget(inc.Fingerprint, func(m membership) bool { return !inc.Holds(m.member) })
		}
		for j := range step.Queued {
			if q := &step.Queued[j]; q.IsPage() && !leavesAlone(step.Event) {
				s.page(inc, Page{At: at.UTC(), Destination: q.Destination, Severity: q.Severity}, nil)
			}
		}
		for _, destination := range step.Folded {
			p := Page{At: at.UTC(), Destination: destination, Severity: inc.Lane(destination).Severity, Folded: true}
			s.page(inc, p, folds.byLane[laneID{inc.Fingerprint, destination}])
		}
	}
	if inc.Firing() == 0 {
		s.forget(inc.Fingerprint, func(membership) bool { return true })
		delete(s.incidents, inc.Fingerprint)
	}
}

// hear takes resolves first, as the step does.
func (s *side) hear(fp fingerprint.Fingerprint, alerts []members.Alert) {
	if s.incidents[fp] == nil {
		s.incidents[fp] = map[model.Fingerprint]membership{}
	}
	members := s.incidents[fp]
	for _, resolved := range [...]bool{true, false} {
		for i := range alerts {
			a := &alerts[i]
			if a.Resolved != resolved {
				continue
			}
			id := a.Labels.Fingerprint()
			if _, known := members[id]; known && resolved {
				delete(members, id)
				s.matcher.release(id)
			} else if !known && !resolved && !a.Untracked {
				members[id] = membership{a.Member, a.Level}
				s.matcher.hold(id, a.Labels)
			}
		}
	}
}

func (s *side) noteOpen(at time.Time, inc *incident.Incident, alerts []members.Alert) {
	if !s.notesOpen {
		return
	}
	open := func(target routing.Target) bool {
		_, compared := s.audiences[target.Destination]
		lane := inc.Lane(target.Destination)
		return compared && lane != nil && lane.Open()
	}
	for i := range alerts {
		a := &alerts[i]
		if f := s.matcher.firings[a.Labels.Fingerprint()]; f != nil && f.openAt.IsZero() && !a.Resolved && slices.ContainsFunc(a.Targets, open) {
			f.openAt = at
		}
	}
}

func (s *side) forget(fp fingerprint.Fingerprint, gone func(membership) bool) {
	for id, m := range s.incidents[fp] {
		if gone(m) {
			delete(s.incidents[fp], id)
			s.matcher.release(id)
		}
	}
}

// page takes a notification to be about the alerts that fire at its severity.
func (s *side) page(inc *incident.Incident, p Page, waiting *fold) {
	if _, compared := s.audiences[p.Destination]; !compared {
		return
	}
	var about []*firing
	for id, m := range s.incidents[inc.Fingerprint] {
		if m.level == p.Severity {
			about = append(about, s.matcher.firings[id])
		}
	}
	slices.SortFunc(about, func(a, b *firing) int { return cmp.Compare(a.order, b.order) })
	if len(about) > 0 {
		p.Labels = about[0].labels
	} else {
		p.Labels, _ = inc.FirstAlert()
	}
	pending := &pendingPage{Page: p, audience: s.audiences[p.Destination], ofBaseline: s.baseline, awaitsStorm: waiting != nil}
	if waiting != nil {
		waiting.told = func(at time.Time) {
			pending.At, pending.awaitsStorm = at.UTC(), false
			s.matcher.countIfTimed(pending)
		}
	}
	s.matcher.offer(pending, about)
}
