// Package storm carries the messages of folding between incidents, the counts of
// their openings, and storms. Package incident decides; its fold.go has the protocol.
package storm

import (
	"cmp"
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/outage"
)

const (
	batchSize = 256
	// maxCounts allows for two storm pages that refuse, and for the next filling up.
	maxCounts = 4
	// maxBacklog is worked off well before an opening would go out as itself.
	maxBacklog = 4 * batchSize
)

// Folder works on the incidents that this replica has changed, in the store or, during an outage,
// in the scratch store. What a replica leaves unfinished has a timer, which shows it to the others.
type Folder struct {
	stores   *outage.Stores
	carriers []*carrier // one for each ledger
	added    chan struct{}
	folded   *prometheus.CounterVec
	storms   prometheus.Counter
}

// NewFolder watches stores that are not yet in use.
func NewFolder(stores *outage.Stores, reg prometheus.Registerer) *Folder {
	with := promauto.With(reg)
	f := &Folder{
		stores: stores, added: make(chan struct{}, 1),
		folded: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_folded_total", Help: "Openings that a storm took in their place.",
		}, []string{"destination"}),
		storms: with.NewCounter(prometheus.CounterOpts{Name: "alertgate_storms_total", Help: "Storms announced, once for each destination."}),
	}
	for _, l := range stores.Ledgers() {
		c := &carrier{l, newQueue(f.added)}
		f.carriers = append(f.carriers, c)
		l.Watch(func(change *ledger.Change) { f.notice(c, change) })
	}
	return f
}

// active returns the carrier of the ledger that decides now. The scratch store is emptied
// piece by piece once the store is back, and its incidents would find their storms gone.
func (f *Folder) active() *carrier {
	if f.stores.StoreUp() {
		return f.carriers[0]
	}
	return f.carriers[1]
}

// AddSeries creates a destination's series at zero, so that increase() sees its first storm.
func (f *Folder) AddSeries(destination string) { f.folded.WithLabelValues(destination) }

func (f *Folder) notice(c *carrier, change *ledger.Change) {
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
		c.waiting.add(inc.FoldGroup(), ledger.Lookup{Fingerprint: inc.Fingerprint, Needs: incident.Needs{All: work == incident.ReadMembers, Large: inc.Large()}})
	}
}

// Run folds until ctx ends.
func (f *Folder) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.added:
			_ = f.RunOnce(ctx) // the ledger reports a failing store, and the timers bring the work back
		}
	}
}

// Waiting reports whether RunOnce has anything to do.
func (f *Folder) Waiting() bool { return f.active().waiting.len() > 0 }

// KeepUp has a caller that has just opened incidents fold as many, if there is a backlog.
// Opening is quicker than folding, so a flood would otherwise outrun its storm.
func (f *Folder) KeepUp(ctx context.Context, opened int) {
	for c := f.active(); opened > 0 && c.waiting.len() > maxBacklog; opened -= batchSize {
		if c.fold(ctx, c.waiting.take(min(opened, batchSize))) != nil {
			return // as in Run
		}
	}
}

// RunOnce works until nothing is waiting.
func (f *Folder) RunOnce(ctx context.Context) error {
	var failed error
	for c := f.active(); c.waiting.len() > 0 && ctx.Err() == nil; c = f.active() {
		failed = cmp.Or(failed, c.fold(ctx, c.waiting.take(batchSize)))
	}
	return failed
}
