package incident

import "slices"

// An earlier copy has the whole header, but only the members that one replica
// wrote lately. If the store has lost the others, a lane would find nothing that
// fires and close. Such a lane is parked instead: another replica's copy may
// bring its members, and otherwise their next repeat opens it under the same key.

func (inc *Incident) lacksFiringMembers() bool {
	firing := 0
	for m := range inc.loaded {
		if m.standing.firing {
			firing++
		}
	}
	return firing < inc.Firing()
}

// restoreLane adopts an open lane of an earlier copy, or parks it.
func (s *step) restoreLane(theirs *Lane, partial bool) {
	ours := s.Lane(theirs.Destination)
	switch {
	case ours != nil && ours.ClosedAt.After(theirs.OpenedAt):
	case partial && s.stored < s.expected && (ours == nil || !ours.Open()) && !s.wants(theirs.Destination):
		s.park(theirs)
	default:
		s.adoptLane(s.laneFor(theirs.Destination), theirs)
	}
}

func (s *step) wants(destination string) bool {
	return s.demandOn(destination).level != 0 || slices.ContainsFunc(s.Lanes, func(l Lane) bool { return l.Fallback == destination })
}

// park keeps one lane a destination, and prefers one that knows of a delivery.
func (s *step) park(l *Lane) {
	i := slices.IndexFunc(s.parked, func(p Lane) bool { return p.Destination == l.Destination })
	if i < 0 {
		s.parked = append(s.parked, *l)
	} else if l.announced || !s.parked[i].announced {
		s.parked[i] = *l
	}
}

func (s *step) restoreParked() {
	parked := s.parked
	s.parked = nil
	for i := range parked {
		s.restoreLane(&parked[i], true)
	}
}
