package replay

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

type laneID struct {
	fingerprint fingerprint.Fingerprint
	destination string
}

// fold is a page that a storm took, until the storm's next notification.
type fold struct {
	lane  laneID
	since time.Time
	// late says that the storm had already been announced.
	late bool
}

// folds follows folded pages until a notification names them.
type folds struct {
	naming  *Naming
	byLane  map[laneID]*fold
	byStorm map[fingerprint.Fingerprint][]*fold
}

func newFolds(naming *Naming) folds {
	return folds{naming, map[laneID]*fold{}, map[fingerprint.Fingerprint][]*fold{}}
}

func (f folds) watch(at time.Time, change *ledger.Change) {
	inc := change.Incident
	if inc.Storm != nil {
		f.watchStorm(at, change)
		return
	}
	for i := range change.Steps {
		step := &change.Steps[i]
		event, _ := step.Event.(incident.Answered)
		for _, destination := range step.Folded {
			next := &fold{lane: laneID{inc.Fingerprint, destination}, since: at, late: event.Answer == incident.InSentStorm}
			f.end(at, f.byLane[next.lane], false)
			f.byLane[next.lane], f.byStorm[event.Report.Storm] = next, append(f.byStorm[event.Report.Storm], next)
		}
	}
	for _, lane := range inc.Lanes {
		switch waiting := f.byLane[laneID{inc.Fingerprint, lane.Destination}]; {
		case waiting == nil:
		case lane.Open() && !lane.Folded(): // it is announced as itself
			f.end(at, waiting, true)
		case waiting.late && inc.Firing() == 0: // a reminder names only what fires
			f.end(at, waiting, false)
		}
	}
}

func (f folds) watchStorm(at time.Time, change *ledger.Change) {
	storm := change.Incident
	named := slices.ContainsFunc(storm.Lanes, func(l *incident.Lane) bool { return announces(change, l.Destination) })
	if named || isOver(storm) {
		for _, waiting := range f.byStorm[storm.Fingerprint] {
			f.end(at, waiting, named)
		}
		delete(f.byStorm, storm.Fingerprint)
	}
}

// isOver reports whether a storm has nothing left to announce.
func isOver(storm *incident.Incident) bool {
	return storm.Firing() == 0 && !slices.ContainsFunc(storm.Lanes, func(l *incident.Lane) bool { return l.State() == incident.StateHeld })
}

// end ignores a fold that has ended already.
func (f folds) end(at time.Time, waiting *fold, named bool) {
	if waiting == nil || f.byLane[waiting.lane] != waiting {
		return
	}
	delete(f.byLane, waiting.lane)
	f.naming.count(at.Sub(waiting.since), named)
}

// leavesAlone reports whether a step sends a folded page as itself, because no other came.
func leavesAlone(event incident.Event) bool {
	answered, ok := event.(incident.Answered)
	return ok && answered.Answer == incident.Alone
}
