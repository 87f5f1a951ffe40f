package tune

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/routing"
)

// rootEdit is an override of all rules at once. The zero value changes nothing.
type rootEdit struct {
	stormWindow time.Duration
	spread      bool
}

func (e rootEdit) lines() string {
	switch {
	case e.stormWindow > 0:
		return fmt.Sprintf("  - storm: {window: %s}\n", model.Duration(e.stormWindow))
	case e.spread:
		return "  - spread: true\n"
	}
	return ""
}

// RootTrial is a setting of storm and spread, tried on all rules together with their
// recommended timers.
type RootTrial struct {
	Trial
	// Storm is the window, and Spread the factor. Either may be "off".
	Storm, Spread string

	edit rootEdit
}

// rootSearch tries storm and spread. A storm takes in many rules, so it cannot be judged rule by rule.
type rootSearch struct {
	doc   *Document
	past  *past
	opts  Options
	lines string // of the rules
}

// candidates begins with no change. Nothing is ever turned off, and what some route sets for itself is left alone.
func (s rootSearch) candidates() []rootEdit {
	edits := []rootEdit{{}}
	ownStorm := slices.ContainsFunc(s.doc.config.Policies, func(p routing.Policy) bool { return p.Storm != s.doc.root.Storm })
	anySpread := slices.ContainsFunc(s.doc.config.Policies, func(p routing.Policy) bool { return p.Spread.Factor > 0 })
	for _, window := range []time.Duration{config.DefaultStorm.Window, 15 * time.Minute} {
		if window > s.doc.root.Storm.Window && !ownStorm {
			edits = append(edits, rootEdit{stormWindow: window})
		}
	}
	if !anySpread {
		edits = append(edits, rootEdit{spread: true})
	}
	return edits
}

// run fills in the report's trials, and returns the best edit.
func (s rootSearch) run(ctx context.Context, report *Report) (rootEdit, error) {
	current, trials, err := s.try(ctx)
	if err != nil {
		return rootEdit{}, err
	}
	limits := s.doc.limits(current, s.opts)
	// Each rule has kept within its own limits, so only a further loss counts here.
	base := trials[0].Figures
	limits.Delay, limits.Unpaged, limits.NeverNamed = max(limits.Delay, base.LongestDelay), base.Unpaged, max(limits.NeverNamed, base.NeverNamed)
	strict := !s.opts.RelaxStrict && slices.ContainsFunc(s.past.rules, func(r *rule) bool {
		return slices.ContainsFunc(r.places, func(p *place) bool { return p.strict })
	})

	best, hinted := &trials[0], false
	for i := range trials {
		t := &trials[i]
		t.Within = limits.allow(t.Figures)
		better := cmp.Or(cmp.Compare(limits.overrun(t.Figures), limits.overrun(best.Figures)), t.compareSent(best.Figures)) < 0
		switch {
		case !t.Within || !better:
		case !strict || t.edit.stormWindow == 0:
			best = t
		case !hinted:
			hinted = true
			report.Notes = append(report.Notes, fmt.Sprintf("A storm window of %s would give %s, but delay pages of strict routes. --relax-strict-routes allows that.", t.Storm, t.Sent()))
		}
	}
	// A spread can take the place of a reminder, so any change in the figures shows one.
	if last := &trials[len(trials)-1]; last.edit.spread && last != best && last.Figures != base {
		report.Notes = append(report.Notes, "Some incidents grew to several times their size and woke nobody. With spread: {} on the root they would, which gives "+last.Sent()+".")
	}
	trials[0].IsCurrent, best.IsRecommended = true, true
	report.RootTrials = trials
	return best.edit, nil
}

func (s rootSearch) try(ctx context.Context) (current Figures, _ []RootTrial, _ error) {
	runs := []run{{&current, "", s.past.chosenOn}}
	candidates := s.candidates()
	trials := make([]RootTrial, len(candidates))
	for i, e := range candidates {
		trials[i] = RootTrial{edit: e, Storm: off, Spread: off}
		if window := cmp.Or(e.stormWindow, s.doc.root.Storm.Window); window > 0 {
			trials[i].Storm = model.Duration(window).String()
		}
		if e.spread || s.doc.root.Spread.Factor > 0 {
			trials[i].Spread = fmt.Sprint(cmp.Or(s.doc.root.Spread.Factor, config.DefaultSpread.Factor))
		}
		runs = append(runs, run{&trials[i].Figures, s.lines + e.lines(), s.past.chosenOn})
	}
	err := s.doc.measure(ctx, s.opts, runs...)
	return current, trials, err
}

// run is a replay with more overrides.
type run struct {
	into    *Figures
	lines   string
	entries []history.Entry
}

func (d *Document) measure(ctx context.Context, opts Options, runs ...run) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range runs {
		group.Go(func() error {
			cfg, err := d.load(r.lines)
			if err == nil {
				*r.into, err = measure(ctx, cfg, r.entries, opts.longestWait())
			}
			return err
		})
	}
	return group.Wait()
}
