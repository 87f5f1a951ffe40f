package lane

import (
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/routing"
)

// Demand is all that a lane goes by in one step.
type Demand struct {
	policy.Want
	Now time.Time
	// Since is when the want began, if that was before this step.
	Since time.Time
	// NotBefore holds the lane back, whatever its cooldown.
	NotBefore time.Time
	// Urgent lifts the cooldown.
	Urgent bool
	// Reopens has a rise in severity close the lane and open it anew.
	Reopens bool

	// Heard says that a firing alert has just been routed here.
	Heard bool
	// Restarted says that a member is new or has started again, and that News has not counted it.
	Restarted bool
	// Sequence is the incident's count of members that have joined. See News.
	Sequence uint64

	// Ending is why members are leaving. If they have Moved, a lane that nothing wants closes at once.
	Ending, Moved notification.Ending
	Caution       Caution

	// Page says how far the lane's last opening or escalation has got.
	Page PageState
}

// PageState is how far a page has got.
type PageState uint8

// A page that is Waiting has yet to be worded, and one that is UnderWay has been.
const (
	Delivered PageState = iota
	Waiting
	UnderWay
)

// Decision is one thing that a lane has decided.
type Decision struct {
	Kind            Kind
	Level, Previous routing.Severity
	// Until is the end of a hold or a recovery. Fresh says that the hold has just begun.
	Until time.Time
	Fresh bool
	// Ending is for Closes.
	Ending notification.Ending
	// SpreadFrom is the size at the last page.
	SpreadFrom int
	// NewsSince is the announcement before this one.
	NewsSince time.Time
	// WasHeld says that a page had a hold, which lasted for Duration. For a flap that is the calm now needed.
	WasHeld  bool
	Duration time.Duration
}

// Kind is a kind of Decision.
type Kind uint8

// The first six are announcements.
const (
	Opens Kind = iota + 1
	Escalates
	Spreads
	Reminds
	RemindsOfRestart
	RemindsOfMembers
	Closes
	Lowers
	Waits // for Demand.NotBefore
	Holds // for the cooldown
	HoldLapses
	Recovers
	Returns
	Flaps
	Dips
)
