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
	maxRulesCounted = 500 // up to this many, each rule's counts are exact too
	maxRulesKept    = 20  // besides those, by each measure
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

// Counts counts a payload once for each incident or first-seen signature in it.
type Counts struct {
	Heard int `json:"heard,omitzero"`
	// Passed opened, escalated, or was the first of its signature.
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
	// Discount is how much of Heard no longer earns the rule its place: see Trim.
	Discount int `json:"discount,omitzero"`
	// Kind is the first-seen kind that has taken its alerts, if one has.
	Kind string `json:"kind,omitzero"`
}

// Count adds what one payload did to one incident or signature, and returns the
// rule's share. fields is given only for a fingerprint that is new.
func (t *Tally) Count(rule, decision string, counts Counts, fields []fingerprint.Value) *RuleTally {
	if len(t.Rules) >= 2*maxRulesCounted {
		t.Trim()
	}
	t.add(counts)
	t.countDecision(decision, 1)
	r := t.rule(rule)
	r.add(counts)
	for _, field := range fields {
		r.see(field.Name, sketch{uint32(xxhash.Sum64String(field.Value))})
	}
	return r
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
	for name, more := range other.Rules {
		r := t.rule(name)
		if r.add(more.Counts); more.NewFingerprints+more.Suppressed > 0 {
			r.LastActive = t.Heard
		}
		r.Discount, r.Kind = r.Discount+more.Discount, cmp.Or(more.Kind, r.Kind)
		for _, field := range slices.Sorted(maps.Keys(more.Values)) {
			r.see(field, more.Values[field])
		}
	}
}

// Trim bounds a tally, for storing. Only the leading rules keep their sketches.
//
// Past maxRulesCounted it is a Misra-Gries summary: the rules that stay are discounted
// by the score of the best that goes, so one that adds a little each time catches up.
// A rule with more than one in maxRulesCounted of all that was heard always stays.
func (t *Tally) Trim() {
	leading := t.leading()
	for name, r := range t.Rules {
		if !leading[name] {
			r.Values, r.LastActive = nil, 0
		}
	}
	if len(t.Rules) <= maxRulesCounted {
		return
	}
	names := t.ranked(func(r RuleTally) int { return 1 + r.undiscounted() })
	cut := t.Rules[names[maxRulesCounted]].undiscounted()
	for i, name := range names {
		r := t.Rules[name]
		if r.Discount += min(cut, r.undiscounted()); i >= maxRulesCounted && !leading[name] {
			delete(t.Rules, name)
		}
	}
}

// leading returns the top rules by each measure, and the latest to be active.
func (t *Tally) leading() map[string]bool {
	found := map[string]bool{}
	for _, measure := range [...]func(RuleTally) int{
		func(r RuleTally) int { return r.Heard },
		func(r RuleTally) int { return r.Suppressed },
		func(r RuleTally) int { return r.NewFingerprints },
		func(r RuleTally) int { return r.LastActive },
	} {
		names := t.ranked(measure)
		for _, name := range names[:min(len(names), maxRulesKept)] {
			found[name] = true
		}
	}
	return found
}

// Noisiest returns the names of the rules that were heard, the most often first.
func (t *Tally) Noisiest() []string { return t.ranked(func(r RuleTally) int { return r.Heard }) }

func (r RuleTally) undiscounted() int { return r.Heard - r.Discount }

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
	if r == nil {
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
