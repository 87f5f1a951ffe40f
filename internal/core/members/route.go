package members

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/routing"
)

// maxSlack is how recently a member must have been heard of for a repeat to
// need no write.
const maxSlack = 10 * time.Second

var defaultStaleAfter = routing.DefaultPolicy().StaleAfter

type routeID uint32

// route is a set of destinations with their policies. The header holds each
// distinct one once, and members refer to it by id.
type route struct {
	id      routeID
	targets []target
}

// target is one destination of a route.
type target struct {
	routing.Target
	// keptFrom is set if the member stays only because the lane is open. Below
	// the member's level, it is the level from which the lane has followed it up.
	// Otherwise a muted or unconfirmed alert keeps the lane, and raises nothing.
	keptFrom routing.Severity
	// level is what the member counts as here, if that is less than elsewhere.
	level routing.Severity
}

func (r route) target(destination string) *target {
	for i := range r.targets {
		if r.targets[i].Destination == destination {
			return &r.targets[i]
		}
	}
	return nil
}

func (r route) staleAfter() time.Duration {
	if len(r.targets) == 0 {
		return defaultStaleAfter
	}
	var longest time.Duration
	for i := range r.targets {
		longest = max(longest, r.targets[i].Policy.StaleAfter)
	}
	return longest
}

// repeatSlack is how far an alert's heardAt may lag. Expiry waits that much longer.
func (r route) repeatSlack() time.Duration {
	return min(maxSlack, r.staleAfter()/50).Truncate(time.Millisecond)
}

// route returns the route with no targets for an id that is not in use.
func (s *Set) route(id routeID) route {
	for _, r := range s.routes {
		if r.id == id {
			return r
		}
	}
	return route{}
}

func (s *Set) intern(targets []routing.Target) route {
	for _, r := range s.routes {
		if slices.EqualFunc(r.targets, targets, func(l target, t routing.Target) bool { return l.Target == t && l.keptFrom == 0 && l.level == 0 }) {
			return r
		}
	}
	own := make([]target, len(targets))
	for i, t := range targets {
		own[i].Target = t
	}
	return s.internTargets(own)
}

func (s *Set) internTargets(targets []target) route {
	var highest routeID
	for _, r := range s.routes {
		if slices.Equal(r.targets, targets) {
			return r
		}
		highest = max(highest, r.id)
	}
	s.routes = append(s.routes, route{id: highest + 1, targets: targets})
	return s.routes[len(s.routes)-1]
}

// dropUnusedRoutes needs every member.
func (s *Set) dropUnusedRoutes() {
	used := map[routeID]bool{}
	for m := range s.loaded {
		used[m.counted.route] = true
		for _, alert := range m.alerts {
			used[alert.route] = true
		}
	}
	s.routes = slices.DeleteFunc(s.routes, func(r route) bool { return !used[r.id] })
}

// A member can fire under several values of the severity label. Each keeps its
// own route, as in Alertmanager, unless another is known to be more severe.

// supersedes is false for an unknown value on either side: its level is only the default.
func (e *edit) supersedes(higher, lower *memberAlert) bool {
	return higher.level > lower.level && e.Router.KnowsSeverity(higher.severityValue) && e.Router.KnowsSeverity(lower.severityValue)
}

// besideTop returns the targets of a member's firing alerts other than the top one, which count at no more
// than their alert's level. Rivals compete with the top alert's targets. Extras count only at other destinations.
func (e *edit) besideTop(m *member) (rivals, extras []target) {
	var lesser []target
	top := m.top()
	for i := range m.alerts {
		alert := &m.alerts[i]
		if alert == top || !alert.firing() {
			continue
		}
		hidden := slices.ContainsFunc(m.alerts, func(other memberAlert) bool { return other.active() && e.supersedes(&other, alert) })
		for _, t := range e.route(alert.route).targets {
			if alert.level < top.level {
				t.level = alert.level
			}
			switch {
			case e.supersedes(top, alert):
				// Alertmanager has not inhibited the alert, so a receiver that gets only that alert is told too.
				if alert.active() && t.Via.Receiver != "" && t.Policy.Escalation != routing.Reopen {
					lesser = append(lesser, t)
				}
			case hidden:
			case alert.active():
				rivals = append(rivals, t)
			case e.isOpen(t.Destination): // a muted or unconfirmed alert keeps a lane, but opens none
				t.keptFrom = max(alert.level, top.level)
				extras = append(extras, t)
			}
		}
	}
	return rivals, append(extras, lesser...)
}

// routeOf works out where a firing member counts, given where it last did.
func (e *edit) routeOf(m *member) routeID {
	top := m.top()
	rivals, extras := e.besideTop(m)
	if len(rivals)+len(extras) == 0 && m.counted.route == top.route {
		return top.route
	}
	r := route{targets: slices.Clone(e.route(top.route).targets)}
	r.join(rivals, top.level)
	e.addFollowers(&r, m.counted, top.level)
	for _, t := range extras {
		if r.target(t.Destination) == nil {
			r.targets = append(r.targets, t)
		}
	}
	return e.internTargets(r.targets).id
}

// join adds targets to the route of a member at some level. Of two to one
// destination, it keeps the one that asks for more.
func (r *route) join(targets []target, level routing.Severity) {
	for _, l := range targets {
		if rival := r.target(l.Destination); rival == nil {
			r.targets = append(r.targets, l)
		} else if cmp.Or(cmp.Compare(cmp.Or(l.level, level), cmp.Or(rival.level, level)), policy.CompareUrgency(l.Policy, rival.Policy)) > 0 {
			*rival = l
		}
	}
}

// addFollowers keeps an escalating member in the open lanes that its new route
// lacks, unless their escalation is "reopen". The others are Outgrown.
func (e *edit) addFollowers(r *route, before countKey, level routing.Severity) {
	for _, l := range e.route(before.route).targets {
		l.keptFrom, l.level = cmp.Or(l.keptFrom, before.level), 0
		switch {
		case r.target(l.Destination) != nil || l.keptFrom >= level || !e.isOpen(l.Destination):
		case cmp.Or(e.Lanes.Lane(l.Destination).Escalation, l.Policy.Escalation) != routing.Reopen:
			l.Policy.Escalation = routing.Update // its routes do not send it this severity, so it is not woken for it
			r.targets = append(r.targets, l)
		default:
			e.tell(l.Destination, Outgrown)
		}
	}
}

// RenameDestination changes its name in every route.
func (s *Set) RenameDestination(old, name string) {
	for _, r := range s.routes {
		if t := r.target(old); t != nil {
			t.Destination = name
		}
	}
}
