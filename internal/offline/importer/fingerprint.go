package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

const (
	severityLabel = "severity"
	// everyLabel is on no alert. An alert that lacks a required field is known by all its labels.
	everyLabel = "__every_label__"
)

// memberLabels tell the members of an incident apart. They become fields only
// where a pager was woken for each of their values.
var memberLabels = []string{"instance", "pod", "container", "node", "host", "hostname", "exported_instance", "exported_pod"}

// fieldList is the built-in fields, and those that the file calls for.
type fieldList []fingerprint.Field

// fingerprint keeps apart what the file keeps apart. It is nil if the built-in fields do,
// unless the overlay has fields to add to them, or there is a version to go on from.
func (c *conversion) fingerprint() *yaml.Node {
	fields := fieldList(fingerprint.BuiltInFields())
	builtIn := len(fields)
	// grouped has, for each label and route that writes it in group_by, the routes that need it.
	grouped := map[string]map[*amconfig.Route][]*amconfig.Route{}
	for _, r := range c.moved() {
		for _, d := range r.uses {
			for _, label := range d.channelLabels {
				fields.addLabel(label, nil)
			}
		}
		for _, route := range r.routes {
			for _, m := range stable(route.AllMatchers()) {
				fields.addChoice(m)
			}
			for _, label := range c.groupLabels(r, route) {
				if grouped[label] == nil {
					grouped[label] = map[*amconfig.Route][]*amconfig.Route{}
				}
				origin := groupingRoute(route)
				grouped[label][origin] = append(grouped[label][origin], route)
			}
		}
	}
	for origin := range c.source.Route.All() {
		for _, label := range slices.Sorted(maps.Keys(grouped)) {
			if routes := grouped[label][origin]; routes != nil {
				fields.addLabel(label, scope(origin, routes))
			}
		}
	}
	var names []string
	for _, field := range fields[builtIn:] {
		names = append(names, field.Name)
	}
	if names != nil {
		c.note(Differs, 0, "The fingerprint gains fields, to keep apart what this file does: %s. Alerts that differ in one are separate incidents", strings.Join(names, ", "))
	} else if c.overlayKey("fingerprint", "fields") == nil && (c.replaced == nil || !c.replaced.SchemeWritten.Fields) {
		return nil
	}
	node := newMapping().add("version", number(fingerprint.BuiltInVersion+1)).add("fields", fields.node())
	node.Content[0].HeadComment = "The built-in fields, and then labels that routes match or group by. Raise the version whenever you change them."
	return node.Node
}

// groupLabels returns the labels of a route's group_by that become fields.
func (c *conversion) groupLabels(r *receiver, route *amconfig.Route) (names []string) {
	origin := groupingRoute(route)
	line := origin.Line
	if route.GroupByAll && r.pages {
		return []string{everyLabel}
	} else if route.GroupByAll {
		c.note(Less, line, "In Slack, alerts with one fingerprint share a message, where group_by: '...' gave each its own. %s", undoByField(everyLabel, origin))
	}
	for _, label := range route.GroupBy {
		switch name := string(label); {
		case name == severityLabel:
			c.note(Less, line, "A rise in severity notifies again, but a lower one joins the open incident, where group_by gave it its own. This cannot be undone, since severity cannot be a field")
		case canBeField(name) && (r.pages || !slices.Contains(memberLabels, name)):
			names = append(names, name)
		case r.pages:
			names = append(names, everyLabel)
		default:
			c.note(Less, line, "In Slack, alerts that differ only in %q share a message, and a new one is named within 5m. %s", name, undoByField(name, origin))
		}
	}
	return names
}

// undoByField advises a field that keeps apart a label's values among a route's alerts.
// Its name has the route's line, so that it replaces no other.
func undoByField(label string, route *amconfig.Route) string {
	field := fmt.Sprintf("name: %q, from: [%q]", fmt.Sprintf("%s_line%d", label, route.Line), label)
	if label == everyLabel || !canBeField(label) {
		field = fmt.Sprintf("name: every_label_line%d, from: [%s], required: true", route.Line, everyLabel)
	}
	var quoted []string
	for _, matcher := range matcherTexts(stable(route.AllMatchers())) {
		quoted = append(quoted, "'"+strings.ReplaceAll(matcher, "'", "''")+"'")
	}
	if quoted != nil {
		field += ", matchers: [" + strings.Join(quoted, ", ") + "]"
	}
	return "To undo, which also splits these alerts' pages: fingerprint: {fields: [{" + field + "}]}"
}

