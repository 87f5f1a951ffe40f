package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/wire"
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
	legs    []leg
	unknown wire.Unknown
}

type leg struct {
	routing.Target
	// keptFrom is set if the member stays only because the lane is open. Below
	// the member's level, it is the level from which the lane has followed it up.
	// Otherwise a muted or uncovered signal keeps the lane, and raises nothing.
	keptFrom routing.Severity
	// level is what the member counts as here, if that is less than elsewhere.
	level   routing.Severity
	unknown wire.Unknown
}

func (r route) leg(destination string) *leg {
	for i := range r.legs {
		if r.legs[i].Destination == destination {
			return &r.legs[i]
		}
	}
	return nil
}

func (r route) staleAfter() time.Duration {
	if len(r.legs) == 0 {
		return defaultStaleAfter
	}
	var longest time.Duration
	for i := range r.legs {
		longest = max(longest, r.legs[i].Policy.StaleAfter)
	}
	return longest
}

// slack is how far a signal's heardAt may lag. Expiry waits that much longer.
func (r route) slack() time.Duration {
	return min(maxSlack, r.staleAfter()/50).Truncate(time.Millisecond)
}

// route returns the route with no legs for an id that is not in use.
func (inc *Incident) route(id routeID) route {
	for _, r := range inc.routes {
		if r.id == id {
			return r
		}
	}
	return route{}
}

func (inc *Incident) intern(targets []routing.Target) route {
	for _, r := range inc.routes {
		if slices.EqualFunc(r.legs, targets, func(l leg, t routing.Target) bool { return l.Target == t && l.keptFrom == 0 && l.level == 0 }) {
			return r
		}
	}
	legs := make([]leg, len(targets))
	for i, target := range targets {
		legs[i].Target = target
	}
	return inc.internLegs(legs)
}

func (inc *Incident) internLegs(legs []leg) route {
	var highest routeID
	for _, r := range inc.routes {
		if slices.Equal(r.legs, legs) {
			return r
		}
		highest = max(highest, r.id)
	}
	inc.routes = append(inc.routes, route{id: highest + 1, legs: legs})
	return inc.routes[len(inc.routes)-1]
}

// dropUnusedRoutes needs every member.
func (inc *Incident) dropUnusedRoutes() {
	used := map[routeID]bool{}
	for m := range inc.loaded {
		used[m.standing.route] = true
		for _, sig := range m.signals {
			used[sig.route] = true
		}
	}
	inc.routes = slices.DeleteFunc(inc.routes, func(r route) bool { return !used[r.id] })
}
