package ammodel

import (
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

// inhibitor counts the firing sources of each rule, by the values of its equal labels.
type inhibitor struct {
	rules   []amconfig.InhibitRule
	sources map[inhibitionKey]sources
}

type inhibitionKey struct {
	rule  *amconfig.InhibitRule
	equal model.Fingerprint
}

type sources struct{ all, notTargets int }

func keyOf(rule *amconfig.InhibitRule, labels model.LabelSet) inhibitionKey {
	equal := make(model.LabelSet, len(rule.Equal))
	for _, name := range rule.Equal {
		equal[name] = labels[name]
	}
	return inhibitionKey{rule, equal.Fingerprint()}
}

// count notes that an alert begins (+1) or ends (-1).
func (h inhibitor) count(labels model.LabelSet, change int) {
	for i := range h.rules {
		rule := &h.rules[i]
		if !rule.Source.Matches(labels) {
			continue
		}
		key := keyOf(rule, labels)
		s := h.sources[key]
		if s.all += change; !rule.Target.Matches(labels) {
			s.notTargets += change
		}
		if h.sources[key] = s; s.all == 0 {
			delete(h.sources, key)
		}
	}
}

// targets returns where to look for the sources that would inhibit an alert.
func (h inhibitor) targets(labels model.LabelSet) (keys []inhibitionKey) {
	for i := range h.rules {
		if rule := &h.rules[i]; rule.Target.Matches(labels) {
			keys = append(keys, keyOf(rule, labels))
		}
	}
	return keys
}

// mutes never lets alerts that match both sides of a rule inhibit one another.
func (h inhibitor) mutes(a *alert) bool {
	return slices.ContainsFunc(a.targets, func(key inhibitionKey) bool {
		s := h.sources[key]
		return s.notTargets > 0 || s.all > 0 && !key.rule.Source.Matches(a.Labels)
	})
}
