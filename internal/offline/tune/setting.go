package tune

import (
	"slices"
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
	timerCount
)

var timerKeys = [timerCount]string{
	resolveAfter: "resolve_after", maxHold: "max_hold", cooldown: "cooldown", maxResolveAfter: "max_resolve_after", newsAfter: "news_after",
}

// off is how a setting that does nothing is shown.
const off = "off"

// setting has a value for each timer.
type setting [timerCount]time.Duration

// keep leaves a timer as each route has it.
const keep time.Duration = -1

var unchanged = setting{keep, keep, keep, keep, keep}

func settingOf(p routing.Policy) setting {
	return setting{resolveAfter: p.ResolveAfter, maxHold: p.MaxHold, cooldown: p.Cooldown, maxResolveAfter: p.MaxResolveAfter, newsAfter: p.NewsAfter}
}

// strict reports whether a route was made to tell sooner than the others.
func (d *Document) strict(route routing.Match) bool {
	own, root := settingOf(route.Policy), settingOf(d.root)
	// That criticals are not held by default sets apart only a route that is for them alone.
	if !d.setsMaxHold(route.Path) && route.MinSeverity < routing.Critical {
		own[maxHold] = root[maxHold]
	}
	for _, timer := range []int{resolveAfter, maxHold, cooldown} {
		if own[timer] < root[timer] {
			return true
		}
	}
	return own[maxHold] == 0 && route.Path != rootPath
}

// edit gives one rule other timers at one route.
type edit struct {
	route   routing.Match
	matcher string
	timers  setting
}

// value is a timer as the edit leaves it.
func (e edit) value(timer int) time.Duration {
	if e.timers[timer] == keep {
		return settingOf(e.route.Policy)[timer]
	}
	return e.timers[timer]
}

// raises reports whether the edit makes a timer longer.
func (e edit) raises(timer int) bool { return e.timers[timer] > settingOf(e.route.Policy)[timer] }

// plan is an edit, perhaps of nothing, for each route of a rule.
type plan []edit

func (p plan) equal(other plan) bool {
	return slices.EqualFunc(p, other, func(a, b edit) bool { return a.timers == b.timers })
}

func (p plan) edits() []edit {
	return slices.DeleteFunc(slices.Clone(p), func(e edit) bool { return e.timers == unchanged })
}

func (p plan) timersChanged() (n int) {
	for timer := range timerCount {
		if slices.ContainsFunc(p, func(e edit) bool { return e.timers[timer] != keep }) {
			n++
		}
	}
	return n
}

// describe lists the values that a timer has across the routes, as in "0s/10m".
func (p plan) describe(timer int) string {
	var values []time.Duration
	for _, e := range p {
		values = append(values, e.value(timer))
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
