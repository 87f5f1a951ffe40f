package members

import (
	"math/bits"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

const (
	maxAlertsPerMember    = 8
	maxSeverityValueBytes = 64
)

// ID is a hash of an alert's labels, the severity and replica labels aside. It is stored.
type ID uint64

// IDOf returns the member that an alert belongs to.
func IDOf(labels model.LabelSet, severityLabel model.LabelName) ID {
	return ID(hashOf(labels, severityLabel) - uint64(replicaOf(labels)))
}

func hashOf(set model.LabelSet, except model.LabelName) uint64 {
	var sum uint64 // a sum needs no sorting
	for name, value := range set {
		if name != except {
			sum += hashPair(name, value)
		}
	}
	return sum
}

func hashPair(name model.LabelName, value model.LabelValue) uint64 {
	high, low := bits.Mul64(xxhash.Sum64String(string(name))|1, ^xxhash.Sum64String(string(value)))
	return high ^ low
}

func severityValueOf(labels model.LabelSet, severityLabel model.LabelName) string {
	return clip.Text(string(labels[severityLabel]), maxSeverityValueBytes)
}

// member is a label set under an incident. It stays for stale_after once it has
// cleared, so that its return is recognised and a closing message can name it.
type member struct {
	id        ID
	alerts    []memberAlert
	counted   countKey
	newsAt    time.Time
	clearedAt time.Time // when it last stopped firing
	text      string    // encoded; a repeat never reads it
	// For news_after: joined is the Set.sequence at which it joined an open lane.
	// toldUntil is when its count last changed, if it had been named by then.
	joined    uint64
	toldUntil time.Time
	// In a storm, folded is the incident, and joinedBy the latest alerts to have joined that.
	folded   Folded
	joinedBy []Labels

	// The rest is not stored.
	changed   bool // its alerts changed in this step
	restarted bool
	reworded  bool
	dirty     bool
	removed   bool
	standing  standing     // in the sample
	written   *writtenText // nil unless its text was set since it was loaded
}

// alertKey tells the alerts of one member apart.
type alertKey struct {
	severityValue string
	replica       replicaID
}

// memberAlert is a member under one value of the severity label, from one replica:
// one alert, to Alertmanager, with a start and a resolve of its own.
type memberAlert struct {
	alertKey
	level           routing.Severity
	route           routeID
	discardedVia    routing.Via // the latest way in which it came that led nowhere, which no target records
	annotationsHash uint32      // so that a repeat need not decode the stored annotations
	startsAt        time.Time
	heardAt         time.Time // zero if only its resolve was heard
	firstHeardAt    time.Time // with this startsAt
	endsAt          time.Time // by the sender's clock
	clearedAt       time.Time // by ours
	unconfirmed     bool      // it may have ended: see edit.clear
	muted           bool
	silence         notification.Silence // that mutes it, if that is known
	listedBy        Source
	cause           CauseKey // zero unless it is a declared cause
}

// Source is a hash that names an Alertmanager cluster. It is stored.
type Source uint32

func (alert *memberAlert) everFired() bool { return !alert.heardAt.IsZero() }
func (alert *memberAlert) firing() bool    { return alert.everFired() && alert.clearedAt.IsZero() }
func (alert *memberAlert) active() bool    { return alert.firing() && !alert.unconfirmed && !alert.muted }

func (m *member) alert(key alertKey) *memberAlert {
	for i := range m.alerts {
		if m.alerts[i].alertKey == key {
			return &m.alerts[i]
		}
	}
	return nil
}

// alertFor adds the alert if need be, at the cost of the least important one.
func (m *member) alertFor(key alertKey) *memberAlert {
	if alert := m.alert(key); alert != nil {
		return alert
	}
	if len(m.alerts) == maxAlertsPerMember {
		slices.SortStableFunc(m.alerts, func(a, b memberAlert) int { return b.rank() - a.rank() })
		m.alerts = m.alerts[:maxAlertsPerMember-1]
	}
	m.alerts = append(m.alerts, memberAlert{alertKey: key})
	return &m.alerts[len(m.alerts)-1]
}

// top returns the alert that speaks for the member. It is a cleared one only
// when none fires.
func (m *member) top() *memberAlert {
	best := &m.alerts[0]
	for i := range m.alerts {
		if m.alerts[i].rank() > best.rank() {
			best = &m.alerts[i]
		}
	}
	return best
}

// A muted alert notifies nobody, and an unconfirmed one may have ended long ago,
// so neither may hide a lower one that is active.
func (alert *memberAlert) rank() int {
	switch {
	case alert.active():
		return 400 + int(alert.level)
	case alert.firing() && !alert.unconfirmed:
		return 300 + int(alert.level)
	case alert.firing():
		return 200 + int(alert.level)
	case alert.everFired():
		return 100 + int(alert.level)
	}
	return 0
}

func (s *Set) addMember(id ID) *member {
	m := &member{id: id}
	s.track(m)
	s.stored++
	return m
}

func (s *Set) track(m *member) {
	if s.byID == nil {
		s.byID = map[ID]*member{}
	}
	s.members, s.byID[m.id] = append(s.members, m), m
}

func (s *Set) removeMember(m *member) {
	m.removed = true
	if s.byID[m.id] == m {
		delete(s.byID, m.id)
		s.stored--
	}
}

// overflowFor returns the member that stands for all alerts with one route and
// level that came past the limit. No resolve can end it, only expiry, so the
// incident pages and errs on the side of staying open.
func (s *Set) overflowFor(r routeID, level routing.Severity) *member {
	id := ID(r)<<8 | ID(level)
	i := slices.IndexFunc(s.overflow, func(m member) bool { return m.id == id })
	if i < 0 {
		i, s.overflow = len(s.overflow), append(s.overflow, member{id: id})
	}
	return &s.overflow[i]
}

// loaded yields the members at hand, the overflow included.
func (s *Set) loaded(yield func(*member) bool) {
	for _, m := range s.members {
		if !m.removed && !yield(m) {
			return
		}
	}
	for i := range s.overflow {
		if m := &s.overflow[i]; !m.removed && !yield(m) {
			return
		}
	}
}

// Overflow reports whether more alerts fire than are tracked one by one.
func (s *Set) Overflow() bool {
	return slices.ContainsFunc(s.overflow, func(m member) bool { return m.counted.firing })
}

// LastFired reports whether a loaded member fires, and else when it last cleared after firing.
func (s *Set) LastFired(id ID) (fires bool, clearedAt time.Time) {
	if m := s.byID[id]; m != nil {
		for _, alert := range m.alerts {
			if alert.everFired() {
				fires, clearedAt = fires || alert.firing(), when.Latest(clearedAt, alert.clearedAt)
			}
		}
	}
	return fires, clearedAt
}
