package incident

import (
	"time"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// Event is something that happens to an incident. Applying one twice notifies
// no more than applying it once, except for an Action with no ID.
type Event interface {
	// Needs names the members that must be loaded before the step.
	Needs() Needs
	apply(*step)
}

// Needs is a choice of members.
type Needs struct {
	Members []members.ID
	All     bool
	// Large says that All are known to be many, so that reading them may take long.
	Large bool
}

// Whole names every member.
func (inc *Incident) Whole() Needs { return Needs{All: true, Large: inc.Large()} }

// Outcome is what one step did.
type Outcome struct {
	// Decision answers an Alerts event.
	Decision  Decision
	FirstSeen time.Time
	// NewFingerprint says that the fingerprint had not fired before.
	NewFingerprint bool
	// HeardRecently says that the incident or signature had already been heard of in the last minute.
	HeardRecently bool
	// Repeat is nil unless the payload changed nothing but a time.
	Repeat *MereRepeat

	// DroppedAs is the tag of a drop rule that applied, and DropListed says that
	// this added an entry to the list.
	DroppedAs  string
	DropListed bool
	// Flagged says that the audit has just flagged the incident.
	Flagged bool
	// Sighting answers a Sighted. It is zero if there was no room.
	Sighting hygiene.Sighting
	// Deleted says that a DeleteEntry found its entry.
	Deleted bool

	Queued []Queued
	// Held names the lanes that began to hold a page back.
	Held   []string
	Losses []Loss
	// Folded names the lanes whose opening a storm has taken.
	Folded []string

	// Admission answers a CountOpening, and Answer a Report.
	Admission Report
	Answer    Answer
	// RollCallDue asks for a storm's RollCall, which needs every member.
	RollCallDue bool
	// These answer an AskForReport; see its Absent.
	known, inStorm, announced bool

	// Result answers an Action.
	Result Result
	// Job answers a Claim or a Renew. It is nil unless the lease is the caller's.
	Job *Job
	// SweepDue asks for a Sweep, which needs every member.
	SweepDue bool
	// Large is Incident.Large after the step.
	Large bool

	// Facts are what the step has for the journal, if Env.Journals.
	Facts fact.List
}

// Queued is a notification that is now on its way to a destination. An opening
// that may be folded is Queued only when it is let go.
type Queued struct {
	Destination string
	ticket.Request
}

// Step applies an event and then every timer that is due. It changes inc, and
// depends on nothing but its arguments.
func Step(inc *Incident, event Event, env *Env, now time.Time) Outcome {
	s := step{Incident: inc, env: env, now: wire.Rounded(now), ending: notification.Resolved, unansweredBefore: inc.unanswered()}
	s.repeat = s.suspectRepeat(event)
	s.wasFlagged = !inc.Reentries.Current.FlaggedAt.IsZero()
	s.settleBefore = inc.settleAt
	if !s.settling() || env.CutOff {
		inc.settleAt = time.Time{}
	}
	s.followRenames()
	for _, l := range inc.Lanes {
		s.enter(l)
	}
	event.apply(&s)
	s.watchEpisode(s.ending)
	s.followEpisode()
	s.decideLanes()
	if e, ok := event.(concluder); ok {
		e.conclude(&s)
	}
	if env.Offline {
		s.deliverAtOnce()
	}
	s.Settle(s.membersEnv(), s.Storm == nil && !env.CutOff && !env.Offline)
	s.finishEpisode()
	s.finishFacts()
	s.schedule()
	if job := s.out.Job; job != nil {
		job.Needs = inc.NeedsFor(job, env)
	}
	s.out.Large = inc.Large()
	s.out.FirstSeen = inc.FirstSeen
	s.out.Repeat = s.confirmRepeat(event)
	return s.out
}

// A concluder is an event with more to do once the lanes have decided.
type concluder interface{ conclude(*step) }

// step is the scratch space of one Step.
type step struct {
	*Incident
	env   *Env
	now   time.Time
	lanes []*laneStep // one for each of Lanes
	out   Outcome

	unansweredBefore []string
	settleBefore     time.Time
	noteworthy       bool                // there is a fact for the journal
	replaying        bool                // what happens comes from a journal, and is no new fact
	wasFlagged       bool                // before this step, in the audit's latest window
	ending           notification.Ending // why members are leaving in this step
	payload          payload
	repeat           *suspectedRepeat
	copiesFreshFor   time.Duration // how long after ChangedAt the payload is noteworthy; zero without a journal
	restarted        bool          // a known alert has a later start
}

func (s *step) due(timer time.Time) bool { return when.Due(timer, s.now) }

// schedule works out the next timer, and whether the incident may be forgotten.
func (s *step) schedule() {
	s.WakeAt = s.settleAt
	for _, l := range s.lanes {
		s.WakeAt = when.Earliest(s.WakeAt, l.wakeAt())
		s.out.SweepDue = s.out.SweepDue || s.due(l.abandonAt())
	}
	if s.Active() {
		s.EndedAt = time.Time{}
	} else if s.EndedAt.IsZero() {
		s.EndedAt = s.now
	}
	if s.due(s.sightingLapsesAt()) {
		s.Sighting = hygiene.Sighting{}
	}
	if s.due(s.counterLapsesAt()) {
		s.counter = nil
	}
	listed := s.Drop.Listed() || s.Sighting.Listed() || s.counter != nil || s.Unreported()
	s.gone = !s.Active() && s.FirstSeen.IsZero() && s.Stored() == 0 && !listed
	if s.WakeAt = when.Earliest(s.WakeAt, s.counterLapsesAt(), s.stormTimer()); s.env.CutOff {
		return
	}
	s.WakeAt = when.Earliest(s.WakeAt, s.SweepAt(), s.divertedUntil(), s.sightingLapsesAt())
	s.out.SweepDue = s.out.SweepDue || s.due(s.SweepAt())
	if !s.EndedAt.IsZero() && !listed {
		forgetAt := s.forgetAt()
		s.WakeAt = when.Earliest(s.WakeAt, forgetAt)
		s.gone = s.gone || s.due(forgetAt)
	}
}

func (s *step) forgetAt() time.Time {
	at := s.EndedAt.Add(s.env.Retention)
	if s.env.Offline {
		// It outlasts the step that ends it, so that a watcher can read it to word the closing.
		cooled := s.EndedAt.Add(time.Millisecond)
		for _, l := range s.Lanes {
			cooled = when.Latest(cooled, l.Cooldown.Until, l.Flap.CalmAt.Add(l.Policy.MaxResolveAfter+time.Millisecond))
		}
		at = when.Earliest(at, cooled)
	}
	for _, l := range s.Lanes {
		at = when.Latest(at, l.Acknowledged.Until)
	}
	return when.Latest(at, s.env.Hygiene.Audit.EndOf(s.Reentries))
}

// Tick lets the timers that are due fire.
type Tick struct {
	// Reconcile says that the configuration has just changed, so lanes to
	// destinations that it lacks need not wait to be given up.
	Reconcile bool
	// Reroute says that the routes have changed too, so what fires is routed anew.
	Reroute bool
}

// Needs implements Event.
func (Tick) Needs() Needs { return Needs{} }

func (t Tick) apply(s *step) {
	s.out.SweepDue = t.Reconcile && s.namesRemovedDestination() || t.Reroute && s.Fires() && s.Storm == nil
	s.out.RollCallDue = s.Storm != nil && s.Fires() && s.due(s.WakeAt)
}
