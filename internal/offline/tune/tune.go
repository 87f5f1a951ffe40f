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
	// GroupInterval is Alertmanager's. Only a longer resolve_after is tried.
	GroupInterval time.Duration
	// RelaxStrict lets the timers of strict routes grow too.
	RelaxStrict bool
	// Searching, unless nil, is called once the history is read and the slow part begins.
	Searching func()
}

// Report is the outcome of a search.
type Report struct {
	Alerts   int
	From, To time.Time
	// Rules has those with the most pages first.
	Rules []Result
	// Current and Recommended are of the whole history. Storms can make them less than the sum of the rules.
	Current, Recommended Figures
	// RootTrials has the settings of storm and spread that were tried, and Notes is about those.
	RootTrials []RootTrial
	Notes      []string
	// Config is the whole file with the recommendations, inline secrets included.
	// Route is its route block alone.
	Config, Route string

	currentRoute string
}

// Result is what was found for one rule.
type Result struct {
	// Name is fit to be shown.
	Name                 string
	Limits               Limits
	Current, Recommended Trial
	// Trials has every setting that was tried, those with the fewest pages first.
	Trials []Trial
	Notes  []string

	edits []edit
}

// Changed reports whether the rule's timers should be other than they are.
func (r Result) Changed() bool { return len(r.edits) > 0 }

// Run reads the history once, and searches for each rule's best setting.
func Run(ctx context.Context, doc *Document, source history.Source, opts Options) (*Report, error) {
	past, err := collect(ctx, source, doc.config, opts.RuleLabel, maxAlerts)
	if err != nil {
		return nil, err
	}
	if opts.Searching != nil {
		opts.Searching()
	}
	report := &Report{Alerts: past.alerts, From: past.from, To: past.to, Rules: make([]Result, len(past.rules))}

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
	var edits []edit
	for _, r := range report.Rules {
		edits = append(edits, r.edits...)
	}
	whole, err := rootSearch{doc, past, opts, edits}.run(ctx, report)
	if err != nil {
		return nil, err
	}
	if report.Config, report.Route, err = doc.print(whole, edits); err != nil {
		return nil, err
	}
	if report.currentRoute, err = doc.currentRoute(); err != nil {
		return nil, err
	}
	return report, nil
}
