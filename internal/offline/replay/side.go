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
	baseline  bool
	audiences map[string]audience // of the destinations that are compared
	incidents map[fingerprint.Fingerprint]map[model.Fingerprint]membership
	// gathered has the pages that each storm has taken, and not yet sent.
	gathered map[fingerprint.Fingerprint][]lanePage
	// log is nil unless the side is compared with Alertmanager.
	log *pageLog
}

// lanePage is a page with where it comes from, and the alerts that it is about.
type lanePage struct {
	*pendingPage
	lane  laneID
	about []*firing
}

type membership struct {
	member members.ID
	level  routing.Severity
}

func (m *matcher) side(cfg, other *config.Config, baseline bool) *side {
	s := &side{
		matcher: m, baseline: baseline,
		audiences: map[string]audience{}, incidents: map[fingerprint.Fingerprint]map[model.Fingerprint]membership{},
		gathered: map[fingerprint.Fingerprint][]lanePage{},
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

func (s *side) watch(at time.Time, change *ledger.Change) {
	inc := change.Incident
	if at = at.UTC(); inc.Storm != nil {
		s.watchStorm(at, change)
		return
	}
	for i := range change.Steps {
		step := &change.Steps[i]
		switch event := step.Event.(type) {
		case incident.Alerts:
			if step.Decision != incident.DecisionIgnored {
				s.hear(at, inc.Fingerprint, event.Alerts)
				s.noteOpen(at, inc, event.Alerts)
			}
		case incident.Sweep:
			s.forget(at, inc.Fingerprint, func(m membership) bool { return !inc.Holds(m.member) })
		}
		for j := range step.Queued {
			s.queue(at, inc, &step.Queued[j], leavesAlone(step.Event))
		}
		answered, _ := step.Event.(incident.Answered)
		for _, destination := range step.Folded {
			s.fold(at, inc, destination, &answered)
		}
	}
	s.log.followLanes(at, inc)
	if inc.Firing() == 0 {
		s.forget(at, inc.Fingerprint, func(membership) bool { return true })
		delete(s.incidents, inc.Fingerprint)
	}
}

// queue takes a request of an incident's own. A page also stands for those of its lane that still gather.
func (s *side) queue(at time.Time, inc *incident.Incident, q *incident.Queued, alone bool) {
	if _, compared := s.audiences[q.Destination]; !compared || q.Echo || !q.IsPage() && q.Kind != notification.Notice {
		return
	}
	p := s.page(inc, Page{At: at, Destination: q.Destination, Severity: q.Severity})
	var pages []lanePage
	for storm := range s.gathered {
		pages = append(pages, s.settle(at, storm, sent, func(other lanePage) bool { return other.lane == p.lane })...)
	}
	if q.IsPage() && (!alone || len(pages) == 0) {
		s.matcher.offer(p.pendingPage, p.about)
	}
	s.log.wake(append(pages, p))
}

// fold takes a page that a storm has admitted. A storm page that has been sent
// admits only what it named, or the symptoms of its cause, so that costs no delay.
func (s *side) fold(at time.Time, inc *incident.Incident, destination string, answered *incident.Answered) {
	if _, compared := s.audiences[destination]; !compared {
		return
	}
	p := s.page(inc, Page{At: at, Destination: destination, Severity: inc.Lane(destination).Severity, Folded: true})
	if storm := answered.Report.Storm; answered.Answer == incident.InSentStorm {
		s.log.open(p)
	} else {
		p.fate, s.gathered[storm] = gathering, append(s.gathered[storm], p)
	}
	s.matcher.offer(p.pendingPage, p.about)
}

// watchStorm waits for a storm's page. Its reminders and edits wake nobody.
func (s *side) watchStorm(at time.Time, change *ledger.Change) {
	storm := change.Incident
	for i := range change.Steps {
		for _, q := range change.Steps[i].Queued {
			if q.IsPage() && !q.Echo {
				s.log.wake(s.settle(at, storm.Fingerprint, sent, func(p lanePage) bool { return p.Destination == q.Destination }))
			}
		}
	}
	if isOver(storm) {
		s.settle(at, storm.Fingerprint, unsent, func(lanePage) bool { return true })
	}
}

// settle gives some of the pages that a storm has gathered their fate, and returns them.
func (s *side) settle(at time.Time, storm fingerprint.Fingerprint, fate fate, chosen func(lanePage) bool) (pages []lanePage) {
	s.gathered[storm] = slices.DeleteFunc(s.gathered[storm], func(p lanePage) bool {
		if chosen(p) {
			pages = append(pages, p)
		}
		return chosen(p)
	})
	if len(s.gathered[storm]) == 0 {
		delete(s.gathered, storm)
	}
	for _, p := range pages {
		p.At, p.fate = at, fate
		s.matcher.count(p.pendingPage)
	}
	return pages
}

// hear takes resolves first, as the step does.
func (s *side) hear(at time.Time, fp fingerprint.Fingerprint, alerts []members.Alert) {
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
				s.matcher.release(id, at)
			} else if !known && !resolved && !a.Untracked {
				members[id] = membership{a.Member, a.Level}
				s.matcher.hold(id, a.Labels)
			}
		}
	}
}

func (s *side) noteOpen(at time.Time, inc *incident.Incident, alerts []members.Alert) {
	if s.log == nil {
		return
	}
	for i := range alerts {
		a := &alerts[i]
		f := s.matcher.firings[a.Labels.Fingerprint()]
		if f == nil || a.Resolved {
			continue
		}
		for _, target := range a.Targets {
			who, compared := s.audiences[target.Destination]
			if lane := inc.Lane(target.Destination); compared && lane != nil && lane.Open() && f.openAt[who].IsZero() {
				if f.openAt == nil {
					f.openAt = map[audience]time.Time{}
				}
				f.openAt[who] = at
			}
		}
	}
}

func (s *side) forget(at time.Time, fp fingerprint.Fingerprint, gone func(membership) bool) {
	for id, m := range s.incidents[fp] {
		if gone(m) {
			delete(s.incidents[fp], id)
			s.matcher.release(id, at)
		}
	}
}

// page takes a notification to be about the alerts that fire at its severity.
func (s *side) page(inc *incident.Incident, p Page) lanePage {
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
	return lanePage{&pendingPage{Page: p, audience: s.audiences[p.Destination], ofBaseline: s.baseline}, laneID{inc.Fingerprint, p.Destination}, about}
}
