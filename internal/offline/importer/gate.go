package importer

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/configs"
)

const (
	gateComment = `Imported from Alertmanager's config. Alertmanager goes on routing, and the
routes here go by the receiver that it chose.`
	// logName cannot clash: every other destination has its kind in its name.
	logName           = "log"
	shortestBeatPause = 10 * time.Minute
)

func (c *conversion) gateDocument() *yaml.Node {
	byDefault := c.receiver(c.source.Route.Receiver).destinations()
	destinations := list()
	for _, d := range c.destinations {
		item := newMapping().add("name", text(d.name))
		if c.Shadow {
			item.add("log", d.shadow().Node)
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
	root.addFilled("heartbeats", c.heartbeats()).addFilled("fingerprint", c.fingerprint())
	c.noteDefaults()
	return &yaml.Node{Kind: yaml.DocumentNode, HeadComment: gateComment, Content: []*yaml.Node{root.Node}}
}

// shadow is the block of a log destination whose lines count as this one's messages would.
func (d *destination) shadow() mapping {
	block := newMapping().add("stands_for", text(string(d.role)))
	block.Content = append(block.Content, find(d.keys.Node, "send_resolved")...)
	return block
}

func (c *conversion) rootRoute(byDefault []string) *yaml.Node {
	root, routes := newMapping().add("destinations", textList(byDefault...)), list()
	root.Content[0].HeadComment = "For a receiver that is not listed below."
	stormKey, storm := configs.Storm()
	root.Content = append(root.Content, stormKey, storm)
	for _, r := range c.moved() {
		route := newMapping().add("receivers", textList(r.Name)).add("destinations", textList(r.destinations()...)).addFilled("storm", c.storm(r))
		c.addTimers(route, r)
		routes.Content = append(routes.Content, route.Node)
	}
	if c.beatCopies.matchers != nil {
		routes.Content = append(routes.Content, c.beatCopies.discard())
	}
	if alarms := c.alarmRoute(byDefault); alarms != nil {
		routes.Content = append(routes.Content, alarms)
	}
	return root.addFilled("routes", routes).Node
}

// heartbeats, unlike the built-in one, also notice beats that just stop. They take only
// what comes through a dead man's switch, so a Watchdog that pages as a drill still does.
func (c *conversion) heartbeats() *yaml.Node {
	missingFor, receivers := map[string]time.Duration{}, map[string][]string{}
	for _, r := range c.receivers {
		for i, matcher := range r.beats {
			route := r.routes[i]
			missingFor[matcher] = max(missingFor[matcher], shortestBeatPause, twoRepeats(route)+c.longestMute(route))
			receivers[matcher] = append(receivers[matcher], r.Name)
			c.note(Differs, route.Line, "%s is now also a heartbeat: when it stops, alertgate raises HeartbeatMissing", matcher)
		}
	}
	heartbeats := list()
	for i, matcher := range slices.Sorted(maps.Keys(missingFor)) {
		name := "prometheus"
		if i > 0 {
			name = fmt.Sprintf("prometheus-%d", i+1)
		}
		heartbeats.Content = append(heartbeats.Content, newMapping().add("name", text(name)).add("matchers", textList(matcher)).
			add("receivers", textList(slices.Compact(receivers[matcher])...)).
			add("by", textList("cluster")).add("missing_for", duration(missingFor[matcher])).Node)
	}
	if len(missingFor) == 0 && len(c.moved()) > 0 {
		c.note(Less, 0, "Watchdog, DeadMansSwitch and InfoInhibitor notify only through a route that names them. To undo, and have no heartbeat: heartbeats: []")
	}
	return heartbeats
}

// noteDefaults says what holds for every receiver that has moved.
func (c *conversion) noteDefaults() {
	if len(c.moved()) == 0 {
		return
	}
	c.note(Less, 0, "A problem that is back within resolve_after (6m, or as its route says; up to 1h if it keeps flapping) stays one open incident, and wakes nobody again. To undo: overrides: [{resolve_after: 0s, max_resolve_after: 0s}]")
	if slices.ContainsFunc(c.moved(), func(r *receiver) bool { return !r.pages }) {
		c.note(Less, 0, "Where a receiver has only Slack, an alert below critical that is back within an hour of its message waits up to 10m, and is not posted if it clears first. To undo: route: {max_hold: 0s}")
	}
	c.note(Differs, 0, "Start alertgate with --web.external-url, set to where people reach it, or its messages have no link to the incident")
}
