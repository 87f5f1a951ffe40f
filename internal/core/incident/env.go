package incident

import (
	"time"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// Env is all that a step knows beside the incident: the configuration in force,
// and the health of what surrounds it. It is never modified once in use.
type Env struct {
	Router       members.Router
	Receivers    members.Receivers // needed only to reroute
	Destinations map[string]Destination
	Retention    time.Duration
	// Reports has episodes leave rows for the report.
	Reports bool
	// Offline has every destination take its notifications at once, and
	// forgets an incident as soon as no decision depends on it.
	Offline    bool
	MaxMembers int
	Hygiene    hygiene.Rules
	Heartbeats []Heartbeat
	Causes     CauseRules
	// SilentUntil has the sources whose heartbeat has been missing, with the time at
	// which it came back. That is zero while it is still missing.
	SilentUntil map[BeatSource]time.Time
	// DropsFull says that the list of drops takes no more entries.
	DropsFull bool

	// StoreBorn is when the store was last found empty, if that is known.
	StoreBorn time.Time

	// Journals has steps return their Facts.
	Journals bool
	// CutOff says that the state is one replica's scratch copy, during an outage
	// of the store. Nothing is then closed, lowered or forgotten.
	CutOff bool
	// Scratch tells one replica's scratch store from another's. It is empty for the store.
	Scratch string
	// UnsureUntil is until when the store may have lacked facts that a journal held.
	// Closing waits for resolve_after from then, up to a cap.
	UnsureUntil time.Time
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
