package incident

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
	for i := range s.Lanes {
		lane := &s.Lanes[i]
		seen |= lane.marks
		holding = holding || lane.Holding() && lane.marks.has(markHeard)
		recovering = recovering || !lane.idle() && lane.wanted.level == 0 && lane.marks.has(markChanged)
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
	case s.heard.routed && s.heard.joined > 0:
		s.stayQuiet(DecisionSuppressed, causeJoined)
	case s.heard.routed:
		s.stayQuiet(DecisionSuppressed, causeRepeated)
	case s.heard.cleared && len(s.cohorts) > 0:
		s.stayQuiet(DecisionSuppressed, causePartlyCleared)
	case s.heard.cleared:
		s.stayQuiet(DecisionResolved, causeClearedUnannounced)
	case s.out.DroppedAs != "":
		s.stayQuiet(DecisionDropped, causeDropped)
	case s.heard.firing:
		s.stayQuiet(DecisionDropped, causeDiscarded)
	case s.heard.outdated:
		s.stayQuiet(DecisionIgnored, causeOutdatedResolve)
	default:
		s.stayQuiet(DecisionIgnored, causeUnknownResolve)
	}
}

func (s *step) stayQuiet(decision Decision, cause cause) {
	s.out.Decision = decision
	// An immediate repeat is not worth a write just to be counted.
	if !s.FirstSeen.IsZero() && (s.heard.stirred || s.latest.cause != cause) {
		entry := Entry{cause: cause}
		if cause == causeDropped {
			entry.Detail = s.out.DroppedAs
		}
		s.log(entry)
	}
}
