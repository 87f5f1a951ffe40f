// Package storm carries the messages of folding between incidents, the counts of
// their openings, and storms. Package incident decides; its fold.go has the protocol.
package storm

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/notification"
)

const (
	batchSize = 256
	// maxCounts allows for a storm that refuses, and for its successor filling up.
	maxCounts = 3
	// maxBacklog is worked off well before an opening would go out as itself.
	maxBacklog = 4 * batchSize
)

// Folder works on the incidents that this replica has changed. What a replica leaves
// unfinished has a timer, which shows it to the others.
type Folder struct {
	ledger  *ledger.Ledger
	waiting *queue
	folded  *prometheus.CounterVec
	storms  prometheus.Counter
}

// NewFolder watches a ledger that is not yet in use.
func NewFolder(l *ledger.Ledger, reg prometheus.Registerer) *Folder {
	with := promauto.With(reg)
	f := &Folder{
		ledger: l, waiting: newQueue(),
		folded: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_folded_total", Help: "Openings that a storm took in their place.",
		}, []string{"destination"}),
		storms: with.NewCounter(prometheus.CounterOpts{Name: "alertgate_storms_total", Help: "Storms announced, once for each destination."}),
	}
	l.Watch(f.notice)
	return f
}

// AddSeries creates a destination's series at zero, so that increase() sees its first storm.
func (f *Folder) AddSeries(destination string) { f.folded.WithLabelValues(destination) }

func (f *Folder) notice(change *ledger.Change) {
	inc, work := change.Incident, change.Incident.FoldWork()
	for i := range change.Steps {
		if change.Steps[i].RollCallDue {
			work = incident.ReadMembers
		}
		for _, destination := range change.Steps[i].Folded {
			f.folded.WithLabelValues(destination).Inc()
		}
		for _, queued := range change.Steps[i].Queued {
			if inc.Storm != nil && queued.Kind == notification.Open {
				f.storms.Inc()
			}
		}
	}
	if work != incident.NoFoldWork && !inc.Gone() {
		f.waiting.add(inc.FoldGroup(), ledger.Lookup{Fingerprint: inc.Fingerprint, Needs: incident.Needs{All: work == incident.ReadMembers, Large: inc.Large()}})
	}
}

// Run folds until ctx ends.
func (f *Folder) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.waiting.added:
			_ = f.RunOnce(ctx) // the ledger reports a failing store, and the timers bring the work back
		}
	}
}

// Waiting reports whether RunOnce has anything to do.
func (f *Folder) Waiting() bool { return f.waiting.len() > 0 }

// KeepUp has a caller that has just opened incidents fold as many, if there is a backlog.
// Opening is quicker than folding, so a flood would otherwise outrun its storm.
func (f *Folder) KeepUp(ctx context.Context, opened int) {
	for ; opened > 0 && f.waiting.len() > maxBacklog; opened -= batchSize {
		if f.fold(ctx, f.waiting.take(min(opened, batchSize))) != nil {
			return // as in Run
		}
	}
}

// RunOnce works until nothing is waiting.
func (f *Folder) RunOnce(ctx context.Context) error {
	var failed error
	for batch := f.waiting.take(batchSize); len(batch) > 0 && ctx.Err() == nil; batch = f.waiting.take(batchSize) {
		failed = cmp.Or(failed, f.fold(ctx, batch))
	}
	return failed
}

// read takes of a large incident only the members that its openings need.
func (f *Folder) read(ctx context.Context, batch []ledger.Lookup) ([]*incident.Incident, error) {
	lookups := slices.Clone(batch)
	for i := range lookups {
		if lookups[i].Large {
			lookups[i].Needs = incident.Needs{}
		}
	}
	incidents, err := f.ledger.Read(ctx, lookups...)
	for i := 0; err == nil && i < len(batch); i++ {
		if batch[i].All && batch[i].Large {
			lookups[i].Needs, _ = incidents[i].OpeningsNeed()
			incidents[i], err = f.ledger.ReadEnough(ctx, lookups[i], (*incident.Incident).OpeningsNeed)
		}
	}
	return incidents, err
}

