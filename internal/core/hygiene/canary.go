package hygiene

import "time"

const maxRulesNamed = 5

// Canary trips when far more is suppressed than passed, which is how a flood
// looks from behind a gate that hides it.
type Canary struct {
	Window        time.Duration
	Ratio         float64
	MinSuppressed int
	Destinations  []string
}

// Flood is the canary's view of one window.
type Flood struct {
	Tripped    bool `json:"tripped"`
	Passed     int  `json:"passed"`
	Suppressed int  `json:"suppressed"`
	// Noisiest are the rules with the most suppressed.
	Noisiest []RuleCount `json:"noisiest"`
}

// RuleCount is a number for one alerting rule.
type RuleCount struct {
	Rule  string `json:"rule"`
	Count int    `json:"count"`
}

// Judge multiplies instead of dividing, so nothing needs to have passed.
func (c *Canary) Judge(window *Tally) Flood {
	flood := Flood{Passed: window.Passed, Suppressed: window.Suppressed, Noisiest: []RuleCount{}}
	flood.Tripped = window.Suppressed >= c.MinSuppressed && float64(window.Suppressed) > c.Ratio*float64(window.Passed)
	names := window.ranked(func(r RuleTally) int { return r.Suppressed })
	for _, name := range names[:min(len(names), maxRulesNamed)] {
		flood.Noisiest = append(flood.Noisiest, RuleCount{name, window.Rules[name].Suppressed})
	}
	return flood
}

// ForCanary returns the part of a tally that Judge reads, which is cheaper to store.
func (t *Tally) ForCanary() *Tally {
	part := &Tally{Counts: Counts{Heard: t.Passed + t.Suppressed, Passed: t.Passed, Suppressed: t.Suppressed}}
	for name, r := range t.Rules {
		if r.Suppressed > 0 {
			part.rule(name).Counts = Counts{Heard: r.Suppressed, Suppressed: r.Suppressed}
		}
	}
	return part
}
