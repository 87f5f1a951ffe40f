package incident

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// minFallbackRecheck bounds how often a lane that merely waits is looked at.
const minFallbackRecheck = time.Second

// mayFallBack is false for a lane that is itself only a fallback: fallbacks do not chain.
func (s *step) mayFallBack(l *Lane) bool {
	return s.env.Destinations[l.Destination].Fallback != "" && !l.standIn
}

// stuck returns the oldest announcement that no fallback has been told of.
func (s *step) stuck(l *Lane) *Item {
	if l.Fallback != "" || !s.mayFallBack(l) {
		return nil
	}
	return l.Outbox.oldestUntold()
}

// fallbackAt is when a stuck item has waited long enough on a failing
// destination. It is zero if the item only waits for its turn.
func (s *step) fallbackAt(l *Lane, stuck *Item) time.Time {
	d := s.env.Destinations[l.Destination]
	failing := earliest(l.Outbox.Trouble.Since, d.FailingSince)
	if failing.IsZero() {
		return time.Time{}
	}
	return latest(failing, stuck.untoldSince).Add(d.FallbackAfter).Truncate(time.Millisecond)
}

func (s *step) fallbackCheckAt(l *Lane) time.Time {
	stuck := s.stuck(l)
	if stuck == nil {
		return time.Time{}
	}
	if at := s.fallbackAt(l, stuck); !at.IsZero() {
		return at
	}
	return s.nextPeriod(stuck.At, max(s.env.Destinations[l.Destination].FallbackAfter, minFallbackRecheck))
}

func (s *step) startFallbacks() {
	for i := range s.Lanes {
		l := &s.Lanes[i]
		if stuck := s.stuck(l); stuck != nil && s.due(s.fallbackAt(l, stuck)) {
			s.fallBack(l.Destination, stuck.Severity)
		}
	}
}

// fallBack tells a destination's fallback at once, even if the problem has
// cleared meanwhile: nobody has heard of it yet.
func (s *step) fallBack(destination string, level routing.Severity) {
	name := s.env.Destinations[destination].Fallback
	standIn := s.laneFor(name)
	failed := s.Lane(destination)
	for i := range failed.Outbox.Items {
		failed.Outbox.Items[i].fellBack = true
		level = max(level, failed.Outbox.Items[i].Severity)
	}
	if failed.Open() {
		failed.Fallback = name
	}
	s.log(TimelineEntry{cause: causeFellBack, Destination: destination, Detail: name})

	note := fmt.Sprintf("This could not be delivered to %s.", destination)
	if failed.Outbox.Trouble.Error != "" {
		note = fmt.Sprintf("This could not be delivered to %s (%s).", destination, failed.Outbox.Trouble.Error)
	}
	if failed.Remote.Unconfirmed {
		note = fmt.Sprintf("%s accepted this, but shows no incident for it, so probably nobody was paged.", destination)
	}
	if standIn.Open() {
		s.enqueue(standIn, Item{Kind: notification.Notice, Note: note})
		return
	}
	standIn.Policy, standIn.standIn = failed.Policy, true
	s.open(standIn, level, 0)
	standIn.Hold.forget()
	standIn.Outbox.Items[len(standIn.Outbox.Items)-1].Note = note
}

// wantFallbacks makes each fallback wanted for as long as the lane that it
// stands in for is.
func (s *step) wantFallbacks() {
	for i := range s.Lanes {
		if l := &s.Lanes[i]; l.wanted.level != 0 {
			l.standIn = false
		}
	}
	for i := range s.Lanes {
		failed := &s.Lanes[i]
		if failed.Fallback == "" || failed.standIn || failed.wanted.level == 0 {
			continue
		}
		if l := s.Lane(failed.Fallback); l != nil {
			l.standIn = l.standIn || l.wanted.level == 0
			l.wanted.add(min(failed.wanted.level, max(failed.Severity, failed.wanted.active)), failed.wanted.active == 0, failed.wanted.policy)
			l.wanted.notBefore = time.Time{} // nothing holds a fallback back
			l.marks |= failed.marks & (markHeard | markChanged | markNews)
		}
	}
}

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

// Loss stays on its incident for someone to deal with. A lost closing is
// forgotten once another closing is delivered in its place.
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

// forgetMendedLosses forgets the losses that a delivered closing has put right. Where
// messages are edited, those are only the losses of the latest message.
func (s *step) forgetMendedLosses(l *Lane, closing Item) {
	lost, byKey := s.lostClosing(l, closing.key), !s.env.Destinations[l.Destination].Edits
	s.Losses = slices.DeleteFunc(slices.Clone(s.Losses), func(loss Loss) bool {
		return lost(loss) && (byKey || !closing.leftover && loss.At.After(l.sent.announcedAt))
	})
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
	s.lose(Loss{Kind: Unreadable, Key: string(s.Fingerprint), Detail: cut(e.Cause, maxErrorBytes)})
}

// reportLostOutbox handles a worker that was led here by the index entry of a
// damaged record. That record held something for its destination, perhaps a page.
func (s *step) reportLostOutbox(destination string) {
	if s.Lane(destination) != nil || !slices.ContainsFunc(s.Losses, func(l Loss) bool { return l.Kind == Unreadable }) {
		return
	}
	s.queueNotice([]string{destination}, routing.Critical,
		fmt.Sprintf("A notification about %s was lost with its damaged record. Look in Alertmanager for what is firing.", s.Fingerprint))
}

// Detach tells an incident in a journal that the store holds a newer release's
// record of it. No handover is coming, so the journal runs all of its lifecycle,
// closing included, and forgets it once its cooldowns are over.
type Detach struct{}

// Needs implements Event.
func (Detach) Needs() Needs { return Needs{} }

func (Detach) apply(s *step) {
	s.detached = true
	s.env = s.under(s.env)
}

// Detached reports whether the incident has had a Detach.
func (inc *Incident) Detached() bool { return inc.detached }

// under returns the Env as it applies to this incident.
func (inc *Incident) under(env *Env) *Env {
	if !inc.detached {
		return env
	}
	alone := *env
	alone.OnJournal, alone.InOutage = false, false
	return &alone
}
