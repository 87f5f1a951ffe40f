package incident

import (
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// A storm asks its incidents for a Report when they are to leave it, or its page did not name them, since the answer
// tells them so. In a roll call it also asks those whose Report is overdue: it may count some that
// missed their admission or lost it in a failover, and would stay open for them.

const (
	minRollCallInterval = time.Minute
	// maxOverdueAsks keeps a roll call from holding up the openings that wait to be folded.
	// It does not apply to members that are halfway to expiring.
	maxOverdueAsks = 1024
)

// nextRollCall comes before a member can expire: an incident that only polls keep firing reports only when it is asked.
func (s *step) nextRollCall(st *Storm) time.Time {
	return when.NextPeriod(st.began, min(max(st.policy.Storm.Window, minRollCallInterval), longestQuiet(st.policy)), s.now)
}

// overdueAt is far off for an incident that fires, if it has reported since the store last lost anything.
// For any other it allows for the longest wait that scheduleReport may have chosen.
func (st *Storm) overdueAt(m members.FoldedMember, unsureUntil time.Time) time.Time {
	if m.State == members.FoldFiring && m.Confirmed && m.HeardAt.After(unsureUntil) {
		return m.HeardAt.Add(longestQuiet(st.policy))
	}
	return m.HeardAt.Add(reportWait(st.policy, m.HeardAt.Sub(st.began), true) + foldPatience)
}

// AskForReport has an incident report to a storm now.
type AskForReport struct {
	Storm, Incident fingerprint.Fingerprint

	destination string
	severity    routing.Severity // of the page that the storm took
	// since is the start of the episode that the storm took.
	since time.Time
	// inDoubt says that, if its record is lost, it may still fire with only the storm to speak for it, or come back in a replay.
	inDoubt bool
}

// RollCall returns the incidents that a storm has to ask now. It needs every member.
func (inc *Incident) RollCall(env *Env, now time.Time) (asks []AskForReport) {
	st := inc.Storm
	if st == nil {
		return nil
	}
	overdue, halfStale := 0, st.lanePolicy().StaleAfter/2
	replaysDue := now.Before(env.UnsureUntil.Add(st.policy.ResolveAfter))
	for m := range inc.EachFolded {
		state := m.State
		released := st.releasing && (state == members.FoldFiring || st.gathering && state.Inside()) || st.omits(m.Rule) && state.Inside()
		postponed := overdue >= maxOverdueAsks && now.Sub(m.HeardAt) < halfStale
		if !m.Counted || !released && (postponed || !now.After(st.overdueAt(m, env.UnsureUntil))) {
			continue
		}
		if !released {
			overdue++
		}
		asks = append(asks, AskForReport{
			Storm: inc.Fingerprint, Incident: m.Fingerprint,
			destination: st.destination, severity: st.severity, since: m.Since, inDoubt: replaysDue || !released && state != members.FoldRecovering,
		})
	}
	return asks
}

// Absent is the Report in the name of an incident that knows nothing of the storm.
// It was lost, or else it missed its admission and has been announced in another way.
// There is none for one that is going to report, or that is lost and in doubt.
func (e AskForReport) Absent(asked *Outcome, now time.Time) (r Report, absent bool) {
	r = Report{Storm: e.Storm, Incident: e.Incident, revision: now.UnixMilli(), state: members.FoldClosed, ending: notification.Expired}
	if asked.announced {
		r.state, r.ending = members.FoldLeft, 0
	} else if asked.known {
		r.ending = notification.Dispersed // another storm has spoken for it
	}
	return r, !asked.inStorm && (asked.known || !e.inDoubt)
}

// Needs implements Event.
func (AskForReport) Needs() Needs { return Needs{} }

func (e AskForReport) apply(s *step) {
	// A failover may have put the record back to an earlier episode.
	s.out.known = !s.FirstSeen.IsZero() && !s.HeardAt.Before(e.since)
	if l := s.Lane(e.destination); l != nil && !s.HeardAt.Before(e.since) {
		underWay := l.pageOwed() && l.Desk.Page().Severity >= e.severity || l.Folded() && l.Severity >= e.severity
		s.out.announced = underWay || l.Desk.AnnouncedFrom(e.severity).Time().After(s.Since)
	}
	for _, l := range s.Lanes {
		if l.Fold.knows(e.Storm) {
			// A new revision would outdate the answer to a Report that is under way.
			if s.out.inStorm = true; l.Fold.unreportedSince.IsZero() {
				l.Fold.revise(s.now)
			}
		}
		s.out.inStorm = s.out.inStorm || l.Desk.Owed.Gated // step 4 may be on its way
	}
}