// scope returns matchers that hold for every alert which ends at one of the routes, all
// of which have their group_by from origin. They leave out what other alerts they can.
func scope(origin *amconfig.Route, routes []*amconfig.Route) labels.Matchers {
	if len(routes) == 1 {
		origin = routes[0]
	}
	matchers := stable(origin.AllMatchers())
	opposite := map[labels.MatchType]labels.MatchType{
		labels.MatchEqual: labels.MatchNotEqual, labels.MatchNotEqual: labels.MatchEqual,
		labels.MatchRegexp: labels.MatchNotRegexp, labels.MatchNotRegexp: labels.MatchRegexp,
	}
	for _, child := range origin.Routes {
		if len(child.Matchers) != 1 || !canBeField(child.Matchers[0].Name) || groupingRoute(child) != child ||
			slices.ContainsFunc(routes, func(route *amconfig.Route) bool {
				return !child.Diverts(route) && !amconfig.Contradict(child.Matchers, route.AllMatchers())
			}) {
			continue
		}
		m := child.Matchers[0]
		negated, _ := labels.NewMatcher(opposite[m.Type], m.Name, m.Value) // The pattern has compiled before.
		matchers = append(matchers, negated)
	}
	return matchers
}

// addLabel keeps apart the values of a label, among the alerts that match.
func (l *fieldList) addLabel(label string, matchers labels.Matchers) {
	field := fingerprint.Field{Name: label, From: []fingerprint.Source{{label}}, Matchers: matcherTexts(matchers)}
	if label == everyLabel {
		field.Name, field.Required = "every_label", true
	}
	if canBeField(label) && !l.reads(label, field.Matchers) {
		l.add(field)
	}
}

// addChoice keeps apart the alerts that a route's matcher tells apart. For a host or
// a pod that is only whether it matches, or each one would become an incident.
func (l *fieldList) addChoice(m *labels.Matcher) {
	if !slices.Contains(memberLabels, m.Name) {
		l.addLabel(m.Name, nil)
		return
	}
	matchers := []string{m.String()}
	if !slices.ContainsFunc(*l, func(f fingerprint.Field) bool { return f.Replace != nil && slices.Equal(f.Matchers, matchers) }) {
		name := l.freeName(m.Name + "_route")
		l.add(fingerprint.Field{
			Name: name, From: []fingerprint.Source{{model.AlertNameLabel}}, Matchers: matchers,
			Replace: []fingerprint.Replacement{{Regex: ".*", With: name}},
		})
	}
}

// reads reports whether a field has a label's value for all alerts that these matchers take.
func (l *fieldList) reads(label string, matchers []string) bool {
	return slices.ContainsFunc(*l, func(f fingerprint.Field) bool {
		narrower := slices.ContainsFunc(f.Matchers, func(m string) bool { return !slices.Contains(matchers, m) })
		return slices.Contains(f.From[0], label) && f.Replace == nil && !narrower
	})
}

func (l *fieldList) add(field fingerprint.Field) {
	field.Name = l.freeName(field.Name)
	*l = append(*l, field)
}

func (l *fieldList) freeName(name string) string {
	return freeName(name, "_", func(name string) bool {
		return slices.ContainsFunc(*l, func(f fingerprint.Field) bool { return f.Name == name })
	})
}

func (l *fieldList) node() *yaml.Node {
	out := list()
	for _, field := range *l {
		from := textList(field.From[0]...)
		if len(from.Content) > 1 { // they are joined
			from = &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{from}}
		}
		item := newMapping().add("name", text(field.Name)).add("from", from).addFilled("matchers", textList(field.Matchers...))
		if field.From[0][0] == everyLabel {
			item.HeadComment = "No alert has this label, so each of these alerts is an incident of its own."
		}
		if field.Required {
			item.add("required", boolean(true))
		}
		for _, r := range field.Replace {
			item.add("replace", list(newMapping().add("regex", text(r.Regex)).add("with", text(r.With)).Node))
		}
		out.Content = append(out.Content, item.Node)
	}
	return out
}

func canBeField(label string) bool {
	_, err := fingerprint.New(1, []fingerprint.Field{{Name: label, From: []fingerprint.Source{{label}}}}, severityLabel)
	return err == nil
}

// stable returns the matchers that all alerts of an incident agree on.
func stable(matchers labels.Matchers) labels.Matchers {
	return slices.DeleteFunc(slices.Clone(matchers), func(m *labels.Matcher) bool { return !canBeField(m.Name) })
}

// apart reports whether no incident can have alerts at both routes.
func apart(a, b *amconfig.Route) bool {
	diverts := func(from, other *amconfig.Route) bool {
		return slices.ContainsFunc(from.Path(), func(step *amconfig.Route) bool {
			return len(stable(step.Matchers)) == len(step.Matchers) && step.Diverts(other)
		})
	}
	return diverts(a, b) || diverts(b, a) || amconfig.Contradict(stable(a.AllMatchers()), b.AllMatchers())
}

// groupingRoute is the one from which a route has its group_by.
func groupingRoute(route *amconfig.Route) *amconfig.Route {
	for route.Parent != nil && route.GroupByAll == route.Parent.GroupByAll && slices.Equal(route.GroupBy, route.Parent.GroupBy) {
		route = route.Parent
	}
	return route
}

func matcherTexts(matchers labels.Matchers) (texts []string) {
	for _, m := range matchers {
		if !slices.Contains(texts, m.String()) {
			texts = append(texts, m.String())
		}
	}
	return texts
}
