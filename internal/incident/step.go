package incident

import (
	"time"

	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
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
	Members []MemberID
	All     bool
	// Large says that All are known to be many, so that reading them may take long.
	Large bool
}

// Outcome is what one step did.
type Outcome struct {
	// Decision answers an Alerts event.
	Decision  Decision
	FirstSeen time.Time
	// NewFingerprint says that the fingerprint had not fired before.
	NewFingerprint bool
	// HeardRecently says that the incident or signature had already been heard of in the last minute.
	HeardRecently bool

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
	// Frozen answers a Freeze.
	Frozen bool
	// SweepDue asks for a Sweep, which needs every member.
	SweepDue bool
	// Large is Incident.Large after the step.
	Large bool
	// Newer says that the event was not applied, because a newer release wrote the record.
	Newer bool
}

// Queued is a notification that is now on its way to a destination. An opening
// that may be folded is Queued only when it is let go.
type Queued struct {
	Destination string
	Item
}

// Step applies an event and then every timer that is due. It changes inc, and
// depends on nothing but its arguments.
func Step(inc *Incident, event Event, env *Env, now time.Time) Outcome {
	s := step{Incident: inc, env: inc.under(env), now: wire.Rounded(now), ending: notification.Resolved, hadAcknowledgement: inc.Acknowledged.Active()}
	s.wasFlagged = !inc.Reentries.Current.FlaggedAt.IsZero()
	s.followRenames()
	event.apply(&s)
	s.followEpisode()
	s.decideLanes()
	if e, ok := event.(concluder); ok {
		e.conclude(&s)
	}
	if env.Replay {
		s.deliverAtOnce()
	}
	s.followLead()
	s.keepSample()
	s.finishEpisode()
	s.schedule()
	if job := s.out.Job; job != nil {
		job.Needs = inc.NeedsFor(job, env)
	}
	s.out.Large = inc.Large()
	s.out.FirstSeen = inc.FirstSeen
	return s.out
}

// A concluder is an event with more to do once the lanes have decided.
type concluder interface{ conclude(*step) }

// step is the scratch space of one Step.
type step struct {
	*Incident
	env *Env
	now time.Time
	out Outcome

	hadAcknowledgement bool                // before this step
	wasFlagged         bool                // before this step, in the audit's latest window
	ending             notification.Ending // why members are leaving in this step
	payload            payloadFacts
	swept              bool      // every member is loaded and has been recounted
	saving             CountKind // SavedToo once a lane has counted a saving
}

// due reports whether a timer is set and has run out.
func (s *step) due(t time.Time) bool { return !t.IsZero() && !s.now.Before(t) }

// nextPeriod counts whole periods from a start, so that other steps do not move the timer.
func (s *step) nextPeriod(start time.Time, period time.Duration) time.Time {
	return start.Add(max(s.now.Sub(start), 0).Truncate(period) + period)
}

// schedule works out the next timer, and whether the incident may be forgotten.
func (s *step) schedule() {
	s.WakeAt = s.Acknowledged.Until
	for i := range s.Lanes {
		lane := &s.Lanes[i]
		lane.marks = 0
		s.WakeAt = earliest(s.WakeAt, s.nextTimer(lane))
		s.out.SweepDue = s.out.SweepDue || s.due(s.abandonAt(lane))
	}
	if s.Active() {
		s.EndedAt = time.Time{}
	} else if s.EndedAt.IsZero() {
		s.EndedAt = s.now
	}
	if s.due(s.sightingLapsesAt()) {
		s.Sighting = hygiene.Sighting{}
	}
	if s.due(s.openingsLapseAt()) {
		s.openings = nil
	}
	listed := s.Drop.Listed() || s.Sighting.Listed() || s.openings != nil || s.Unreported() && !s.detached
	s.gone = !s.Active() && s.FirstSeen.IsZero() && s.stored == 0 && !listed
	if s.env.OnJournal {
		return
	}
	for _, t := range [...]time.Time{s.sweepAt, s.divertedUntil(), s.sightingLapsesAt(), s.openingsLapseAt(), s.stormTimer()} {
		s.WakeAt = earliest(s.WakeAt, t)
	}
	s.out.SweepDue = s.out.SweepDue || s.due(s.sweepAt)
	if !s.EndedAt.IsZero() && !listed {
		forgetAt := s.forgetAt()
		s.WakeAt = earliest(s.WakeAt, forgetAt)
		s.gone = s.gone || s.due(forgetAt)
	}
}

func (s *step) forgetAt() time.Time {
	at := s.EndedAt.Add(s.env.Retention)
	if s.env.Replay || s.detached {
		// It outlasts the step that ends it, so that a watcher can read it to word the closing.
		cooled := s.EndedAt.Add(time.Millisecond)
		for i := range s.Lanes {
			l := &s.Lanes[i]
			cooled = latest(latest(cooled, l.Cooldown.Until), l.flap.calmAt.Add(l.Policy.MaxResolveAfter+time.Millisecond))
		}
		at = earliest(at, cooled)
	}
	return latest(latest(at, s.Acknowledged.Until), s.env.Hygiene.Audit.EndOf(s.Reentries))
}

// Tick lets the timers that are due fire.
type Tick struct {
	// Reconcile says that the configuration has just changed, so lanes to
	// destinations that it lacks need not wait to be given up.
	Reconcile bool
}

// Needs implements Event.
func (Tick) Needs() Needs { return Needs{} }

func (t Tick) apply(s *step) {
	s.out.SweepDue = t.Reconcile && s.namesRemovedDestination()
	s.out.RollCallDue = s.Storm != nil && len(s.counts) > 0 && s.due(s.WakeAt)
}
