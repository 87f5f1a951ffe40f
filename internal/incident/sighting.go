package incident

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/routing"
)

// A first-seen entry is stored as an incident with no members, so that the entry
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
	Alert   Alert
	ID      string
	Witness hygiene.Witness
	// Full says that the kind has no room for another entry.
	Full bool
}

// Needs implements Event.
func (Sighted) Needs() Needs { return Needs{} }

func (e Sighted) apply(s *step) {
	if e.Full && !s.Sighting.Listed() {
		return
	}
	var began bool
	s.Sighting, began = s.Sighting.See(e.Kind, e.ID, e.Witness, s.now)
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
	// A notice that still waits says it all, and evictions in a circle must not pile them up.
	untold := slices.DeleteFunc(slices.Clone(e.Kind.Destinations), func(name string) bool {
		l := s.Lane(name)
		return l != nil && len(l.waiting()) > 0
	})
	s.notice(untold, e.Alert.Level, note)
}

// sightingLapsesAt is zero while the notice waits: the entry then stays under
// its kind's cap, whose evictions are all that bounds a backlog of junk.
func (s *step) sightingLapsesAt() time.Time {
	if s.Undelivered() {
		return time.Time{}
	}
	return s.Sighting.EndsAt(&s.env.Hygiene)
}

// noticeCheckAt wakes a record that has only a notice to deliver. No reload
// visits it, so this is how it learns that its destination was renamed or removed.
func (s *step) noticeCheckAt(l *Lane) time.Time {
	if len(l.Outbox) == 0 || !s.FirstSeen.IsZero() {
		return time.Time{}
	}
	return s.nextPeriod(l.Outbox[0].At, noticeRecheck)
}

func (s *step) notice(destinations []string, level routing.Severity, note string) {
	for _, name := range destinations {
		l := s.laneFor(name)
		item := s.push(l, Item{Kind: Notice, Severity: level, Note: note})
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

// Unlist deletes an entry from a registry.
type Unlist struct {
	From Registry
	// Overrun names the destinations whose backlog has no room for the entry's notice.
	Overrun []string
}

// Needs implements Event.
func (Unlist) Needs() Needs { return Needs{} }

func (e Unlist) apply(s *step) {
	s.out.Unlisted = s.ListedIn(e.From)
	switch e.From {
	case Drops:
		s.Drop = hygiene.Drop{}
	case Audits:
		if s.out.Unlisted {
			s.Entries = hygiene.Entries{}
		}
	case Sightings:
		s.Sighting = hygiene.Sighting{}
		for _, name := range e.Overrun {
			if l := s.Lane(name); s.out.Unlisted && l != nil && len(l.Outbox) > 0 {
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
		return inc.Entries.Listed()
	default:
		return inc.Sighting.Listed()
	}
}
