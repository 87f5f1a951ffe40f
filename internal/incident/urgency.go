package incident

import (
	"cmp"
	"slices"

	"github.com/alertgate/alertgate/routing"
)

// Urgency orders a destination's queue: the lowest goes first. The numbers are
// stored, in index scores and in quotas.
type Urgency uint8

// urgencyLive and urgencyOver each begin a run with one value a severity.
const (
	urgencyLive    = Urgency(0)
	urgencyRoutine = urgencyLive + Urgency(routing.Critical)
	urgencyOver    = urgencyRoutine + 1
	// Edits come last because they never run out, and would starve what follows.
	urgencyCosmetic = urgencyOver + Urgency(routing.Critical)
)

// at returns a severity's place in the run that u begins.
func (u Urgency) at(level routing.Severity) Urgency {
	return u + Urgency(routing.Critical-max(level, routing.Info))
}

// Urgency returns a lane's place among those waiting for its destination, from
// the header alone. An urgent item lends its urgency to those before it.
func (inc *Incident) Urgency(l *Lane) Urgency {
	urgency := urgencyCosmetic
	for i := range l.Outbox {
		urgency = min(urgency, inc.itemUrgency(l, i))
	}
	return urgency
}

func (inc *Incident) itemUrgency(l *Lane, i int) Urgency {
	item := &l.Outbox[i]
	switch {
	case item.announces():
		level := min(item.Severity, inc.liveAt(l))
		if level == 0 || slices.ContainsFunc(l.Outbox[i:], func(later Item) bool { return later.closes() }) {
			return urgencyOver.at(item.Severity)
		}
		// A reminder stands for the opening if that was given up, or went elsewhere.
		if item.Kind != Remind || !l.announced {
			return urgencyLive.at(level)
		}
	case item.Kind == Refresh || item.Echo:
		return urgencyCosmetic
	case item.closes() && slices.ContainsFunc(l.Outbox[:i], func(earlier Item) bool { return earlier.Kind == Open }):
		return urgencyOver.at(item.Severity) // nobody has been told of what it closes
	}
	return urgencyRoutine
}

// liveAt is the severity at which an open lane's problem goes on, or zero.
// Unlike Lane.Severity, it does not wait for resolve_after.
func (inc *Incident) liveAt(l *Lane) routing.Severity {
	// A journal may have been given a page with none of its members.
	unknown := inc.stored == 0
	switch {
	case !l.Open() || l.lowSince.IsZero() || unknown:
		return l.Severity
	case !l.UnwantedSince.IsZero():
		return 0
	}
	return min(l.Severity, inc.wantedAt(l))
}

// wantedAt is the severity asked of a lane that is wanted. One that stands in
// for another has no members of its own.
func (inc *Incident) wantedAt(l *Lane) routing.Severity {
	return cmp.Or(inc.demandOn(l.Destination).level, inc.Severity())
}
