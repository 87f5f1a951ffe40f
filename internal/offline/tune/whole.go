package tune

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/routing"
)

// rootEdit changes the root route, for all rules at once. The zero value changes nothing.
type rootEdit struct {
	stormWindow time.Duration
	spread      bool
}

func (e rootEdit) applyTo(root *yaml.Node) {
	section := func(key string) *yaml.Node {
		node := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
		if own := get(root, key); own != nil && own.Kind == yaml.MappingNode {
			node = bare(own)
		}
		set(root, key, node)
		return node
	}
	if e.stormWindow > 0 {
		set(section("storm"), "window", scalar(model.Duration(e.stormWindow).String()))
	}
	if e.spread {
		section("spread")
	}
}

// RootTrial is a setting of the root route, tried on the whole history with each
// rule's recommended timers.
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
	edits []edit
}

// candidates begins with no change. Nothing is ever turned off.
func (s rootSearch) candidates() []rootEdit {
	edits := []rootEdit{{}}
	for _, window := range []time.Duration{config.DefaultStorm.Window, 15 * time.Minute} {
		// A child may refer to the section by its anchor.
		if window > s.doc.root.Storm.Window && !s.doc.anchored("storm") {
			edits = append(edits, rootEdit{stormWindow: window})
		}
	}
	if s.doc.root.Spread.Factor == 0 && !s.doc.anchored("spread") {
		edits = append(edits, rootEdit{spread: true})
	}
	return edits
}

// run fills in the report's totals, and returns the best edit.
func (s rootSearch) run(ctx context.Context, report *Report) (rootEdit, error) {
	trials, err := s.try(ctx, report)
	if err != nil {
		return rootEdit{}, err
	}
	limits := s.doc.limits(report.Current, s.opts)
	// Each rule has kept within its own limits, so only a further loss counts here.
	base := trials[0].Figures
	limits.Delay, limits.Unpaged, limits.NeverNamed = max(limits.Delay, base.LongestDelay), base.Unpaged, max(limits.NeverNamed, base.NeverNamed)
	strict := !s.opts.RelaxStrict && slices.ContainsFunc(s.past.rules, func(r *rule) bool {
		return slices.ContainsFunc(r.routes, func(m routing.Match) bool { return s.doc.strict(m) })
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
	report.Recommended, report.RootTrials = best.Figures, trials
	return best.edit, nil
}

func (s rootSearch) try(ctx context.Context, report *Report) ([]RootTrial, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	replay := func(into *Figures, root rootEdit, edits []edit) {
		group.Go(func() error {
			cfg, err := s.doc.load(root, edits)
			if err == nil {
				*into, err = measure(ctx, *cfg, s.past.entries)
			}
			return err
		})
	}
	replay(&report.Current, rootEdit{}, nil)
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
		replay(&trials[i].Figures, e, s.edits)
	}
	return trials, group.Wait()
}
