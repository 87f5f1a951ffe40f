package incident

import (
	"cmp"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// A storm page is an incident whose members are the incidents folded into it. Its lane is
// announced, reminded and closed as any other. counter.go has the rules, and fold.go the protocol.

const (
	// maxStormIntake is how long one storm takes new incidents at most.
	maxStormIntake = time.Hour
	// survivorShare: once no more than one in this many still fire, they are another problem.
	survivorShare = 5
	// returnTogether keeps the first of many that return at once, as from a snooze, from passing for a survivor.
	returnTogether = time.Second
	// StormRule is the rule that a storm is listed under.
	StormRule = "AlertStorm"
)

// Storm is what a storm page has beside the state of any incident.
type Storm struct {
	// Size counts the incidents folded into it in this episode.
	Size int
	// First are the incidents that paged before the storm was on.
	First []fingerprint.Fingerprint
	// Cause is zero unless the page is for the symptoms of one.
	Cause Cause
	watch causeWatch
	rules namedRules

	destination string
	severity    routing.Severity
	policy      routing.Policy // of the first incident's route
	began       time.Time
	sendAt      time.Time
	lastAt      time.Time // of the latest admission
	gathering   bool      // its notification has yet to be queued
	dispersed   bool      // some have left it

	peak       int
	level      stormLevel
	levelSince time.Time
	// fewSince is since when few have fired, or none. So one that flaps counts as firing.
	fewSince time.Time
	// releasing says that those which still fire are to be announced on their own.
	releasing bool
}

// stormLevel is how much of a storm still fires. The numbers are stored.
type stormLevel uint8

const (
	manyFire stormLevel = iota
	fewFire
	noneFires
)

func stateOf(firing bool) members.FoldState {
	if firing {
		return members.FoldFiring
	}
	return members.FoldRecovering
}

// Report tells a storm the state of one incident, or asks it to admit one.
type Report struct {
	Storm, Incident fingerprint.Fingerprint

	destination string
	revision    int64
	state       members.FoldState
	ending      notification.Ending
	heard       bool
	unsent      bool             // it has closed, and counts on the storm to send its page
	joined      []members.Labels // alerts that no message has named
	opening     *opening         // only in an admission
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
	// OutlastedCause: the storm's cause has cleared, and the incident is announced afresh.
	OutlastedCause
	// Discharged: it has had the incident, and no longer counts it.
	Discharged
	// Unnamed: its page went out without the incident's rule, whatever it has answered before.
	Unnamed
)

// counts reports whether the storm has the incident among its own.
func (a Answer) counts() bool {
	return a != NotInStorm && a != Refused && a != Discharged && a != Unnamed
}

// Needs implements Event.
func (e Report) Needs() Needs { return Needs{Members: []members.ID{members.FoldedID(e.Incident)}} }

func (e Report) apply(s *step) {
	m, known := s.FindFolded(e.Incident)
	counted := s.Storm != nil && m.Counted
	switch {
	case known && (e.revision < m.Revision || e.revision == m.Revision && !counted):
	case e.opening != nil && (!counted || !m.State.Inside()):
		o := e.opening
		if !s.takes(o) {
			s.out.Answer = Refused
			return
		}
		if s.stormIsOver() {
			s.beginStorm(Storm{destination: e.destination, severity: o.severity, policy: o.policy, began: s.now, sendAt: o.sendAt, First: o.first})
			s.describeStorm(o.by)
		}
		if s.widen(o.width); o.cause.Fingerprint != "" {
			s.Storm.Cause, s.Storm.watch = o.cause, causeWatch{firedAt: s.now}
		}
		s.takeReport(e, true)
	case counted && !e.forgetsLeaving(m.State):
		s.takeReport(e, false)
	case counted && e.state.Ended():
		e.state, e.ending = members.FoldLeft, 0
		s.takeReport(e, false)
	}
}

// forgetsLeaving reports whether the incident has lost the write in which it left the storm,
// and so counts on a page that will not name it.
func (e Report) forgetsLeaving(known members.FoldState) bool {
	return known.Departed() && (e.state.Inside() || e.unsent)
}

// takeReport admits the incident first, if asked to.
func (s *step) takeReport(e Report, admit bool) {
	st := s.Storm
	was, known := s.FindFolded(e.Incident)
	var admission *members.Admission
	if o := e.opening; admit {
		// One that has closed and come back in this episode is counted once.
		if !known || was.HeardAt.Before(st.began) || st.gathering && was.State.Departed() || st.Size == 0 {
			st.Size++
			st.rules.count(o.rule, +1)
		}
		st.lastAt, was.State = s.now, 0
		s.laneFor(st.destination).unshared = s.env.CutOff && !s.replaying
		admission = &members.Admission{
			Rule: o.rule, Scope: o.scope, Since: o.since, Text: o.text,
			Level: st.severity, Target: routing.Target{Destination: st.destination, Policy: st.lanePolicy(), Via: routing.Via{RouteLabels: o.routeLabels}},
		}
	}
	if e.state.Departed() && !was.State.Departed() {
		if st.gathering {
			st.Size--
			st.rules.count(was.Rule, -1)
		}
		st.dispersed = st.dispersed || !st.gathering
	}
	if e.state == members.FoldFiring && e.heard {
		s.laneFor(st.destination).marks |= markHeard
	}
	if e.state.Ended() {
		if s.ending = e.ending; st.dispersed || e.ending == 0 || e.ending == notification.Escalated {
			s.ending = notification.Dispersed
		}
	}
	changes, m := s.Fold(members.Folded{Fingerprint: e.Incident, Revision: e.revision, State: e.state, Confirmed: e.opening == nil}, admission, s.membersEnv())
	if s.take(changes); e.state != was.State {
		s.note(func() fact.Note { return s.foldedNote(m, e.ending) })
	}
	if len(e.joined) > 0 {
		s.take(s.FoldNews(e.Incident, e.joined, s.membersEnv()))
	}
}

func (s *step) stormIsOver() bool {
	return s.Storm == nil || !s.Storm.gathering && s.betweenEpisodes()
}

// takes reports whether the page can speak for an opening.
func (s *step) takes(o *opening) bool {
	if s.stormIsOver() {
		return s.Storm == nil && !o.sendAt.IsZero()
	}
	st := s.Storm
	switch l := s.laneFor(st.destination); {
	case st.releasing, !st.watch.overAt.IsZero(), s.due(st.gatherUntil().Add(maxStormIntake)), s.Firing() >= s.env.MaxMembers:
		return false
	case l.hearsay(): // the replicas with the store may have closed it
		return false
	case st.gathering: // an answer would keep it from waking anyone
		return !l.Acknowledged.Active()
	default:
		return l.Open() && !l.Acknowledged.Snoozed && (st.Cause.Fingerprint != "" || st.rules.names(o.rule))
	}
}

func (s *step) beginStorm(st Storm) {
	st.gathering = true
	s.Storm, s.FirstSeen, s.Since, s.peak = &st, cmp.Or(s.FirstSeen, st.began), st.began, st.severity
	s.log(TimelineEntry{cause: causeGathering, Destination: st.destination, Until: st.gatherUntil()})
}

func (s *step) describeStorm(by model.LabelSet) {
	if s.Description() != "" {
		return
	}
	fields := append([]fingerprint.Value{{Name: "rule", Value: StormRule}}, members.LabelsOf(by).Fields()...)
	s.Describe(fields, members.BriefText(by.Merge(model.LabelSet{model.AlertNameLabel: StormRule}), nil, ""))
}

func (e Report) conclude(s *step) {
	st := s.Storm
	m, known := s.FindFolded(e.Incident)
	if s.out.Answer == Refused || st == nil || !known {
		return
	}
	switch l := s.Lane(st.destination); {
	case st.omits(m.Rule) && !m.State.Departed():
		s.out.Answer = Unnamed // a journal has brought it, or another copy of the page was sent without it
	case e.opening == nil && e.forgetsLeaving(m.State):
	case !m.Counted:
		if m.Revision >= e.revision {
			s.out.Answer = Discharged
		}
	case st.releasing && st.gathering && m.State.Inside():
		s.out.Answer = Alone
	case st.releasing && m.State == members.FoldFiring && st.Cause.Fingerprint != "":
		s.out.Answer = OutlastedCause
	case st.releasing && m.State == members.FoldFiring:
		s.out.Answer = Survivor
	case l != nil && (l.upToDate() || l.Fallback != ""):
		s.out.Answer = InSentStorm
	default:
		s.out.Answer = InStorm
	}
}

// omits reports whether the page is known to have woken nobody for a rule. One for a cause speaks for any.
func (st *Storm) omits(rule string) bool { return st.Cause.Fingerprint == "" && st.rules.omits(rule) }

// lanePolicy has no resolve_after, since each incident has waited out its own.
func (st *Storm) lanePolicy() routing.Policy {
	p := st.policy
	return routing.Policy{
		Cooldown: p.Cooldown, RemindEvery: p.RemindEvery, NewsAfter: p.Storm.Window,
		StaleAfter: 3 * longestQuiet(p), Escalation: routing.Update, AckTimeout: p.AckTimeout,
	}
}

func (st *Storm) gatherUntil() time.Time {
	return cmp.Or(st.sendAt, st.began.Add(st.policy.Storm.Gather))
}

// lone reports whether only one incident has come, which then goes out as itself.
func (st *Storm) lone() bool { return st.gathering && st.Size == 1 && st.Cause.Fingerprint == "" }

// releaseAt is when incidents are to leave the storm, or zero.
func (st *Storm) releaseAt() time.Time {
	switch {
	case st.lone():
		return st.gatherUntil()
	case st.gathering || st.level == noneFires:
		return time.Time{}
	case st.Cause.Fingerprint != "":
		return st.watch.overAt
	case st.level == fewFire:
		lastTaken := when.Earliest(st.lastAt.Add(st.policy.Storm.Window), st.gatherUntil().Add(maxStormIntake))
		return when.Latest(st.fewSince.Add(st.policy.ResolveAfter), st.levelSince.Add(returnTogether), lastTaken)
	}
	return time.Time{}
}

// tendStorm holds a storm's lane while it gathers, and decides when incidents leave it.
func (s *step) tendStorm() {
	st := s.Storm
	if st == nil {
		return
	}
	if s.Lane(st.destination) == nil && s.removed(st.destination) {
		st.gathering, st.releasing = false, false
		return
	}
	l := s.laneFor(st.destination)
	s.measureStorm(st, l)
	if st.gathering {
		s.gather(st, l)
	}
	releasing := s.due(st.releaseAt()) && s.Fires()
	if releasing && !st.releasing && !st.gathering {
		why := causeReleasing
		if st.Cause.Fingerprint != "" {
			why = causeReleasingSymptoms
		}
		s.log(TimelineEntry{cause: why, Destination: l.Destination})
	}
	st.releasing, st.watch.asking = releasing, s.due(st.askAt()) && s.Fires() && !s.env.CutOff
}

func (s *step) measureStorm(st *Storm, l *laneStep) {
	st.peak = max(st.peak, l.want.Members)
	level := manyFire
	if firing := l.want.ActiveMembers; firing == 0 {
		level = noneFires
	} else if firing <= max(1, st.peak/survivorShare) {
		level = fewFire
	}
	if st.fewSince = cmp.Or(st.fewSince, s.now); level == manyFire {
		st.fewSince = time.Time{}
	}
	if level == st.level {
		return
	}
	// As for any lane that flaps: someone may have resolved it in PagerDuty meanwhile.
	if st.level == noneFires && s.now.Sub(st.levelSince) > st.policy.ResolveAfter && l.traits.Keyed {
		l.doubt(s.now)
	}
	st.level, st.levelSince = level, s.now
}

// gather announces the storm at the end of its wait, even if all of it has cleared
// by then: each of those pages had been decided on.
func (s *step) gather(st *Storm, l *laneStep) {
	until := st.gatherUntil()
	if st.lone() && s.Fires() {
		until = until.Add(foldPatience) // for its one incident to leave
	}
	switch l.Policy = st.lanePolicy(); {
	case l.Open() || st.Size == 0 || l.announcedAt().After(st.began):
		st.gathering, l.Hold = false, lane.Hold{}
	case s.due(until) || l.marks.has(markForced):
		st.gathering, l.Hold = false, lane.Hold{}
		st.rules.finish(st.Size)
		l.carryOut(l.Raise(st.severity, l.demand())...)
	default:
		l.want.Add(st.severity, false, l.Policy)
		l.notBefore = until
	}
}

func (s *step) stormTimer() time.Time {
	st := s.Storm
	if st == nil || !s.Fires() {
		return time.Time{}
	}
	next := s.nextRollCall(st)
	if st.watch.asking {
		next = when.Earliest(next, s.retryAt(st.askAt()))
	} else if !s.env.CutOff {
		next = when.Earliest(next, st.askAt())
	}
	switch {
	case st.releasing:
		return when.Earliest(next, s.retryAt(st.releaseAt()))
	case s.due(st.releaseAt()):
		return next
	}
	return when.Earliest(next, st.releaseAt())
}

// FoldedIncidents returns the incidents in a storm. It needs every member.
func (inc *Incident) FoldedIncidents() (found []fingerprint.Fingerprint) {
	for m := range inc.EachFolded {
		if m.Counted && m.State.Inside() {
			found = append(found, m.Fingerprint)
		}
	}
	return found
}
