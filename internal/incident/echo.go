package incident

import (
	"slices"
	"time"
)

// echoDelay is how long PagerDuty is assumed to take over an event at worst.
const echoDelay = time.Minute

// echo watches one key of a destination that promises no order. An event that
// closely follows its opposite may be processed first, and so is sent again.
type echo struct {
	key        keyForm
	open       bool // what the last event said
	lastAt     time.Time
	oppositeAt time.Time
	dueAt      time.Time
}

func (l *Lane) echoFor(key keyForm) *echo {
	i := slices.IndexFunc(l.echoes, func(e echo) bool { return e.key == key })
	if i < 0 {
		i, l.echoes = len(l.echoes), append(l.echoes, echo{key: key})
	}
	return &l.echoes[i]
}

func (s *step) watchOrder(l *Lane, item Item) {
	if !s.env.Destinations[l.Destination].Keyed || item.Kind == Notice {
		return
	}
	l.echoes = slices.DeleteFunc(l.echoes, func(e echo) bool { return e.dueAt.IsZero() && s.now.Sub(e.lastAt) >= echoDelay })
	e := l.echoFor(item.key)
	if e.open != item.announces() {
		e.open, e.oppositeAt = item.announces(), e.lastAt
	}
	e.lastAt, e.dueAt = s.now, time.Time{}
	if s.now.Sub(e.oppositeAt) < echoDelay {
		e.dueAt = s.now.Add(echoDelay)
	}
}

func (l *Lane) pendingFor(key keyForm) bool {
	return slices.ContainsFunc(l.Outbox, func(it Item) bool { return it.key == key && it.Kind != Notice })
}

func (l *Lane) openUnder(key keyForm) bool { return l.Open() && l.key == key }

func (s *step) sendEchoes(l *Lane) {
	for i := range l.echoes {
		e := &l.echoes[i]
		if !s.due(e.dueAt) {
			continue
		}
		e.dueAt = time.Time{}
		movedOn := e.open != l.openUnder(e.key) || l.pendingFor(e.key)
		switch {
		case movedOn:
		case e.open:
			l.triggers++
			s.push(l, Item{Kind: Remind, Severity: l.Severity, key: e.key, newsSince: s.now, Echo: true})
		default:
			s.push(l, Item{Kind: Close, Severity: s.peak, Ending: Resolved, key: e.key, Echo: true})
		}
	}
}

func (l *Lane) nextEcho() time.Time {
	var next time.Time
	for _, e := range l.echoes {
		next = earliest(next, e.dueAt)
	}
	return next
}
