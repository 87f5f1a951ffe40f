package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/when"
)

// recentWindow is far below any sensible repeat_interval.
const recentWindow = time.Minute

// Alerts is all that one payload says about one fingerprint.
type Alerts struct {
	Alerts []members.Alert
	// Fields is called only when the incident is new.
	Fields func() []fingerprint.Value
	// Grouped says that the payload has a group key.
	Grouped bool
	// Inherits has one entry at most for each destination.
	Inherits []Inheritance
}

// Needs implements Event.
func (e Alerts) Needs() Needs {
	ids := make([]members.ID, 0, len(e.Alerts))
	for i := range e.Alerts {
		ids = append(ids, e.Alerts[i].MemberIDs()...)
	}
	return Needs{Members: ids}
}

// payload is what an Alerts event turned out to hold.
type payload struct {
	members.Payload
	firing bool // a firing alert
	routed bool // ...that goes somewhere
}

func (e Alerts) apply(s *step) {
	// A hold that has ended pages for what fired then, even if its timer is late and this is the resolve.
	if slices.ContainsFunc(s.lanes, func(l *laneStep) bool { return l.Hold.Running() && s.due(l.Hold.Until) }) {
		s.decideLanes()
	}
	e.Alerts = e.withoutDropped(s)
	before, began := s.past(), false
	s.out.HeardRecently = s.now.Sub(s.HeardAt) < recentWindow
	for i := range e.Alerts {
		a := &e.Alerts[i]
		if a.Resolved {
			continue
		}
		if a.Cause = s.env.Causes.KeyOf(a.Labels); !s.payload.firing {
			if began = s.betweenEpisodes(); s.Description() == "" {
				s.Describe(e.Fields(), members.TextOf(a, members.FullBytes))
			}
			s.beginEpisode(s.now, a.Labels)
		}
		s.payload.firing, s.payload.routed = true, s.payload.routed || len(a.Targets) > 0
		for _, target := range a.Targets {
			l := s.laneFor(target.Destination)
			l.marks, l.address.shadows = l.marks|markHeard, e.Grouped && (l.traits.Feed || l.address.feed)
			// The other replicas' copies must not come to take a repeating alert for stale.
			fresh := target.Policy.StaleAfter / 4
			if s.noteworthy = s.noteworthy || s.now.Sub(s.ChangedAt) > fresh; s.journals() {
				s.copiesFreshFor = min(fresh, cmp.Or(s.copiesFreshFor, fresh))
			}
		}
	}
	changes, heard := s.Hear(e.Alerts, s.membersEnv())
	s.take(changes)
	if s.payload.Payload = heard; began {
		s.Since = when.Earliest(s.Since, heard.Start)
	}
	for i := range e.Alerts {
		if a := &e.Alerts[i]; !a.Resolved {
			s.Followers(a, s.hearAt)
		}
	}
	for _, in := range e.Inherits {
		s.offerKey(in)
	}
	// To a scratch copy, nearly every fingerprint is new.
	s.out.NewFingerprint = !before.fired && s.payload.firing && !s.env.CutOff
	s.audit(before)
}

func (s *step) hearAt(destination string) {
	if l := s.lane(destination); l != nil {
		l.marks |= markHeard
	}
}

// Decision is the answer to a payload, for one fingerprint.
type Decision string

// The decisions, strongest first.
const (
	DecisionEscalated  Decision = "escalated"
	DecisionOpened     Decision = "opened"
	DecisionReminded   Decision = "reminded"
	DecisionHeld       Decision = "held"
	DecisionResolved   Decision = "resolved"
	DecisionRecovering Decision = "recovering"
	DecisionSuppressed Decision = "suppressed"
	DecisionDropped    Decision = "dropped"
	DecisionIgnored    Decision = "ignored"
)

// Decisions lists every Decision, strongest first.
var Decisions = []Decision{
	DecisionEscalated, DecisionOpened, DecisionReminded, DecisionHeld, DecisionResolved,
	DecisionRecovering, DecisionSuppressed, DecisionDropped, DecisionIgnored,
}

// conclude names the strongest thing that the payload led to. A payload that
// notified nobody leaves the reason in the timeline.
func (Alerts) conclude(s *step) {
	var seen marks
	var holding, recovering bool
	for _, l := range s.lanes {
		if s.repeat != nil && l.takesReminders() {
			s.repeat.remindsAt = when.Earliest(s.repeat.remindsAt, l.RemindsAt(l.demand(), l.restraint()))
		}
		seen |= l.marks
		holding = holding || l.Hold.Running() && l.marks.has(markHeard)
		recovering = recovering || l.want.Level == 0 && l.marks.has(markChanged) && !l.idle()
	}

	switch {
	case seen.has(markEscalated):
		s.out.Decision = DecisionEscalated
	case seen.has(markOpened):
		s.out.Decision = DecisionOpened
	case seen.has(markReminded):
		s.out.Decision = DecisionReminded
	case holding:
		s.out.Decision = DecisionHeld
	case seen.has(markClosed):
		s.out.Decision = DecisionResolved
	case recovering:
		s.out.Decision = DecisionRecovering
	case s.payload.routed && s.payload.Joined > 0:
		s.stayQuiet(DecisionSuppressed, causeJoined)
	case s.payload.routed:
		s.stayQuiet(DecisionSuppressed, causeRepeated)
	case s.payload.Cleared && s.Fires():
		s.stayQuiet(DecisionSuppressed, causePartlyCleared)
	case s.payload.Cleared:
		s.stayQuiet(DecisionResolved, causeClearedUnannounced)
	case s.out.DroppedAs != "":
		s.stayQuiet(DecisionDropped, causeDropped)
	case s.payload.firing:
		s.stayQuiet(DecisionDropped, causeDiscarded)
	case s.payload.Outdated:
		s.stayQuiet(DecisionIgnored, causeOutdatedResolve)
	default:
		s.stayQuiet(DecisionIgnored, causeUnknownResolve)
	}
}

func (s *step) stayQuiet(decision Decision, cause cause) {
	s.out.Decision = decision
	// An immediate repeat is not worth a write just to be counted.
	if !s.FirstSeen.IsZero() && (s.payload.Dirty || s.timeline.latest.cause != cause) {
		entry := TimelineEntry{cause: cause}
		if cause == causeDropped {
			entry.Detail = s.out.DroppedAs
		}
		s.log(entry)
	}
}
