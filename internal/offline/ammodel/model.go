// Package ammodel is a model of one Alertmanager on a virtual clock: routes,
// grouping timers, the notification log, inhibitions and time intervals. It has
// no silences, and every integration takes what it is sent at once.
package ammodel

import (
	"context"
	"regexp"
	"time"

	"github.com/prometheus/common/model"
	"github.com/tidwall/btree"

	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/receiver"
)

// abandonAfter is how long an alert fires unless it is sent again. Alertmanager
// waits minutes, but a history has only its repeats, which can be days apart.
const abandonAfter = 14 * 24 * time.Hour

// Notification is what one integration is sent.
type Notification struct {
	At          time.Time
	Receiver    *amconfig.Receiver
	Integration *amconfig.Integration
	GroupKey    string
	// First says that the integration knew of nothing firing in the group.
	First bool
	// Payload is as a webhook would have it.
	Payload receiver.Payload
}

// Model keeps only what fires, and what Alertmanager would still remember.
type Model struct {
	config *amconfig.Config
	notify func(*Notification)

	now       time.Time
	firing    map[model.Fingerprint]*alert
	inhibitor inhibitor
	groups    map[groupID]*group
	timers    *btree.BTreeG[*group]
	made      int // groups so far
	log       notificationLog
}

// alert is shared by the groups that it is in.
type alert struct {
	receiver.Alert
	id      model.Fingerprint
	targets []inhibitionKey
	heardAt time.Time
}

// New calls notify with each notification, in order of time.
func New(cfg *amconfig.Config, notify func(*Notification)) *Model {
	return &Model{
		config: cfg, notify: notify,
		firing:    map[model.Fingerprint]*alert{},
		inhibitor: inhibitor{cfg.InhibitRules, map[inhibitionKey]sources{}},
		groups:    map[groupID]*group{},
		timers:    btree.NewBTreeG((*group).flushesBefore),
		log:       notificationLog{entries: map[logKey]*logEntry{}},
	}
}

// Firing reports whether the alert with these labels fires.
func (m *Model) Firing(id model.Fingerprint) bool {
	m.endIfAbandoned(m.firing[id])
	return m.firing[id] != nil
}

// Settled is the time by which every group has been flushed once more.
func (m *Model) Settled() time.Time {
	if g, ok := m.timers.Max(); ok {
		return g.next
	}
	return m.now
}

// Advance flushes each group that is due up to a time. The clock never runs back.
func (m *Model) Advance(ctx context.Context, to time.Time) error {
	for g, ok := m.timers.Min(); ok && !g.next.After(to); g, ok = m.timers.Min() {
		if err := ctx.Err(); err != nil {
			return err
		}
		m.timers.Delete(g)
		m.now = g.next
		if m.flush(g); len(g.alerts) == 0 {
			delete(m.groups, g.id)
			continue
		}
		g.next = m.now.Add(g.id.route.GroupInterval)
		m.timers.Set(g)
	}
	m.now = when.Latest(m.now, to)
	return nil
}

// Receive takes an alert as Prometheus sends it, at the time of the last
// Advance. It fires until its resolve, or until it is abandoned.
func (m *Model) Receive(sent receiver.Alert) {
	sent.Resolved, sent.Expires = sent.Resolved || sent.Expires && !sent.EndsAt.After(m.now), false
	id := sent.Labels.Fingerprint()
	m.endIfAbandoned(m.firing[id])
	switch a := m.firing[id]; {
	case a == nil && !sent.Resolved:
		m.begin(id, sent)
	case a == nil:
	case !sent.Resolved:
		a.Annotations, a.heardAt = sent.Annotations, m.now
	case sent.EndsAt.IsZero() || !sent.EndsAt.Before(a.StartsAt): // or it ends an earlier firing
		if sent.EndsAt.IsZero() {
			sent.EndsAt = m.now
		}
		m.end(a, sent.EndsAt)
	}
}

func (m *Model) end(a *alert, at time.Time) {
	a.Resolved, a.EndsAt = true, at
	delete(m.firing, a.id)
	m.inhibitor.count(a.Labels, -1)
}

// endIfAbandoned takes nil too. It is called wherever an alert is looked at, in place of a timer.
func (m *Model) endIfAbandoned(a *alert) {
	if a != nil && !a.Resolved && m.now.Sub(a.heardAt) > abandonAfter {
		m.end(a, a.heardAt.Add(abandonAfter))
	}
}

func (m *Model) begin(id model.Fingerprint, sent receiver.Alert) {
	if sent.EndsAt = (time.Time{}); sent.StartsAt.IsZero() || sent.StartsAt.After(m.now) {
		sent.StartsAt = m.now
	}
	a := &alert{sent, id, m.inhibitor.targets(sent.Labels), m.now}
	m.firing[id] = a
	m.inhibitor.count(a.Labels, +1)
	for _, route := range m.config.Route.Match(a.Labels) {
		m.groupFor(route, a).alerts[id] = a
	}
}

// flush tells each integration what is new to it, and forgets what has resolved.
// A resolve that is muted is thereby lost, as it is in Alertmanager.
func (m *Model) flush(g *group) {
	route := g.id.route
	var heard []*alert
	muted := m.config.TimeIntervals.Mutes(route, m.now)
	for id, a := range g.alerts {
		m.endIfAbandoned(a)
		if !muted && !m.inhibitor.mutes(a) {
			heard = append(heard, a)
		}
		if a.Resolved {
			delete(g.alerts, id)
		}
	}
	if len(heard) == 0 {
		return
	}
	m.log.collect(m.now)
	for i := range g.receiver.Integrations {
		integration := &g.receiver.Integrations[i]
		key := logKey{g.key, integration}
		last := m.log.entries[key]
		if !last.outdated(heard, integration.SendResolved, m.now.Add(-route.RepeatInterval)) {
			continue
		}
		m.log.write(key, heard, m.now, route.RepeatInterval)
		if alerts := listed(heard, integration.SendResolved); len(alerts) > 0 {
			m.notify(&Notification{
				At: m.now, Receiver: g.receiver, Integration: integration, GroupKey: g.key, First: last == nil || last.firing == 0,
				Payload: receiver.Payload{Receiver: regexp.QuoteMeta(route.Receiver), GroupLabels: g.labels, Alerts: alerts},
			})
		}
	}
}
