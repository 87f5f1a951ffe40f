package config

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/routing"
)

// Alertmanager's defaults, which bound how soon and how often it speaks.
const (
	alertmanagerGroupInterval  = 5 * time.Minute
	alertmanagerRepeatInterval = 4 * time.Hour
)

func readRootRoute(v value, destinations *destinationSet) routing.Route {
	b := v.block()
	defer b.refuseUnknown()
	root := routing.Route{Policy: routing.DefaultPolicy()}

	named := b.get("destinations")
	switch {
	case !named.present() && len(destinations.list) == 0:
		root.Destinations = []string{destinations.addDefault()}
	case !named.present() || (named.is(yaml.SequenceNode) && len(named.node.Content) == 0):
		named.errorf("the root route must name a destination, so that no alert is lost; add destinations: [NAME]")
	}
	readConditions(b, &root)
	for key, set := range map[string]bool{
		"matchers": len(root.Matchers.Names()) > 0, "min_severity": root.MinSeverity != 0, "continue": root.Continue,
	} {
		if set {
			b.get(key).errorf("the root route takes every alert; move this to a child under routes")
		}
	}
	readRoute(b, &root, destinations, routing.Info)
	return root
}

func readMatchers(list value) routing.Matchers {
	var lines []string
	for _, item := range list.items() {
		line := item.name("")
		if _, err := routing.ParseMatchers(line); err != nil {
			item.errorf("%v", err)
			continue
		}
		lines = append(lines, line)
	}
	matchers, _ := routing.ParseMatchers(lines...) // Each has just been parsed.
	return matchers
}

func readConditions(b *block, route *routing.Route) {
	route.Matchers = readMatchers(b.get("matchers"))
	route.MinSeverity = choice(b.get("min_severity"), 0, levels...)
	route.Continue = b.get("continue").boolean()
}

// readRoute overrides what route has inherited, and reads its children. No
// alert below floor reaches it.
func readRoute(b *block, route *routing.Route, destinations *destinationSet, floor routing.Severity) {
	route.Policy = readPolicy(b, route.Policy)
	if named := b.get("destinations"); named.present() {
		route.Destinations = destinations.readReferences(named)
	}
	destinations.markUsed(route.Destinations, route.Policy.Escalation, floor)

	items := b.get("routes").items()
	for _, item := range items {
		childBlock, child := item.block(), route.Child()
		readConditions(childBlock, &child)
		readRoute(childBlock, &child, destinations, max(floor, child.MinSeverity))
		childBlock.refuseUnknown()

		if i := slices.IndexFunc(route.Routes, func(r routing.Route) bool { return r.Shadows(child) }); i >= 0 {
			item.warnf("is never reached, because the route on line %d takes its alerts; move it above that one, or give that one continue: true", items[i].line)
		}
		route.Routes = append(route.Routes, child)
	}
}

func readPolicy(b *block, inherited routing.Policy) routing.Policy {
	resolveAfter, staleAfter := b.get("resolve_after"), b.get("stale_after")
	policy := routing.Policy{
		Cooldown:     b.get("cooldown").duration(inherited.Cooldown),
		MaxHold:      b.get("max_hold").duration(inherited.MaxHold),
		ResolveAfter: resolveAfter.duration(inherited.ResolveAfter),
		RemindEvery:  b.get("remind_every").duration(inherited.RemindEvery),
		StaleAfter:   staleAfter.positiveDuration(inherited.StaleAfter),
		Escalation:   readEscalation(b, inherited.Escalation),
	}
	if resolveAfter.present() && policy.ResolveAfter <= alertmanagerGroupInterval {
		resolveAfter.warnf("is not above Alertmanager's default group_interval of %s, so a flapping alert can close its incident between two webhooks; keep it above your group_interval",
			model.Duration(alertmanagerGroupInterval))
	}
	if staleAfter.present() && policy.StaleAfter <= alertmanagerRepeatInterval {
		staleAfter.warnf("is not above Alertmanager's default repeat_interval of %s, so an alert can expire while it still fires; keep it above your repeat_interval plus group_interval",
			model.Duration(alertmanagerRepeatInterval))
	}
	return policy
}

func readEscalation(b *block, fallback routing.Escalation) routing.Escalation {
	return choice(b.get("escalation"), fallback, routing.Update, routing.Reopen)
}

func longestCooldown(route routing.Route) time.Duration {
	longest := route.Policy.Cooldown
	for _, child := range route.Routes {
		longest = max(longest, longestCooldown(child))
	}
	return longest
}
