package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

// receiver is what becomes of one of Alertmanager's.
type receiver struct {
	*amconfig.Receiver
	routes []*amconfig.Route
	// movedTo has the destination that each of the Integrations became, or "".
	movedTo      []string
	destinations []string
	pages        bool
	// beats has a matcher for each route, if the receiver is a dead man's switch.
	beats []string
}

func (c *conversion) planReceiver(original *amconfig.Receiver) *receiver {
	r := &receiver{Receiver: original, movedTo: make([]string, len(original.Integrations))}
	for route := range c.source.Route.All() {
		if route.Receiver == r.Name {
			r.routes = append(r.routes, route)
		}
	}
	var allStay string
	switch {
	case len(r.Integrations) == 0:
	case len(r.routes) == 0:
		allStay = "no route leads to it"
	case r.Name != strings.TrimSpace(r.Name) || strings.ContainsFunc(r.Name, unicode.IsControl):
		allStay = "the receiver's name has a control character, or a space at one end"
	case !slices.ContainsFunc(r.routes, func(route *amconfig.Route) bool { return beatMatcher(route) == "" }):
		allStay = "it is a dead man's switch, and needs every repeat"
		for _, route := range r.routes {
			r.beats = append(r.beats, beatMatcher(route))
		}
	}
	for i, integration := range r.Integrations {
		reason := allStay
		if reason == "" {
			d, err := c.destinationFor(integration)
			if err == nil {
				d = c.declare(d, r.Name)
				r.movedTo[i] = d.name
				r.use(d)
				continue
			}
			reason = err.Error()
		}
		c.note(Stays, integration.Line, "%s of %q: %s", shownKey(string(integration.Kind)), r.Name, reason)
	}
	return r
}

func (r *receiver) use(d *destination) {
	r.pages = r.pages || d.kind == amconfig.PagerDuty
	if !slices.Contains(r.destinations, d.name) {
		r.destinations = append(r.destinations, d.name)
	}
}

// reachesGate reports whether the receiver gets a webhook to alertgate.
func (r *receiver) reachesGate() bool { return len(r.destinations)+len(r.beats) > 0 }

// declare names d after its receiver, or returns the destination that it must share.
func (c *conversion) declare(d *destination, receiver string) *destination {
	d.identity = cmp.Or(d.identity, d.written)
	for _, other := range c.destinations {
		if other.identity != d.identity {
			continue
		}
		if other.written != d.written {
			c.note(Dropped, d.line, "pagerduty: these options. The routing key is that of line %d, whose options hold for both", other.line)
		}
		return other
	}
	d.name = receiver
	if !strings.Contains(strings.ToLower(receiver), string(d.kind)) {
		d.name += "-" + string(d.kind)
	}
	base := d.name
	for n := 2; slices.ContainsFunc(c.destinations, func(other *destination) bool { return other.name == d.name }); n++ {
		d.name = fmt.Sprintf("%s-%d", base, n)
	}
	c.destinations = append(c.destinations, d)
	return d
}

// beatNames matches the usual names of an alert that always fires, and a choice of them.
var beatNames = regexp.MustCompile(`(?i)^\^?\(?(\|?(watchdog|dead_?man'?s?_?(switch|snitch)|heartbeat))+\)?\$?$`)

// beatMatcher returns the matcher that limits a route to such alerts, or nothing.
func beatMatcher(route *amconfig.Route) string {
	for ; route != nil; route = route.Parent {
		for _, m := range route.Matchers {
			if m.Name == model.AlertNameLabel && (m.Type == labels.MatchEqual || m.Type == labels.MatchRegexp) && beatNames.MatchString(m.Value) && !m.Matches("") {
				return m.String()
			}
		}
	}
	return ""
}
