package incident

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// A first-seen entry (a sighting) is stored as an incident with no members, so that the entry
// and its notice are one commit, and the notice is delivered like any other.

const (
	sightingPrefix    = "seen:"
	sightingTextBytes = 2 << 10
	noticeRecheck     = 10 * time.Minute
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
	Alert  members.Alert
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
	s.Describe(e.Fields, members.TextOf(&e.Alert, sightingTextBytes))
	s.Since = s.now
	note := fmt.Sprintf("This %s is new.", e.Kind.Name)
	if e.Kind.Window != hygiene.Forever {
		note += fmt.Sprintf(" Others like it are not announced for %s.", model.Duration(e.Kind.Window))
	}
	// An entry can be evicted and seen anew many times while its notice waits. One is enough.
	untold := slices.DeleteFunc(slices.Clone(e.Kind.Destinations), func(name string) bool {
		l := s.Lane(name)
		return l != nil && (len(l.Desk.Notices) > 1 || len(l.Desk.Notices) == 1 && !l.Desk.Leased())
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

// noticeCheckAt wakes a record that has only a notice to deliver. No reload
// visits it, so this is how it learns that its destination was renamed or removed.
func (l *laneStep) noticeCheckAt() time.Time {
	if len(l.Desk.Notices) == 0 || !l.s.FirstSeen.IsZero() {
		return time.Time{}
	}
	return when.NextPeriod(l.Desk.Notices[0].At, noticeRecheck, l.s.now)
}

func (s *step) queueNotice(destinations []string, level routing.Severity, note string) {
	for _, name := range destinations {
		s.laneFor(name).notice(level, note)
	}
}
