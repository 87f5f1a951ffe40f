package importer

import (
	"fmt"
	"slices"
	"strings"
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
)

// addTimers adds the timers that suit every route to a receiver, where the defaults do not.
func (c *conversion) addTimers(route mapping, r *receiver) {
	defaults := routing.DefaultPolicy()
	remindEvery, staleAfter, groupInterval := r.routes[0].RepeatInterval, defaults.StaleAfter, time.Duration(0)
	for _, from := range r.routes {
		remindEvery, groupInterval = min(remindEvery, from.RepeatInterval), max(groupInterval, from.GroupInterval)
		staleAfter = max(staleAfter, (twoRepeats(from)+c.longestMute(from)).Truncate(time.Hour)+time.Hour)
	}
	addUnlessDefault := func(key string, value, byDefault time.Duration) {
		if value != byDefault {
			route.add(key, duration(value))
		}
	}
	addUnlessDefault("remind_every", remindEvery, defaults.RemindEvery)
	addUnlessDefault("stale_after", staleAfter, defaults.StaleAfter)
	addUnlessDefault("resolve_after", groupInterval+time.Minute, defaults.ResolveAfter)
	addUnlessDefault("cooldown", min(remindEvery, defaults.Cooldown), defaults.Cooldown) // no reminder goes out within it
	// Alertmanager pages at once at any severity. The default does so only for a critical.
	if r.pages && slices.ContainsFunc(r.routes, takesLesserAlerts) {
		route.add("max_hold", duration(0))
	}
}

// takesLesserAlerts reports whether an alert below critical may end at a route.
func takesLesserAlerts(route *amconfig.Route) bool {
	router := routing.New(routing.Config{})
	lesser := func(value string) bool {
		return router.Severity(model.LabelSet{router.SeverityLabel(): model.LabelValue(value)}) < routing.Critical
	}
	for ; route != nil; route = route.Parent {
		for _, m := range route.Matchers {
			values := []string{m.Value}
			if m.Type == labels.MatchRegexp { // any pattern but a choice of names counts as lesser
				values = strings.Split(strings.TrimSuffix(strings.TrimPrefix(m.Value, "^(?:"), ")$"), "|")
			}
			asks := m.Type == labels.MatchEqual || m.Type == labels.MatchRegexp
			if asks && m.Name == string(router.SeverityLabel()) && !slices.ContainsFunc(values, lesser) {
				return false
			}
		}
	}
	return true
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
