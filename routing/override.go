package routing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prometheus/common/model"
)

// Override changes the policy of some alerts once they are routed. It never changes where they go.
type Override struct {
	Matchers Matchers
	// At limits it to these destinations, unless it is empty.
	At       []string
	Settings Settings
}

func (o *Override) covers(destination string) bool {
	return len(o.At) == 0 || slices.Contains(o.At, destination)
}

// destinationRules are what destinations insist on, whatever a route or an override says.
type destinationRules struct {
	escalations map[string]Escalation
	apart       map[string]Apart
}

func (d destinationRules) target(destination string, p Policy) Target {
	p.Escalation = cmp.Or(d.escalations[destination], p.Escalation)
	p.Storm = p.Storm.keeping(d.apart[destination])
	return Target{Destination: destination, Policy: p}
}

// override returns the targets with the alert's overrides applied. It does not modify routed.
func (r *Router) override(routed []Target, labels model.LabelSet) []Target {
	targets, shared := routed, true
	for i := range r.overrides {
		o := &r.overrides[i]
		if !o.Matchers.Matches(labels) {
			continue
		}
		if shared {
			targets, shared = slices.Clone(routed), false
		}
		for j, t := range targets {
			if o.covers(t.Destination) {
				targets[j] = r.destinations.target(t.Destination, o.Settings.Over(t.Policy))
			}
		}
	}
	return targets
}

// OverridesAt returns the places in the config, such as "overrides[0]", of the
// overrides that apply to an alert at a destination, in their order.
func (r *Router) OverridesAt(destination string, labels model.LabelSet) (paths []string) {
	for i := range r.overrides {
		if o := &r.overrides[i]; o.covers(destination) && o.Matchers.Matches(labels) {
			paths = append(paths, fmt.Sprintf("overrides[%d]", i))
		}
	}
	return paths
}
