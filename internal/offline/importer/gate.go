package importer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/configs"
	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

const (
	gateComment = `Imported from Alertmanager's config. Alertmanager goes on routing, and the
routes here go by the receiver that it chose.`
	// logName cannot clash: every other destination has its kind in its name.
	logName           = "log"
	shortestBeatPause = 10 * time.Minute
)

func (c *conversion) gateDocument() *yaml.Node {
	byDefault := c.receivers[slices.IndexFunc(c.receivers, func(r *receiver) bool { return r.Name == c.source.Route.Receiver })].destinations
	destinations := list()
	for _, d := range c.destinations {
		item := newMapping().add("name", text(d.name))
		if c.Shadow {
			item.add("log", newMapping().Node)
		} else {
			item.Content = append(item.Content, d.keys.Content...)
		}
		destinations.Content = append(destinations.Content, item.Node)
	}
	if len(byDefault) == 0 {
		byDefault = []string{logName}
		destinations.Content = append(destinations.Content, newMapping().add("name", text(logName)).add("log", newMapping().Node).Node)
	}

	root := newMapping().add("route", c.rootRoute(byDefault)).add("destinations", destinations)
	if !c.Shadow {
		root.addFilled("templates", textList(c.templates.globs...))
	}
	root.addFilled("heartbeats", c.heartbeats(byDefault)).addFilled("fingerprint", c.fingerprint())
	return &yaml.Node{Kind: yaml.DocumentNode, HeadComment: gateComment, Content: []*yaml.Node{root.Node}}
}

func (c *conversion) rootRoute(byDefault []string) *yaml.Node {
	root, routes := newMapping().add("destinations", textList(byDefault...)), list()
	root.Content[0].HeadComment = "For alertgate's own incidents, and for a receiver that is not listed below."
	stormKey, storm := configs.Storm()
	root.Content = append(root.Content, stormKey, storm)
	for _, r := range c.receivers {
		if len(r.destinations) > 0 {
			route := newMapping().add("receivers", textList(r.Name)).add("destinations", textList(r.destinations...))
			c.addTimers(route, r)
			routes.Content = append(routes.Content, route.Node)
		}
	}
	return root.addFilled("routes", routes).Node
}

// heartbeats, unlike the built-in one, also notice beats that just stop. Their
// incidents come through no receiver, and so go to the root's destinations.
func (c *conversion) heartbeats(destinations []string) *yaml.Node {
	missingFor := map[string]time.Duration{}
	for _, r := range c.receivers {
		for i, matcher := range r.beats {
			route := r.routes[i]
			missingFor[matcher] = max(missingFor[matcher], shortestBeatPause, twoRepeats(route)+c.longestMute(route))
			c.note(Differs, route.Line, "%s is now also a heartbeat. When it stops, alertgate tells %q; name a pager under heartbeats to be woken", matcher, destinations)
		}
	}
	heartbeats := list()
	for i, matcher := range slices.Sorted(maps.Keys(missingFor)) {
		name := "prometheus"
		if i > 0 {
			name = fmt.Sprintf("prometheus-%d", i+1)
		}
		heartbeats.Content = append(heartbeats.Content, newMapping().add("name", text(name)).add("matchers", textList(matcher)).
			add("by", textList("cluster")).add("missing_for", duration(missingFor[matcher])).Node)
	}
	return heartbeats
}

// memberLabels tell the members of an incident apart. As a field, one of them
// would make a page of each pod or host, on every route.
var memberLabels = []model.LabelName{"instance", "pod", "container", "node", "host", "hostname", "exported_instance", "exported_pod"}

// fingerprint keeps apart what the routes to alertgate group apart. It is nil if the built-in fields do.
func (c *conversion) fingerprint() *yaml.Node {
	fields, known := builtInFields()
	builtIn := len(fields.Content)
	for _, r := range c.receivers {
		if len(r.destinations) == 0 {
			continue
		}
		for _, route := range r.routes {
			line := groupingLine(route)
			if route.GroupByAll {
				c.note(Differs, line, "group_by: '...' made a group of each alert. Alerts with one fingerprint are now one incident")
			}
			for _, label := range route.GroupBy {
				name := string(label)
				switch {
				case slices.Contains(known, name):
				case !canBeField(label):
					c.note(Differs, line, "group_by: %q is not in the fingerprint, so alerts that differ only in it are one incident", name)
				default:
					known = append(known, name)
					fields.Content = append(fields.Content, newMapping().add("name", text(freeName(fields, name))).add("from", textList(name)).Node)
					c.note(Differs, line, "group_by: %q is added to the fingerprint, for every receiver", name)
				}
			}
		}
	}
	if len(fields.Content) == builtIn {
		return nil
	}
	version := &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(fingerprint.BuiltInVersion + 1)}
	node := newMapping().add("version", version).add("fields", fields)
	node.Content[0].HeadComment = "The built-in fields, and then labels from group_by. Raise the version whenever you change them."
	return node.Node
}

// builtInFields returns them as a config would have them, and the labels that they read.
func builtInFields() (fields *yaml.Node, labels []string) {
	fields = list()
	for _, field := range fingerprint.BuiltInFields() {
		from := textList()
		for _, source := range field.From {
			joined := textList()
			for _, label := range source {
				joined.Content, labels = append(joined.Content, text(label)), append(labels, label)
			}
			from.Content = append(from.Content, joined)
		}
		item := newMapping().add("name", text(field.Name)).add("from", from)
		if field.Required {
			item.add("required", boolean(true))
		}
		fields.Content = append(fields.Content, item.Node)
	}
	return fields, labels
}

func canBeField(label model.LabelName) bool {
	_, err := fingerprint.New(1, []fingerprint.Field{{Name: string(label), From: []fingerprint.Source{{string(label)}}}}, "severity")
	return err == nil && !slices.Contains(memberLabels, label) && !strings.Contains(string(label), ":")
}

func freeName(fields *yaml.Node, name string) string {
	for slices.ContainsFunc(fields.Content, func(field *yaml.Node) bool { return find(field, "name")[1].Value == name }) {
		name += "_label"
	}
	return name
}

// groupingLine is that of the route from which a route has its group_by.
func groupingLine(route *amconfig.Route) int {
	for route.Parent != nil && route.GroupByAll == route.Parent.GroupByAll && slices.Equal(route.GroupBy, route.Parent.GroupBy) {
		route = route.Parent
	}
	return route.Line
}
