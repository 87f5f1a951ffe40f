package incident

import (
	"fmt"
	"time"

	"github.com/alertgate/alertgate/routing"
)

// minFallbackRecheck bounds how often a lane that merely waits is looked at.
const minFallbackRecheck = time.Second

// mayFallBack is false for a lane that only stands in: fallbacks do not chain.
func (s *step) mayFallBack(l *Lane) bool {
	return s.env.Destinations[l.Destination].Fallback != "" && !l.standIn
}

// stuck returns the oldest announcement that no fallback has been told of.
func (s *step) stuck(l *Lane) *Item {
	if l.Fallback != "" || !s.mayFallBack(l) {
		return nil
	}
	return l.oldestOwed()
}

// fallbackAt is when a stuck item has waited long enough on a failing
// destination. It is zero if the item only waits for its turn.
func (s *step) fallbackAt(l *Lane, stuck *Item) time.Time {
	d := s.env.Destinations[l.Destination]
	failing := earliest(l.Trouble.Since, d.FailingSince)
	if failing.IsZero() {
		return time.Time{}
	}
	return latest(failing, stuck.owedSince).Add(d.FallbackAfter).Truncate(time.Millisecond)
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
	for i := range failed.Outbox {
		failed.Outbox[i].fellBack = true
		level = max(level, failed.Outbox[i].Severity)
	}
	if failed.Open() {
		failed.Fallback = name
	}
	s.log(Entry{cause: causeFellBack, Destination: destination, Detail: name})

	note := fmt.Sprintf("This could not be delivered to %s.", destination)
	if failed.Trouble.Error != "" {
		note = fmt.Sprintf("This could not be delivered to %s (%s).", destination, failed.Trouble.Error)
	}
	if standIn.Open() {
		s.enqueue(standIn, Item{Kind: Notice, Note: note})
		return
	}
	standIn.Policy, standIn.standIn = failed.Policy, true
	s.open(standIn, level, 0)
	standIn.forgetHold()
	standIn.Outbox[len(standIn.Outbox)-1].Note = note
}

// addFallbackDemand makes each fallback wanted for as long as the lane that it
// stands in for is.
func (s *step) addFallbackDemand() {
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
			l.marks |= failed.marks & (markHeard | markChanged | markNews)
		}
	}
}
