package members

import (
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// AlertID is one alert as Alertmanager knows it: a member at one severity.
type AlertID struct {
	member        ID
	severityValue string
}

// AlertOf identifies the alert with these labels.
func AlertOf(labels model.LabelSet, severityLabel model.LabelName) AlertID {
	return AlertID{IDOf(labels, severityLabel), severityValueOf(labels, severityLabel)}
}

// Presence is how an Alertmanager lists an alert. Where peers differ, the
// greater counts.
type Presence uint8

// The presences. Pending is listed in a state that is neither of the other two.
const (
	NotListed Presence = iota
	Muted
	Pending
	Unmuted
)

// Listing is what one Alertmanager cluster has lately said. It is never
// modified once in use.
type Listing struct {
	Source Source
	// Began is when the latest snapshot was asked for. It is zero if no peer answered.
	Began  time.Time
	Alerts map[AlertID]Presence
	// Silences has what mutes each Muted alert: zero for an inhibition. It lacks
	// those whose silence could not be read.
	Silences map[AlertID]notification.Silence
	// Recent are the alerts that the cluster has listed, and that it may still
	// have held at the snapshot before.
	Recent map[AlertID]bool
	// CompleteSince is since when the cluster has lacked every alert that is in
	// neither map. It is zero if an absence cannot be believed.
	CompleteSince time.Time
}

// holds reports whether the cluster lists an alert, or lately did.
func (l *Listing) holds(id AlertID) bool { return l.Alerts[id] != NotListed || l.Recent[id] }

// ChangedBy returns the loaded members that Poll would change.
func (s *Set) ChangedBy(listings []Listing, env Env) (ids []ID) {
	for _, m := range s.members {
		if !slices.Equal(s.afterPoll(m, listings, &env), m.alerts) {
			ids = append(ids, m.id)
		}
	}
	return ids
}

// Findings says whether a poll has cleared any alert, muted any, or made any active.
type Findings struct{ Unlisted, Muted, Active bool }

// Poll checks some members against what the Alertmanagers list. It adds none.
func (s *Set) Poll(ids []ID, listings []Listing, env Env) (changes Changes, found Findings) {
	e := edit{Set: s, Env: env}
	for _, id := range ids {
		m := s.byID[id]
		if m == nil {
			continue
		}
		before := m.alerts
		m.alerts = s.afterPoll(m, listings, &env)
		m.changed = m.changed || !slices.Equal(before, m.alerts)
		for i, was := range before {
			m.reworded = m.reworded || was.silence != m.alerts[i].silence
			switch alert := &m.alerts[i]; {
			case was.firing() && !alert.firing():
				e.clear(m, alert, time.Time{}, e.Now)
				found.Unlisted = true
			case !was.muted && alert.muted:
				found.Muted = true
			case !was.active() && alert.active():
				found.Active = true
			}
		}
	}
	e.recountChanged()
	return e.out, found
}

const (
	// refreshesPerStaleAfter is how often a steadily listed alert is written.
	refreshesPerStaleAfter = 4

	// Each member of a silence stores its author and its comment.
	maxAuthorBytes, maxCommentBytes = 200, 300

	// writeNextRepeat matches no annotations, so the alert's next webhook is
	// written however soon it comes.
	writeNextRepeat = math.MaxUint32
)

// evidence is what all the listings say of one alert.
type evidence struct {
	presence Presence
	listedAt time.Time // the latest snapshot that shows that presence
	listedBy Source    // the cluster of that snapshot

	// claimed says that the cluster which the alert records is still polled, and
	// disowned that it no longer has the alert.
	claimed, disowned bool
	// Every cluster concerned has answered since answeredAt, and has lacked the
	// alert since absentAt. Each is zero if one has not.
	answeredAt, absentAt time.Time
}

// weigh heeds only clusters that have listed this very alert. Nothing in a
// webhook says where it came from: the tenants of one Mimir share an externalURL.
func weigh(listings []Listing, id AlertID, listedBy Source) evidence {
	var e evidence
	var answered, absent []time.Time
	for i := range listings {
		l := &listings[i]
		var absentAt time.Time
		if !l.holds(id) {
			if l.Source != listedBy {
				continue
			}
			absentAt = wire.Rounded(l.CompleteSince)
		}
		answered, absent = append(answered, wire.Rounded(l.Began)), append(absent, absentAt)
		if l.Source == listedBy {
			e.claimed, e.disowned = true, !absentAt.IsZero()
		}
		if presence := l.Alerts[id]; presence > e.presence || presence == e.presence && l.Began.After(e.listedAt) {
			e.presence, e.listedAt, e.listedBy = presence, wire.Rounded(l.Began), l.Source
		}
	}
	if len(answered) > 0 {
		e.answeredAt, e.absentAt = slices.MinFunc(answered, time.Time.Compare), slices.MinFunc(absent, time.Time.Compare)
	}
	return e
}

// afterPoll returns a member's alerts as the listings leave them.
func (s *Set) afterPoll(m *member, listings []Listing, env *Env) []memberAlert {
	alerts := slices.Clone(m.alerts)
	if !m.counted.firing {
		return alerts
	}
	var resolvedAt time.Time
	for _, alert := range alerts {
		resolvedAt = when.Latest(resolvedAt, alert.clearedAt)
	}
	for i := range alerts {
		if alert := &alerts[i]; alert.firing() {
			e := weigh(listings, AlertID{m.id, alert.severityValue}, alert.listedBy)
			if e.presence != NotListed || e.claimed && !s.text(m).keyedOtherwise(m.id, env.Router.SeverityLabel()) {
				// Around an outage, later webhooks may be waiting in a journal.
				alert.follow(e, s.route(alert.route), when.Latest(resolvedAt, env.UnsureUntil), env.Now)
			}
			alert.followSilence(listings, AlertID{m.id, alert.severityValue}, env.Now)
		}
	}
	return alerts
}

// follow heeds only snapshots that began after since, and after the alert's last webhook.
func (alert *memberAlert) follow(e evidence, r route, since, now time.Time) {
	recorded := when.Latest(since, alert.heardAt)
	heard := recorded
	if alert.active() && alert.annotationsHash != writeNextRepeat {
		heard = when.Latest(heard, alert.heardAt.Add(r.repeatSlack())) // a repeat up to then left no trace
	}
	contradicted := e.presence <= Muted && e.answeredAt.After(recorded)
	// listedBy names one cluster, and changes only once that one is not polled or lacks the alert.
	if e.presence != NotListed && (!e.claimed || e.disowned) {
		alert.listedBy = e.listedBy
	}

	switch {
	case e.absentAt.After(heard):
		// If it fires again, that may be from a sender that is not polled.
		alert.clearedAt, alert.listedBy = now, 0
	case e.presence == Muted && !alert.muted && e.answeredAt.After(heard):
		alert.muted, alert.heardAt = true, e.listedAt
	case e.presence == Unmuted && !alert.active() && e.listedAt.After(heard):
		alert.muted, alert.unconfirmed, alert.heardAt = false, false, e.listedAt
	case e.presence != NotListed && e.listedAt.Sub(alert.heardAt) >= r.staleAfter()/refreshesPerStaleAfter:
		alert.heardAt = e.listedAt
	case contradicted && now.Before(heard):
		// Make repeats leave a trace, so that the next snapshot can be believed.
		alert.annotationsHash, alert.heardAt = writeNextRepeat, when.Latest(now, alert.heardAt)
	}
}

// followSilence keeps the silence that it knows, until that ends, if no listing can tell.
func (alert *memberAlert) followSilence(listings []Listing, id AlertID, now time.Time) {
	if !alert.muted || !alert.firing() {
		alert.silence = notification.Silence{}
		return
	}
	var longest notification.Silence
	known := false
	for i := range listings {
		if silence, ok := listings[i].Silences[id]; ok {
			longest, known = longest.Longer(silence), true
		}
	}
	if known || !now.Before(alert.silence.Until) {
		alert.silence = notification.Silence{By: clip.Text(longest.By, maxAuthorBytes), Comment: clip.Text(longest.Comment, maxCommentBytes), Until: wire.Rounded(longest.Until)}
	}
}

// keyedOtherwise reports whether a member joined under another severity label, or
// with its replica label, so that its alert would be listed under another id.
func (d Text) keyedOtherwise(id ID, severityLabel model.LabelName) bool {
	labels := setOf(d.labels)
	return IDOf(labels, severityLabel) != id && (IDOf(labels, "") == id || ID(hashOf(labels, severityLabel)) == id ||
		slices.ContainsFunc(d.labels, func(p pair) bool { return IDOf(labels, model.LabelName(p.name)) == id }))
}
