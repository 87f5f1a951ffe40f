package incident

import (
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// Lane is an incident as one destination knows it. It is closed, held, open or
// recovering: see State, and lifecycle.go for what moves it between them.
type Lane struct {
	Destination string
	// Policy is that of the route which asks the most of the lane.
	Policy routing.Policy
	// Severity is what the destination has been told, or is about to be. It is zero while closed.
	Severity routing.Severity
	OpenedAt time.Time
	ClosedAt time.Time
	// Fallback is the destination that was told because this one failed.
	Fallback string
	// GivenUpAt is set while the lane's latest announcement or closing is one that was given up.
	GivenUpAt time.Time

	Cooldown Cooldown
	Hold     Hold
	Recovery Recovery
	Outbox   Outbox
	Fold     Fold
	Remote   Remote
	history  remoteHistory
	reminder reminder
	news     news
	flap     flap // of clearing and coming back
	dips     flap // of falling in severity and rising again
	size     size
	sent     sent
	shown    shown
	address  address

	key     keyForm
	standIn bool // wanted only as the Fallback of another lane
	assumed bool // on a journal: taken to be open because it was when the store went away
	unknown wire.Unknown

	// These last for one step, and are not stored.
	marks  marks
	wanted wanted
}

// Cooldown is the quiet time that each opening, escalation and reminder starts.
// It runs on after the lane has closed.
type Cooldown struct {
	Since, Until time.Time
	level        routing.Severity // what was announced; a higher one is not held
}

func (c Cooldown) holdsBack(level routing.Severity, now time.Time) bool {
	return now.Before(c.Until) && level <= c.level
}

func (l *Lane) startCooldown(now time.Time) {
	l.Cooldown = Cooldown{Since: now, Until: now.Add(l.Policy.Cooldown), level: l.Severity}
}

// Hold is an opening or an escalation that waits. It is zero if there is none.
type Hold struct {
	Until time.Time
	since time.Time
	// lapsedAt is when its alerts cleared. The hold is kept for resolve_after
	// longer, so that an alert which flaps does not start a new one each time.
	lapsedAt time.Time
}

// Running reports whether something goes out at Until.
func (h Hold) Running() bool { return !h.Until.IsZero() && h.lapsedAt.IsZero() }

func (h *Hold) forget() { *h = Hold{} }

// Recovery is the wait before an open lane is lowered or closed.
type Recovery struct {
	// ClearSince is when the last member stopped firing. It is zero while any fires.
	ClearSince time.Time
	lowSince   time.Time           // since when less than Lane.Severity is wanted
	ending     notification.Ending // what the closing will say
	// WaitsFor is a missing heartbeat, while that keeps the lane from closing.
	WaitsFor   BeatSource
	deferredAt time.Time // when an outage first put off a closing that was due
}

// reminder is why an open lane may be announced again.
type reminder struct {
	news       bool      // members have joined or restarted since the last announcement
	reassertAt time.Time // set if the destination may not know that the lane is open
	triggers   int       // announcements since the opening, for Traits.LimitsTriggers
}

// sent is what the destination is known to have received.
type sent struct {
	announced   bool      // an announcement, and no closing since
	announcedAt time.Time // the latest
	escalatedAt time.Time // the latest of those that escalated in place
	receipt     notification.Receipt
	postedBy    Owner    // the attempt that the receipt came from
	recorded    [2]Owner // the latest deliveries, so that a repeated report is recognised
	order       []keyOrder
}

// address is where the destination led when it was last told something.
type address struct {
	place string // as Destination.Place
	feed  bool   // as Traits.Feed, kept in case the destination is removed
	// In a rollout replicas disagree on the place, so a move back to former is
	// ignored until settledAt.
	former    string
	settledAt time.Time
}

// marks are what has happened to a lane so far in this step.
type marks uint16

const (
	markHeard    marks = 1 << iota // a firing alert was routed to it
	markChanged                    // its message would change
	markNews                       // a new member, or a later start
	markOutgrown                   // an escalation took its members elsewhere: if unwanted, it closes at once
	markForced                     // someone asked for it, so the cooldown does not apply
	markUrgent                     // nothing holds it: it has outgrown an acknowledgement, or a journal had it open
	markCounted                    // countNews has judged that news
	markOpened
	markEscalated
	markReminded
	markClosed
)

func (m marks) has(oneOf marks) bool { return m&oneOf != 0 }

// keyForm is the severity in a lane's key (its dedup key), or zero for the bare fingerprint.
// A key holds no counter, so after the store is lost the same one is used again.
type keyForm routing.Severity

func (k keyForm) of(fp fingerprint.Fingerprint) string {
	if k == 0 {
		return string(fp)
	}
	return string(fp) + ":" + routing.Severity(k).String()
}

// Key is the name that the lane was last opened under.
func (l *Lane) Key(fp fingerprint.Fingerprint) string { return l.key.of(fp) }

// DeliveredAt is when an announcement last arrived. It is zero if none has since the lane opened.
func (l *Lane) DeliveredAt() time.Time {
	if l.sent.announcedAt.Before(l.OpenedAt) {
		return time.Time{}
	}
	return l.sent.announcedAt
}

// Open reports whether the destination has been, or will be, told of the incident.
func (l *Lane) Open() bool { return l.Severity != 0 }

// State summarises the lane.
func (l *Lane) State() State {
	switch {
	case l.Open() && l.Recovery.ClearSince.IsZero():
		return StateOpen
	case l.Open():
		return StateRecovering
	case l.Hold.Running():
		return StateHeld
	}
	return StateClosed
}

// idle reports whether the lane has nothing left to do.
func (l *Lane) idle() bool {
	return !l.Open() && l.Hold.Until.IsZero() && len(l.Outbox.Items) == 0 && l.sent.nextResend().IsZero() && len(l.Fold.former) == 0
}
