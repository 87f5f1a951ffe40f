package config

import (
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
	DefaultStorm  = routing.DefaultStorm()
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

// readSwitch reads a section that is true, false or a block of keys, and reports whether it is false.
func readSwitch(v strictyaml.Value, read func(*strictyaml.Block)) (off bool) {
	if v.Is(yaml.ScalarNode) {
		return !v.Boolean()
	}
	b := v.Block()
	read(b)
	b.RefuseUnknown()
	return false
}

func readSpread(v strictyaml.Value) *routing.SpreadSettings {
	if !v.Present() {
		return nil
	}
	var s routing.SpreadSettings
	s.Off = readSwitch(v, func(b *strictyaml.Block) {
		if s.Factor = optional(b.Get("factor"), strictyaml.Value.Number, DefaultSpread.Factor); s.Factor != nil && *s.Factor <= 1 {
			b.Get("factor").Errorf("must be more than 1; write spread: false to turn it off")
		}
		s.MinMembers = optional(b.Get("min_members"), strictyaml.Value.PositiveInt, DefaultSpread.MinMembers)
		s.Settle = optional(b.Get("settle"), strictyaml.Value.Duration, DefaultSpread.Settle)
	})
	return &s
}

func readStorm(v strictyaml.Value) *routing.StormSettings {
	if !v.Present() {
		return nil
	}
	var s routing.StormSettings
	s.Off = readSwitch(v, func(b *strictyaml.Block) {
		if s.After = optional(b.Get("after"), strictyaml.Value.PositiveInt, DefaultStorm.After); s.After != nil && *s.After > maxStormAfter {
			b.Get("after").Errorf("must be %d at most; write storm: false to turn it off", maxStormAfter)
		}
		s.Window = optional(b.Get("window"), strictyaml.Value.PositiveDuration, DefaultStorm.Window)
		s.Gather = optional(b.Get("gather"), strictyaml.Value.PositiveDuration, DefaultStorm.Gather)
		if by := b.Get("by"); by.Present() {
			s.By = new(readLabelList(by))
		}
	})
	return &s
}

func readLabelList(list strictyaml.Value) routing.LabelList {
	names := strictyaml.Names[string](list.Items())
	slices.Sort(names)
	return routing.NewLabelList(slices.Compact(names)...)
}

func readCauses(list strictyaml.Value, policies []routing.Policy) (causes incident.CauseRules) {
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
	if len(causes) > 0 && !slices.ContainsFunc(policies, hasStorms) {
		list.Warnf("has no effect, since symptoms gather only on a route with storm; add storm: {} to the root route")
	}
	return causes
}

func hasStorms(p routing.Policy) bool { return p.Storm.Window > 0 }
