package config

import (
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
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

func readHygiene(root *block, destinations *destinationSet) hygiene.Rules {
	rules := hygiene.Rules{}
	for _, item := range root.get("drop").items() {
		rules.Drops = append(rules.Drops, readDropRule(item))
	}
	for _, item := range root.get("first_seen").items() {
		kind := readKind(item, destinations)
		if kind.Name != "" && rules.Kind(kind.Name) != nil {
			item.errorf("another kind is named %q too; rename one", kind.Name)
		}
		rules.Kinds = append(rules.Kinds, kind)
	}
	if v := root.get("audit"); v.written() {
		rules.Audit = readAudit(v, destinations)
	}
	if v := root.get("canary"); v.written() {
		rules.Canary = readCanary(v, destinations)
	}
	return rules
}

func readDropRule(v value) hygiene.DropRule {
	b := v.block()
	defer b.refuseUnknown()
	rule := hygiene.DropRule{Tag: b.get("tag").name(""), Permanent: b.get("permanent").boolean()}
	matchers := b.get("matchers")
	if !matchers.cleanly(func() { rule.Matchers = readMatchers(matchers) }) {
		return rule
	}
	if len(rule.Matchers.Names()) == 0 {
		matchers.errorf("is required, or the rule would drop every alert; add one")
	} else if rule.Matchers.Matches(nil) {
		matchers.warnf("also drops every alert that lacks these labels; add a matcher that needs a value")
	}
	return rule
}

func readKind(v value, destinations *destinationSet) hygiene.Kind {
	b := v.block()
	defer b.refuseUnknown()
	name, list := b.get("kind"), b.get("fields")
	kind := hygiene.Kind{
		Name:         name.name(""),
		Window:       readWindow(b.get("window")),
		Destinations: destinations.readNoticed(b.get("destinations")),
		Continue:     b.get("continue").boolean(),
	}
	if kind.Name != "" && !kindName.MatchString(kind.Name) {
		name.errorf("expected up to 64 letters, digits, and the signs _ . -")
	}
	if matchers := readMatchers(b.get("matchers")); len(matchers.Names()) > 0 {
		kind.Matchers = &matchers
		if matchers.Matches(nil) && !kind.Continue {
			b.get("matchers").warnf("also takes alerts that lack these labels, and they open no incident; add a matcher that needs a value, or continue: true")
		}
	}

	entries := defaultWindowEntries
	if kind.Window == hygiene.Forever {
		entries = defaultRegistryEntries
	}
	kind.MaxEntries = b.get("max_entries").positiveInt(entries)

	var fields []fingerprint.Field
	signable := func(field fingerprint.Field) error {
		_, err := fingerprint.NewSigner([]fingerprint.Field{field})
		return err
	}
	if list.cleanly(func() { fields = readFields(list, signable) }) {
		var err error
		if kind.Signer, err = fingerprint.NewSigner(fields); err != nil {
			list.errorf("%v", err)
		}
	}
	return kind
}

func readWindow(v value) time.Duration {
	return convert(v, defaultFirstSeenWindow, "forever, or a duration of more than 0s such as 90s, 24h or 14d", func(text string) (time.Duration, bool) {
		if strings.EqualFold(text, "forever") {
			return hygiene.Forever, true
		}
		d, err := model.ParseDuration(text)
		return time.Duration(d), err == nil && d > 0
	})
}

func readAudit(v value, destinations *destinationSet) *hygiene.Audit {
	b := v.block()
	defer b.refuseUnknown()
	named := b.get("destinations")
	audit := &hygiene.Audit{
		Window:    b.get("window").positiveDuration(defaultAuditWindow),
		Reentries: b.get("reentries").positiveInt(defaultAuditReentries),
		Divert:    b.get("divert").boolean(),
	}
	if named.cleanly(func() { audit.Destinations = destinations.readNoticed(named) }) && audit.Divert && len(audit.Destinations) == 0 {
		b.get("divert").errorf("would send flagged incidents nowhere; add destinations")
	}
	return audit
}

func readCanary(v value, destinations *destinationSet) *hygiene.Canary {
	b := v.block()
	defer b.refuseUnknown()
	return &hygiene.Canary{
		Window:        b.get("window").positiveDuration(defaultCanaryWindow),
		Ratio:         b.get("ratio").number(defaultCanaryRatio),
		MinSuppressed: b.get("min_suppressed").positiveInt(defaultCanaryMinSuppressed),
		Destinations:  destinations.readNoticed(b.get("destinations")),
	}
}

// readNoticed reads the destinations of something that never escalates.
func (s *destinationSet) readNoticed(list value) []string {
	names := s.readReferences(list)
	s.markUsed(names, "", routing.Critical)
	return names
}
