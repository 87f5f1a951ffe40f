package amconfig

import (
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/prometheus/alertmanager/matcher/compat"
	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

// DefaultGroupInterval is Alertmanager's.
const DefaultGroupInterval = 5 * time.Minute

// Route is a node of the routing tree, with what it inherits filled in.
type Route struct {
	Parent *Route // nil at the root
	Routes []*Route
	Line   int

	// Matchers are its own, from matchers, match and match_re.
	Matchers labels.Matchers
	Continue bool

	Receiver string
	// GroupBy is empty if GroupByAll, which is written '...', is set.
	GroupBy                                  []model.LabelName
	GroupByAll                               bool
	GroupWait, GroupInterval, RepeatInterval time.Duration

	// These name TimeIntervals, and are not inherited.
	MuteTimeIntervals, ActiveTimeIntervals []string
}

// Match returns the routes that an alert ends at.
func (r *Route) Match(set model.LabelSet) []*Route {
	if !r.Matchers.Matches(set) {
		return nil
	}
	var all []*Route
	for _, child := range r.Routes {
		matches := child.Match(set)
		if all = append(all, matches...); matches != nil && !child.Continue {
			break
		}
	}
	if all == nil {
		return []*Route{r}
	}
	return all
}

// All yields r and every route below it, in the order of the file.
func (r *Route) All() iter.Seq[*Route] {
	return func(yield func(*Route) bool) { r.walk(yield) }
}

func (r *Route) walk(yield func(*Route) bool) bool {
	return yield(r) && !slices.ContainsFunc(r.Routes, func(child *Route) bool { return !child.walk(yield) })
}

// Key is the route's part of a groupKey. Two routes can have the same.
func (r *Route) Key() string {
	if r.Parent == nil {
		return r.Matchers.String()
	}
	return r.Parent.Key() + "/" + r.Matchers.String()
}

// GroupLabels returns those of an alert's labels that the route groups by.
func (r *Route) GroupLabels(set model.LabelSet) model.LabelSet {
	if r.GroupByAll {
		return maps.Clone(set)
	}
	group := model.LabelSet{}
	for _, name := range r.GroupBy {
		if value, ok := set[name]; ok {
			group[name] = value
		}
	}
	return group
}

func (c *Config) readRoot(v strictyaml.Value) *Route {
	if !v.Present() {
		v.Errorf("is required; give Alertmanager's config, or the Helm values, Secret or ConfigMap that hold it")
		return nil
	}
	root := c.readRoute(v, nil)
	if root.Receiver == "" {
		v.Errorf("the root route needs a receiver; add one")
	}
	if len(root.Matchers)+len(root.MuteTimeIntervals)+len(root.ActiveTimeIntervals) > 0 {
		v.Errorf("the root route cannot have matchers or time intervals; move them to a route below it")
	}
	return root
}

func (c *Config) readRoute(v strictyaml.Value, parent *Route) *Route {
	b := v.Block()
	r := Route{GroupWait: 30 * time.Second, GroupInterval: DefaultGroupInterval, RepeatInterval: 4 * time.Hour}
	if parent != nil {
		r = *parent
	}
	r.Parent, r.Routes, r.Line = parent, nil, v.Line
	r.Matchers, r.Continue = readMatchers(b, ""), b.Get("continue").Boolean()
	if name := b.Get("receiver").Text(""); name != "" {
		if r.Receiver = name; c.Receiver(name) == nil {
			b.Get("receiver").Errorf("no receiver has this name; add it under receivers")
		}
	}
	if by := b.Get("group_by"); by.Present() {
		r.GroupBy = strictyaml.Names[model.LabelName](by.Items())
		if r.GroupByAll = slices.Contains(r.GroupBy, "..."); r.GroupByAll {
			if len(r.GroupBy) > 1 {
				by.Errorf("'...' stands for every label; remove it or the others")
			}
			r.GroupBy = nil
		}
	}
	r.GroupWait = b.Get("group_wait").Duration(r.GroupWait)
	r.GroupInterval = b.Get("group_interval").PositiveDuration(r.GroupInterval)
	r.RepeatInterval = b.Get("repeat_interval").PositiveDuration(r.RepeatInterval)
	r.MuteTimeIntervals = c.TimeIntervals.readNames(b.Get("mute_time_intervals"))
	r.ActiveTimeIntervals = c.TimeIntervals.readNames(b.Get("active_time_intervals"))
	for _, child := range b.Get("routes").Items() {
		r.Routes = append(r.Routes, c.readRoute(child, &r))
	}
	return &r
}

// readMatchers reads the three ways to write matchers, whose keys begin with prefix.
func readMatchers(b *strictyaml.Block, prefix string) labels.Matchers {
	var all labels.Matchers
	for key, matchType := range map[string]labels.MatchType{"match": labels.MatchEqual, "match_re": labels.MatchRegexp} {
		pairs := b.Get(prefix + key).Block()
		for _, name := range pairs.Keys {
			matcher, err := labels.NewMatcher(matchType, name, pairs.Get(name).Text(""))
			if err != nil {
				pairs.Get(name).Errorf("is not a regular expression; check its brackets and backslashes")
				continue
			}
			all = append(all, matcher)
		}
	}
	parse := compat.FallbackMatchersParser(slog.New(slog.DiscardHandler))
	for _, item := range b.Get(prefix + "matchers").Items() {
		matchers, err := parse(item.Text(""), "alertgate")
		if err != nil {
			item.Errorf(`is not a matcher; write it as name="value", with =, !=, or =~ or !~ and a regular expression`)
		}
		all = append(all, matchers...)
	}
	sort.Sort(all)
	return all
}
