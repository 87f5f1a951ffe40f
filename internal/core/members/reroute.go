package members

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// Receivers says which of Alertmanager's receivers the routes have missed; *config.Config is one.
type Receivers interface {
	LacksReceiver(receiver string) bool
	Strays(receiver string, labels model.LabelSet) bool
}

// Reroute routes anew the members that go to a removed destination. It needs every member.
func (s *Set) Reroute(env Env) Changes {
	e := edit{Set: s, Env: env}
	outdated := func(id routeID) bool {
		return slices.ContainsFunc(e.route(id).targets, func(l target) bool { return e.Lanes.Lane(l.Destination).Removed })
	}
	for m := range e.loaded {
		m.changed = m.changed || outdated(m.counted.route)
		for i := range m.alerts {
			if alert := &m.alerts[i]; alert.firing() && outdated(alert.route) {
				if e.Storm { // its incidents are routed anew themselves
					e.clear(m, alert, time.Time{}, e.Now)
					continue
				}
				e.routeAgain(m, alert, e.text(m).labelsAs(alert, e.Router.SeverityLabel()))
			}
		}
	}
	e.recountChanged()
	return e.out
}

// FollowRoutes routes the firing alerts anew, and ends the UnknownReceiver of a receiver that is
// no longer lacking. Where a guess could close a page, the alert is left for its next webhook.
// It needs every member.
func (s *Set) FollowRoutes(receivers Receivers, env Env) Changes {
	e := edit{Set: s, Env: env}
	for m := range e.loaded {
		for i := range m.alerts {
			alert := &m.alerts[i]
			if !alert.firing() {
				continue
			}
			labels := e.text(m).labelsAs(alert, e.Router.SeverityLabel())
			switch labels[model.AlertNameLabel] {
			case notification.UnknownReceiver:
				if name := string(labels[notification.ReceiverLabel]); name != "" && !receivers.LacksReceiver(name) {
					e.clear(m, alert, time.Time{}, e.Now)
				}
			case notification.HeartbeatMissing, notification.FloodCanary: // whatever raises them gives their targets
			default:
				vias := e.viasOf(alert)
				whole := e.byID[m.id] == m && IDOf(labels, e.Router.SeverityLabel()) == m.id // stored labels may be clipped
				// A stray is moved by a webhook, which also raises the alarm.
				unsure := e.Router.ByReceiver() && slices.ContainsFunc(vias, func(via routing.Via) bool {
					return via.Receiver == "" || via != alert.discardedVia && receivers.Strays(via.Receiver, labels) && e.leavesBehind(alert, via, labels)
				})
				if whole && !unsure {
					e.routeAgain(m, alert, labels)
				}
			}
		}
	}
	e.recountChanged()
	return e.out
}

// leavesBehind reports whether routing an alert anew would take a receiver's copy of it from a destination.
func (e *edit) leavesBehind(alert *memberAlert, via routing.Via, labels model.LabelSet) bool {
	next := e.Router.RouteVia(via, labels, alert.level)
	return slices.ContainsFunc(e.route(alert.route).targets, func(t target) bool {
		return t.Via == via && !slices.ContainsFunc(next, func(n routing.Target) bool { return n.Destination == t.Destination })
	})
}

// viasOf returns the ways in which an alert came.
func (e *edit) viasOf(alert *memberAlert) (vias []routing.Via) {
	for _, t := range e.route(alert.route).targets {
		if !slices.Contains(vias, t.Via) {
			vias = append(vias, t.Via)
		}
	}
	if alert.discardedVia.Receiver != "" && !slices.Contains(vias, alert.discardedVia) {
		vias = append(vias, alert.discardedVia)
	}
	if !e.Router.ByReceiver() {
		return []routing.Via{cmp.Or(vias...)}
	}
	return vias
}

// routeAgain routes a stored alert under the configuration in force.
func (e *edit) routeAgain(m *member, alert *memberAlert, labels model.LabelSet) {
	var targets []routing.Target
	var discardedVia routing.Via
	for _, via := range e.viasOf(alert) {
		own := e.Router.RouteVia(via, labels, alert.level)
		if targets = append(targets, own...); len(own) == 0 {
			discardedVia = via
		}
	}
	if id := e.intern(inReceiverOrder(targets)).id; id != alert.route || discardedVia != alert.discardedVia {
		alert.route, alert.discardedVia, m.changed = id, discardedVia, true
		e.note(func() fact.Note { return e.firingNote(m, alert, false) })
	}
}
