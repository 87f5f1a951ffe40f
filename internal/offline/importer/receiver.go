package importer

import (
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
	movedTo []string
	uses    []*destination
	pages   bool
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
				d, err = c.declare(d, r)
			}
			if err == nil {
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
	d.routes = append(d.routes, r.routes...)
	if !slices.Contains(r.uses, d) {
		r.uses = append(r.uses, d)
	}
}

func (r *receiver) destinations() (names []string) {
	for _, d := range r.uses {
		names = append(names, d.name)
	}
	return names
}

// reachesGate reports whether the receiver gets a webhook to alertgate.
func (r *receiver) reachesGate() bool { return len(r.uses)+len(r.beats) > 0 }

func (c *conversion) receiver(name string) *receiver {
	return c.receivers[slices.IndexFunc(c.receivers, func(r *receiver) bool { return r.Name == name })]
}

// moved returns the receivers that have a destination.
func (c *conversion) moved() []*receiver {
	return slices.DeleteFunc(slices.Clone(c.receivers), func(r *receiver) bool { return len(r.uses) == 0 })
}

// declare names d after its receiver, or returns an earlier destination that is just like it. It
// fails if an incident could reach d and another with its key, since either would resolve the other's page.
func (c *conversion) declare(d *destination, r *receiver) (*destination, error) {
	var alike *destination
	for _, other := range c.destinations {
		switch {
		case redaction.MatchString(d.written):
		case alike == nil && other.written == d.written && !d.readsRoute:
			alike = other
		case d.key == "" || other.key != d.key:
		case slices.ContainsFunc(r.routes, func(a *amconfig.Route) bool {
			return slices.ContainsFunc(other.routes, func(b *amconfig.Route) bool { return !apart(a, b) })
		}):
			return nil, fmt.Errorf("line %d sends other events with its key, and one incident could reach both; with a key of its own it can move", other.line)
		default:
			d.notes = append(d.notes, Note{Differs, d.line, "pagerduty: this shares its key with another destination, which check-config warns of. It is safe while the fingerprint keeps their routes apart"})
		}
	}
	c.notes = append(c.notes, d.notes...)
	if alike != nil {
		return alike, nil
	}
	d.name = r.Name
	if !strings.Contains(strings.ToLower(r.Name), string(d.kind)) {
		d.name += "-" + string(d.kind)
	}
	d.name = freeName(d.name, "-", func(name string) bool {
		return slices.ContainsFunc(c.destinations, func(other *destination) bool { return other.name == name })
	})
	c.destinations = append(c.destinations, d)
	return d, nil
}

// freeName numbers a name that is taken.
func freeName(base, separator string, taken func(string) bool) string {
	name := base
	for n := 2; taken(name); n++ {
		name = fmt.Sprint(base, separator, n)
	}
	return name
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
