package incident

import (
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// Lane is an incident as one destination knows it.
type Lane struct {
	Destination string
	Policy      routing.Policy
	Severity    routing.Severity // zero while closed

	OpenedAt      time.Time
	NotifiedAt    time.Time
	ClosedAt      time.Time
	CooldownUntil time.Time
	HoldUntil     time.Time // zero unless a rise is held
	UnwantedSince time.Time
	// Fallback is the destination that stands in because this one failed.
	Fallback string

	Outbox  []Item
	Trouble Trouble

	key        keyForm
	place      string
	cooling    routing.Severity // what the running cooldown was started for
	heldSince  time.Time
	lapsedAt   time.Time // when the held rise stopped being one
	lowSince   time.Time
	reassertAt time.Time // the destination may not know that the lane is open
	ending     Ending    // why it became unwanted
	news       bool
	triggers   int
	announced  bool // the destination has taken an opening, and no closing since
	feed       bool // place is a Feed, which may be gone from the configuration
	assumed    bool // open only as far as a replica remembers from before an outage
	standIn    bool // wanted only as the fallback of another lane
	receipt    Receipt
	postedBy   Owner // the attempt that the receipt came from
	lease      lease
	recorded   [2]Owner // the latest deliveries, whose reports may be retried
	echoes     []echo

	announcedAt time.Time // when the latest announcement was delivered
	deferredAt  time.Time // when an outage first put off an improvement that was due

	// In a rollout replicas disagree on place, so it does not go back to
	// formerPlace before settledAt.
	formerPlace string
	settledAt   time.Time

	unknown wire.Unknown

	// The rest is not stored.
	marks  marks
	wanted demand
}

// marks are what happened to a lane in one step.
type marks uint16

const (
	markHeard    marks = 1 << iota // a firing alert was routed to it
	markChanged                    // its message would change
	markNews                       // a new member, or a later start
	markOutgrown                   // a member left it by escalating
	markForced                     // a rise skips the cooldown
	markOpened
	markEscalated
	markReminded
	markClosed
)

func (m marks) has(oneOf marks) bool { return m&oneOf != 0 }

// keyForm is the severity in a lane's key, or zero for the bare fingerprint.
// Keys are derived, not counted, so a lost store doubles no incident.
type keyForm routing.Severity

func (k keyForm) of(fp fingerprint.Fingerprint) string {
	if k == 0 {
		return string(fp)
	}
	return string(fp) + ":" + routing.Severity(k).String()
}

// Key is the name that the lane was last opened under.
func (l *Lane) Key(fp fingerprint.Fingerprint) string { return l.key.of(fp) }

// Open reports whether the destination has been, or will be, told of the incident.
func (l *Lane) Open() bool { return l.Severity != 0 }

// Holding reports whether a rise is waiting for its deadline.
func (l *Lane) Holding() bool { return !l.HoldUntil.IsZero() && l.lapsedAt.IsZero() }

// State summarises the lane.
func (l *Lane) State() State {
	switch {
	case l.Open() && l.UnwantedSince.IsZero():
		return StateOpen
	case l.Open():
		return StateRecovering
	case l.Holding():
		return StateHeld
	}
	return StateClosed
}

func (l *Lane) idle() bool {
	return !l.Open() && l.HoldUntil.IsZero() && len(l.Outbox) == 0 && l.nextEcho().IsZero()
}

func (l *Lane) forgetHold() {
	l.HoldUntil, l.heldSince, l.lapsedAt = time.Time{}, time.Time{}, time.Time{}
}
