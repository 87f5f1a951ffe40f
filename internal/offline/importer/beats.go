package importer

import (
	"slices"
	"time"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

// builtInBeats are the alerts that the built-in heartbeat takes.
var builtInBeats = []string{"Watchdog", "DeadMansSwitch"}

// beatCopies send the built-in heartbeat the beats that the file keeps from alertgate, as
// kube-prometheus does by routing Watchdog to "null".
type beatCopies struct {
	receiver string
	// matchers has those of each route to add.
	matchers [][]string
}

func (c *conversion) hasDeadMansSwitch() bool {
	return slices.ContainsFunc(c.receivers, func(r *receiver) bool { return r.beats != nil })
}

// planBeatCopies copies only what a route names. Were a copy the only child route
// to match, the root's receiver would no longer get the alert.
func (c *conversion) planBeatCopies() (copies beatCopies) {
	if len(c.moved()) == 0 || c.hasDeadMansSwitch() {
		return copies
	}
	copies.receiver = freeName("alertgate-heartbeat", "-", func(name string) bool { return c.source.Receiver(name) != nil })
	arrives := false
	for _, name := range builtInBeats {
		names := func(m *labels.Matcher) bool { return namesReserved(m) && m.Matches(name) }
		for route := range c.source.Route.All() {
			switch {
			case !slices.ContainsFunc(route.Matchers, names):
			case c.receiver(route.Receiver).reachesGate():
				arrives = true
			default:
				only := &labels.Matcher{Name: model.AlertNameLabel, Value: name}
				copies.matchers = append(copies.matchers, matcherTexts(append(slices.Clone(route.AllMatchers()), only)))
				c.note(Differs, route.Line, "%s now also goes to alertgate, as a heartbeat: when it resolves, as when Prometheus dies, alertgate raises HeartbeatMissing", name)
			}
		}
	}
	usual := c.source.Route.Match(model.LabelSet{model.AlertNameLabel: "Watchdog", severityLabel: "none"})
	if !arrives && copies.matchers == nil && !slices.ContainsFunc(usual, func(route *amconfig.Route) bool { return c.receiver(route.Receiver).reachesGate() }) {
		c.note(Differs, 0, `No route brings alertgate a heartbeat, so it cannot tell that Prometheus has died. To give it one, add a route for alertname="Watchdog" to the original; its receiver may be empty`)
	}
	return copies
}

// routes go before Alertmanager's own, which still get the beats.
func (b beatCopies) routes() (routes []*yaml.Node) {
	for _, matchers := range b.matchers {
		route := newMapping().add("matchers", textList(matchers...)).add("receiver", text(b.receiver)).add("continue", boolean(true)).
			add("group_wait", duration(0)).add("group_interval", duration(time.Minute)).add("repeat_interval", duration(time.Minute))
		route.HeadComment = "A copy for alertgate, which notices when it ends."
		routes = append(routes, route.Node)
	}
	return routes
}

// discard is alertgate's route for the copies, so that they notify nobody even if an overlay turns the heartbeat off.
func (b beatCopies) discard() *yaml.Node {
	route := newMapping().add("receivers", textList(b.receiver)).add("destinations", textList())
	route.HeadComment = "These are only for the heartbeat."
	return route.Node
}
