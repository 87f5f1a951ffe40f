package incident

import (
	"cmp"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// A storm is an incident whose members are the incidents folded into it. Its lane
// is announced, reminded, rescued and closed as any other. fold.go has the protocol.

const (
	// maxStormIntake is how long one storm takes new incidents at most.
	maxStormIntake = time.Hour
	// survivorShare: once no more than one in this many still fire, they are another problem.
	survivorShare = 5
	// StormRule is the rule that a storm is listed under.
	StormRule = "AlertStorm"
)

// Storm is what a storm has beside the state of any incident.
type Storm struct {
	// Size counts the incidents folded into it in this episode.
	Size int

	destination string
	severity    routing.Severity
	policy      routing.Policy // of the first incident's route
	began       time.Time
	lastAt      time.Time // of the latest admission
	gathering   bool      // its notification has yet to be queued
	dispersed   bool      // some have left it

	peak       int
	level      stormLevel
	levelSince time.Time
	// releasing says that those which still fire are to be announced on their own.
	releasing bool
	unknown   wire.Unknown
}

// stormLevel is how much of a storm still fires. The numbers are stored.
type stormLevel uint8

const (
	manyFire stormLevel = iota
	fewFire
	noneFires
)

// foldState is an incident as its storm knows it. The numbers are stored.
type foldState uint8

const (
	foldFiring     foldState = iota + 1
	foldRecovering           // or muted
	foldLeaving              // its own opening waits
	foldLeft                 // that has been delivered
	foldClosed
)

func stateOf(firing bool) foldState {
	if firing {
		return foldFiring
	}
	return foldRecovering
}

func (st foldState) inside() bool   { return st == foldFiring || st == foldRecovering }
func (st foldState) departed() bool { return st == foldLeaving || st == foldLeft }

// foldedIncident is what a storm's member has beside the state of any member.
type foldedIncident struct {
	fingerprint fingerprint.Fingerprint
	rule, scope string
	revision    int64
	state       foldState
}

// Report tells a storm the state of one incident, or asks it to admit one.
type Report struct {
	Storm, Incident fingerprint.Fingerprint

	destination string
	revision    int64
	state       foldState
	ending      notification.Ending
	heard       bool
	opening     *opening // only in an admission
}

// Answer is a storm's reply to a Report.
type Answer uint8

const (
	// NotInStorm: the storm does not count the incident.
	NotInStorm Answer = iota
	// Refused: the storm takes no more.
	Refused
	// InStorm: it counts the incident, and its own notification has yet to be delivered.
	InStorm
	// InSentStorm: it counts the incident, and has been announced.
	InSentStorm
	// Alone: no other came while it gathered, so the incident goes out as itself.
	Alone
	// Survivor: the incident has outlasted most others, and is announced afresh.
	Survivor
	// Overflow: the storm would take it, but was acknowledged over a window ago.
	Overflow
)

// Refuses reports whether the storm has turned an opening away.
func (a Answer) Refuses() bool { return a == Refused || a == Overflow }

func (e Report) member() MemberID { return MemberID(xxhash.Sum64String(string(e.Incident))) }

// Needs implements Event.
func (e Report) Needs() Needs { return Needs{Members: []MemberID{e.member()}} }

func (e Report) apply(s *step) {
	m := s.byID[e.member()]
	counted := s.Storm != nil && m != nil && m.counted.firing
	switch {
	case m != nil && (e.revision < m.folded.revision || e.revision == m.folded.revision && !counted):
		return
	case e.opening != nil && (!counted || !m.folded.state.inside()):
		if s.out.Answer = s.intake(e.opening); s.out.Answer.Refuses() {
			return
		}
		m = s.admit(e, m)
	case !counted:
		return
	}

	st, alert := s.Storm, m.top()
	if e.state.departed() && !m.folded.state.departed() {
		if st.gathering {
			st.Size--
		}
		st.dispersed = st.dispersed || !st.gathering
	}
	m.folded.revision, m.folded.state, m.changed = e.revision, e.state, true
	alert.heardAt, alert.unconfirmed, s.HeardAt = s.now, e.state != foldFiring, s.now
	if e.state == foldFiring && e.heard {
		s.laneFor(st.destination).marks |= markHeard
	}
	if e.state == foldLeft || e.state == foldClosed {
		s.clear(m, alert, time.Time{}, s.now)
		if s.ending = e.ending; st.dispersed || e.ending == 0 || e.ending == notification.Escalated {
			s.ending = notification.Dispersed
		}
	}
	s.recountChanged()
}

func (s *step) stormIsOver() bool {
	return s.Storm == nil || !s.Storm.gathering && s.betweenEpisodes()
}

// intake returns the storm's refusal of an opening, or else NotInStorm.
func (s *step) intake(o *opening) Answer {
	switch st := s.Storm; {
	case s.stormIsOver():
		if !o.crowded {
			return Refused
		}
	case st.releasing, s.due(st.takesUntil()), s.Firing() >= s.env.MaxMembers:
		return Refused
	case !st.gathering && !s.isOpen(st.destination):
		return Refused // its only incident is on its way out
	case s.Acknowledged.Active() && s.due(s.Acknowledged.At.Add(st.policy.Storm.Window)):
		return Overflow
	}
	return NotInStorm
}

func (s *step) admit(e Report, m *member) *member {
	o, st := e.opening, s.Storm
	if s.stormIsOver() {
		st = s.beginStorm(e)
	}
	// One that has closed and come back in this episode is counted once.
	if m == nil || m.top().heardAt.Before(st.began) || st.gathering && m.folded.state.departed() || st.Size == 0 {
		st.Size++
	}
	if m == nil {
		m = s.addMember(e.member())
	}
	st.lastAt = s.now
	m.folded = foldedIncident{fingerprint: e.Incident, rule: o.rule, scope: o.scope}
	r := s.intern([]routing.Target{{Destination: st.destination, Policy: st.lanePolicy()}})
	m.alerts = []memberAlert{{alertKey: alertKey{severityValue: st.severity.String()}, level: st.severity, route: r.id, startsAt: o.since}}
	s.storeDetail(m, o.text)
	return m
}

func (s *step) beginStorm(e Report) *Storm {
	o := e.opening
	s.Storm = &Storm{destination: e.destination, severity: o.severity, policy: o.policy, began: s.now, gathering: true}
	s.Acknowledged = Acknowledged{} // a snooze was of other incidents
	s.FirstSeen, s.Since, s.peak = cmp.Or(s.FirstSeen, s.now), s.now, o.severity
	if s.description == "" {
		fields := []fingerprint.Value{{Name: "rule", Value: StormRule}}
		for _, p := range pairsOf(o.by, briefDetailBytes) {
			fields = append(fields, fingerprint.Value{Name: p.name, Value: p.value})
		}
		s.describe(fields, detail{labels: pairsOf(o.by.Merge(model.LabelSet{model.AlertNameLabel: StormRule}), briefDetailBytes)})
	}
	s.log(TimelineEntry{cause: causeGathering, Destination: e.destination, Until: s.Storm.gatherUntil()})
	return s.Storm
}

func (e Report) conclude(s *step) {
	m, st := s.byID[e.member()], s.Storm
	if s.out.Answer.Refuses() || st == nil || m == nil || !m.counted.firing {
		return
	}
	switch l := s.Lane(st.destination); {
	case st.releasing && st.gathering && m.folded.state.inside():
		s.out.Answer = Alone
	case st.releasing && m.folded.state == foldFiring:
		s.out.Answer = Survivor
	case l != nil && (l.upToDate() || l.Fallback != ""):
		s.out.Answer = InSentStorm
	default:
		s.out.Answer = InStorm
	}
}

// lanePolicy has no resolve_after, since each incident has waited out its own.
func (st *Storm) lanePolicy() routing.Policy {
	p := st.policy
	return routing.Policy{
		Cooldown: p.Cooldown, RemindEvery: p.RemindEvery, NewsAfter: p.Storm.Window,
		StaleAfter: 3 * reportInterval(p), Escalation: routing.Update, AckTimeout: p.AckTimeout,
	}
}

func (st *Storm) gatherUntil() time.Time { return st.began.Add(st.policy.Storm.Gather) }

func (st *Storm) takesUntil() time.Time {
	return latest(earliest(st.lastAt.Add(st.policy.Storm.Window), st.began.Add(maxStormIntake)), st.gatherUntil())
}

// releaseAt is when incidents are to leave the storm, or zero.
func (st *Storm) releaseAt() time.Time {
	switch {
	case st.gathering && st.Size == 1:
		return st.gatherUntil()
	case !st.gathering && st.level == fewFire:
		return latest(st.levelSince.Add(st.policy.ResolveAfter), st.takesUntil())
	}
	return time.Time{}
}

// tendStorm holds a storm's lane while it gathers, and decides when incidents leave it.
func (s *step) tendStorm() {
	st := s.Storm
	if st == nil {
		return
	}
	l := s.Lane(st.destination)
	if l == nil && !s.env.OnJournal { // its destination was removed
		st.gathering, st.releasing = false, false
		return
	}
	l = s.laneFor(st.destination)
	s.measureStorm(st, l)
	if st.gathering {
		s.gather(st, l)
	}
	releasing := s.folds() && s.due(st.releaseAt()) && len(s.counts) > 0
	if releasing && !st.releasing && !st.gathering {
		s.log(TimelineEntry{cause: causeReleasing, Destination: l.Destination})
	}
	st.releasing = releasing
}

func (s *step) measureStorm(st *Storm, l *Lane) {
	st.peak = max(st.peak, l.wanted.members)
	level := manyFire
	if firing := l.wanted.activeMembers; firing == 0 {
		level = noneFires
	} else if firing <= max(1, st.peak/survivorShare) {
		level = fewFire
	}
	if level == st.level {
		return
	}
	// As for any lane that flaps: someone may have resolved it in PagerDuty meanwhile.
	if st.level == noneFires && l.Open() && s.now.Sub(st.levelSince) > st.policy.ResolveAfter && s.env.Destinations[l.Destination].Keyed {
		l.reminder.reassertAt = latest(s.now, l.affordableAt(l.reminder.triggers-spareTriggers))
	}
	st.level, st.levelSince = level, s.now
}

// gather announces the storm at the end of its wait, even if all of it has cleared
// by then: each of those pages had been decided on.
func (s *step) gather(st *Storm, l *Lane) {
	until := st.gatherUntil()
	if st.Size == 1 && len(s.counts) > 0 {
		until = until.Add(foldPatience) // for its one incident to leave
	}
	switch l.Policy = st.lanePolicy(); {
	case l.Open() || st.Size == 0:
		st.gathering = false
		l.Hold.forget()
	case s.due(until) || s.env.OnJournal || l.marks.has(markForced):
		st.gathering = false
		l.Hold.forget()
		s.open(l, st.severity, 0)
	default:
		l.wanted.add(st.severity, false, l.Policy)
		l.wanted.notBefore = until
	}
}

func (s *step) stormTimer() time.Time {
	st := s.Storm
	if st == nil || len(s.counts) == 0 {
		return time.Time{}
	}
	switch rollCall := s.nextRollCall(st); {
	case st.releasing:
		return s.retryAt(st.releaseAt())
	case s.due(st.releaseAt()):
		return rollCall
	default:
		return earliest(rollCall, st.releaseAt())
	}
}

// FoldedIncidents returns the incidents in a storm. It needs every member.
func (inc *Incident) FoldedIncidents() (found []fingerprint.Fingerprint) {
	for m := range inc.loaded {
		if m.counted.firing && m.folded.state.inside() {
			found = append(found, m.folded.fingerprint)
		}
	}
	return found
}
