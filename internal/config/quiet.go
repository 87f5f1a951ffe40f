package config

import (
	"cmp"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/routing"
)

// What spread: {} and storm: {} give.
var (
	DefaultSpread = routing.DefaultPolicy().Spread
	DefaultStorm  = routing.Storm{After: 2, Window: 5 * time.Minute, Gather: 30 * time.Second}
)

// maxStormAfter bounds the record that counts openings.
const maxStormAfter = 1000

func readNewsAfter(v strictyaml.Value, inherited time.Duration) time.Duration {
	wait := v.Duration(inherited)
	if v.Present() && wait == 0 {
		v.Errorf("must be more than 0s, or each new alert would be a notification; try 5m")
	}
	return wait
}

// readSwitch reads a section that false turns off. Keys that it leaves out are
// inherited or, if it was off, take their defaults.
func readSwitch[T comparable](v strictyaml.Value, inherited, defaults T, read func(*strictyaml.Block, *T)) (settings T) {
	switch {
	case !v.Present():
		return inherited
	case v.Is(yaml.ScalarNode) && !v.Boolean():
		return settings
	}
	if settings = cmp.Or(inherited, defaults); !v.Is(yaml.ScalarNode) {
		b := v.Block()
		read(b, &settings)
		b.RefuseUnknown()
	}
	return settings
}

func readSpread(v strictyaml.Value, inherited routing.Spread) routing.Spread {
	return readSwitch(v, inherited, DefaultSpread, func(b *strictyaml.Block, s *routing.Spread) {
		if s.Factor = b.Get("factor").Number(s.Factor); s.Factor <= 1 {
			b.Get("factor").Errorf("must be more than 1; write spread: false to turn it off")
		}
		s.MinMembers, s.Settle = b.Get("min_members").PositiveInt(s.MinMembers), b.Get("settle").Duration(s.Settle)
	})
}

func readStorm(v strictyaml.Value, inherited routing.Storm) routing.Storm {
	return readSwitch(v, inherited, DefaultStorm, func(b *strictyaml.Block, s *routing.Storm) {
		if s.After = b.Get("after").PositiveInt(s.After); s.After > maxStormAfter {
			b.Get("after").Errorf("must be %d at most; write storm: false to turn it off", maxStormAfter)
		}
		s.Window, s.Gather = b.Get("window").PositiveDuration(s.Window), b.Get("gather").PositiveDuration(s.Gather)
		if by := b.Get("by"); by.Present() {
			s.By = readLabelList(by)
		}
	})
}

func readLabelList(list strictyaml.Value) routing.LabelList {
	var names []string
	for _, item := range list.Items() {
		names = append(names, item.Name(""))
	}
	slices.Sort(names)
	return routing.NewLabelList(slices.Compact(names)...)
}

func readCauses(list strictyaml.Value, root routing.Route) (causes incident.CauseRules) {
	for _, item := range list.Items() {
		b := item.Block()
		matchers, equal := b.Get("matchers"), b.Get("equal")
		var cause incident.CauseRule
		if matchers.Cleanly(func() { cause.Matchers = readMatchers(matchers) }) && cause.Matchers.Matches(nil) {
			matchers.Errorf(`needs a matcher that requires a value, or any alert would be a cause; try alertname="ZoneUnreachable"`)
		}
		if equal.Cleanly(func() { cause.Equal = readLabelList(equal) }) && cause.Equal == "" {
			equal.Errorf("is required, or every alert would be its symptom; list the labels that they share with it, such as [cluster, zone]")
		}
		for _, name := range cause.Equal.Names() {
			if members.IsReplicaLabel(name) {
				equal.Errorf("has %s, but the copies of an alert that differ in it are one alert; leave it out", name)
			}
		}
		b.RefuseUnknown()
		causes = append(causes, cause)
	}
	if len(causes) > 0 && !hasStorms(root) {
		list.Warnf("has no effect, since symptoms gather only on a route with storm; add storm: {} to the root route")
	}
	return causes
}

func hasStorms(route routing.Route) bool {
	return route.Policy.Storm.Window > 0 || slices.ContainsFunc(route.Routes, hasStorms)
}
