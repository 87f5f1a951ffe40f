package tune

import (
	"fmt"
	"math"
	"time"
)

// Limits are what a recommendation keeps within.
type Limits struct {
	Delay   time.Duration
	Unpaged int
	// Unnamed and NeverNamed bound what is hidden under an open incident.
	Unnamed    time.Duration
	NeverNamed int
}

// limits are those given, or else no worse than now.
func (d *Document) limits(current Figures, opts Options) Limits {
	l := Limits{
		Delay: max(current.LongestDelay, d.root.MaxHold), Unpaged: current.Unpaged,
		Unnamed: max(current.LongestUnnamed, d.root.MaxHold), NeverNamed: current.NeverNamed,
	}
	if opts.MaxDelay != nil {
		l.Delay = *opts.MaxDelay
	}
	if opts.MaxUnpaged != nil {
		l.Unpaged = *opts.MaxUnpaged
	}
	if opts.MaxUnnamed != nil {
		l.Unnamed, l.NeverNamed = *opts.MaxUnnamed, math.MaxInt
	}
	return l
}

func (l Limits) allow(f Figures) bool { return l.allowPaging(f) && l.overrun(f) == 0 }

func (l Limits) allowPaging(f Figures) bool {
	return f.LongestDelay <= l.Delay && f.Unpaged <= l.Unpaged
}

// overrun is 0 if new members were named in time. Otherwise it is their longest
// wait, so that where no setting is within the limits, the one that hides least wins.
func (l Limits) overrun(f Figures) time.Duration {
	if f.LongestUnnamed <= l.Unnamed && f.NeverNamed <= l.NeverNamed {
		return 0
	}
	return max(f.LongestUnnamed, time.Nanosecond)
}

func (l Limits) String() string {
	text := fmt.Sprintf("a delay of %s and %d never paged, with new members unnamed for %s", duration(l.Delay), l.Unpaged, duration(l.Unnamed))
	if l.NeverNamed < math.MaxInt {
		text += fmt.Sprintf(" and %d never named", l.NeverNamed)
	}
	return text
}
