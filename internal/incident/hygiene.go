package incident

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/routing"
)

// withoutDropped takes out the firing alerts that a drop rule keeps from the
// incident, and lists the fingerprint. Resolves always get through.
func (e Alerts) withoutDropped(s *step) []Alert {
	matched := func(a Alert) bool { return a.Drop != nil && !a.Resolved }
	if !s.Drop.Permanent && !slices.ContainsFunc(e.Alerts, matched) {
		return e.Alerts
	}
	for i := range e.Alerts {
		a := &e.Alerts[i]
		if !matched(*a) {
			continue
		}
		s.out.DroppedAs = a.Drop.Tag
		if s.Drop.Listed() || !s.env.DropsFull {
			if s.description == "" {
				s.describe(e.Fields(), detailOf(a, sightingDetailBytes))
			}
			s.out.DropListed = s.out.DropListed || !s.Drop.Listed()
			s.Drop = s.Drop.Merge(a.Drop.Under(s.now))
		}
	}
	return slices.DeleteFunc(slices.Clone(e.Alerts), func(a Alert) bool {
		if !a.Resolved && s.Drop.Permanent {
			s.out.DroppedAs, s.Drop = s.Drop.Tag, s.Drop.Merge(hygiene.Drop{Last: s.now})
			return true
		}
		return matched(a)
	})
}

// past is what the audit needs to know of an incident from before an event.
type past struct {
	fired, firing bool
	latestStart   time.Time
}

func (inc *Incident) past() past {
	return past{!inc.FirstSeen.IsZero(), len(inc.counts) > 0, inc.latestStart}
}

// audit counts the event if the incident fired for the first time or came back.
// A journal cannot tell, so its copy counts once at most, when it is adopted.
func (s *step) audit(before past) {
	entered := !before.fired && !s.FirstSeen.IsZero() || s.payload.restarted || !before.firing && s.latestStart.After(before.latestStart)
	rule := s.env.Hygiene.Audit
	if rule == nil || !entered || s.env.OnJournal {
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
	if rule == nil || !rule.Divert || !rule.Flags(s.Reentries, s.now) || len(s.counts) == 0 {
		return time.Time{}
	}
	return rule.EndOf(s.Reentries)
}

// leftByDiversion reports whether a lane that nothing wants was open only for a
// diversion that has ended while the incident still fires.
func (s *step) leftByDiversion(l *Lane) bool {
	rule := s.env.Hygiene.Audit
	return s.wasFlagged && len(s.counts) > 0 && s.divertedUntil().IsZero() &&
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
				s.log(TimelineEntry{cause: causeDiverted, Destination: from.Destination, Detail: name})
			}
		}
		from.wanted = wanted{}
	}
}

func (d *wanted) standFor(other wanted) {
	d.add(other.level, true, other.policy)
	if other.active != 0 {
		d.add(other.active, false, other.policy)
	}
	d.members, d.activeMembers = max(d.members, other.members), max(d.activeMembers, other.activeMembers)
}

// A first-seen entry (a sighting) is stored as an incident with no members, so that the entry
// and its notice are one commit, and the notice is delivered like any other.

const (
	sightingPrefix      = "seen:"
	sightingDetailBytes = 2 << 10
	noticeRecheck       = 10 * time.Minute
	// MaxIDBytes bounds the id of an event.
	MaxIDBytes = 256
)

// SightingKey names the record of a signature.
func SightingKey(kind, signature string) fingerprint.Fingerprint {
	return fingerprint.Fingerprint(sightingPrefix + kind + ":" + signature)
}

// SplitSightingKey undoes SightingKey.
func SplitSightingKey(key fingerprint.Fingerprint) (kind, signature string, ok bool) {
	if rest, found := strings.CutPrefix(string(key), sightingPrefix); found {
		return strings.Cut(rest, ":")
	}
	return "", "", false
}

