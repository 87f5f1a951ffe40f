package members

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/when"
)

// sweepPausePerMember keeps a large incident from being read whole too often.
const sweepPausePerMember = 10 * time.Millisecond

// SweepAt is when Expire and ForgetCleared are next due, or zero.
func (s *Set) SweepAt() time.Time { return s.sweepAt }

// lapseAt is when a firing alert expires, or a cleared one is forgotten.
func (s *Set) lapseAt(alert *memberAlert) time.Time {
	r := s.route(alert.route)
	if alert.firing() {
		return alert.heardAt.Add(r.staleAfter() + r.repeatSlack())
	}
	return alert.clearedAt.Add(r.staleAfter())
}

// Expire ends the alerts that have not been heard of for stale_after. It needs every member.
func (s *Set) Expire(env Env) (changes Changes, expired bool) {
	e := edit{Set: s, Env: env}
	s.swept = true
	s.recountAll()
	expired = e.clearAll(func(_ *member, alert *memberAlert) bool { return e.due(s.lapseAt(alert)) })
	return e.out, expired
}

// EndAll ends every alert. It needs every member.
func (s *Set) EndAll(env Env) Changes {
	e := edit{Set: s, Env: env}
	e.clearAll(func(*member, *memberAlert) bool { return true })
	return e.out
}

// EndAt ends the members that fire for one of some destinations. It needs every member.
func (s *Set) EndAt(destinations []string, env Env) Changes {
	e := edit{Set: s, Env: env}
	e.clearAll(func(m *member, _ *memberAlert) bool { return s.levelAt(m.counted, destinations) != 0 })
	return e.out
}

func (e *edit) clearAll(chosen func(*member, *memberAlert) bool) (found bool) {
	for m := range e.loaded {
		for i := range m.alerts {
			if alert := &m.alerts[i]; alert.firing() && chosen(m, alert) {
				e.clear(m, alert, time.Time{}, e.Now)
				found = true
			}
		}
	}
	e.recountChanged()
	return found
}

// clear ends an alert. Those that it superseded may have ended long ago, since
// Alertmanager sends no resolve for an inhibited alert.
func (e *edit) clear(m *member, alert *memberAlert, endsAt, heardAt time.Time) {
	alert.endsAt, alert.clearedAt, m.changed = endsAt, heardAt, true
	e.noteEnded(m, alert)
	for i := range m.alerts {
		if other := &m.alerts[i]; other.firing() && e.supersedes(alert, other) {
			other.unconfirmed = true
		}
	}
}

// ForgetCleared forgets the alerts that cleared long ago, unless they are still needed,
// and the routes that nothing uses. It needs every member.
func (s *Set) ForgetCleared(now time.Time, needed bool) {
	s.sweepAt, s.heard = time.Time{}, nil
	for m := range s.loaded {
		kept := m.alerts[:0]
		for _, alert := range m.alerts {
			next := s.lapseAt(&alert)
			if when.Due(next, now) {
				if !needed {
					m.dirty = true
					continue
				}
				next = now.Add(s.route(alert.route).staleAfter())
			}
			kept, s.sweepAt = append(kept, alert), when.Earliest(s.sweepAt, next)
		}
		if m.alerts = kept; len(kept) == 0 {
			s.removeMember(m)
		}
	}
	s.overflow = slices.DeleteFunc(s.overflow, func(m member) bool { return m.removed })
	if !s.sweepAt.IsZero() {
		s.sweepAt = when.Latest(s.sweepAt, now.Add(time.Duration(s.stored)*sweepPausePerMember))
	}
	s.dropUnusedRoutes()
}
