package config

import (
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/routing"
)

const (
	defaultFirstSeenWindow     = 24 * time.Hour
	defaultWindowEntries       = 10_000
	defaultRegistryEntries     = 100_000
	defaultAuditWindow         = 14 * 24 * time.Hour
	defaultAuditReentries      = 3
	defaultCanaryWindow        = 10 * time.Minute
	defaultCanaryRatio         = 5
	defaultCanaryMinSuppressed = 100
)

// A kind's name is part of URLs, keys and a metric label.
var kindName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

func readHygiene(root *strictyaml.Block, destinations *destinationSet) hygiene.Rules {
	rules := hygiene.Rules{}
	for _, item := range root.Get("drop").Items() {
		rules.Drops = append(rules.Drops, readDropRule(item))
	}
	for _, item := range root.Get("first_seen").Items() {
		kind := readKind(item, destinations)
		if kind.Name != "" && rules.Kind(kind.Name) != nil {
			item.Errorf("another kind is named %q too; rename one", kind.Name)
		}
		rules.Kinds = append(rules.Kinds, kind)
	}
	if v := root.Get("audit"); v.Written() {
		rules.Audit = readAudit(v, destinations)
	}
	if v := root.Get("canary"); v.Written() {
		rules.Canary = readCanary(v, destinations)
	}
	return rules
}

func readDropRule(v strictyaml.Value) hygiene.DropRule {
	b := v.Block()
	defer b.RefuseUnknown()
	rule := hygiene.DropRule{Tag: b.Get("tag").Name(""), Permanent: b.Get("permanent").Boolean()}
	matchers := b.Get("matchers")
	if !matchers.Cleanly(func() { rule.Matchers = readMatchers(matchers) }) {
		return rule
	}
	if len(rule.Matchers.Names()) == 0 {
		matchers.Errorf("is required, or the rule would drop every alert; add one")
	} else if rule.Matchers.Matches(nil) {
		matchers.Warnf("also drops every alert that lacks these labels; add a matcher that needs a value")
	}
	return rule
}

func readKind(v strictyaml.Value, destinations *destinationSet) hygiene.Kind {
	b := v.Block()
	defer b.RefuseUnknown()
	name, list := b.Get("kind"), b.Get("fields")
	kind := hygiene.Kind{
		Name:         name.Name(""),
		Window:       readWindow(b.Get("window")),
		Destinations: destinations.readNoticed(b.Get("destinations")),
		Continue:     b.Get("continue").Boolean(),
	}
	if kind.Name != "" && !kindName.MatchString(kind.Name) {
		name.Errorf("expected up to 64 letters, digits, and the signs _ . -")
	}
	if matchers := readMatchers(b.Get("matchers")); len(matchers.Names()) > 0 {
		kind.Matchers = &matchers
		if matchers.Matches(nil) && !kind.Continue {
			b.Get("matchers").Warnf("also takes alerts that lack these labels, and they open no incident; add a matcher that needs a value, or continue: true")
		}
	}

	entries := defaultWindowEntries
	if kind.Window == hygiene.Forever {
		entries = defaultRegistryEntries
	}
	kind.MaxEntries = b.Get("max_entries").PositiveInt(entries)

	var fields []fingerprint.Field
	signable := func(field fingerprint.Field) error {
		_, err := fingerprint.NewSigner([]fingerprint.Field{field})
		return err
	}
	if list.Cleanly(func() { fields = readFields(list, signable) }) {
		var err error
		if kind.Signer, err = fingerprint.NewSigner(fields); err != nil {
			list.Errorf("%v", err)
		}
	}
	return kind
}

func readWindow(v strictyaml.Value) time.Duration {
	return strictyaml.Convert(v, defaultFirstSeenWindow, "forever, or a duration of more than 0s such as 90s, 24h or 14d", func(text string) (time.Duration, bool) {
		if strings.EqualFold(text, "forever") {
			return hygiene.Forever, true
		}
		d, err := model.ParseDuration(text)
		return time.Duration(d), err == nil && d > 0
	})
}

func readAudit(v strictyaml.Value, destinations *destinationSet) *hygiene.Audit {
	b := v.Block()
	defer b.RefuseUnknown()
	named := b.Get("destinations")
	audit := &hygiene.Audit{
		Window:    b.Get("window").PositiveDuration(defaultAuditWindow),
		Reentries: b.Get("reentries").PositiveInt(defaultAuditReentries),
		Divert:    b.Get("divert").Boolean(),
	}
	if named.Cleanly(func() { audit.Destinations = destinations.readNoticed(named) }) && audit.Divert && len(audit.Destinations) == 0 {
		b.Get("divert").Errorf("would send flagged incidents nowhere; add destinations")
	}
	return audit
}

func readCanary(v strictyaml.Value, destinations *destinationSet) *hygiene.Canary {
	b := v.Block()
	defer b.RefuseUnknown()
	return &hygiene.Canary{
		Window:        b.Get("window").PositiveDuration(defaultCanaryWindow),
		Ratio:         b.Get("ratio").Number(defaultCanaryRatio),
		MinSuppressed: b.Get("min_suppressed").PositiveInt(defaultCanaryMinSuppressed),
		Destinations:  destinations.readNoticed(b.Get("destinations")),
	}
}

// readNoticed reads a list of destinations that get only notices, which never escalate.
func (s *destinationSet) readNoticed(list strictyaml.Value) []string {
	names := s.readReferences(list)
	s.markUsed(names, "", routing.Critical)
	return names
}
