package hygiene

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/alertgate/alertgate/fingerprint"
)

// A tally is bounded whatever the alerts say. Its totals stay exact.
const (
	maxRulesCounted = 1000
	maxRulesKept    = 20 // by each measure
	maxFieldsKept   = 40
	sketchSize      = 32
)

// Tally is what happened in a stretch of time. It is stored as JSON.
type Tally struct {
	Start time.Time `json:"start"`
	Counts
	Notifications int                   `json:"notifications,omitzero"`
	Decisions     map[string]int        `json:"decisions,omitzero"`
	Rules         map[string]*RuleTally `json:"rules,omitzero"`
	TooCoarse     []TooCoarse           `json:"too_coarse,omitzero"`
}

// Counts counts a payload once for each incident in it.
type Counts struct {
	Heard int `json:"heard,omitzero"`
	// Passed opened or escalated.
	Passed int `json:"passed,omitzero"`
	// Suppressed notified nobody, and came within a minute of the one before,
	// which Alertmanager's ordinary repeats do not.
	Suppressed int `json:"suppressed,omitzero"`
	// NewFingerprints had one that the store did not know.
	NewFingerprints int `json:"minted,omitzero"`
}

func (c *Counts) add(more Counts) {
	c.Heard += more.Heard
	c.Passed += more.Passed
	c.Suppressed += more.Suppressed
	c.NewFingerprints += more.NewFingerprints
}

// RuleTally is one alerting rule's share of a tally.
type RuleTally struct {
	Counts
	// Values sketches, for each field, the values in the new fingerprints.
	Values map[string]sketch `json:"values,omitzero"`
	// LastActive orders the rules by when they last had a new fingerprint or were suppressed.
	LastActive int `json:"stirred,omitzero"`
}

// Count adds what one payload did to one incident. fields is given only for a
// fingerprint that is new.
func (t *Tally) Count(rule, decision string, counts Counts, fields []fingerprint.Value) {
	t.add(counts)
	t.countDecision(decision, 1)
	r := t.rule(rule)
	if r == nil {
		return
	}
	r.add(counts)
	for _, field := range fields {
		r.see(field.Name, sketch{uint32(xxhash.Sum64String(field.Value))})
	}
}

// Add adds another tally to t.
func (t *Tally) Add(other *Tally) {
	t.add(other.Counts)
	t.Notifications += other.Notifications
	for _, finding := range other.TooCoarse {
		t.noteTooCoarse(finding)
	}
	for decision, n := range other.Decisions {
		t.countDecision(decision, n)
	}
	for _, name := range other.ranked(RuleTally.weight) {
		if r := t.rule(name); r != nil {
			more := other.Rules[name]
			if r.add(more.Counts); more.NewFingerprints+more.Suppressed > 0 {
				r.LastActive = t.Heard
			}
			for _, field := range slices.Sorted(maps.Keys(more.Values)) {
				r.see(field, more.Values[field])
			}
		}
	}
}

// Trim keeps the noisiest rules only, for storing. The latest to be active stay too,
// or one that adds a little each time could never catch up with the others.
func (t *Tally) Trim() {
	kept := map[string]*RuleTally{}
	for _, measure := range [...]func(RuleTally) int{
		func(r RuleTally) int { return r.Heard },
		func(r RuleTally) int { return r.Suppressed },
		func(r RuleTally) int { return r.NewFingerprints },
		func(r RuleTally) int { return r.LastActive },
	} {
		names := t.ranked(measure)
		for _, name := range names[:min(len(names), maxRulesKept)] {
			kept[name] = t.Rules[name]
		}
	}
	t.Rules = kept
}

// Noisiest returns the names of the rules that were heard, the most often first.
func (t *Tally) Noisiest() []string { return t.ranked(func(r RuleTally) int { return r.Heard }) }

func (r RuleTally) weight() int { return r.Heard + r.Suppressed + r.NewFingerprints }

// ranked leaves out the rules whose score is zero.
func (t *Tally) ranked(score func(RuleTally) int) []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(t.Rules)), func(name string) bool { return score(*t.Rules[name]) == 0 })
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(score(*t.Rules[b])-score(*t.Rules[a]), strings.Compare(a, b))
	})
	return names
}

func (t *Tally) countDecision(decision string, n int) {
	if t.Decisions == nil {
		t.Decisions = map[string]int{}
	}
	t.Decisions[decision] += n
}

func (t *Tally) rule(name string) *RuleTally {
	r := t.Rules[name]
	if r == nil && len(t.Rules) < maxRulesCounted {
		if r = new(RuleTally); t.Rules == nil {
			t.Rules = map[string]*RuleTally{}
		}
		t.Rules[name] = r
	}
	return r
}

func (r *RuleTally) see(field string, values sketch) {
	if _, known := r.Values[field]; !known && (len(r.Values) >= maxFieldsKept || len(field) > maxRuleBytes) {
		return
	}
	if r.Values == nil {
		r.Values = map[string]sketch{}
	}
	r.Values[field] = r.Values[field].union(values)
}

// sketch is the smallest hashes of a set of values, in order. The more values
// there are, the smaller those get.
type sketch []uint32

func (s sketch) union(other sketch) sketch {
	for _, hash := range other {
		if i, found := slices.BinarySearch(s, hash); !found && i < sketchSize {
			s = slices.Insert(s, i, hash)
			s = s[:min(len(s), sketchSize)]
		}
	}
	return s
}

// distinct is exact below sketchSize, and an estimate from there on.
func (s sketch) distinct() int {
	if len(s) < sketchSize {
		return len(s)
	}
	return max(sketchSize, int((sketchSize-1)*(1<<32)/(uint64(s[sketchSize-1])+1)))
}
