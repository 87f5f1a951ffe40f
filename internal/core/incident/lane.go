package incident

import (
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/routing"
)

// Lane is an incident at one destination: what has been decided, and what the destination has been told.
type Lane struct {
	Destination string
	lane.Lane
	Desk ticket.Desk

	// Fallback is the destination that was told because this one failed.
	Fallback string
	standIn  bool // wanted only as the Fallback of another lane
	// GivenUpAt is set while the lane's latest announcement or closing is one that was given up.
	GivenUpAt time.Time
	// WaitsFor is a missing heartbeat, while that keeps the lane from closing.
	WaitsFor BeatSource

	// doubtAt is when the lane is announced again, because it may have been closed without this record showing it.
	doubtAt time.Time
	// knownOpenAt is set in a scratch copy: when the store last wanted the lane open.
	knownOpenAt time.Time
	// unshared is set in a scratch copy if the lane has an alert that the store may not know of.
	unshared bool
	// missed are the alerts that a replay has brought, until the incident has settled.
	missed []missedAlert

	Acknowledged Acknowledged
	// othersSince is since when no member fires that the acknowledgement has seen.
	othersSince time.Time
	// actedAt is when the latest action that covered the lane was taken.
	actedAt time.Time

	Fold    Fold
	Remote  Remote
	history remoteHistory
	address address
}

// Key is the name that the lane was last opened under.
func (l *Lane) Key(fp fingerprint.Fingerprint) string { return l.Desk.Key.Of(fp) }

// DeliveredAt is when an announcement last arrived. It is zero if none has since the lane opened.
func (l *Lane) DeliveredAt() time.Time {
	if at := l.announcedAt(); !at.Before(l.OpenedAt) {
		return at
	}
	return time.Time{}
}

func (l *Lane) announcedAt() time.Time { return l.Desk.AnnouncedFrom(routing.Info).Time() }

// Undelivered reports whether the lane has anything to send.
func (l *Lane) Undelivered() bool {
	_, found := l.Desk.Next()
	return found
}

// pageOwed reports whether an opening or an escalation has yet to be delivered.
func (l *Lane) pageOwed() bool { return l.Desk.Owed.IsPage() || l.Desk.Lease.Page.IsPage() }

// openingOwed is pageOwed for an opening alone.
func (l *Lane) openingOwed() bool {
	return l.Desk.Owed.Kind == notification.Open || l.Desk.Lease.Page.Kind == notification.Open
}

// upToDate reports whether the lane is open and its destination knows its severity.
func (l *Lane) upToDate() bool {
	return l.Open() && (l.Desk.Current() != nil || l.Fold.stormSent) && !l.pageOwed()
}

func (l *Lane) openUnder(key ticket.Key) bool { return l.Open() && l.Desk.Key == key && !l.Folded() }

// idle reports whether the lane has nothing left to do.
func (l *Lane) idle() bool {
	return !l.Open() && l.Hold.Until.IsZero() && len(l.Fold.former)+len(l.missed) == 0 && !l.Undelivered() && l.Desk.EchoAt().IsZero()
}
