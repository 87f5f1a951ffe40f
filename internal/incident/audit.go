package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/routing"
)

// past is what the audit needs to know of an incident from before an event.
type past struct {
	fired, firing bool
	latestStart   time.Time
}

func (inc *Incident) past() past {
	return past{!inc.FirstSeen.IsZero(), len(inc.cohorts) > 0, inc.latestStart}
}

// audit counts the event if it is an entry. A journal's partial view cannot
// tell, so all that an outage held counts as one at most, when it is adopted.
func (s *step) audit(before past) {
	entered := !before.fired && !s.FirstSeen.IsZero() || s.heard.restarted || !before.firing && s.latestStart.After(before.latestStart)
	rule := s.env.Hygiene.Audit
	if rule == nil || !entered || s.env.Provisional {
		return
	}
	if s.Entries, s.out.Flagged = rule.Enter(s.Entries, s.now); !s.out.Flagged {
		return
	}
	window := s.Entries.Current
	note := fmt.Sprintf("%s: %s has come back %d times since %s.",
		hygiene.AuditTag, s.Fingerprint, window.Reentries, window.Start.Format("2006-01-02 15:04 UTC"))
	s.notice(rule.Destinations, routing.Warning, note)
	s.log(Entry{cause: causeFlagged, Until: rule.EndOf(s.Entries)})
}

// divertedUntil is zero unless the audit has the incident open elsewhere.
func (s *step) divertedUntil() time.Time {
	rule := s.env.Hygiene.Audit
	if rule == nil || !rule.Divert || !rule.Flags(s.Entries, s.now) || len(s.cohorts) == 0 {
		return time.Time{}
	}
	return rule.EndOf(s.Entries)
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
	for i := range s.Lanes {
		from := &s.Lanes[i]
		if slices.Contains(targets, from.Destination) {
			if s.Severity() == routing.Critical {
				from.marks |= markOutgrown
			}
			continue
		}
		if from.Open() || from.wanted.level == 0 || s.Severity() == routing.Critical {
			continue
		}
		for _, name := range targets {
			to := s.Lane(name)
			to.wanted.standFor(from.wanted)
			to.marks |= from.marks & (markHeard | markChanged | markNews)
			if !to.Open() && from.marks.has(markHeard) {
				s.log(Entry{cause: causeDiverted, Destination: from.Destination, Detail: name})
			}
		}
		from.wanted = demand{}
	}
}

func (d *demand) standFor(other demand) {
	d.add(other.level, true, other.policy)
	if other.active != 0 {
		d.add(other.active, false, other.policy)
	}
	d.members = max(d.members, other.members)
}
