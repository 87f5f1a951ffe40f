package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// recentWindow is far below any sensible repeat_interval.
const recentWindow = time.Minute

// Alert is a received alert with its member and its route worked out.
type Alert struct {
	*receiver.Alert
	ExternalURL string
	Member      MemberID
	Level       routing.Severity
	Targets     []routing.Target
	// Drop is the rule that matches it, if one does.
	Drop *hygiene.DropRule
	// Untracked says that its firing never reaches an incident, so a resolve for
	// an unknown member is not worth remembering.
	Untracked bool

	receiver string
	key      alertKey
}

// NewAlert routes an alert.
func NewAlert(a *receiver.Alert, externalURL string, router Router) Alert {
	return NewAlertVia(routing.Via{}, a, externalURL, router)
}

// NewAlertVia routes an alert that came through a receiver.
func NewAlertVia(via routing.Via, a *receiver.Alert, externalURL string, router Router) Alert {
	level := router.Severity(a.Labels)
	return Alert{
		Alert:       a,
		ExternalURL: externalURL,
		Member:      MemberOf(a.Labels, router.SeverityLabel()),
		Level:       level,
		Targets:     router.RouteVia(via, a.Labels, level),
		receiver:    via.Receiver,
		key:         alertKey{severityValueOf(a.Labels, router.SeverityLabel()), replicaOf(a.Labels)},
	}
}

// Alerts is all that one payload says about one fingerprint.
type Alerts struct {
	Alerts []Alert
	// Fields is called only when the incident is new.
	Fields func() []fingerprint.Value
}

// payloadFacts is what a payload turned out to hold.
type payloadFacts struct {
	firing    bool // a firing alert
	began     bool // ...that starts an episode
	routed    bool // ...that goes somewhere
	cleared   bool // a resolve that took effect
	outdated  bool // a resolve from before the latest start
	dirty     bool // anything worth a write
	joined    int
	left      int  // members whose places are free for this same payload
	restarted bool // a known member with a later start
	missedEnd bool // ...and no resolve in between
}

// Needs implements Event.
func (e Alerts) Needs() Needs {
	ids := make([]MemberID, 0, len(e.Alerts))
	for i := range e.Alerts {
		ids = append(ids, e.Alerts[i].MemberIDs()...)
	}
	return Needs{Members: ids}
}

// Resolves go first: if a payload says both, the alert is firing.
func (e Alerts) apply(s *step) {
	e.Alerts = e.withoutDropped(s)
	for i := range e.Alerts {
		s.joinReplicas(&e.Alerts[i])
	}
	before := s.past()
	s.out.HeardRecently = s.now.Sub(s.HeardAt) < recentWindow
	for i := range e.Alerts {
		if a := &e.Alerts[i]; a.Resolved {
			s.hearResolved(a)
		}
	}
	for i := range e.Alerts {
		if a := &e.Alerts[i]; !a.Resolved {
			if !s.payload.firing {
				s.begin(a, e.Fields)
			}
			s.hearFiring(a)
		}
	}
	s.recountChanged()
	for i := range e.Alerts {
		if a := &e.Alerts[i]; !a.Resolved && s.byID[a.Member] != nil {
			s.hearFollowers(s.byID[a.Member], a.Level)
		}
	}
	// To a journal, every fingerprint is new.
	s.out.NewFingerprint = !before.fired && s.payload.firing && !s.env.OnJournal
	s.audit(before)
}

// begin starts an episode, unless one is under way.
func (s *step) begin(a *Alert, fields func() []fingerprint.Value) {
	if s.description == "" {
		s.describe(fields(), detailOf(a, fullDetailBytes))
	}
	if s.FirstSeen.IsZero() {
		s.FirstSeen = s.now
	}
	if s.betweenEpisodes() {
		s.Since, s.peak, s.clearedFrom, s.payload.began = s.now, 0, nil, true
		s.beginEpisode(a)
	}
}

