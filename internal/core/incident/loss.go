package incident

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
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
}

func (s *step) lose(loss Loss) {
	loss.At = s.now
	s.out.Losses = append(s.out.Losses, loss)
	s.keepLoss(loss)
	s.note(loss.note)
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

func (inc *Incident) keepLoss(loss Loss) {
	inc.Losses = append(inc.Losses[max(0, len(inc.Losses)-maxLosses+1):], loss)
}

// settleLosses forgets some losses, for good: a replay does not bring them back.
func (inc *Incident) settleLosses(settled func(Loss) bool) (found bool) {
	inc.Losses = slices.DeleteFunc(inc.Losses, func(loss Loss) bool {
		if !settled(loss) {
			return false
		}
		inc.lossesSettled, found = when.Latest(inc.lossesSettled, loss.At), true
		return true
	})
	return found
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

func (l *laneStep) forgetMendedLosses(delivered *Job) {
	l.s.settleLosses(func(loss Loss) bool {
		return loss.Kind == GivenUp && loss.Destination == l.Destination && l.mends(delivered, loss)
	})
}

// mends reports whether a delivery puts right a notification that the lane gave up.
func (l *laneStep) mends(delivered *Job, loss Loss) bool {
	lost, _ := SplitGivenUp(loss.Detail)
	// An escalation closes the old key, which says nothing of the new one.
	closesIt := delivered.Kind == notification.Close && loss.Key == delivered.Key.Of(l.s.Fingerprint)
	switch lost {
	case notification.Close:
		return closesIt && !slices.ContainsFunc(l.Desk.Tickets, func(t ticket.Ticket) bool { return t.Key == delivered.Key && t.IsAbandoned() })
	case notification.Open, notification.Escalate, notification.Remind:
		return delivered.Announces() || closesIt
	case notification.Refresh, notification.Acknowledge:
		return delivered.Kind == lost || closesIt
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
	if s.settleLosses(func(loss Loss) bool { return e.Until.IsZero() || !loss.At.After(e.Until) }) {
		s.out.Result = Applied
		s.log(TimelineEntry{cause: causeDismissed})
	}
}

// Damaged is the first event of an incident whose record could not be read, and
// has been set aside. What still fires is announced at its next repeat.
type Damaged struct{ Cause string }

// Needs implements Event.
func (Damaged) Needs() Needs { return Needs{} }

func (e Damaged) apply(s *step) {
	if _, _, isSighting := SplitSightingKey(s.Fingerprint); !isSighting && s.FirstSeen.IsZero() {
		s.FirstSeen, s.Since = s.now, s.now // so that it is listed, with its loss
	}
	s.lose(Loss{Kind: Unreadable, Key: string(s.Fingerprint), Detail: clip.Text(e.Cause, maxErrorBytes)})
}

func (inc *Incident) wasDamaged() bool {
	return slices.ContainsFunc(inc.Losses, func(l Loss) bool { return l.Kind == Unreadable })
}

// reportLostOutbox handles a worker that was led here by the index entry of a
// damaged record. That record held something for its destination, perhaps a page.
func (s *step) reportLostOutbox(destination string) {
	if s.Lane(destination) != nil || !s.wasDamaged() {
		return
	}
	s.queueNotice([]string{destination}, routing.Critical,
		fmt.Sprintf("A notification about %s was lost with its damaged record. Look in Alertmanager for what is firing.", s.Fingerprint))
}
