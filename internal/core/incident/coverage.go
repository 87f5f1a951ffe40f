package incident

import (
	"slices"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// An action covers what the person saw. On the page or through the API that is every lane. At a
// destination it is that lane, and those which share a firing alert with it. One pager never answers for another.

// covered returns the lanes that an action at a destination applies to. The destination is empty for the page and the API.
func (s *step) covered(destination string) (lanes []*laneStep) {
	from := s.lane(destination)
	for _, l := range s.lanes {
		level, _ := l.levels()
		if (level != 0 || l.State() != StateClosed) && s.mayAnswerFor(destination, l) && (from == nil || from == l || from.shows(l)) {
			lanes = append(lanes, l)
		}
	}
	return lanes
}

// mayAnswerFor also decides for a storm's twin at another destination, and so has no lane to go by.
func (s *step) mayAnswerFor(destination string, l *laneStep) bool {
	bothPagers := s.env.Destinations[destination].Medium == notification.Pager && l.traits.Medium == notification.Pager
	return destination == "" || destination == l.Destination || !bothPagers && (s.Storm != nil || s.lane(destination) != nil)
}

// shows reports whether people at one lane have seen the worst that another has.
func (l *laneStep) shows(other *laneStep) bool {
	shared := l.s.SharedLevel(l.standsFor(), other.standsFor())
	_, active := other.levels()
	return shared != 0 && shared >= active && max(l.Severity, shared) >= other.Severity
}

// sharing returns the lanes whose answer ends when someone ends it at a destination.
func (s *step) sharing(destination string) (lanes []*laneStep) {
	from := s.lane(destination)
	for _, l := range s.lanes {
		if s.mayAnswerFor(destination, l) && (from == nil || l.Acknowledged.At.Equal(from.Acknowledged.At) && l.Acknowledged.Active() || from == l) {
			lanes = append(lanes, l)
		}
	}
	return lanes
}

// standsFor lists the destinations whose members the lane tells of: its own, those
// whose fallback it is, and all if the audit diverts the incident to it.
func (l *laneStep) standsFor() []string {
	diverted := !l.s.divertedUntil().IsZero() && slices.Contains(l.s.env.Hygiene.Audit.Destinations, l.Destination)
	destinations := []string{l.Destination}
	for _, other := range l.s.Lanes {
		if diverted || other.Fallback == l.Destination {
			destinations = append(destinations, other.Destination)
		}
	}
	return destinations
}

// levels returns the highest severity among the members that the lane tells of, and among those that can notify.
func (l *laneStep) levels() (firing, active routing.Severity) {
	for _, destination := range l.standsFor() {
		want := l.s.WantOf(destination)
		firing, active = max(firing, want.Level), max(active, want.Active)
	}
	return firing, active
}

// Answer returns a lane's answer, with the destinations that it covers and those that nobody has answered for.
func (inc *Incident) Answer(l *Lane) (answer notification.Answer) {
	if !l.Acknowledged.Active() {
		return answer
	}
	answer.Acknowledgement, answer.Unanswered = l.Acknowledged.Acknowledgement, inc.unanswered()
	for _, other := range inc.Lanes {
		if other.Acknowledged.At.Equal(answer.At) {
			answer.Covers = append(answer.Covers, other.Destination)
		}
	}
	return answer
}

// LatestAnswer is the Answer that was given last among those in force. It is zero if there is none.
func (inc *Incident) LatestAnswer() (latest notification.Answer) {
	for _, l := range inc.Lanes {
		if l.Acknowledged.At.After(latest.At) {
			latest = inc.Answer(l)
		}
	}
	return latest
}

func (inc *Incident) answered() bool {
	return slices.ContainsFunc(inc.Lanes, func(l *Lane) bool { return l.Acknowledged.Active() })
}

// unanswered is empty unless another lane has an answer.
func (inc *Incident) unanswered() (destinations []string) {
	if !inc.answered() {
		return nil
	}
	for _, l := range inc.Lanes {
		if l.State() != StateClosed && !l.Acknowledged.Active() {
			destinations = append(destinations, l.Destination)
		}
	}
	return destinations
}
