package importer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/examples/monitoring"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

// RulesFile has the Prometheus rules that watch alertgate.
const RulesFile = "alertgate.rules.yml"

const chooseOnCall = `To choose another, begin the original's routes with one for alertname="AlertgateDown"`

// onCall returns the receiver that is told when monitoring itself fails, or nil if none passes
// the test. It is the one that a critical with no other label reaches, or else the least particular.
func (c *conversion) onCall(suits func(*receiver) bool) *receiver {
	var general []*amconfig.Route
	for _, severity := range []model.LabelValue{"critical", "page"} {
		general = append(general, c.source.Route.Match(model.LabelSet{model.AlertNameLabel: "AlertgateDown", severityLabel: severity})...)
	}
	others := slices.SortedStableFunc(c.source.Route.All(), func(a, b *amconfig.Route) int {
		return cmp.Compare(len(stable(a.AllMatchers())), len(stable(b.AllMatchers())))
	})
	for _, route := range append(general, others...) {
		if r := c.receiver(route.Receiver); suits(r) {
			return r
		}
	}
	return nil
}

// alarmRoute is alertgate's route for the incidents that it raises itself. It is nil if no pager has moved.
func (c *conversion) alarmRoute(byDefault []string) *yaml.Node {
	r := c.onCall(func(r *receiver) bool { return r.pages })
	if r == nil {
		return nil
	}
	destinations := slices.Clone(byDefault)
	for _, name := range r.destinations() {
		if !slices.Contains(destinations, name) {
			destinations = append(destinations, name)
		}
	}
	c.note(Differs, 0, "HeartbeatMissing and UnknownReceiver, if alertgate raises them, page %q. %s", r.Name, chooseOnCall)
	route := newMapping().add("matchers", textList(`alertname=~"HeartbeatMissing|UnknownReceiver"`)).add("destinations", textList(destinations...))
	route.HeadComment = "Incidents that alertgate raises itself."
	return route.Node
}

// bypass returns Alertmanager's route and receiver for the criticals of RulesFile, which
// must not depend on alertgate. They are nil if nothing does.
func (c *conversion) bypass() (route, direct *yaml.Node) {
	if c.Shadow || len(c.moved()) == 0 {
		return nil, nil
	}
	for _, kind := range []amconfig.Kind{amconfig.PagerDuty, "opsgenie", "victorops", amconfig.Slack} {
		ofKind := func(in amconfig.Integration) bool { return in.Kind == kind }
		r := c.onCall(func(r *receiver) bool { return r.beats == nil && slices.ContainsFunc(r.Integrations, ofKind) })
		if r == nil {
			continue
		}
		name := freeName("alertgate-direct", "-", func(name string) bool { return c.source.Receiver(name) != nil })
		original := r.Integrations[slices.IndexFunc(r.Integrations, ofKind)]
		direct = newMapping().add("name", text(name)).add(string(kind)+"_configs", list(cmp.Or(c.httpConfig(original.Value), newMapping().Node))).Node
		route = newMapping().add("matchers", textList(`alertname=~"Alertgate.+"`, `severity="critical"`)).add("receiver", text(name)).
			add("group_by", textList(model.AlertNameLabel)).add("group_wait", duration(10*time.Second)).Node
		route.HeadComment = "alertgate cannot report its own failure, so these go past it."
		c.note(Differs, 0, "Scrape alertgate as job=\"alertgate\", and then load %s into Prometheus, or nobody learns that it is down. Its criticals go straight to a copy of the %s of %q. %s",
			RulesFile, kind, r.Name, chooseOnCall)
		break
	}
	return route, direct
}

// rules returns the group of the example rules that is about alertgate. The other has a
// Watchdog, which would notify people in a file that has no route for one.
func rules() ([]byte, error) {
	var file struct{ Groups []yaml.Node }
	if err := yaml.Unmarshal([]byte(monitoring.Rules), &file); err != nil {
		return nil, fmt.Errorf("read the built-in rules: %w", err)
	}
	root := newMapping().add("groups", list(&file.Groups[0]))
	root.HeadComment = `Alerts about alertgate itself. Scrape each replica by its own address, as job="alertgate", and scrape Alertmanager too.`
	return strictyaml.Encode(root.Node, false)
}
