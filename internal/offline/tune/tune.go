// Package tune looks for the timers that would have paged least on past
// alerts. Each candidate is written out as YAML, loaded, and run through the
// production gate, so the figures are those of the config that is printed.
package tune

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/alertgate/alertgate/internal/offline/history"
)

// Options say what may be traded for fewer pages.
type Options struct {
	// RuleLabel names the label whose values are tuned apart.
	RuleLabel model.LabelName
	// MaxDelay and MaxUnpaged bound each rule. Nil means no worse than now.
	MaxDelay   *time.Duration
	MaxUnpaged *int
	// MaxUnnamed bounds the wait of a new member. Nil means no worse than now.
	MaxUnnamed *time.Duration
	// MaxFlapping is the longest max_resolve_after that is tried.
	MaxFlapping time.Duration
	// MaxResolveAfter and MaxCooldown are the longest values that are tried.
	MaxResolveAfter, MaxCooldown time.Duration
	// GroupInterval is Alertmanager's. Only a longer resolve_after or wait is tried.
	GroupInterval time.Duration
	// MaxWait is the longest wait at pagers that is tried. With zero, none is recommended.
	MaxWait time.Duration
	// HeldBack is the share of the history's time, at its end, that is reported and not chosen on.
	HeldBack float64
	// RelaxStrict lets the timers of strict routes grow too.
	RelaxStrict bool
	// Searching, unless nil, is called once the history is read and the slow part begins.
	Searching func()
}

// Report is the outcome of a search.
type Report struct {
	Alerts int
	// What came after Split had no part in the choice, nor in the figures of Rules and RootTrials.
	From, Split, To time.Time
	// Rules has those with the most pages first.
	Rules []Result
	// Change is of the whole history, and Rest of what came after Split, replayed alone.
	Change
	Rest Change
	// RootTrials has the settings of storm and spread that were tried, and Notes is about those.
	RootTrials []RootTrial
	Notes      []string
	// Config is the whole file with the recommendations, inline secrets included.
	// Overrides is the section of those alone, and empty if there are none.
	Config, Overrides string
}

// Change is what the recommendations do to some of the history.
type Change struct{ Current, Recommended Figures }

// Result is what was found for one rule.
type Result struct {
	// Name is fit to be shown.
	Name                 string
	Limits               Limits
	Current, Recommended Trial
	// Trials has every setting that was tried, those with the fewest pages first.
	Trials []Trial
	Notes  []string

	lines string
}

// Run reads the history once, and searches for each rule's best setting.
func Run(ctx context.Context, doc *Document, source history.Source, opts Options) (*Report, error) {
	past, err := collect(ctx, source, doc, opts, maxAlerts)
	if err != nil {
		return nil, err
	}
	if opts.Searching != nil {
		opts.Searching()
	}
	report := &Report{
		Alerts: past.alerts, From: past.entries[0].At, Split: past.chosenOn[len(past.chosenOn)-1].At, To: past.entries[len(past.entries)-1].At,
		Rules: make([]Result, len(past.rules)),
	}

	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	group, searching := errgroup.WithContext(ctx)
	group.SetLimit(cap(cores))
	for i, rule := range past.rules {
		group.Go(func() (err error) {
			s := search{doc: doc, rule: rule, opts: opts, cores: cores}
			report.Rules[i], err = s.run(searching)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	slices.SortStableFunc(report.Rules, func(a, b Result) int { return b.Current.compareSent(a.Current.Figures) })
	var lines string
	for _, r := range report.Rules {
		lines += r.lines
	}
	whole, err := rootSearch{doc, past, opts, lines}.run(ctx, report)
	if err != nil {
		return nil, err
	}
	if lines += whole.lines(); lines != "" {
		report.Overrides = section(lines)
	}
	file, err := doc.with(lines)
	if err != nil {
		return nil, err
	}
	report.Config = string(file)
	return report, doc.measure(ctx, opts,
		run{&report.Current, "", past.entries}, run{&report.Recommended, lines, past.entries},
		run{&report.Rest.Current, "", past.rest}, run{&report.Rest.Recommended, lines, past.rest})
}
