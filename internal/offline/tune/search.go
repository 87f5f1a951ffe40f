package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/alertgate/alertgate/internal/output/message"
)

// shortestNews is the shortest news_after that is tried, unless the limit is shorter.
const shortestNews = 5 * time.Minute

// Trial is a setting, and what came of it.
type Trial struct {
	Figures
	// Each timer lists its values at the rule's destinations.
	Cooldown, ResolveAfter, MaxHold, MaxResolveAfter, NewsAfter, Wait string
	// Within says that it keeps within the Limits.
	Within                   bool
	IsCurrent, IsRecommended bool

	setting setting
	plan    plan
}

// search finds the best setting of one rule.
type search struct {
	doc   *Document
	rule  *rule
	opts  Options
	cores chan struct{} // shared by all searches

	limits Limits
	trials []*Trial
}

func (s *search) run(ctx context.Context) (Result, error) {
	first, err := s.try(ctx, unchanged)
	if err != nil {
		return Result{}, err
	}
	current := first[0]
	s.limits = s.doc.limits(current.Figures, s.opts)

	// Holding nothing is within any limits on pages. That descent also finds the
	// long timers that are only within them without a hold.
	noHold, promptNews := unchanged, unchanged
	noHold[maxHold], promptNews[newsAfter] = 0, shortestNews
	starts := []setting{unchanged, noHold}
	if s.hasNews() {
		starts = append(starts, promptNews) // a long cooldown hides little with it
	}
	for _, start := range starts {
		if err := s.descend(ctx, start); err != nil {
			return Result{}, err
		}
	}
	best := slices.MinFunc(s.trials, s.compare)
	relaxed, err := s.relaxed(ctx, best)
	if err != nil {
		return Result{}, err
	}
	without := slices.Clone(s.trials)
	waited, err := s.waited(ctx, best)
	if err != nil {
		return Result{}, err
	}
	var r Result
	if s.opts.MaxWait > 0 {
		r = s.result(current, waited)
	} else {
		s.trials = without
		if r = s.result(current, best); waited != best {
			r.Notes = append(r.Notes, fmt.Sprintf("With --max-wait %s it could be %s in place of %d, and %d that lasted would page late.",
				model.Duration(waited.setting[wait]), message.Plural(waited.Pages, "page"), best.Pages, waited.late))
		}
	}
	if relaxed.compareSent(best.Figures) < 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("With no new wait, strict routes keep it at %s. With --relax-strict-routes it could be %s.", best.Sent(), relaxed.Sent()))
	}
	return r, nil
}

// relaxed returns what one more descent from best finds if strict routes may change too.
func (s *search) relaxed(ctx context.Context, best *Trial) (*Trial, error) {
	if best.Pages+best.Posts+best.Other < 2 || !slices.ContainsFunc(best.plan, s.protects) {
		return best, nil
	}
	free := *s
	free.opts.RelaxStrict, free.trials = true, slices.Clone(s.trials)
	if err := free.descend(ctx, unchanged); err != nil {
		return nil, err
	}
	return slices.MinFunc(free.trials, free.compare), nil
}

// hasNews reports whether any trial had a new member wait. If none did, news_after changes nothing.
func (s *search) hasNews() bool {
	return slices.ContainsFunc(s.trials, func(t *Trial) bool { return t.namedLate+t.NeverNamed > 0 })
}

func (s *search) candidates() [timerCount][]time.Duration {
	const m, h = time.Minute, time.Hour
	longestHold := s.doc.root.MaxHold
	if s.opts.MaxDelay != nil {
		longestHold = *s.opts.MaxDelay
	}
	var news []time.Duration
	if s.hasNews() {
		news = steps(0, min(s.limits.Unnamed, 30*m).Truncate(time.Second), shortestNews, 15*m)
	}
	return [timerCount][]time.Duration{
		resolveAfter:    steps(s.opts.GroupInterval, s.opts.MaxResolveAfter, s.opts.GroupInterval+m, 10*m, 15*m, 30*m, h, 2*h),
		maxHold:         steps(keep, longestHold, 0, (longestHold / 2).Truncate(time.Second)),
		cooldown:        steps(keep, s.opts.MaxCooldown, 30*m, h, 2*h, 4*h, 12*h),
		maxResolveAfter: steps(s.opts.GroupInterval, s.opts.MaxFlapping, 30*m),
		newsAfter:       news,
	}
}

// steps returns keep, most and the values, leaving out those not in (above, most].
func steps(above, most time.Duration, values ...time.Duration) []time.Duration {
	values = slices.DeleteFunc(append(values, most), func(v time.Duration) bool { return v <= above || v > most })
	return append([]time.Duration{keep}, values...)
}

// descend gives one timer after another its best value, until none moves.
func (s *search) descend(ctx context.Context, at setting) error {
	for timer, settled := 0, 0; settled < timerCount; timer = (timer + 1) % timerCount {
		line := []setting{at}
		for _, value := range s.candidates()[timer] {
			next := at
			next[timer] = value
			line = append(line, next)
		}
		trials, err := s.try(ctx, line...)
		if err != nil {
			return err
		}
		// MinFunc returns the first of equals, so each move is a gain.
		if best := slices.MinFunc(trials, s.compare); best != trials[0] {
			at, settled = best.setting, 0
		}
		settled++
	}
	return nil
}

