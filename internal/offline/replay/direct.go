package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/ammodel"
)

// direct counts what Alertmanager itself sends to PagerDuty and Slack.
type direct struct {
	matcher *matcher

	total Reach
	rules map[string]Reach
	open  map[pagerIncident]bool
}

type pagerIncident struct {
	integration *amconfig.Integration
	groupKey    string
}

func newDirect(m *matcher) *direct {
	return &direct{matcher: m, rules: map[string]Reach{}, open: map[pagerIncident]bool{}}
}

// take returns what a notification counts as, and its firing alerts, the oldest first.
func (d *direct) take(n *ammodel.Notification) (reach Reach, about []*firing) {
	for _, a := range n.Payload.Alerts {
		if !a.Resolved {
			about = append(about, d.matcher.firings[a.Labels.Fingerprint()])
		}
	}
	labels := n.Payload.Alerts[0].Labels
	if len(about) > 0 {
		slices.SortFunc(about, func(a, b *firing) int { return cmp.Compare(a.order, b.order) })
		labels = about[0].labels
	}

	switch {
	case n.Integration.Kind == amconfig.PagerDuty && d.opens(n, len(about) > 0):
		reach = pageAt(n.At)
	case n.Integration.Kind == amconfig.Slack:
		reach = Reach{Posts: 1}
	default:
		return Reach{}, nil
	}
	name := hygiene.RuleOf(labels)
	rule := d.rules[name]
	rule.add(reach)
	d.rules[name] = rule
	d.total.add(reach)
	return reach, about
}

// opens reports whether PagerDuty has no incident for the group yet. One that is
// sent no resolve is taken to be resolved by hand when its alerts end.
func (d *direct) opens(n *ammodel.Notification, firing bool) bool {
	key := pagerIncident{n.Integration, n.GroupKey}
	switch {
	case !n.Integration.SendResolved:
		return n.First
	case !firing:
		delete(d.open, key)
	case !d.open[key]:
		d.open[key] = true
		return true
	}
	return false
}

func (d *direct) sorted() []RuleReach {
	rules := []RuleReach{}
	for name, reach := range d.rules {
		rules = append(rules, RuleReach{name, reach})
	}
	slices.SortFunc(rules, func(a, b RuleReach) int {
		return cmp.Or(b.Pages-a.Pages, b.Posts-a.Posts, strings.Compare(a.Name, b.Name))
	})
	return rules
}
