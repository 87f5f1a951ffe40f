package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// chatterWindow is far below any sensible repeat_interval.
const chatterWindow = time.Minute

// Alert is a received alert with its member and its route worked out.
type Alert struct {
	*receiver.Alert
	ExternalURL string
	Member      MemberID
	Level       routing.Severity
	Targets     []routing.Target
	// Drop is the rule that matches it, if one does.
	Drop *hygiene.DropRule
	// Untracked says that its firing never reaches an incident, so a resolve for
	// an unknown member is not worth remembering.
	Untracked bool

	spelling string // of the severity label
}

// NewAlert routes an alert.
func NewAlert(a *receiver.Alert, externalURL string, router Router) Alert {
	level := router.Severity(a.Labels)
	return Alert{
		Alert:       a,
		ExternalURL: externalURL,
		Member:      MemberOf(a.Labels, router.SeverityLabel()),
		Level:       level,
		Targets:     router.Route(a.Labels, level),
		spelling:    spellingOf(a.Labels, router.SeverityLabel()),
	}
}

// Alerts is all that one payload says about one fingerprint.
type Alerts struct {
	Alerts []Alert
	// Fields is called only when the incident is new.
	Fields func() []fingerprint.Value
}

// hearing is what a payload turned out to hold.
type hearing struct {
	firing    bool // a firing alert
	began     bool // ...that starts an episode
	routed    bool // ...that goes somewhere
	cleared   bool // a resolve that took effect
	outdated  bool // a resolve from before the latest start
	stirred   bool // anything worth a write
	joined    int
	left      int  // members whose places are free for this same payload
	restarted bool // a known member with a later start
	missedEnd bool // ...and no resolve in between
}

// Needs implements Event.
func (e Alerts) Needs() Needs {
	ids := make([]MemberID, len(e.Alerts))
	for i := range e.Alerts {
		ids[i] = e.Alerts[i].Member
	}
	return Needs{Members: ids}
}

// Resolves go first: if a payload says both, the alert is firing.
func (e Alerts) apply(s *step) {
	e.Alerts = e.withoutDropped(s)
	before := s.past()
	s.out.Chatter = s.now.Sub(s.HeardAt) < chatterWindow
	for i := range e.Alerts {
		if a := &e.Alerts[i]; a.Resolved {
			s.hearResolved(a)
		}
	}
	for i := range e.Alerts {
		if a := &e.Alerts[i]; !a.Resolved {
			if !s.heard.firing {
				s.begin(a, e.Fields)
			}
			s.hearFiring(a)
		}
	}
	s.placeMembers()
	for i := range e.Alerts {
		if a := &e.Alerts[i]; !a.Resolved && s.byID[a.Member] != nil {
			s.hearFollowers(s.byID[a.Member], a.Level)
		}
	}
	// To a journal, every fingerprint is new.
	s.out.Minted = !before.fired && s.heard.firing && !s.env.Provisional
	s.audit(before)
}

// begin starts an episode, unless one is under way.
func (s *step) begin(a *Alert, fields func() []fingerprint.Value) {
	if s.about == "" {
		s.describe(fields(), detailOf(a, fullDetailBytes))
	}
	if s.FirstSeen.IsZero() {
		s.FirstSeen = s.now
	}
	if s.quiet() {
		s.Since, s.peak, s.heard.began = s.now, 0, true
	}
}

// quiet reports whether no episode is under way.
func (inc *Incident) quiet() bool {
	return len(inc.cohorts) == 0 && !slices.ContainsFunc(inc.Lanes, func(l Lane) bool { return l.Open() })
}

func (s *step) hearFiring(a *Alert) {
	s.heard.firing = true
	s.heard.routed = s.heard.routed || len(a.Targets) > 0
	for _, target := range a.Targets {
		s.laneFor(target.Destination).marks |= markHeard
	}

	r, startsAt := s.intern(a.Targets), wire.Rounded(a.StartsAt)
	m := s.byID[a.Member]
	if m == nil && s.Firing()+s.heard.joined-s.heard.left >= s.env.MaxMembers {
		m, startsAt = s.surplusFor(r.id, a.Level), time.Time{}
	} else if m == nil {
		m = s.addMember(a.Member)
	}

	sig, wording := m.signalFor(a.spelling), uint32(hashOf(a.Annotations, ""))
	restarted := sig.everFired() && sig.start().restartedBy(startsAt)
	// The surplus stands for many alerts, each with words of its own.
	same := sig.route == r.id && sig.level == a.Level && (sig.wording == wording || m != s.byID[a.Member])
	counted := sig.start().followedBy(startsAt)
	if sig.plainlyFiring() && counted.Equal(sig.startsAt) && same && s.justNow(sig.heardAt, r) {
		return
	}
	if !m.standing.firing && !m.moved {
		s.heard.joined++
	}
	s.heard.missedEnd = s.heard.missedEnd || restarted && sig.firing()
	*sig = signal{
		spelling: a.spelling, level: a.Level, route: r.id, wording: wording, listedBy: sig.listedBy, unknown: sig.unknown,
		startsAt: counted, heardAt: s.now,
	}
	m.moved, m.restarted = true, m.restarted || restarted
	if m.top() == sig {
		s.setDetail(m, a)
	}

	s.heard.stirred, s.heard.restarted = true, s.heard.restarted || restarted
	s.HeardAt, s.latestStart = s.now, s.start().followedBy(startsAt)
	if s.heard.began {
		s.Since = earliest(s.Since, startsAt)
	}
}

// hearFollowers lets the lanes that followed a member's escalation hear of it,
// since its own route no longer names them.
func (s *step) hearFollowers(m *member, level routing.Severity) {
	for _, l := range s.route(m.standing.route).legs {
		if lane := s.Lane(l.Destination); lane != nil && l.keptFrom != 0 && l.keptFrom < level {
			lane.marks |= markHeard
		}
	}
}

// justNow reports whether hearing the same again is not worth a write. Around
// an outage it always is: journals are merged by what was heard last.
func (s *step) justNow(at time.Time, r route) bool {
	return s.now.Sub(at) < r.slack() && !s.env.Provisional && !s.env.InOutage && at.After(s.env.OutageEnd)
}

func (s *step) hearResolved(a *Alert) {
	m, endsAt := s.byID[a.Member], s.endOf(a.Alert)
	// A journal cannot tell whether the store has it firing from before the rule.
	untracked := (a.Untracked || s.Drop.Permanent) && !s.env.Provisional
	if m == nil && (untracked || s.stored >= s.env.MaxMembers) {
		return
	} else if m == nil {
		m = s.addMember(a.Member)
	}

	sig := m.signalFor(a.spelling)
	switch {
	case sig.firing() && sig.start().outdates(endsAt):
		s.heard.outdated = true
	case sig.firing():
		s.clear(m, sig, endsAt, s.now)
		s.heard.cleared, s.heard.stirred = true, true
		if !m.top().firing() {
			s.heard.left++
		}
	default:
		// It changes nothing now, but its firing may be waiting in the journal
		// of another replica.
		r := s.intern(a.Targets)
		if sig.clearedAt.IsZero() || endsAt.After(sig.endsAt) || !s.justNow(sig.clearedAt, r) {
			sig.level, sig.route, sig.endsAt, sig.clearedAt = a.Level, r.id, latest(sig.endsAt, endsAt), s.now
			m.moved = true
		}
	}
}
