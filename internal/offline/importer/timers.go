package importer

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/routing"
)

const (
	// A shorter pause between two mute intervals can be missed, which only lengthens stale_after.
	muteStep    = 15 * time.Minute
	muteHorizon = 400 * 24 * time.Hour
	// longestBridge is the longest group_interval that resolve_after is raised above. Past it,
	// an incident that stayed open so long would hide a second outage.
	longestBridge = 15 * time.Minute
)

// timers are those of one of Alertmanager's routes, in alertgate's terms.
type timers struct{ remindEvery, staleAfter, resolveAfter, cooldown time.Duration }

func defaultTimers() timers {
	p := routing.DefaultPolicy()
	return timers{p.RemindEvery, p.StaleAfter, p.ResolveAfter, p.Cooldown}
}

// write adds those that differ from what the route inherits.
func (t timers) write(route mapping, inherited timers) {
	add := func(key string, value, from time.Duration) {
		if value != from {
			route.add(key, duration(value))
		}
	}
	add("remind_every", t.remindEvery, inherited.remindEvery)
	add("stale_after", t.staleAfter, inherited.staleAfter)
	add("resolve_after", t.resolveAfter, inherited.resolveAfter)
	add("cooldown", t.cooldown, inherited.cooldown)
}

func (c *conversion) timersOf(r *receiver, route *amconfig.Route) timers {
	t := defaultTimers()
	t.remindEvery = route.RepeatInterval
	t.cooldown = min(t.cooldown, t.remindEvery) // no reminder goes out within it
	if route.GroupInterval <= longestBridge {
		t.resolveAfter = route.GroupInterval + time.Minute
	}
	if silent := (twoRepeats(route) + c.longestMute(route)).Truncate(time.Hour) + time.Hour; silent > t.staleAfter {
		t.staleAfter = silent
	}
	if r.pages && t.staleAfter > defaultTimers().staleAfter {
		c.note(Less, route.Line, "These pages have stale_after: %s, to outlast the route's repeats and time intervals. An alert that clears while it is muted stays open that long, and wakes nobody if it returns. To undo: alertmanagers: [{urls: [URL]}]",
			model.Duration(t.staleAfter))
	}
	return t
}

// addTimers gives a receiver's route the timers of its plainest route in Alertmanager,
// and a child for each other that needs one.
func (c *conversion) addTimers(route mapping, r *receiver) {
	if r.pages { // Alertmanager pages at once at any severity. The default does so only for a critical.
		route.add("max_hold", duration(0))
	}
	tried := inMatchingOrder(c.source.Route, r.Name)
	base := c.timersOf(r, tried[0])
	for _, from := range tried {
		if t := c.timersOf(r, from); t.staleAfter <= base.staleAfter || len(from.AllMatchers()) == 0 {
			base = t
		}
	}
	base.write(route, defaultTimers())

	children := list()
	var later []labels.Matchers
	for _, from := range slices.Backward(tried) {
		t, matchers := c.timersOf(r, from), from.AllMatchers()
		overlaps := slices.ContainsFunc(later, func(other labels.Matchers) bool { return !amconfig.Contradict(matchers, other) })
		if t == base && !overlaps && !slices.ContainsFunc(matchers, namesReserved) {
			continue
		}
		child := newMapping().addFilled("matchers", textList(matcherTexts(matchers)...))
		t.write(child, base)
		children.Content, later = slices.Insert(children.Content, 0, child.Node), append(later, matchers)
	}
	route.addFilled("routes", children)
}

// inMatchingOrder returns the routes to a receiver, each after the routes below it.
func inMatchingOrder(route *amconfig.Route, receiver string) (all []*amconfig.Route) {
	for _, child := range route.Routes {
		all = append(all, inMatchingOrder(child, receiver)...)
	}
	if route.Receiver == receiver {
		all = append(all, route)
	}
	return all
}

// reserved matches the alerts that the built-in heartbeat keeps from a route that does not name them.
var reserved = regexp.MustCompile(`(?i)Watchdog|DeadMansSwitch|InfoInhibitor`)

func namesReserved(m *labels.Matcher) bool {
	return m.Name == model.AlertNameLabel && (m.Type == labels.MatchEqual || m.Type == labels.MatchRegexp) && reserved.MatchString(m.Value)
}

// twoRepeats is the longest that a route is silent about a firing alert if one webhook is lost.
func twoRepeats(route *amconfig.Route) time.Duration {
	const century = 100 * 365 * 24 * time.Hour // people write 100y for never, and sums must not overflow
	return 2 * min(century, min(century, route.RepeatInterval)+min(century, route.GroupInterval))
}

// longestMute returns the longest time for which a route's time intervals silence
// it. A stretch that never ends does not count, since no repeat follows it.
func (c *conversion) longestMute(route *amconfig.Route) time.Duration {
	if len(route.MuteTimeIntervals)+len(route.ActiveTimeIntervals) == 0 {
		return 0
	}
	key := fmt.Sprintf("%q %q", route.MuteTimeIntervals, route.ActiveTimeIntervals)
	longest, known := c.longestMutes[key]
	if known {
		return longest
	}
	var muted time.Duration
	start := c.Now.Truncate(muteStep)
	for passed := time.Duration(0); passed < muteHorizon; passed += muteStep {
		if c.source.TimeIntervals.Mutes(route, start.Add(passed)) {
			muted += muteStep
		} else {
			longest, muted = max(longest, muted), 0
		}
	}
	c.longestMutes[key] = longest
	return longest
}