// Sighted is one occurrence of an event.
type Sighted struct {
	hygiene.Signed
	Alert  Alert
	ID     string
	CallID hygiene.CallID
	// Others counts the further alerts of the same payload that have the signature.
	Others int
	// Full says that the kind has no room for another entry.
	Full bool
}

// Needs implements Event.
func (Sighted) Needs() Needs { return Needs{} }

func (e Sighted) apply(s *step) {
	if e.Full && !s.Sighting.Listed() {
		return
	}
	s.out.HeardRecently = s.now.Sub(s.Sighting.Last) < recentWindow
	var began bool
	s.Sighting, began = s.Sighting.See(e.Kind, e.ID, e.CallID, 1+e.Others, s.now)
	s.out.Sighting = s.Sighting
	if !began {
		return
	}
	s.describe(e.Fields, detailOf(&e.Alert, sightingDetailBytes))
	s.Since = s.now
	note := fmt.Sprintf("This %s is new.", e.Kind.Name)
	if e.Kind.Window != hygiene.Forever {
		note += fmt.Sprintf(" Others like it are not announced for %s.", model.Duration(e.Kind.Window))
	}
	// An entry can be evicted and seen anew many times while its notice waits. One is enough.
	untold := slices.DeleteFunc(slices.Clone(e.Kind.Destinations), func(name string) bool {
		l := s.Lane(name)
		return l != nil && len(l.Outbox.waiting()) > 0
	})
	s.queueNotice(untold, e.Alert.Level, note)
}

// sightingLapsesAt is zero while the notice waits: the entry must still count
// towards its kind's cap, since only eviction limits the undelivered notices.
func (s *step) sightingLapsesAt() time.Time {
	if s.Undelivered() {
		return time.Time{}
	}
	return s.Sighting.EndsAt(&s.env.Hygiene)
}

// queuedNoticeCheckAt wakes a record that has only a notice to deliver. No reload
// visits it, so this is how it learns that its destination was renamed or removed.
func (s *step) queuedNoticeCheckAt(l *Lane) time.Time {
	if len(l.Outbox.Items) == 0 || !s.FirstSeen.IsZero() {
		return time.Time{}
	}
	return s.nextPeriod(l.Outbox.Items[0].At, noticeRecheck)
}

func (s *step) queueNotice(destinations []string, level routing.Severity, note string) {
	for _, name := range destinations {
		l := s.laneFor(name)
		item := s.push(l, Item{Kind: notification.Notice, Severity: level, Note: note})
		s.out.Queued = append(s.out.Queued, Queued{Destination: name, Item: item})
	}
}

// Registry is a list that an entry can be deleted from.
type Registry uint8

// The registries.
const (
	Drops Registry = iota + 1
	Audits
	Sightings
)

// DeleteEntry deletes an entry from a registry.
type DeleteEntry struct {
	From Registry
	// Overrun names the destinations whose backlog has no room for the entry's notice.
	Overrun []string
}

// Needs implements Event.
func (DeleteEntry) Needs() Needs { return Needs{} }

func (e DeleteEntry) apply(s *step) {
	s.out.Deleted = s.ListedIn(e.From)
	switch e.From {
	case Drops:
		s.Drop = hygiene.Drop{}
	case Audits:
		if s.out.Deleted {
			s.Reentries = hygiene.Entries{}
		}
	case Sightings:
		s.Sighting = hygiene.Sighting{}
		for _, name := range e.Overrun {
			if l := s.Lane(name); s.out.Deleted && l != nil && len(l.Outbox.Items) > 0 {
				*l = Lane{Destination: name}
				s.lose(Loss{Kind: GivenUp, Destination: name, Key: string(s.Fingerprint), Detail: "notice: too many are waiting"})
			}
		}
	}
}

// ListedIn reports whether a registry has an entry for the record.
func (inc *Incident) ListedIn(registry Registry) bool {
	switch registry {
	case Drops:
		return inc.Drop.Listed()
	case Audits:
		return inc.Reentries.Listed()
	default:
		return inc.Sighting.Listed()
	}
}
