package notification

import "time"

// RemoteStatus is the state of a key at a pager. The numbers are stored.
type RemoteStatus uint8

// RemoteAbsent means that the pager has no incident for the key.
const (
	RemoteAbsent RemoteStatus = iota
	RemoteTriggered
	RemoteAcknowledged
	RemoteResolved
)

// Open reports whether the pager holds the key open.
func (s RemoteStatus) Open() bool { return s == RemoteTriggered || s == RemoteAcknowledged }

// Remote is what a pager says of one key.
type Remote struct {
	Status RemoteStatus
	// ID names the pager's incident. A merge changes it.
	ID string
	// ChangedAt is when it got that status, by the pager's clock, or zero if that is unknown.
	ChangedAt time.Time
	// By is the person who gave it that status. It is empty if an event or a timeout did.
	By  string
	Via Channel
	// RingsAt is when an acknowledgement or a snooze there ends, if it does.
	RingsAt    time.Time
	LowUrgency bool
	// HasOtherAlerts is known only of an acknowledged incident, where the Question had no ID.
	HasOtherAlerts bool
	// AlertResolved says that a person has reopened the incident without its alert, so that events no longer reach it.
	AlertResolved bool
}

// Question asks a pager about one key.
type Question struct {
	Key string
	// ID is the incident that is known to hold the key open, or empty.
	ID string
}

// Resolution says that an incident was resolved at a pager, and not by alertgate.
type Resolution struct {
	By  string // as it came from outside; it may be empty
	Via Channel
	At  time.Time
}
