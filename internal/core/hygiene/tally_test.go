package hygiene

import (
	"fmt"
	"testing"
)

// A steady rule is behind the others in every batch, and ahead of them in all.
func TestTheNoisiestRuleOutlastsTrimming(t *testing.T) {
	for _, others := range []int{10, 100} {
		const batches = 40
		var stored Tally
		for batch := range batches {
			var pending Tally
			for i := range others {
				pending.Count(fmt.Sprint("Burst", batch, "-", i), "suppressed", Counts{Heard: 3, Suppressed: 3}, nil)
			}
			if batch >= batches/2 {
				pending.Count("Steady", "suppressed", Counts{Heard: 2}, nil)
			}
			stored.Add(&pending)
			stored.Trim()
		}
		if got := stored.Noisiest()[0]; got != "Steady" || len(stored.Rules) > maxRulesCounted+4*maxRulesKept {
			t.Errorf("with %d others a batch, the noisiest of %d rules is %s", others, len(stored.Rules), got)
		}
	}
}

func TestARuleThatComesLateToAFullTallyIsCounted(t *testing.T) {
	var pending Tally
	for i := range 5 * maxRulesCounted {
		pending.Count(fmt.Sprint("Junk", i), "opened", Counts{Heard: 1}, nil)
	}
	for range 5 {
		pending.Count("Late", "suppressed", Counts{Heard: 1}, nil)
	}
	if got := pending.Noisiest()[0]; got != "Late" || len(pending.Rules) > 2*maxRulesCounted {
		t.Errorf("the noisiest of %d rules is %s", len(pending.Rules), got)
	}
}
