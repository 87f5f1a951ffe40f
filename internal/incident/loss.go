package incident

import (
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
)

const (
	maxLosses     = 10
	maxErrorBytes = 300
)

// LossKind is a way in which a destination is left misinformed.
type LossKind string

const (
	// GivenUp is a notification that was never delivered.
	GivenUp LossKind = "given_up"
	// Orphaned is something open at a destination that can no longer be closed from here.
	Orphaned LossKind = "orphaned"
	// Unreadable is a stored record that was damaged. It concerns every destination, and names none.
	Unreadable LossKind = "damaged"
)

// Loss stays on its incident until a later delivery mends it, or someone dismisses it.
type Loss struct {
	At          time.Time
	Kind        LossKind
	Destination string
	Key         string
	Detail      string

	unknown wire.Unknown
}

func (s *step) lose(loss Loss) {
	loss.At = s.now
	s.out.Losses = append(s.out.Losses, loss)
	s.Losses = append(s.Losses[max(0, len(s.Losses)-maxLosses+1):], loss)
	cause := causeGivenUp
	switch loss.Kind {
	case Orphaned:
		cause = causeOrphaned
	case Unreadable:
		cause = causeDamaged
	case GivenUp:
	}
	s.log(TimelineEntry{cause: cause, Destination: loss.Destination, Detail: loss.Detail})
}

// givenUpPrefix begins the Detail of a notification that was given up. It is stored.
func givenUpPrefix(kind notification.Kind) string { return kind.String() + ": " }

// lostClosing matches the given-up closings of one of a lane's keys.
func (s *step) lostClosing(l *Lane, key keyForm) func(Loss) bool {
	return func(loss Loss) bool {
		return loss.Kind == GivenUp && loss.Destination == l.Destination &&
			loss.Key == key.of(s.Fingerprint) && strings.HasPrefix(loss.Detail, givenUpPrefix(notification.Close))
	}
}

// SplitGivenUp reads the Detail of a notification that was given up. The kind is zero for any other text.
func SplitGivenUp(detail string) (kind notification.Kind, problem string) {
	for kind := notification.Open; kind <= notification.Acknowledge; kind++ {
		if problem, found := strings.CutPrefix(detail, givenUpPrefix(kind)); found {
			return kind, problem
		}
	}
	return 0, detail
}

func (s *step) forgetMendedLosses(l *Lane, delivered Item) {
	s.Losses = slices.DeleteFunc(slices.Clone(s.Losses), func(loss Loss) bool {
		return loss.Kind == GivenUp && loss.Destination == l.Destination && s.mends(l, delivered, loss)
	})
}

// mends reports whether a delivery puts right a notification that the lane gave up.
func (s *step) mends(l *Lane, delivered Item, loss Loss) bool {
	lost, _ := SplitGivenUp(loss.Detail)
	// An escalation closes the old key, which says nothing of the new one.
	closesIt := delivered.Kind == notification.Close && loss.Key == delivered.key.of(s.Fingerprint)
	byKey := !s.env.Destinations[l.Destination].Edits
	switch lost {
	case notification.Close:
		// Where messages are edited, a closing reaches only the latest one.
		return closesIt && (byKey || !delivered.leftover && loss.At.After(l.sent.announcedAt))
	case notification.Open, notification.Escalate, notification.Remind:
		return delivered.announces() || closesIt && (byKey || !delivered.leftover)
	case notification.Refresh, notification.Acknowledge:
		return delivered.Kind == lost || closesIt && (byKey || !delivered.leftover)
	default:
		return false
	}
}

// DismissLosses forgets the losses that someone has dealt with. It sends nothing.
type DismissLosses struct {
	// Until, unless zero, spares the later ones, which that person has not seen.
	Until time.Time
}

// Needs implements Event.
func (DismissLosses) Needs() Needs { return Needs{} }

func (e DismissLosses) apply(s *step) {
	kept := slices.DeleteFunc(slices.Clone(s.Losses), func(loss Loss) bool { return e.Until.IsZero() || !loss.At.After(e.Until) })
	if len(kept) < len(s.Losses) {
		s.Losses, s.out.Result = kept, Applied
		s.log(TimelineEntry{cause: causeDismissed})
	}
}
