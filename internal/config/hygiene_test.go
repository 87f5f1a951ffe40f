package config_test

import (
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/hygiene"
)

func TestHygieneIsOffUntilConfigured(t *testing.T) {
	t.Parallel()
	assertEqual(t, hygiene.Rules{MaxDrops: 100_000, TooFineAbove: 100}, parse(t, "").Hygiene)
}

func TestHygieneDefaultsAndSettings(t *testing.T) {
	t.Parallel()
	rules := parse(t, `
audit:
canary: {ratio: 2.5}
limits: {max_drops: 7}
fingerprint: {too_fine_above: 9}
first_seen:
  - {kind: a, fields: [{name: a, from: a}]}
  - {kind: b, fields: [{name: a, from: a}], window: Forever}
  - {kind: c, fields: [{name: a, from: a}], window: 1h, max_entries: 5}
`).Hygiene
	assertEqual(t, &hygiene.Audit{Window: 14 * 24 * time.Hour, Reentries: 3}, rules.Audit)
	assertEqual(t, &hygiene.Canary{Window: 10 * time.Minute, Ratio: 2.5, MinSuppressed: 100}, rules.Canary)
	assertEqual(t, 7, rules.MaxDrops)
	assertEqual(t, 9, rules.TooFineAbove)
	for name, want := range map[string]hygiene.Kind{
		"a": {Window: 24 * time.Hour, MaxEntries: 10_000},
		"b": {Window: hygiene.Forever, MaxEntries: 100_000},
		"c": {Window: time.Hour, MaxEntries: 5},
	} {
		assertEqual(t, want.Window, rules.Kind(name).Window)
		assertEqual(t, want.MaxEntries, rules.Kind(name).MaxEntries)
	}
}
