package incident

import (
	"math/bits"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

const (
	maxAlertsPerMember    = 8
	maxSeverityValueBytes = 64
)

// MemberID is a hash of an alert's labels, the severity and replica labels aside. It is stored.
type MemberID uint64

// MemberOf returns the member that an alert belongs to.
func MemberOf(labels model.LabelSet, severityLabel model.LabelName) MemberID {
	return MemberID(hashOf(labels, severityLabel) - uint64(replicaOf(labels)))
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
	return cut(string(labels[severityLabel]), maxSeverityValueBytes)
}

// memberSet is the header's account of all members, and the few that are loaded.
type memberSet struct {
	routes   []route
	counts   []memberCount
	overflow []member  // stand for the alerts past Env.MaxMembers
	stored   int       // members in the store, cleared ones included
	expected int       // members that the store had before a failover lost some
	sweepAt  time.Time // no member expires before it
	sample   *sample   // nil unless it is Large

	members []*member // the loaded ones
	byID    map[MemberID]*member
}

// member is a label set under an incident. It stays for stale_after once it has
// cleared, so that its return is recognised and a closing message can name it.
type member struct {
	id      MemberID
	alerts  []memberAlert
	counted countKey
	newsAt  time.Time
	detail  string // encoded; a repeat never reads it
	// For news_after: the Incident.sequence at which it joined an open lane, and
	// when it last stopped firing, if it had been named by then.
	joined    uint64
	toldUntil time.Time
	folded    foldedIncident // in a storm
	unknown   wire.Unknown

	// The rest is not stored.
	changed   bool // its alerts changed in this step
	restarted bool
	reworded  bool
	dirty     bool
	removed   bool
	standing  standing // in the sample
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
	annotationsHash uint32 // so that a repeat need not decode the stored annotations
	startsAt        time.Time
	heardAt         time.Time // zero if only its resolve was heard
	endsAt          time.Time // by the sender's clock
	clearedAt       time.Time // by ours
	unconfirmed     bool      // it may have ended: see step.clear
	muted           bool
	silence         notification.Silence // that mutes it, if that is known
	listedBy        Source
	unknown         wire.Unknown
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

// overflowFor returns the member that stands for all alerts with one route and
// level that came past the limit. No resolve can end it, only expiry, so the
// incident pages and errs on the side of staying open.
func (inc *Incident) overflowFor(r routeID, level routing.Severity) *member {
	id := MemberID(r)<<8 | MemberID(level)
	i := slices.IndexFunc(inc.overflow, func(m member) bool { return m.id == id })
	if i < 0 {
		i, inc.overflow = len(inc.overflow), append(inc.overflow, member{id: id})
	}
	return &inc.overflow[i]
}

// loaded yields the members at hand, the overflow included.
func (inc *Incident) loaded(yield func(*member) bool) {
	for _, m := range inc.members {
		if !m.removed && !yield(m) {
			return
		}
	}
	for i := range inc.overflow {
		if m := &inc.overflow[i]; !m.removed && !yield(m) {
			return
		}
	}
}

// sweepPausePerMember keeps a large incident from being read whole too often.
const sweepPausePerMember = 10 * time.Millisecond

// Sweep expires the members that have not been heard of, forgets those that
// cleared long ago, and gives up lanes to destinations that were removed.
type Sweep struct {
	// Reconcile is as in Tick.
	Reconcile bool
	// Large is as in Needs.
	Large bool
}

// Needs implements Event.
func (e Sweep) Needs() Needs { return Needs{All: true, Large: e.Large} }

func (e Sweep) apply(s *step) {
	if e.Reconcile || slices.ContainsFunc(s.Lanes, func(l Lane) bool { return s.due(s.abandonAt(&l)) }) {
		s.leaveRemovedDestinations()
	}
	s.expected, s.parked, s.parkedAcknowledgement = 0, nil, Acknowledged{} // no more copies are coming
	s.swept = true
	s.recountAll()
	s.expire()
	s.forgetCleared()
	s.dropUnusedRoutes()
}

// recountAll derives the counts from the members, which mends them if the store
// was damaged.
func (s *step) recountAll() {
	s.counts, s.stored = nil, len(s.byID)
	for m := range s.loaded {
		s.count(m.counted, +1)
	}
}

func (s *step) expire() {
	expired := false
	for m := range s.loaded {
		for i := range m.alerts {
			if alert := &m.alerts[i]; alert.firing() && s.due(s.lapseAt(alert)) {
				s.clear(m, alert, time.Time{}, s.now)
				expired = true
			}
		}
	}
	if expired {
		s.ending = notification.Expired
		s.log(TimelineEntry{cause: causeExpired})
		s.recountChanged()
	}
}

func (s *step) forgetCleared() {
	// A message that is still to be sent may have to name them.
	needed := s.Active() && (len(s.counts) == 0 || s.Undelivered())
	s.sweepAt = time.Time{}
	for m := range s.loaded {
		kept := m.alerts[:0]
		for _, alert := range m.alerts {
			next := s.lapseAt(&alert)
			if s.due(next) {
				if !needed {
					m.dirty = true
					continue
				}
				next = s.now.Add(s.route(alert.route).staleAfter())
			}
			kept, s.sweepAt = append(kept, alert), earliest(s.sweepAt, next)
		}
		if m.alerts = kept; len(kept) == 0 {
			s.removeMember(m)
		}
	}
	s.overflow = slices.DeleteFunc(s.overflow, func(m member) bool { return m.removed })
	if !s.sweepAt.IsZero() {
		s.sweepAt = latest(s.sweepAt, s.now.Add(time.Duration(s.stored)*sweepPausePerMember))
	}
}
