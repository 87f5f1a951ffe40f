package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/routing"
)

// CloseNow closes an incident by hand. Its cooldowns run on, so an alert that
// still fires comes back with its next repeat, after max_hold at the latest.
// Closings that were given up are sent again.
type CloseNow struct{}

// Needs implements Event.
func (CloseNow) Needs() Needs { return Needs{All: true} }

func (CloseNow) apply(s *step) {
	for m := range s.loaded {
		for i := range m.alerts {
			if alert := &m.alerts[i]; alert.firing() {
				s.clear(m, alert, time.Time{}, s.now)
			}
		}
	}
	s.recountChanged()
	if s.Storm != nil {
		s.Storm.gathering = false
	}
	for i := range s.Lanes {
		l := &s.Lanes[i]
		s.retryClosings(l)
		if l.Hold.forget(); l.Open() {
			s.close(l, notification.ClosedByHand)
		}
	}
}

// Resend reasserts the open lanes and releases the held ones, whatever their
// cooldown, and sends again the closings that were given up. It announces
// nothing that has cleared.
type Resend struct{}

// Needs implements Event.
func (Resend) Needs() Needs { return Needs{} }

func (Resend) apply(s *step) {
	for i := range s.Lanes {
		l := &s.Lanes[i]
		s.retryClosings(l)
		if l.Hold.Running() {
			l.marks |= markForced
		} else if l.State() == StateOpen {
			if level := s.wantedOf(l.Destination).level; level != 0 && !l.Recovery.lowSince.IsZero() {
				s.lower(l, level)
			}
			l.marks |= markForced // a folded lane goes out as itself
			s.notify(l, Item{Kind: notification.Remind})
			s.log(TimelineEntry{cause: causeResent, Destination: l.Destination, Severity: l.Severity})
		}
	}
}

// retryClosings queues a closing for whatever a given-up one has left open.
func (s *step) retryClosings(l *Lane) {
	// An earlier message cannot be found again: the lane has only its latest receipt.
	byKey := !s.env.Destinations[l.Destination].Edits
	for key := range keyForm(routing.Critical) + 1 {
		own := key == l.key && l.sent.announced
		lost := byKey && slices.ContainsFunc(s.Losses, s.lostClosing(l, key))
		if !own && !lost || l.openUnder(key) || l.Outbox.hasKey(key) {
			continue
		}
		level := cmp.Or(routing.Severity(key), l.Cooldown.level, s.peak)
		item := s.push(l, Item{Kind: notification.Close, Severity: level, Ending: notification.ClosedByHand, key: key, leftover: !own})
		s.out.Queued = append(s.out.Queued, Queued{Destination: l.Destination, Item: item})
		s.log(TimelineEntry{cause: causeClosed, Destination: l.Destination, Detail: notification.ClosedByHand.String()})
	}
}
