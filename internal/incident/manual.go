package incident

import "time"

// CloseNow closes an incident by hand. Its cooldowns run on, so an alert that
// still fires comes back with its next repeat, after max_hold at the latest.
type CloseNow struct{}

// Needs implements Event.
func (CloseNow) Needs() Needs { return Needs{All: true} }

func (CloseNow) apply(s *step) {
	for m := range s.loaded {
		for i := range m.signals {
			if sig := &m.signals[i]; sig.firing() {
				m.clear(sig, time.Time{}, s.now)
			}
		}
	}
	s.placeMembers()
	for i := range s.Lanes {
		l := &s.Lanes[i]
		if l.forgetHold(); l.Open() {
			s.close(l, ClosedByHand)
		}
	}
}

// Resend reasserts the open lanes and releases the held ones, whatever their cooldown.
type Resend struct{}

// Needs implements Event.
func (Resend) Needs() Needs { return Needs{} }

func (Resend) apply(s *step) {
	for i := range s.Lanes {
		if l := &s.Lanes[i]; l.Holding() {
			l.marks |= markForced
		} else if l.Open() {
			s.notify(l, Item{Kind: Remind})
			s.log(Entry{cause: causeResent, Destination: l.Destination, Severity: l.Severity})
		}
	}
}
