package replay

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// Naming says how long new members fired before a notification named them. A new
// member joins an open incident, or is an incident that joins a storm. Each
// destination counts. An edit notifies nobody, so it does not count as naming.
type Naming struct {
	// Late were named by a later notification, and Never ended before one came.
	Late  int `json:"named_late"`
	Never int `json:"never_named"`
	// LongestSeconds is the longest wait of either kind.
	LongestSeconds float64 `json:"longest_unnamed_seconds"`
}

func (n *Naming) count(wait time.Duration, named bool) {
	n.LongestSeconds = max(n.LongestSeconds, wait.Seconds())
	if !named {
		n.Never++
	} else if wait > 0 {
		n.Late++
	}
}

// NameWatch takes Naming from the changes of one Machine.
type NameWatch struct {
	Naming
	incidents map[fingerprint.Fingerprint]map[string]*laneMembers
	folds     folds
}

// laneMembers is what one destination knows of an incident.
type laneMembers struct {
	open    bool
	known   map[members.ID]bool // named, or to be named by the opening
	waiting map[members.ID]newMember
}

type newMember struct {
	since  time.Time
	levels uint // a bit for each severity at which it fires
}

// NewNameWatch starts with no incidents.
func NewNameWatch() *NameWatch {
	w := &NameWatch{incidents: map[fingerprint.Fingerprint]map[string]*laneMembers{}}
	w.folds = newFolds(&w.Naming)
	return w
}

// Watch must see every change.
func (w *NameWatch) Watch(at time.Time, change *ledger.Change) {
	w.folds.watch(at, change)
	inc := change.Incident
	for i := range change.Steps {
		step := &change.Steps[i]
		if event, ok := step.Event.(incident.Alerts); ok && step.Decision != incident.DecisionIgnored {
			for j := range event.Alerts {
				w.hear(at, inc.Fingerprint, &event.Alerts[j])
			}
		}
	}
	lanes := w.incidents[inc.Fingerprint]
	for destination, members := range lanes {
		lane := inc.Lane(destination)
		open := lane != nil && lane.Open()
		switch {
		case !open && members.open, !open && inc.Firing() == 0:
			w.endWaits(at, members, false)
			delete(lanes, destination)
		case inc.Firing() == 0:
			w.endWaits(at, members, false)
		case open && (lane.Folded() || announces(change, destination)):
			w.endWaits(at, members, true)
		}
		members.open = open
	}
	if len(lanes) == 0 {
		delete(w.incidents, inc.Fingerprint)
	}
}

func (w *NameWatch) hear(at time.Time, fp fingerprint.Fingerprint, a *members.Alert) {
	level := uint(1) << a.Level
	if a.Resolved {
		for _, members := range w.incidents[fp] {
			w.resolve(at, members, a.Member, level)
		}
		return
	}
	if a.Untracked {
		return
	}
	for _, target := range a.Targets {
		members := w.lane(fp, target.Destination)
		switch m, waits := members.waiting[a.Member]; {
		case waits:
			members.waiting[a.Member] = newMember{m.since, m.levels | level}
		case !members.open:
			members.known[a.Member] = true
		case !members.known[a.Member]:
			members.waiting[a.Member] = newMember{at, level}
		}
	}
}

func (w *NameWatch) resolve(at time.Time, members *laneMembers, id members.ID, level uint) {
	switch m, waits := members.waiting[id]; {
	case !members.open:
		delete(members.known, id)
	case !waits:
	case m.levels&^level != 0:
		members.waiting[id] = newMember{m.since, m.levels &^ level}
	default:
		w.count(at.Sub(m.since), false)
		delete(members.waiting, id)
	}
}

func (w *NameWatch) lane(fp fingerprint.Fingerprint, destination string) *laneMembers {
	if w.incidents[fp] == nil {
		w.incidents[fp] = map[string]*laneMembers{}
	}
	if w.incidents[fp][destination] == nil {
		w.incidents[fp][destination] = &laneMembers{known: map[members.ID]bool{}, waiting: map[members.ID]newMember{}}
	}
	return w.incidents[fp][destination]
}

func (w *NameWatch) endWaits(at time.Time, members *laneMembers, named bool) {
	for id, m := range members.waiting {
		if w.count(at.Sub(m.since), named); named {
			members.known[id] = true
		}
	}
	clear(members.waiting)
}

// announces reports whether a change sends a destination a message about what fires.
func announces(change *ledger.Change, destination string) bool {
	for i := range change.Steps {
		if slices.ContainsFunc(change.Steps[i].Queued, func(q incident.Queued) bool {
			return q.Destination == destination && !q.Echo && (q.IsPage() || q.Kind == notification.Remind)
		}) {
			return true
		}
	}
	return false
}
