package hygiene

import (
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// dropPrecision spares a flood of dropped alerts its writes.
const dropPrecision = 10 * time.Second

// DropRule keeps alerts from every destination.
type DropRule struct {
	Tag      string
	Matchers routing.Matchers
	// Permanent drops the whole fingerprint from then on, matching or not.
	Permanent bool
}

// DropRuleFor returns the first rule that matches, or nil.
func (r *Rules) DropRuleFor(labels model.LabelSet) *DropRule {
	for i := range r.Drops {
		if r.Drops[i].Matchers.Matches(labels) {
			return &r.Drops[i]
		}
	}
	return nil
}

// Drop is a fingerprint's entry in the list of drops. The zero value is none.
type Drop struct {
	Tag         string
	Permanent   bool
	First, Last time.Time
}

// Listed reports whether there is an entry.
func (d Drop) Listed() bool { return d.Tag != "" }

// Under is the entry for one alert that the rule drops.
func (r *DropRule) Under(now time.Time) Drop { return Drop{r.Tag, r.Permanent, now, now} }

// Merge returns the entry that covers both. A permanent one keeps its tag.
func (d Drop) Merge(newer Drop) Drop {
	if !d.Listed() {
		return newer
	}
	if newer.Listed() && !d.Permanent {
		d.Tag, d.Permanent = newer.Tag, newer.Permanent
	}
	if newer.Last.Sub(d.Last) >= dropPrecision {
		d.Last = newer.Last
	}
	return d
}

// Wire lists the stored fields.
func (d *Drop) Wire(x *wire.Fields) {
	wire.Text(x, 1, &d.Tag)
	x.Bool(2, &d.Permanent)
	x.Time(3, &d.First)
	x.Time(4, &d.Last)
}
