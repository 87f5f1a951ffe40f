package incident

import (
	"math/bits"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

const (
	maxSignals       = 8
	maxSpellingBytes = 64
)

// MemberID is a hash of an alert's labels, the severity label aside. It is stored.
type MemberID uint64

// MemberOf returns the member that an alert belongs to.
func MemberOf(labels model.LabelSet, severityLabel model.LabelName) MemberID {
	return MemberID(hashOf(labels, severityLabel))
}

func hashOf(set model.LabelSet, except model.LabelName) uint64 {
	var sum uint64 // a sum needs no sorting
	for name, value := range set {
		if name != except {
			high, low := bits.Mul64(xxhash.Sum64String(string(name))|1, ^xxhash.Sum64String(string(value)))
			sum += high ^ low
		}
	}
	return sum
}

func spellingOf(labels model.LabelSet, severityLabel model.LabelName) string {
	return cut(string(labels[severityLabel]), maxSpellingBytes)
}

// member is a label set under an incident. It stays for stale_after once it has
// cleared, so that its return is recognised and a closing message can name it.
type member struct {
	id       MemberID
	signals  []signal
	standing standing
	newsAt   time.Time
	detail   string // encoded; a repeat never reads it
	unknown  wire.Unknown

	// The rest is not stored.
	moved     bool // its signals changed in this step
	restarted bool
	reworded  bool
	dirty     bool
	removed   bool
}

// signal is a member under one value of the severity label: one alert, to
// Alertmanager, with a start and a resolve of its own.
type signal struct {
	spelling  string
	level     routing.Severity
	route     routeID
	wording   uint32 // a hash of the annotations, so that a repeat decodes none
	startsAt  time.Time
	heardAt   time.Time // zero if only its resolve was heard
	endsAt    time.Time // by the sender's clock
	clearedAt time.Time // by ours
	uncovered bool      // a higher severity ended, and this one has not been heard of since
	muted     bool
	listedBy  Source
	unknown   wire.Unknown
}

// Source is a hash that names an Alertmanager cluster. It is stored.
type Source uint32

func (sig *signal) everFired() bool     { return !sig.heardAt.IsZero() }
func (sig *signal) firing() bool        { return sig.everFired() && sig.clearedAt.IsZero() }
func (sig *signal) plainlyFiring() bool { return sig.firing() && !sig.uncovered && !sig.muted }

func (m *member) signal(spelling string) *signal {
	for i := range m.signals {
		if m.signals[i].spelling == spelling {
			return &m.signals[i]
		}
	}
	return nil
}

// signalFor adds the signal if need be, at the cost of the least important one.
func (m *member) signalFor(spelling string) *signal {
	if sig := m.signal(spelling); sig != nil {
		return sig
	}
	if len(m.signals) == maxSignals {
		slices.SortStableFunc(m.signals, func(a, b signal) int { return b.rank() - a.rank() })
		m.signals = m.signals[:maxSignals-1]
	}
	m.signals = append(m.signals, signal{spelling: spelling})
	return &m.signals[len(m.signals)-1]
}

// top returns the signal that speaks for the member. It is a cleared one only
// when none fires.
func (m *member) top() *signal {
	best := &m.signals[0]
	for i := range m.signals {
		if m.signals[i].rank() > best.rank() {
			best = &m.signals[i]
		}
	}
	return best
}

// A muted signal notifies nobody, and an uncovered one may have ended long ago,
// so neither may hide a lower one that plainly fires.
func (sig *signal) rank() int {
	switch {
	case sig.plainlyFiring():
		return 400 + int(sig.level)
	case sig.firing() && !sig.uncovered:
		return 300 + int(sig.level)
	case sig.firing():
		return 200 + int(sig.level)
	case sig.everFired():
		return 100 + int(sig.level)
	}
	return 0
}

func (inc *Incident) addMember(id MemberID) *member {
	m := &member{id: id}
	inc.track(m)
	inc.stored++
	return m
}

func (inc *Incident) track(m *member) {
	if inc.byID == nil {
		inc.byID = map[MemberID]*member{}
	}
	inc.members, inc.byID[m.id] = append(inc.members, m), m
}

func (inc *Incident) removeMember(m *member) {
	m.removed = true
	if inc.byID[m.id] == m {
		delete(inc.byID, m.id)
		inc.stored--
	}
}

// surplusFor returns the member that stands for all alerts with one route and
// level that came past the limit. No resolve can end it, only expiry, so the
// incident pages and errs on the side of staying open.
func (inc *Incident) surplusFor(r routeID, level routing.Severity) *member {
	id := MemberID(r)<<8 | MemberID(level)
	i := slices.IndexFunc(inc.surplus, func(m member) bool { return m.id == id })
	if i < 0 {
		i, inc.surplus = len(inc.surplus), append(inc.surplus, member{id: id})
	}
	return &inc.surplus[i]
}

// loaded yields the members at hand, the surplus included.
func (inc *Incident) loaded(yield func(*member) bool) {
	for _, m := range inc.members {
		if !m.removed && !yield(m) {
			return
		}
	}
	for i := range inc.surplus {
		if m := &inc.surplus[i]; !m.removed && !yield(m) {
			return
		}
	}
}
