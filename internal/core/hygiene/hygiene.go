// Package hygiene holds the rules that show where noise comes from, and the
// small states that they keep. Like the lifecycle it does no I/O and reads no
// clock. All of its rules act on firing alerts only.
package hygiene

import (
	"cmp"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
)

// Rules is the configuration. Its zero value does nothing.
type Rules struct {
	Drops []DropRule
	// MaxDrops bounds the list of dropped fingerprints.
	MaxDrops int
	Kinds    []Kind
	Audit    *Audit
	Canary   *Canary
	// TooFineAbove is how many new fingerprints an hour are too many for one rule.
	TooFineAbove int
}

// maxRuleBytes keeps a junk name from filling a tally.
const maxRuleBytes = 120

// RuleOf names the alerting rule that an alert comes from, for counting.
func RuleOf(labels model.LabelSet) string {
	var name model.LabelValue
	for _, label := range RuleLabels {
		name = cmp.Or(name, labels[label])
	}
	return clip.Prefix(string(cmp.Or(name, "(no rule)")), maxRuleBytes)
}

// RuleLabels name an alert's rule. The first that it has counts.
var RuleLabels = [...]model.LabelName{"rule_id", "rulename", model.AlertNameLabel}
