package incident

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/notification"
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

	// The entries of the hygiene rules: see hygiene.go.
	Drop      hygiene.Drop
	Reentries hygiene.Entries
	Sighting  hygiene.Sighting

	Acknowledged          Acknowledged
	parkedAcknowledgement Acknowledged // see restoreParked
	actions               actions

	// Storm is nil unless the incident is one.
	Storm       *Storm
	openings    *openings    // nil unless the record only counts those
	clearedFrom []BeatSource // where this episode's cleared members came from

	memberSet
	lead     lead
	timeline timeline
	figures  figures

	peak        routing.Severity // of the latest episode
	latestStart time.Time        // among its alerts
	sequence    uint64           // of outbox items
	description string           // an encoded dictionary, which a repeat never reads
	decoded     *dictionary      // its cache
	parked      []Lane           // see restoreLane
	detached    bool             // see Detach
	gone        bool             // see Gone; not stored
	unknown     wire.Unknown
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
	if len(inc.counts) == 0 {
		return inc.peak
	}
	var highest routing.Severity
	for _, c := range inc.counts {
		highest = max(highest, c.level)
	}
	return highest
}

// Firing counts the members that fire.
func (inc *Incident) Firing() int {
	total := 0
	for _, c := range inc.counts {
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
	return len(inc.counts) > 0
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

// Holds reports whether one of some loaded members belongs to the episode under way.
func (inc *Incident) Holds(ids ...MemberID) bool {
	return slices.ContainsFunc(ids, func(id MemberID) bool {
		m := inc.byID[id]
		return m != nil && slices.ContainsFunc(m.alerts, func(alert memberAlert) bool {
			return alert.firing() || alert.everFired() && !inc.betweenEpisodes() && !alert.clearedAt.Before(inc.Since)
		})
	})
}

// Undelivered reports whether an outbox holds anything.
func (inc *Incident) Undelivered() bool {
	return slices.ContainsFunc(inc.Lanes, func(l Lane) bool { return len(l.Outbox.Items) > 0 })
}

// Env is all that a step knows beside the incident: the configuration in force,
// and the health of what surrounds it. It is never modified once in use.
type Env struct {
	Router       Router
	Destinations map[string]Destination
	Retention    time.Duration
	// Reports has episodes leave rows for the report.
	Reports bool
	// Replay has every destination take its notifications at once, and
	// forgets an incident as soon as no decision depends on it.
	Replay     bool
	MaxMembers int
	Hygiene    hygiene.Rules
	Heartbeats []Heartbeat
	// SilentUntil has the sources whose heartbeat has been missing, with the time at
	// which it came back. That is zero while it is still missing.
	SilentUntil map[BeatSource]time.Time
	// DropsFull says that the list of drops takes no more entries.
	DropsFull bool

	// OnJournal says that the state is one replica's partial view during an
	// outage of the store. Nothing is then closed, lowered or forgotten.
	OnJournal bool
	// InOutage says that the store is away, or only just back.
	InOutage bool
	// OutageEnd is when the store last came back. Other replicas may still hold
	// alerts from before then, so closing waits for resolve_after from it, up to a cap.
	OutageEnd time.Time
}

// Router decides an alert's level and destinations; *routing.Router is one.
type Router interface {
	SeverityLabel() model.LabelName
	Severity(model.LabelSet) routing.Severity
	KnowsSeverity(value string) bool
	ByReceiver() bool
	RouteVia(routing.Via, model.LabelSet, routing.Severity) []routing.Target
}

// Destination is how a destination behaves.
type Destination struct {
	// Place is a hash of where it leads, or empty while that is unknown.
	Place string
	notification.Traits
	// Escalation overrides the route's, unless empty.
	Escalation routing.Escalation

	Fallback      string
	FallbackAfter time.Duration
	// FailingSince is when the current run of failed attempts began, whichever
	// incident they were for.
	FailingSince time.Time
}
