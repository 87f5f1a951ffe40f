package incident

import (
	"slices"
	"time"
)

// sweepPausePerMember keeps a large incident from being read whole too often.
const sweepPausePerMember = 10 * time.Millisecond

// Sweep expires the members that have not been heard of, forgets those that
// cleared long ago, and gives up lanes to destinations that were removed.
type Sweep struct {
	// Reconcile is as in Tick.
	Reconcile bool
}

// Needs implements Event.
func (Sweep) Needs() Needs { return Needs{All: true} }

func (e Sweep) apply(s *step) {
	if e.Reconcile || slices.ContainsFunc(s.Lanes, func(l Lane) bool { return s.due(s.abandonAt(&l)) }) {
		s.leaveRemovedDestinations()
	}
	s.expected, s.parked = 0, nil // no more copies are coming
	s.recount()
	s.expire()
	s.forgetCleared()
	s.dropUnusedRoutes()
}

// recount derives the counts from the members, which mends them if the store
// was damaged.
func (s *step) recount() {
	s.cohorts, s.stored = nil, len(s.byID)
	for m := range s.loaded {
		s.count(m.standing, +1)
	}
}

func (s *step) expire() {
	expired := false
	for m := range s.loaded {
		for i := range m.signals {
			if sig := &m.signals[i]; sig.firing() && s.due(s.lapseAt(sig)) {
				s.clear(m, sig, time.Time{}, s.now)
				expired = true
			}
		}
	}
	if expired {
		s.ending = Expired
		s.log(Entry{cause: causeExpired})
		s.placeMembers()
	}
}

func (s *step) forgetCleared() {
	// A message that is still to be sent may have to name them.
	needed := s.Active() && (len(s.cohorts) == 0 || s.Undelivered())
	s.sweepAt = time.Time{}
	for m := range s.loaded {
		kept := m.signals[:0]
		for _, sig := range m.signals {
			next := s.lapseAt(&sig)
			if s.due(next) {
				if !needed {
					m.dirty = true
					continue
				}
				next = s.now.Add(s.route(sig.route).staleAfter())
			}
			kept, s.sweepAt = append(kept, sig), earliest(s.sweepAt, next)
		}
		if m.signals = kept; len(kept) == 0 {
			s.removeMember(m)
		}
	}
	s.surplus = slices.DeleteFunc(s.surplus, func(m member) bool { return m.removed })
	if !s.sweepAt.IsZero() {
		s.sweepAt = latest(s.sweepAt, s.now.Add(time.Duration(s.stored)*sweepPausePerMember))
	}
}
