package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/ammodel"
	"github.com/alertgate/alertgate/routing"
)

// direct counts what Alertmanager itself sends to PagerDuty and Slack.
type direct struct {
	matcher  *matcher
	router   *routing.Router // names the severities
	baseline bool

	total Reach
	rules map[string]Reach
	open  map[pagerIncident]bool
}

type pagerIncident struct {
	integration *amconfig.Integration
	groupKey    string
}

func newDirect(m *matcher, router *routing.Router, baseline bool) *direct {
	return &direct{matcher: m, router: router, baseline: baseline, rules: map[string]Reach{}, open: map[pagerIncident]bool{}}
}

func (d *direct) take(n *ammodel.Notification) {
	var about []*firing
	for _, a := range n.Payload.Alerts {
		if !a.Resolved {
			about = append(about, d.matcher.firings[a.Labels.Fingerprint()])
		}
	}
	labels := n.Payload.Alerts[0].Labels
	if len(about) > 0 {
		labels = slices.MinFunc(about, func(a, b *firing) int { return cmp.Compare(a.order, b.order) }).labels
	}

	reach := Reach{Posts: 1}
	if n.Integration.Kind == amconfig.PagerDuty && d.opens(n, len(about) > 0) {
		reach = pageAt(n.At)
		page := Page{At: n.At.UTC(), Destination: n.Receiver.Name, Severity: d.router.Severity(labels), Labels: labels}
		d.matcher.offer(&pendingPage{Page: page, audience: anyPager, ofBaseline: d.baseline}, about)
	} else if n.Integration.Kind != amconfig.Slack {
		return
	}
	name := hygiene.RuleOf(labels)
	rule := d.rules[name]
	rule.add(reach)
	d.rules[name] = rule
	d.total.add(reach)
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