func (f *Folder) fold(ctx context.Context, batch []ledger.Lookup) error {
	incidents, err := f.read(ctx, batch)
	if err != nil {
		return err
	}
	var reports []incident.Report
	var openings []incident.CountOpening
	for i, inc := range incidents {
		reports = append(reports, inc.Reports()...)
		// If its members were not read, the change that needs them is still to be noticed.
		if batch[i].All {
			openings = append(openings, inc.Openings(f.ledger.Env())...)
			absent, err := f.callRoll(ctx, inc)
			if err != nil {
				return err
			}
			reports = append(reports, absent...)
		}
	}
	answers, err := f.report(ctx, reports)
	if err != nil {
		return err
	}
	admissions, err := f.admit(ctx, openings)
	if err != nil {
		return err
	}
	_, err = apply(ctx, f.ledger, append(answers, admissions...), func(a incident.Answered) fingerprint.Fingerprint { return a.Report.Incident })
	return err
}

// callRoll has incidents report to their storm. It returns reports in the name of those that know nothing of it.
func (f *Folder) callRoll(ctx context.Context, storm *incident.Incident) (reports []incident.Report, err error) {
	now := f.ledger.Now()
	asks := storm.RollCall(now)
	outcomes, err := apply(ctx, f.ledger, asks, func(a incident.AskForReport) fingerprint.Fingerprint { return a.Incident })
	if err != nil {
		return nil, err
	}
	for i, ask := range asks {
		if report, absent := ask.Absent(&outcomes[i], now); absent {
			reports = append(reports, report)
		}
	}
	return reports, nil
}

func (f *Folder) report(ctx context.Context, reports []incident.Report) ([]incident.Answered, error) {
	outcomes, err := apply(ctx, f.ledger, reports, func(r incident.Report) fingerprint.Fingerprint { return r.Storm })
	if err != nil {
		return nil, err
	}
	answers := make([]incident.Answered, len(reports))
	for i := range reports {
		answers[i] = incident.Answered{Report: reports[i], Answer: outcomes[i].Answer}
	}
	return answers, nil
}

// admit counts openings, and offers storms those that are too many.
func (f *Folder) admit(ctx context.Context, openings []incident.CountOpening) (settled []incident.Answered, err error) {
	for attempt := 1; len(openings) > 0; attempt++ {
		counted, err := apply(ctx, f.ledger, openings, func(o incident.CountOpening) fingerprint.Fingerprint { return o.Counter })
		if err != nil {
			return nil, err
		}
		var offered []incident.CountOpening
		var admissions []incident.Report
		for i, o := range openings {
			if admission := counted[i].Admission; admission.Storm == "" {
				settled = append(settled, incident.Answered{Report: o.Report, Answer: incident.NotInStorm})
			} else {
				o.RefusedBy = admission.Storm
				offered, admissions = append(offered, o), append(admissions, admission)
			}
		}
		answers, err := f.report(ctx, admissions)
		if err != nil {
			return nil, err
		}
		openings = nil
		for i, answer := range answers {
			if answer.Answer.Refuses() && attempt < maxCounts {
				offered[i].Overflow = answer.Answer == incident.Overflow
				openings = append(openings, offered[i])
			} else {
				settled = append(settled, answer)
			}
		}
	}
	return settled, nil
}

func apply[E incident.Event](ctx context.Context, l *ledger.Ledger, events []E, record func(E) fingerprint.Fingerprint) ([]incident.Outcome, error) {
	ops := make([]ledger.Op, len(events))
	for i, event := range events {
		ops[i] = ledger.Op{Fingerprint: record(event), Event: event}
	}
	return l.Apply(ctx, ops...)
}