// try measures, side by side, those of the settings that are new in effect.
func (s *search) try(ctx context.Context, settings ...setting) ([]*Trial, error) {
	trials := make([]*Trial, len(settings))
	group, ctx := errgroup.WithContext(ctx)
	for i, candidate := range settings {
		p := s.plan(candidate)
		if known := slices.IndexFunc(s.trials, func(t *Trial) bool { return t.plan.equal(p) }); known >= 0 {
			trials[i] = s.trials[known]
			continue
		}
		trial := &Trial{
			setting: candidate, plan: p,
			Cooldown: p.describe(cooldown), ResolveAfter: p.describe(resolveAfter), MaxHold: p.describe(maxHold),
			MaxResolveAfter: p.describe(maxResolveAfter), NewsAfter: p.describe(newsAfter), Wait: p.describe(wait),
		}
		trials[i], s.trials = trial, append(s.trials, trial)
		group.Go(func() error {
			s.cores <- struct{}{}
			defer func() { <-s.cores }()
			cfg, err := s.doc.load(s.lines(p))
			if err == nil {
				cfg.Hygiene.Canary = nil // it watches all rules at once, and holds back none of them
				trial.Figures, err = measure(ctx, cfg, s.rule.entries, s.opts.longestWait())
			}
			return err
		})
	}
	return trials, group.Wait()
}

func (s *search) lines(p plan) string {
	return p.lines(s.rule.matcher(), len(s.doc.config.Destinations))
}

func (s *search) plan(candidate setting) (p plan) {
	for _, at := range s.rule.places {
		e := edit{at, unchanged}
		for timer, value := range candidate {
			if own := e.values(timer); value != keep && s.permits(e, timer, value, slices.Min(own), slices.Max(own)) {
				e.timers[timer] = value
			}
		}
		p = append(p, e)
	}
	return p
}

// permits reports whether an edit may give a value to a timer that is now between least and most.
func (s *search) permits(e edit, timer int, value, least, most time.Duration) bool {
	switch {
	case timer == wait:
		return e.pager && value > most
	case value == least && value == most, value > least && s.protects(e):
		return false
	case timer == maxHold: // one that is written holds criticals too
		return value == 0 || !e.unheldCriticals || s.opts.RelaxStrict
	case timer == maxResolveAfter:
		return value > slices.Max(e.values(resolveAfter))
	}
	return true
}

func (s *search) protects(e edit) bool { return e.strict && !s.opts.RelaxStrict }

// excess is 0 for a trial within the limits on pages, and 1 for any other.
func (s *search) excess(t *Trial) int {
	if !s.limits.allowPaging(t.Figures) {
		return 1
	}
	// A change must not owe its short delays to the luck of this history.
	if t.plan.timersChanged() > 0 && slices.ContainsFunc(t.plan, s.holdsTooLong) {
		return 1
	}
	return 0
}

func (s *search) holdsTooLong(e edit) bool {
	return s.opts.MaxDelay != nil && slices.Max(e.values(maxHold)) > *s.opts.MaxDelay
}

// compare puts the better trial first. Of those with equal pages, the current
// setting wins by changing least.
func (s *search) compare(a, b *Trial) int {
	return cmp.Or(
		cmp.Compare(s.excess(a), s.excess(b)),
		cmp.Compare(s.limits.overrun(a.Figures), s.limits.overrun(b.Figures)),
		a.compareSent(b.Figures),
		cmp.Compare(a.plan.timersChanged(), b.plan.timersChanged()),
		cmp.Compare(a.Unpaged, b.Unpaged),
		cmp.Compare(a.LongestDelay, b.LongestDelay),
		cmp.Compare(a.NeverNamed, b.NeverNamed),
		cmp.Compare(a.LongestUnnamed, b.LongestUnnamed),
		cmp.Compare(a.ClearHours, b.ClearHours),
		slices.Compare(a.setting[:], b.setting[:]),
	)
}

func (s *search) result(current, best *Trial) Result {
	current.IsCurrent, best.IsRecommended = true, true
	slices.SortStableFunc(s.trials, func(a, b *Trial) int { return cmp.Or(a.compareSent(b.Figures), s.compare(a, b)) })
	r := Result{Name: s.rule.name(), Limits: s.limits, lines: s.lines(best.plan)}
	for _, t := range s.trials {
		t.Within = s.excess(t) == 0 && s.limits.allow(t.Figures)
		if t.setting[wait] != keep {
			t.Within = s.opts.allow(t.Figures)
		}
		r.Trials = append(r.Trials, *t)
	}
	r.Current, r.Recommended = *current, *best

	if !current.Within {
		r.Notes = append(r.Notes, "The current setting is outside the limits.")
	}
	if !best.Within {
		r.Notes = append(r.Notes, "No setting that was tried is within them. This one names new members soonest.")
	}
	if len(s.rule.values) > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("These %d rules share incidents, so they are tuned as one.", len(s.rule.values)))
	}
	for _, e := range best.plan {
		if s.protects(e) {
			r.Notes = append(r.Notes, "A strict route leads to "+e.destination+", so only a wait may be raised there.")
		}
		if s.holdsTooLong(e) {
			r.Notes = append(r.Notes, e.destination+" keeps a max_hold above the delay allowed, which no page in this history waited for.")
		}
		if value := slices.Min(e.values(resolveAfter)); value <= s.opts.GroupInterval {
			r.Notes = append(r.Notes, fmt.Sprintf("%s keeps resolve_after: %s, which is not above a group_interval of %s: a flapping alert can close between two webhooks.",
				e.destination, model.Duration(value), model.Duration(s.opts.GroupInterval)))
		}
	}
	return r
}
