package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/routing"
)

// past is what the audit needs to know of an incident from before an event.
type past struct {
	fired, firing bool
	latestStart   time.Time
}

func (inc *Incident) past() past {
	return past{!inc.FirstSeen.IsZero(), inc.Fires(), inc.LatestStart()}
}

// audit counts the event if the incident fired for the first time or came back.
// A scratch copy cannot tell, so an outage counts once at most, when it is replayed.
func (s *step) audit(before past) {
	entered := !before.fired && !s.FirstSeen.IsZero() || s.restarted || !before.firing && s.LatestStart().After(before.latestStart)
	rule := s.env.Hygiene.Audit
	if rule == nil || !entered || s.env.CutOff {
		return
	}
	if s.Reentries, s.out.Flagged = rule.Enter(s.Reentries, s.now); !s.out.Flagged {
		return
	}
	window := s.Reentries.Current
	note := fmt.Sprintf("%s: %s has come back %d times since %s.",
		hygiene.AuditTag, s.Fingerprint, window.Reentries, window.Start.Format("2006-01-02 15:04 UTC"))
	s.queueNotice(rule.Destinations, routing.Warning, note)
	s.log(TimelineEntry{cause: causeFlagged, Until: rule.EndOf(s.Reentries)})
}

// divertedUntil is zero unless the audit has the incident open elsewhere.
func (s *step) divertedUntil() time.Time {
	rule := s.env.Hygiene.Audit
	if rule == nil || !rule.Divert || !rule.Flags(s.Reentries, s.now) || !s.Fires() {
		return time.Time{}
	}
	return rule.EndOf(s.Reentries)
}

// leftByDiversion reports whether a lane that nothing wants was open only for a
// diversion that has ended while the incident still fires.
func (l *laneStep) leftByDiversion() bool {
	s, rule := l.s, l.s.env.Hygiene.Audit
	return s.wasFlagged && s.Fires() && s.divertedUntil().IsZero() &&
		rule != nil && rule.Divert && slices.Contains(rule.Destinations, l.Destination)
}

// divert moves what is wanted of closed lanes to the audit's destinations. What
// is open already stays, and a critical is never diverted.
func (s *step) divert() {
	if s.divertedUntil().IsZero() {
		return
	}
	targets := s.env.Hygiene.Audit.Destinations
	for _, name := range targets {
		s.laneFor(name)
	}
	for _, from := range s.lanes {
		if slices.Contains(targets, from.Destination) {
			if s.Severity() == routing.Critical {
				from.marks |= markOutgrown
			}
			continue
		}
		if from.Open() || from.want.Level == 0 || s.Severity() == routing.Critical {
			continue
		}
		for _, name := range targets {
			to := s.lane(name)
			standFor(&to.want, from.want)
			to.marks |= from.marks & (markHeard | markChanged | markNews)
			if !to.Open() && from.marks.has(markHeard) {
				s.log(TimelineEntry{cause: causeDiverted, Destination: from.Destination, Detail: name})
			}
		}
		from.want = policy.Want{}
	}
}

func standFor(want *policy.Want, other policy.Want) {
	want.Add(other.Level, true, other.Policy)
	if other.Active != 0 {
		want.Add(other.Active, false, other.Policy)
	}
	want.Members, want.ActiveMembers = max(want.Members, other.Members), max(want.ActiveMembers, other.ActiveMembers)
}