// betweenEpisodes reports whether no episode is under way.
func (inc *Incident) betweenEpisodes() bool {
	return len(inc.counts) == 0 && !slices.ContainsFunc(inc.Lanes, func(l Lane) bool { return l.Open() })
}

func (s *step) hearFiring(a *Alert) {
	s.payload.firing = true
	s.payload.routed = s.payload.routed || len(a.Targets) > 0
	for _, target := range a.Targets {
		s.laneFor(target.Destination).marks |= markHeard
	}

	m := s.byID[a.Member]
	r, startsAt := s.intern(s.withOtherReceivers(m, a)), wire.Rounded(a.StartsAt)
	if m == nil && s.Firing()+s.payload.joined-s.payload.left >= s.env.MaxMembers {
		m, startsAt = s.overflowFor(r.id, a.Level), time.Time{}
	} else if m == nil {
		m = s.addMember(a.Member)
	}

	alert, annotationsHash := m.alertFor(a.key), uint32(hashOf(a.Annotations, ""))
	restarted := alert.everFired() && alert.start().restartedBy(startsAt) && !m.firesAtOtherReplica(a.key)
	// An overflow member stands for many alerts, so a change of annotations is no change.
	same := alert.route == r.id && alert.level == a.Level && (alert.annotationsHash == annotationsHash || m != s.byID[a.Member])
	counted := alert.start().followedBy(startsAt)
	if alert.active() && counted.Equal(alert.startsAt) && same && s.needsNoWrite(alert.heardAt, r) {
		return
	}
	if !m.counted.firing && !m.changed {
		s.payload.joined++
	}
	if !alert.firing() || m != s.byID[a.Member] {
		s.shareLabels(a)
	}
	s.payload.missedEnd = s.payload.missedEnd || restarted && alert.firing()
	*alert = memberAlert{
		alertKey: a.key, level: a.Level, route: r.id, annotationsHash: annotationsHash, listedBy: alert.listedBy, unknown: alert.unknown,
		startsAt: counted, heardAt: s.now,
	}
	m.changed, m.restarted = true, m.restarted || restarted
	if m.top() == alert {
		s.setDetail(m, a)
	}

	s.payload.dirty, s.payload.restarted = true, s.payload.restarted || restarted
	s.HeardAt, s.latestStart = s.now, s.start().followedBy(startsAt)
	if s.payload.began {
		s.Since = earliest(s.Since, startsAt)
	}
}

// hearFollowers sets markHeard on the lanes that kept a member when it escalated
// (see addFollowers), since the alert's own route no longer names them.
func (s *step) hearFollowers(m *member, level routing.Severity) {
	for _, l := range s.route(m.counted.route).targets {
		if lane := s.Lane(l.Destination); lane != nil && l.keptFrom != 0 && l.keptFrom < level {
			lane.marks |= markHeard
		}
	}
}

// needsNoWrite reports whether a repeat comes so soon that it is not stored.
// Around an outage every repeat is stored, since Adopt keeps what was heard last.
func (s *step) needsNoWrite(at time.Time, r route) bool {
	return s.now.Sub(at) < r.repeatSlack() && !s.env.OnJournal && !s.env.InOutage && at.After(s.env.OutageEnd)
}

func (s *step) hearResolved(a *Alert) {
	m, endsAt := s.byID[a.Member], s.endOf(a.Alert)
	// A journal keeps every resolve: the store may have the alert firing from before a drop rule.
	untracked := (a.Untracked || s.Drop.Permanent) && !s.env.OnJournal
	if m == nil && (untracked || s.stored >= s.env.MaxMembers) {
		return
	} else if m == nil {
		m = s.addMember(a.Member)
	}

	alert := m.alertFor(a.key)
	switch {
	case alert.firing() && alert.start().outdates(endsAt):
		s.payload.outdated = true
	case alert.firing():
		s.clear(m, alert, endsAt, s.now)
		s.payload.cleared, s.payload.dirty = true, true
		if !m.top().firing() {
			s.payload.left++
		}
	default:
		// It changes nothing now, but its firing may be waiting in the journal
		// of another replica.
		if s.env.OnJournal {
			s.noteSourcesOf(a.Labels) // the member has no labels to go by later
		}
		r := s.route(alert.route) // its receivers are kept for its return
		if !alert.everFired() || !s.env.Router.ByReceiver() {
			r = s.intern(a.Targets)
		}
		if alert.clearedAt.IsZero() || endsAt.After(alert.endsAt) || !s.needsNoWrite(alert.clearedAt, r) {
			alert.level, alert.route, alert.endsAt, alert.clearedAt = a.Level, r.id, latest(alert.endsAt, endsAt), s.now
			m.changed = true
		}
	}
}

