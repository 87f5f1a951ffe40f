package hygiene

import (
	"maps"
	"slices"
	"time"
)

// TooFineWindow is the time over which new fingerprints are counted.
const TooFineWindow = time.Hour

// TooFine is a rule whose alerts hardly ever share a fingerprint.
type TooFine struct {
	Rule         string `json:"rule"`
	Fingerprints int    `json:"fingerprints"`
	// Field is the one with the most distinct values. For alerts that lack a
	// required field, and so go by all their labels, it is a label.
	Field string `json:"field"`
}

// TooFine returns the rules with too many new fingerprints, the worst first.
func (r *Rules) TooFine(window *Tally) []TooFine {
	found := []TooFine{}
	for _, name := range window.ranked(func(t RuleTally) int { return t.NewFingerprints }) {
		tally := window.Rules[name]
		if r.TooFineAbove == 0 || tally.NewFingerprints <= r.TooFineAbove {
			break
		}
		finding, most := TooFine{Rule: name, Fingerprints: tally.NewFingerprints}, 0
		for _, field := range slices.Sorted(maps.Keys(tally.Values)) {
			if n := tally.Values[field].distinct(); n > most {
				finding.Field, most = field, n
			}
		}
		found = append(found, finding)
	}
	return found
}
