// Package incident is the lifecycle of one fingerprint, as a function of state,
// event and time. It does no I/O and reads no clock, so live traffic, an outage
// and a replay all run the same code.
//
// An Incident is a small header and only those members that an event touches.
// The caller loads what Event.Needs names, calls Step, and commits Changes as
// one write. Notifications wait in the header's outboxes, so the cooldown and
// the notification that it allows cannot be stored apart.
package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// Incident is the state of one fingerprint.
type Incident struct {
	Fingerprint fingerprint.Fingerprint

	FirstSeen time.Time // zero while only resolves have been heard
	Since     time.Time // start of the latest episode
	HeardAt   time.Time
	EndedAt   time.Time // zero while anything fires, is open or is undelivered
	WakeAt    time.Time // the next timer, or zero

	Lanes  []Lane
	Losses []Loss

	Drop     hygiene.Drop
	Entries  hygiene.Entries
	Sighting hygiene.Sighting

	peak        routing.Severity // of the latest episode
	latestStart time.Time
	sweepAt     time.Time // no member expires before it
	sequence    uint64    // of outbox items
	about       string    // encoded; a repeat never reads it
	routes      []route
	cohorts     []cohort
	surplus     []member // stand for the alerts past Env.MaxMembers
	stored      int      // members in the store, cleared ones included
	latest      Entry    // the timeline's open end, which repeats are folded into
	expected    int      // members that the store had before it lost some
	parked      []Lane   // open before that loss, and waiting for their members
	detached    bool     // see Detach
	unknown     wire.Unknown

	// The rest is not stored.
	members  []*member // the loaded ones
	byID     map[MemberID]*member
	timeline []Entry // loaded entries, and then those archived since
	unsaved  int     // how many of them are new
	gone     bool
	words    *dictionary
}

// New returns an incident that nothing has happened to.
func New(fp fingerprint.Fingerprint) *Incident { return &Incident{Fingerprint: fp} }

// State summarises an incident or a lane.
type State string

// An incident is in the first of these states that one of its lanes is in.
const (
	StateOpen       State = "open"
	StateHeld       State = "held"
	StateRecovering State = "recovering"
	StateClosed     State = "closed"
)

// States lists every State, the most urgent first.
var States = []State{StateOpen, StateHeld, StateRecovering, StateClosed}

// State returns the most urgent state among the lanes.
func (inc *Incident) State() State {
	for _, state := range States {
		for i := range inc.Lanes {
			if inc.Lanes[i].State() == state {
				return state
			}
		}
	}
	return StateClosed
}

// Severity is the highest among the firing members or, when none fires, the
// highest that the latest episode reached.
func (inc *Incident) Severity() routing.Severity {
	if len(inc.cohorts) == 0 {
		return inc.peak
	}
	var highest routing.Severity
	for _, c := range inc.cohorts {
		highest = max(highest, c.level)
	}
	return highest
}

// Firing counts the members that fire.
func (inc *Incident) Firing() int {
	total := 0
	for _, c := range inc.cohorts {
		total += c.count
	}
	return total
}

// Active reports whether a member fires or a lane has anything left to do.
func (inc *Incident) Active() bool {
	for i := range inc.Lanes {
		if !inc.Lanes[i].idle() {
			return true
		}
	}
	return len(inc.cohorts) > 0
}

// Lane returns the lane to a destination, or nil.
func (inc *Incident) Lane(destination string) *Lane {
	for i := range inc.Lanes {
		if inc.Lanes[i].Destination == destination {
			return &inc.Lanes[i]
		}
	}
	return nil
}

// laneFor adds the lane if need be, which invalidates pointers to the others.
func (inc *Incident) laneFor(destination string) *Lane {
	if lane := inc.Lane(destination); lane != nil {
		return lane
	}
	inc.Lanes = append(inc.Lanes, Lane{Destination: destination})
	return &inc.Lanes[len(inc.Lanes)-1]
}

// earliest and latest treat the zero time as "none".
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Holds reports whether a loaded member belongs to the episode under way.
func (inc *Incident) Holds(id MemberID) bool {
	m := inc.byID[id]
	return m != nil && slices.ContainsFunc(m.signals, func(sig signal) bool {
		return sig.firing() || sig.everFired() && !inc.quiet() && !sig.clearedAt.Before(inc.Since)
	})
}

// Undelivered reports whether an outbox holds anything.
func (inc *Incident) Undelivered() bool {
	return slices.ContainsFunc(inc.Lanes, func(l Lane) bool { return len(l.Outbox) > 0 })
}
