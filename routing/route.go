package routing

import (
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/matcher/compat"
	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"
)

// Route is a node of the routing tree. An alert that matches it is offered to
// its children in order, and stays with it only if none of them matches.
type Route struct {
	Matchers Matchers
	// MinSeverity is one more condition, unless it is zero.
	MinSeverity Severity
	// Receivers is one more, unless it is empty: the alert came through one of them.
	Receivers []string
	// Destinations is empty for a route that discards.
	Destinations []string
	Policy       Policy
	// NeverHoldsCriticals gives a critical a MaxHold of zero, whatever the Policy's.
	NeverHoldsCriticals bool
	// Continue offers a matching alert to the following siblings as well.
	Continue bool
	Routes   []Route
}

// Child returns a route that matches everything and inherits r's destinations
// and policy. Change what differs, then append it to r.Routes.
func (r Route) Child() Route {
	return Route{Destinations: slices.Clone(r.Destinations), Policy: r.Policy, NeverHoldsCriticals: r.NeverHoldsCriticals}
}

// Shadows reports whether r is sure to take every alert that a later sibling
// would match. It compares matchers as written, so it can miss a shadow.
func (r Route) Shadows(later Route) bool {
	takesReceivers := len(r.Receivers) == 0 ||
		len(later.Receivers) > 0 && !slices.ContainsFunc(later.Receivers, func(name string) bool { return !slices.Contains(r.Receivers, name) })
	return takesReceivers && !r.Continue && max(r.MinSeverity, Info) <= max(later.MinSeverity, Info) && r.Matchers.subsetOf(later.Matchers)
}

// policyFor returns the policy of an alert at some level.
func (r Route) policyFor(severity Severity) Policy {
	if severity == Critical && r.NeverHoldsCriticals {
		r.Policy.MaxHold = 0
	}
	return r.Policy
}

// node is a Route with its answers worked out in advance.
type node struct {
	route    Route
	path     string
	targets  [Critical + 1][]Target // by severity
	children []*node
	// receivers has each name as it is, and as Alertmanager sends it: escaped as a regexp.
	receivers []string
}

// NamesReceivers reports whether r, or a route below it, has Receivers.
func (r Route) NamesReceivers() bool {
	return len(r.Receivers) > 0 || slices.ContainsFunc(r.Routes, Route.NamesReceivers)
}

func (n *node) names(receiver string) bool {
	return slices.Contains(n.receivers, receiver) || slices.ContainsFunc(n.children, func(child *node) bool { return child.names(receiver) })
}

func compile(route Route, path string, rules destinationRules) *node {
	n := &node{route: route, path: path}
	for _, name := range route.Receivers {
		n.receivers = append(n.receivers, name, regexp.QuoteMeta(name))
	}
	for severity := range Critical + 1 {
		var targets []Target
		for _, destination := range route.Destinations {
			targets = addTarget(targets, rules.target(destination, route.policyFor(severity)))
		}
		// With no spare capacity, a caller's append cannot write to the shared slice.
		n.targets[severity] = slices.Clip(targets)
	}
	for i, child := range route.Routes {
		n.children = append(n.children, compile(child, fmt.Sprintf("%s.routes[%d]", path, i), rules))
	}
	return n
}

// query is an alert on its way down the tree.
type query struct {
	receiver string
	labels   model.LabelSet
	severity Severity
	// reserved is its name, until a route has asked for that.
	reserved model.LabelValue
}

// walk visits the routes that an alert ends at, given that it has reached n.
func (n *node) walk(q query, visit func(*node)) {
	if q.reserved != "" && n.route.Matchers.spellOut(model.AlertNameLabel, q.reserved) {
		q.reserved = ""
	}
	taken := false
	for _, child := range n.children {
		otherReceiver := child.receivers != nil && !slices.Contains(child.receivers, q.receiver)
		if otherReceiver || q.severity < child.route.MinSeverity || !child.route.Matchers.Matches(q.labels) {
			continue
		}
		taken = true
		child.walk(q, visit)
		if !child.route.Continue {
			break
		}
	}
	if !taken && q.reserved == "" {
		visit(n)
	}
}

// addTarget appends target unless its destination is there already.
func addTarget(targets []Target, target Target) []Target {
	if slices.ContainsFunc(targets, func(t Target) bool { return t.Destination == target.Destination }) {
		return targets
	}
	return append(targets, target)
}

// Matchers is a list of conditions on labels, all of which must hold. The zero
// value matches everything.
type Matchers struct {
	list labels.Matchers
}

// ParseMatchers reads matchers as Alertmanager does by default: UTF-8 syntax,
// falling back to the classic one. A line may hold several, separated by commas.
func ParseMatchers(lines ...string) (Matchers, error) {
	parse := compat.FallbackMatchersParser(slog.New(slog.DiscardHandler))
	var m Matchers
	for _, line := range lines {
		parsed, err := parse(line, "alertgate")
		if err != nil {
			return Matchers{}, fmt.Errorf(`invalid matcher %q: %w; write it as name="value", with =, !=, =~ or !~`, line, err)
		}
		m.list = append(m.list, parsed...)
	}
	return m, nil
}

// Matches reports whether every matcher holds. An absent label counts as empty.
func (m Matchers) Matches(set model.LabelSet) bool { return m.list.Matches(set) }

// Names returns the labels that the matchers look at.
func (m Matchers) Names() []model.LabelName {
	names := make([]model.LabelName, len(m.list))
	for i, matcher := range m.list {
		names[i] = model.LabelName(matcher.Name)
	}
	return names
}

// String returns the matchers separated by commas, or "" if there are none.
func (m Matchers) String() string {
	texts := make([]string, len(m.list))
	for i, matcher := range m.list {
		texts[i] = matcher.String()
	}
	return strings.Join(texts, ", ")
}

// MarshalText implements encoding.TextMarshaler.
func (m Matchers) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// spellOut reports whether a matcher asks for a value by name, as a=~"x|y" does and a=~".+" does not.
func (m Matchers) spellOut(name model.LabelName, value model.LabelValue) bool {
	return slices.ContainsFunc(m.list, func(matcher *labels.Matcher) bool {
		asks := matcher.Type == labels.MatchEqual || matcher.Type == labels.MatchRegexp
		return asks && matcher.Name == string(name) && strings.Contains(strings.ToLower(matcher.Value), strings.ToLower(string(value)))
	})
}

// subsetOf reports whether other repeats each of m's matchers.
func (m Matchers) subsetOf(other Matchers) bool {
	for _, mine := range m.list {
		repeated := slices.ContainsFunc(other.list, func(theirs *labels.Matcher) bool {
			return mine.Name == theirs.Name && mine.Type == theirs.Type && mine.Value == theirs.Value
		})
		if !repeated {
			return false
		}
	}
	return true
}
