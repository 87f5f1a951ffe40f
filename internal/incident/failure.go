package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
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
