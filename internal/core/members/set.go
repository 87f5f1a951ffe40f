package members

import (
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// Set is the members of one incident: the header's account of all of them, and the few that are loaded.
type Set struct {
	// HeardAt is when a firing alert was last stored.
	HeardAt     time.Time
	reportedAt  time.Time
	latestStart time.Time // among the alerts
	sequence    uint64    // of the members that have joined an open lane
	description string    // an encoded dictionary, which a repeat never reads

	routes   []route
	counts   []memberCount
	overflow []member  // stand for the alerts past Env.MaxMembers
	stored   int       // members in the store, cleared ones included
	sweepAt  time.Time // no member expires before it
	sample   *sample   // nil unless it is Large
	lead     lead
	heard    []Heard // for the members that have not been stored since

	// The rest is not stored.
	members []*member // the loaded ones
	byID    map[ID]*member
	decoded *dictionary // a cache of description
	swept   bool        // every member has been recounted since the last Settle
}

// Stored counts the members in the store, cleared ones included.
func (s *Set) Stored() int { return s.stored }

// Sequence counts the members that have joined an open lane.
func (s *Set) Sequence() uint64 { return s.sequence }

// ReportedAt is when an alert was last heard of, firing or resolved.
func (s *Set) ReportedAt() time.Time { return s.reportedAt }

// LatestStart is the latest startsAt among the alerts.
func (s *Set) LatestStart() time.Time { return s.latestStart }

// Env is all that a change to the members depends on, beside the Set.
type Env struct {
	Now        time.Time
	Router     Router
	Lanes      Lanes
	MaxMembers int
	Answers    []Answer
	// CutOff says that the Set is a scratch copy, during an outage of the store.
	// UnsureUntil is until when the store may have lacked facts that a journal held.
	CutOff      bool
	UnsureUntil time.Time
	// Storm says that the members are folded incidents.
	Storm bool
	// Dropped says that a drop rule keeps every firing alert from the incident.
	Dropped bool
	// WantsNotes and WantsCleared ask for those fields of Changes, which are costly to fill.
	WantsNotes, WantsCleared bool
}

// Router decides an alert's level and destinations; *routing.Router is one.
type Router interface {
	SeverityLabel() model.LabelName
	Severity(model.LabelSet) routing.Severity
	KnowsSeverity(value string) bool
	ByReceiver() bool
	RouteVia(routing.Via, model.LabelSet, routing.Severity) []routing.Target
}

// Lanes shows the incident's lanes.
type Lanes interface {
	// Lane is closed, and not held, for a destination that has none.
	Lane(destination string) Lane
	// MessageCuts returns the times since which a message may count what is new or has cleared.
	MessageCuts() []time.Time
}

// Lane is what members need to know of one.
type Lane struct {
	Open     bool
	Held     bool // even if the hold has lapsed
	OpenedAt time.Time
	// Told is the Sequence up to which the destination has been told of members.
	Told uint64
	// Escalation overrides the route's, unless empty.
	Escalation routing.Escalation
	// Removed says that the destination is no longer configured.
	Removed bool
}

// Changes is what a change to the members means for the rest of the incident.
type Changes struct {
	// Lanes are to be applied in order.
	Lanes []LaneChange
	// Noteworthy says that there is a fact for the journal, whether or not Notes was asked for.
	Noteworthy bool
	Notes      []fact.Note
	// Peak is the highest severity at which a changed member has fired.
	Peak routing.Severity
	// Restarted says that a known alert has a later start.
	Restarted bool
	Started   []Started
	// Cleared has the labels of the members that stopped.
	Cleared []model.LabelSet
}

// Started is an alert that began to fire.
type Started struct {
	Labels model.LabelSet
	route  route
}

// Destinations yields where it was routed.
func (a Started) Destinations(yield func(string) bool) {
	for i := range a.route.targets {
		if !yield(a.route.targets[i].Destination) {
			return
		}
	}
}

// LaneChange is what one member has done to one lane.
type LaneChange struct {
	Destination string
	Effect      Effect
}

// Effect is a set of flags.
type Effect uint8

// Only Routed and Began call for a lane where there is none.
const (
	Routed     Effect = 1 << iota // a member that has changed fires there
	Began                         // an alert with a start that was not known is routed there
	Reworded                      // a member that was there has changed
	News                          // the member is new there, or has started again
	Counted                       // news_after has judged that news
	Untold                        // one more member that the destination has not been told of
	UntoldLeft                    // one such member fewer
	Outgrown                      // an escalation took the member elsewhere
)

// edit is one change to a Set under way. It ends with recountChanged.
type edit struct {
	*Set
	Env
	out Changes
}

func (e *edit) due(timer time.Time) bool { return when.Due(timer, e.Now) }

func (e *edit) isOpen(destination string) bool { return e.Lanes.Lane(destination).Open }

func (e *edit) tell(destination string, effect Effect) {
	e.out.Lanes = append(e.out.Lanes, LaneChange{destination, effect})
}

// Settle ends a step, once the lanes have decided: it brings the lead and the sample up
// to date. A Set that is not sampled is read whole however large it is.
func (s *Set) Settle(env Env, sampled bool) {
	e := edit{Set: s, Env: env}
	e.followLead()
	e.keepSample(sampled)
	s.swept = false
}
