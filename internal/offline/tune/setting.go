package tune

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/routing"
)

// The timers that are tuned, in the order of the search.
const (
	resolveAfter = iota
	maxHold
	cooldown
	maxResolveAfter
	newsAfter
	wait
	timerCount
)

var timerKeys = [timerCount]string{
	resolveAfter: "resolve_after", maxHold: "max_hold", cooldown: "cooldown", maxResolveAfter: "max_resolve_after", newsAfter: "news_after", wait: "wait",
}

// off is how a setting that does nothing is shown.
const off = "off"

// setting has a value for each timer.
type setting [timerCount]time.Duration

// keep leaves a timer as each route has it.
const keep time.Duration = -1

var unchanged = setting{keep, keep, keep, keep, keep, keep}

func settingOf(p routing.Policy) setting {
	return setting{resolveAfter: p.ResolveAfter, maxHold: p.MaxHold, cooldown: p.Cooldown, maxResolveAfter: p.MaxResolveAfter, newsAfter: p.NewsAfter, wait: p.Wait}
}

// strict reports whether a route, or an override of it, was made to tell sooner than the root.
func (d *Document) strict(route routing.Match, own setting) bool {
	root := settingOf(d.root)
	// That criticals are not held by default sets apart only a route that is for them alone.
	if route.NeverHoldsCriticals && route.MinSeverity < routing.Critical && own[maxHold] == route.Policy.MaxHold {
		own[maxHold] = root[maxHold]
	}
	for _, timer := range []int{resolveAfter, maxHold, cooldown} {
		if own[timer] < root[timer] {
			return true
		}
	}
	return own[maxHold] == 0 && route.Path != "route"
}

// place is a destination of a rule, which is the finest that an override can set apart.
type place struct {
	destination string
	// settings are those under which the rule's alerts come there.
	settings []setting
	pager    bool
	// strict and unheldCriticals are set if they hold for any of those alerts.
	strict, unheldCriticals bool
}

// edit gives one rule other timers at one place.
type edit struct {
	*place
	timers setting
}

// values are those of a timer as the edit leaves it.
func (e edit) values(timer int) (values []time.Duration) {
	if e.timers[timer] != keep {
		return []time.Duration{e.timers[timer]}
	}
	for _, own := range e.settings {
		values = append(values, own[timer])
	}
	return values
}

// plan is an edit, perhaps of nothing, for each place of a rule.
type plan []edit

func (p plan) equal(other plan) bool {
	return slices.EqualFunc(p, other, func(a, b edit) bool { return a.timers == b.timers })
}

// lines returns the plan as overrides, one for all places with equal timers. declared is how many destinations there are.
func (p plan) lines(matcher string, declared int) string {
	var text strings.Builder
	for i, e := range p {
		same := func(other edit) bool { return other.timers == e.timers }
		if e.timers == unchanged || slices.ContainsFunc(p[:i], same) {
			continue
		}
		var at []string
		for _, other := range p {
			if same(other) {
				at = append(at, strconv.Quote(other.destination))
			}
		}
		fmt.Fprintf(&text, "  - matchers: [%s]\n", quoted(matcher))
		if len(at) < declared {
			fmt.Fprintf(&text, "    at: [%s]\n", strings.Join(at, ", "))
		}
		for timer, value := range e.timers {
			if value != keep {
				fmt.Fprintf(&text, "    %s: %s\n", timerKeys[timer], model.Duration(value))
			}
		}
	}
	return text.String()
}

func (p plan) timersChanged() (n int) {
	for timer := range timerCount {
		if slices.ContainsFunc(p, func(e edit) bool { return e.timers[timer] != keep }) {
			n++
		}
	}
	return n
}

// describe lists the values that a timer has across the places, as in "0s/10m". For wait only pagers count.
func (p plan) describe(timer int) string {
	var values []time.Duration
	for _, e := range p {
		if timer != wait || e.pager {
			values = append(values, e.values(timer)...)
		}
	}
	slices.Sort(values)
	var texts []string
	for _, value := range slices.Compact(values) {
		if value == 0 && timer == maxResolveAfter {
			texts = append(texts, off)
		} else {
			texts = append(texts, model.Duration(value).String())
		}
	}
	if len(texts) == 0 {
		return "-"
	}
	return strings.Join(texts, "/")
}
