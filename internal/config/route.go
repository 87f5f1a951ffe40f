package config

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/routing"
)

// Alertmanager's defaults, which bound how soon and how often it speaks.
const (
	alertmanagerGroupInterval  = 5 * time.Minute
	alertmanagerRepeatInterval = 4 * time.Hour
)

func readRootRoute(v strictyaml.Value, destinations *destinationSet) routing.Route {
	b := v.Block()
	defer b.RefuseUnknown()
	root := routing.Route{Policy: routing.DefaultPolicy(), NeverHoldsCriticals: true}

	named := b.Get("destinations")
	switch {
	case !named.Present() && len(destinations.list) == 0:
		root.Destinations = []string{destinations.addDefault()}
	case !named.Present() || (named.Is(yaml.SequenceNode) && len(named.Node.Content) == 0):
		named.Errorf("the root route must name a destination, so that no alert is lost; add destinations: [NAME]")
	}
	readConditions(b, &root)
	for key, set := range map[string]bool{
		"matchers": len(root.Matchers.Names()) > 0, "min_severity": root.MinSeverity != 0, "continue": root.Continue,
		"receivers": len(root.Receivers) > 0,
	} {
		if set {
			b.Get(key).Errorf("the root route takes every alert; move this to a child under routes")
		}
	}
	readRoute(b, &root, destinations, routing.Info)
	return root
}

func readMatchers(list strictyaml.Value) routing.Matchers {
	var lines []string
	for _, item := range list.Items() {
		line := item.Name("")
		if _, err := routing.ParseMatchers(line); err != nil {
			item.Errorf("%v", err)
			continue
		}
		lines = append(lines, line)
	}
	matchers, _ := routing.ParseMatchers(lines...) // Each has just been parsed.
	return matchers
}

func readConditions(b *strictyaml.Block, route *routing.Route) {
	route.Matchers = readMatchers(b.Get("matchers"))
	route.MinSeverity = strictyaml.Choice(b.Get("min_severity"), 0, levels...)
	route.Receivers = readReceivers(b.Get("receivers"))
	route.Continue = b.Get("continue").Boolean()
}

func readReceivers(list strictyaml.Value) (names []string) {
	names = strictyaml.Names[string](list.Items())
	if list.Is(yaml.SequenceNode) && len(list.Node.Content) == 0 {
		list.Errorf("is empty, and would take the alerts of every receiver; name one, or remove it")
	}
	return names
}

// readRoute overrides what route has inherited, and reads its children. No
// alert below floor reaches it.
func readRoute(b *strictyaml.Block, route *routing.Route, destinations *destinationSet, floor routing.Severity) {
	route.Policy = readSettings(b).Over(route.Policy)
	if longest, p := b.Get("max_resolve_after"), route.Policy; longest.Present() && p.MaxResolveAfter != 0 && p.MaxResolveAfter < p.ResolveAfter {
		longest.Warnf("is below resolve_after (%s), so it has no effect; raise it, or set it to 0s", model.Duration(p.ResolveAfter))
	}
	route.NeverHoldsCriticals = route.NeverHoldsCriticals && !b.Get("max_hold").Present()
	// The timers of one receiver are set from its own routes in Alertmanager, not from the defaults.
	if len(route.Receivers) == 0 {
		warnOfTimers(b, route.Policy)
	}
	if named := b.Get("destinations"); named.Present() {
		route.Destinations = destinations.readReferences(named)
	}
	destinations.markUsed(route.Destinations, route.Policy.Escalation, floor)

	items := b.Get("routes").Items()
	for _, item := range items {
		childBlock, child := item.Block(), route.Child()
		readConditions(childBlock, &child)
		readRoute(childBlock, &child, destinations, max(floor, child.MinSeverity))
		childBlock.RefuseUnknown()

		if i := slices.IndexFunc(route.Routes, func(r routing.Route) bool { return r.Shadows(child) }); i >= 0 {
			item.Warnf("is never reached, because the route on line %d takes its alerts; move it above that one, or give that one continue: true", items[i].Line)
		}
		route.Routes = append(route.Routes, child)
	}
}

// readSettings reads the keys that routes and overrides share. A mistake reads as the default, which causes no further remark.
func readSettings(b *strictyaml.Block) routing.Settings {
	defaults, anyLength, positive := routing.DefaultPolicy(), strictyaml.Value.Duration, strictyaml.Value.PositiveDuration
	return routing.Settings{
		Cooldown:     optional(b.Get("cooldown"), anyLength, defaults.Cooldown),
		MaxHold:      optional(b.Get("max_hold"), anyLength, defaults.MaxHold),
		ResolveAfter: optional(b.Get("resolve_after"), anyLength, defaults.ResolveAfter),
		RemindEvery:  optional(b.Get("remind_every"), anyLength, defaults.RemindEvery),
		StaleAfter:   optional(b.Get("stale_after"), positive, defaults.StaleAfter),
		Escalation:   optional(b.Get("escalation"), readEscalation, defaults.Escalation),

		MaxResolveAfter: optional(b.Get("max_resolve_after"), anyLength, defaults.MaxResolveAfter),
		NewsAfter:       optional(b.Get("news_after"), readNewsAfter, defaults.NewsAfter),
		Spread:          readSpread(b.Get("spread")),
		Storm:           readStorm(b.Get("storm")),
		Wait:            optional(b.Get("wait"), anyLength, defaults.Wait),
		AckTimeout:      optional(b.Get("ack_timeout"), positive, routing.DefaultAckTimeout),
	}
}

// optional returns nil for a key that is left out.
func optional[T any](v strictyaml.Value, read func(strictyaml.Value, T) T, fallback T) *T {
	if !v.Present() {
		return nil
	}
	return new(read(v, fallback))
}

func warnOfTimers(b *strictyaml.Block, policy routing.Policy) {
	resolveAfter, staleAfter := b.Get("resolve_after"), b.Get("stale_after")
	if resolveAfter.Present() && policy.ResolveAfter <= alertmanagerGroupInterval {
		resolveAfter.Warnf("is not above Alertmanager's default group_interval of %s, so a flapping alert can close its incident between two webhooks; keep it above your group_interval",
			model.Duration(alertmanagerGroupInterval))
	}
	if staleAfter.Present() && policy.StaleAfter <= alertmanagerRepeatInterval {
		staleAfter.Warnf("is not above Alertmanager's default repeat_interval of %s, so an alert can expire while it still fires; keep it above your repeat_interval plus group_interval",
			model.Duration(alertmanagerRepeatInterval))
	}
}

func readEscalation(v strictyaml.Value, fallback routing.Escalation) routing.Escalation {
	return strictyaml.Choice(v, fallback, routing.Wake, routing.Update, routing.Reopen)
}

func longestCooldown(policies []routing.Policy) (longest time.Duration) {
	for _, p := range policies {
		longest = max(longest, p.Cooldown)
	}
	return longest
}
