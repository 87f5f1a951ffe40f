package members

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// Where the routes go by receiver, one alert can come through several. Its route
// then has the targets of each, and a webhook replaces those of its own receiver.

const (
	// These bound what a sender can make a header hold.
	maxReceiverTargets  = 200
	maxViaBytes         = 1 << 10
	maxRouteLabelsBytes = 2 << 10
)

// ViaOf returns how a payload came, if that matters to the routes.
func ViaOf(payload *receiver.Payload, router Router) routing.Via {
	via := routing.Via{RouteLabels: routing.NewLabelPairs(payload.RouteLabels, maxRouteLabelsBytes)}
	if !router.ByReceiver() {
		return via
	}
	names := make([]string, 0, len(payload.GroupLabels))
	for name := range payload.GroupLabels {
		names = append(names, string(name))
	}
	slices.Sort(names)
	via.Receiver = clip.Text(payload.Receiver, maxViaBytes)
	if by := routing.NewLabelList(names...); len(by) <= maxViaBytes {
		via.GroupBy = by
	}
	return via
}

// routed returns the targets as the router gave them.
func (r route) routed() []routing.Target {
	targets := make([]routing.Target, len(r.targets))
	for i := range r.targets {
		targets[i] = r.targets[i].Target
	}
	return targets
}

// withOtherReceivers returns a firing alert's targets, with those that it has through
// other receivers. After a resolve it regains them for the lanes that have not closed,
// since a route with a longer group_interval may never report the flap.
func (e *edit) withOtherReceivers(m *member, a *Alert) []routing.Target {
	if m == nil || !e.Router.ByReceiver() || m.alert(a.key) == nil {
		return inReceiverOrder(a.Targets)
	}
	known := m.alert(a.key)
	others := slices.DeleteFunc(e.route(known.route).routed(), func(t routing.Target) bool {
		l := e.Lanes.Lane(t.Destination)
		closed := !l.Open && !l.Held
		// Two routes to one receiver may group differently. The first stays, or each webhook would be a change.
		if t.Via.Receiver == a.via.Receiver && known.firing() {
			for i := range a.Targets {
				own := &a.Targets[i].Via
				if own.GroupBy == t.Via.GroupBy { // probably the same route, whose labels may have been edited
					t.Via.RouteLabels = own.RouteLabels
				}
				*own = t.Via
			}
		}
		return t.Via.Receiver == a.via.Receiver || !known.everFired() || !known.firing() && closed
	})
	return inReceiverOrder(append(others[:min(len(others), maxReceiverTargets)], a.Targets...))
}

// inReceiverOrder makes a route the same whichever webhook came last. Of two
// targets for one destination the first counts, so that is the more urgent.
func inReceiverOrder(targets []routing.Target) []routing.Target {
	if slices.ContainsFunc(targets, func(t routing.Target) bool { return t.Via.Receiver != "" }) {
		slices.SortStableFunc(targets, func(a, b routing.Target) int {
			return cmp.Or(strings.Compare(a.Destination, b.Destination), policy.CompareUrgency(b.Policy, a.Policy), strings.Compare(a.Via.Receiver, b.Via.Receiver))
		})
	}
	return targets
}

// mergeReceivers gives a merged alert the receivers of each copy in which it fired.
func (e *edit) mergeReceivers(merged *memberAlert, copies ...memberAlert) {
	if !e.Router.ByReceiver() {
		return
	}
	targets := e.route(merged.route).routed()
	for _, alert := range copies {
		known := slices.Clone(targets)
		for _, t := range e.route(alert.route).routed() {
			if alert.firing() && !slices.ContainsFunc(known, func(k routing.Target) bool { return k.Via.Receiver == t.Via.Receiver }) {
				targets = append(targets, t)
			}
		}
	}
	merged.route = e.intern(inReceiverOrder(targets)).id
}

// Via returns how the members of a lane came: those that fire, if any does.
func (s *Set) Via(destination string) (via routing.Via) {
	for _, r := range s.routes {
		t := r.target(destination)
		if t == nil {
			continue
		}
		if via = t.Via; slices.ContainsFunc(s.counts, func(c memberCount) bool { return c.route == r.id }) {
			break
		}
	}
	return via
}
