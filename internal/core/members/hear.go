package members

import (
	"time"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// Payload is what a payload turned out to hold.
type Payload struct {
	Cleared   bool      // a resolve that took effect
	Outdated  bool      // a resolve from before the latest start
	Dirty     bool      // anything worth a write
	Altered   bool      // a member differs in more than when it was heard of
	MissedEnd bool      // a known alert with a later start, and no resolve in between
	Start     time.Time // the earliest startsAt that was stored
	Joined    int       // members that began to fire
	left      int       // members whose places are free for this same payload
}

// hearing is one Hear under way.
type hearing struct {
	edit
	payload Payload
}

// Hear applies the alerts of one payload. Resolves go first: if it says both, the alert is firing.
func (s *Set) Hear(alerts []Alert, env Env) (Changes, Payload) {
	e := hearing{edit: edit{Set: s, Env: env}}
	for i := range alerts {
		e.joinReplicas(&alerts[i])
	}
	for i := range alerts {
		if a := &alerts[i]; a.Resolved {
			e.hearResolved(a)
		}
	}
	for i := range alerts {
		if a := &alerts[i]; !a.Resolved {
			e.hearFiring(a)
		}
	}
	e.recountChanged()
	e.payload.Altered = e.payload.Altered || len(e.out.Lanes) > 0
	return e.out, e.payload
}

// Followers calls visit with the destinations that kept an alert's member when it
// escalated (see addFollowers), which the alert's own route no longer names.
func (s *Set) Followers(a *Alert, visit func(destination string)) {
	if m := s.byID[a.Member]; m != nil {
		for _, t := range s.route(m.counted.route).targets {
			if t.keptFrom != 0 && t.keptFrom < a.Level {
				visit(t.Destination)
			}
		}
	}
}

func (e *hearing) hearFiring(a *Alert) {
	m := e.byID[a.Member]
	r, startsAt := e.intern(e.withOtherReceivers(m, a)), wire.Rounded(a.StartsAt)
	if m == nil && e.Firing()+e.payload.Joined-e.payload.left >= e.MaxMembers {
		m, startsAt = e.overflowFor(r.id, a.Level), time.Time{}
	} else if m == nil {
		m = e.addMember(a.Member)
	}

	alert, annotationsHash := m.alertFor(a.key), uint32(hashOf(a.Annotations, ""))
	restarted := alert.everFired() && alert.start().restartedBy(startsAt) && !m.firesAtOtherReplica(a.key)
	var discardedVia routing.Via
	if len(a.Targets) == 0 {
		discardedVia = a.via
	} else if alert.firing() && alert.discardedVia.Receiver != a.via.Receiver {
		discardedVia = alert.discardedVia
	}
	// An overflow member stands for many alerts, so a change of annotations is no change.
	same := alert.route == r.id && alert.level == a.Level && alert.cause == a.Cause && (alert.annotationsHash == annotationsHash || m != e.byID[a.Member])
	counted := alert.start().followedBy(startsAt)
	if alert.active() && counted.Equal(alert.startsAt) && same && alert.discardedVia == discardedVia && e.needsNoWrite(alert.heardAt, r) {
		return
	}
	began := !alert.firing() || !counted.Equal(alert.startsAt)
	noteworthy := began || !same || !alert.active() || e.CutOff
	for i := 0; began && i < len(a.Targets); i++ {
		e.tell(a.Targets[i].Destination, Began)
	}
	if !m.counted.firing && !m.changed {
		e.payload.Joined++
	}
	if !alert.firing() || m != e.byID[a.Member] {
		e.out.Started = append(e.out.Started, Started{withoutReplica(a.Labels), r})
	}
	e.payload.MissedEnd = e.payload.MissedEnd || restarted && alert.firing()
	before := *alert
	*alert = memberAlert{
		alertKey: a.key, level: a.Level, route: r.id, annotationsHash: annotationsHash, listedBy: alert.listedBy,
		startsAt: counted, heardAt: e.Now, cause: a.Cause, discardedVia: discardedVia,
	}
	if alert.firstHeardAt = before.firstHeardAt; began {
		alert.firstHeardAt = e.Now
	}
	m.changed, m.restarted = true, m.restarted || restarted
	if m.top() == alert {
		e.setText(m, a)
	}
	if noteworthy {
		e.note(func() fact.Note { return e.firingNote(m, alert, false) })
	}

	before.heardAt = e.Now
	e.payload.Altered = e.payload.Altered || noteworthy || m.reworded || *alert != before
	e.payload.Dirty, e.out.Restarted = true, e.out.Restarted || restarted
	e.HeardAt, e.reportedAt, e.latestStart = e.Now, e.Now, e.start().followedBy(startsAt)
	e.payload.Start = when.Earliest(e.payload.Start, startsAt)
}

func (e *hearing) hearResolved(a *Alert) {
	m, endsAt := e.byID[a.Member], e.endOf(a.Alert)
	// A scratch copy keeps every resolve: the store may have the alert firing from before a drop rule.
	untracked := (a.Untracked || e.Dropped) && !e.CutOff
	if m == nil && (untracked || e.stored >= e.MaxMembers) {
		return
	} else if m == nil {
		m = e.addMember(a.Member)
	}

	alert := m.alertFor(a.key)
	switch {
	case alert.firing() && alert.start().outdates(endsAt):
		e.payload.Outdated = true
	case alert.firing():
		e.clear(m, alert, endsAt, e.Now)
		e.payload.Cleared, e.payload.Dirty = true, true
		if !m.top().firing() {
			e.payload.left++
		}
	default:
		// It changes nothing now, but its firing may be waiting in the journal
		// of another replica.
		r := e.route(alert.route) // its receivers are kept for its return
		if !alert.everFired() || !e.Router.ByReceiver() {
			r = e.intern(a.Targets)
		}
		alert.level, alert.route, alert.endsAt, alert.clearedAt = a.Level, r.id, when.Latest(alert.endsAt, endsAt), e.Now
		m.changed = true
		e.noteEnded(m, alert)
	}
}

// needsNoWrite reports whether a repeat comes so soon that it is not stored.
// Around an outage every repeat is stored, since a replay keeps what was heard last.
func (e *edit) needsNoWrite(at time.Time, r route) bool {
	return e.Now.Sub(at) < r.repeatSlack() && !e.CutOff && at.After(e.UnsureUntil)
}
