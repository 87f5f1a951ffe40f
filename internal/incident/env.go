package incident

import (
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/routing"
)

// Env is all that a step knows beside the incident: the configuration in force,
// and the health of what surrounds it. It is never modified once in use.
type Env struct {
	Router       Router
	Destinations map[string]Destination
	Retention    time.Duration
	// Rehearsal has every destination take its notifications at once, and
	// forgets an incident as soon as no decision depends on it.
	Rehearsal  bool
	MaxMembers int
	Hygiene    hygiene.Rules
	// DropsFull says that the list of drops takes no more entries.
	DropsFull bool

	// Provisional says that the state is one replica's partial view during an
	// outage of the store. Nothing is then closed, lowered or forgotten.
	Provisional bool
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
	Route(model.LabelSet, routing.Severity) []routing.Target
}

// Destination is how a destination behaves.
type Destination struct {
	// Place is a hash of where it leads, or empty while that is unknown.
	Place string
	// Keyed says that it merges events by key, in no promised order, and takes
	// a limited number for one incident, as PagerDuty does.
	Keyed bool
	// Edits says that it can rewrite its opening message.
	Edits bool
	// Feed says that it is a stream of messages, in which nothing stays open.
	Feed bool
	// Escalation overrides the route's, unless empty.
	Escalation routing.Escalation

	Fallback      string
	FallbackAfter time.Duration
	// FailingSince is when the current run of failed attempts began, whichever
	// incident they were for.
	FailingSince time.Time
}
