package tune

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// fewestBrief is how many of a rule's pages must have cleared within a wait for it to be tried.
const fewestBrief = 5

// longestWait is the one allowed or, if none is, the one whose saving is reported.
func (o Options) longestWait() time.Duration {
	return cmp.Or(o.MaxWait, max(10*time.Minute, o.GroupInterval+time.Minute))
}

// waited returns the best of base and of base with a wait at the rule's pagers. The
// wait is a delay that was asked for, so only limits that were given bound it.
func (s *search) waited(ctx context.Context, base *Trial) (*Trial, error) {
	const m = time.Minute
	longest := s.opts.longestWait()
	if base.brief < fewestBrief || 2*base.brief < base.paged {
		return base, nil
	}
	var settings []setting
	for _, value := range steps(s.opts.GroupInterval, longest, s.opts.GroupInterval+m, 10*m, 15*m, 30*m)[1:] {
		next := base.setting
		next[wait] = value
		settings = append(settings, next)
	}
	trials, err := s.try(ctx, settings...)
	if err != nil {
		return nil, err
	}
	trials = slices.DeleteFunc(trials, func(t *Trial) bool { return !s.opts.allow(t.Figures) })
	return slices.MinFunc(append(trials, base), func(a, b *Trial) int {
		return cmp.Or(cmp.Compare(a.Pages, b.Pages), cmp.Compare(a.setting[wait], b.setting[wait]))
	}), nil
}

// allow reports whether figures are within the limits on pages that were given.
func (o Options) allow(f Figures) bool {
	return (o.MaxDelay == nil || f.LongestDelay <= *o.MaxDelay) && (o.MaxUnpaged == nil || f.Unpaged <= *o.MaxUnpaged)
}