// maxClockLead is how far a sender's clock may run ahead of ours and still be taken as right.
const maxClockLead = time.Minute

// start is an alert's startsAt, with when it was last heard of. It is kept as it
// came even if it lies in the future, so that a repeat is recognised as one.
type start struct{ at, heardAt time.Time }

func (alert *memberAlert) start() start { return start{alert.startsAt, alert.heardAt} }
func (inc *Incident) start() start      { return start{inc.latestStart, inc.HeardAt} }

func (st start) inFuture() bool { return st.at.Sub(st.heardAt) > maxClockLead }

// followedBy returns the start that counts once another has been heard of. That
// is the later one, except that a start in the future outranks nothing.
func (st start) followedBy(next time.Time) time.Time {
	if st.inFuture() && !next.IsZero() {
		return next
	}
	return latest(st.at, next)
}

// restartedBy reports whether the next start is that of a new firing.
func (st start) restartedBy(next time.Time) bool {
	if st.inFuture() {
		return !next.Equal(st.at) && next.After(st.heardAt)
	}
	return next.After(st.at)
}

// outdates reports whether a resolve is of an earlier firing. Whatever its
// startsAt says, an alert had begun by the time that it was heard of.
func (st start) outdates(endsAt time.Time) bool {
	return !endsAt.IsZero() && endsAt.Before(st.at) && endsAt.Before(st.heardAt)
}

// mergeStarts returns the start that counts between two copies of a record.
func mergeStarts(a, b start) time.Time {
	if a.heardAt.After(b.heardAt) {
		a, b = b, a
	}
	return a.followedBy(b.at)
}

// endOf returns when a resolved alert ended. If it has yet to start by its own
// account, its times order nothing, and it ends now.
func (s *step) endOf(a *receiver.Alert) time.Time {
	if (start{a.StartsAt, s.now}).inFuture() && a.EndsAt.Before(a.StartsAt) {
		return s.now
	}
	return wire.Rounded(a.EndsAt)
}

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
		holding = holding || lane.Hold.Running() && lane.marks.has(markHeard)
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
	case s.payload.routed && s.payload.joined > 0:
		s.stayQuiet(DecisionSuppressed, causeJoined)
	case s.payload.routed:
		s.stayQuiet(DecisionSuppressed, causeRepeated)
	case s.payload.cleared && len(s.counts) > 0:
		s.stayQuiet(DecisionSuppressed, causePartlyCleared)
	case s.payload.cleared:
		s.stayQuiet(DecisionResolved, causeClearedUnannounced)
	case s.out.DroppedAs != "":
		s.stayQuiet(DecisionDropped, causeDropped)
	case s.payload.firing:
		s.stayQuiet(DecisionDropped, causeDiscarded)
	case s.payload.outdated:
		s.stayQuiet(DecisionIgnored, causeOutdatedResolve)
	default:
		s.stayQuiet(DecisionIgnored, causeUnknownResolve)
	}
}

func (s *step) stayQuiet(decision Decision, cause cause) {
	s.out.Decision = decision
	// An immediate repeat is not worth a write just to be counted.
	if !s.FirstSeen.IsZero() && (s.payload.dirty || s.timeline.latest.cause != cause) {
		entry := TimelineEntry{cause: cause}
		if cause == causeDropped {
			entry.Detail = s.out.DroppedAs
		}
		s.log(entry)
	}
}
