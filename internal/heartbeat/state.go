package heartbeat

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/routing"
)

const (
	// MaxSources bounds the record, which holds the sources of all heartbeats.
	MaxSources = 500
	// keepForgotten is how long held incidents can learn when a source was forgotten.
	keepForgotten = 24 * time.Hour
)

// state is the record that all replicas share. Its JSON is stored.
type state struct {
	// Alive is when a replica last had the store, to within aliveEvery.
	Alive   time.Time                      `json:"alive,omitzero"`
	Sources map[incident.BeatSource]source `json:"sources"`
}

type source struct {
	Heartbeat string            `json:"heartbeat"`
	By        []model.LabelName `json:"by,omitempty"`
	Labels    model.LabelSet    `json:"labels,omitempty"`

	LastBeat time.Time `json:"last_beat,omitzero"`
	// CountFrom is LastBeat, moved on by the time in which no replica could listen.
	CountFrom    time.Time `json:"count_from"`
	ResolvedAt   time.Time `json:"resolved_at,omitzero"`
	MissingSince time.Time `json:"missing_since,omitzero"`
	ForgottenAt  time.Time `json:"forgotten_at,omitzero"`
	BackAt       time.Time `json:"back_at,omitzero"` // when it last stopped being silent

	// Firing is the severity at which its incident may be firing. It is stored before
	// the incident is fired, and cleared after it is resolved.
	Firing  routing.Severity `json:"firing,omitzero"`
	FiredAt time.Time        `json:"fired_at,omitzero"`
}

// beats is what a replica has heard of one source, and has yet to store.
type beats struct {
	heartbeat *config.Heartbeat
	labels    model.LabelSet
	firedAt   time.Time
	// resolvedAt is zero if a firing beat came after the resolve.
	resolvedAt time.Time
}

func (s *source) missing() bool   { return !s.MissingSince.IsZero() }
func (s *source) forgotten() bool { return !s.ForgottenAt.IsZero() }
func (s *source) silent() bool    { return s.missing() || !s.ResolvedAt.IsZero() }

// configured returns the source's heartbeat, or nil if that is gone or has other by labels.
func (s *source) configured(heartbeats []config.Heartbeat) *config.Heartbeat {
	for i := range heartbeats {
		if h := &heartbeats[i]; h.Name == s.Heartbeat && slices.Equal(h.By.Names(), s.By) {
			return h
		}
	}
	return nil
}

// hear takes beats in any order, since each replica stores its own when it can.
func (s *source) hear(b beats, now time.Time) {
	wasSilent := s.silent()
	if !b.firedAt.IsZero() && !b.firedAt.Before(latest(s.LastBeat, s.ForgottenAt)) {
		s.LastBeat, s.CountFrom = b.firedAt, latest(s.CountFrom, b.firedAt)
		s.MissingSince, s.ForgottenAt = time.Time{}, time.Time{}
		if !b.firedAt.Before(s.ResolvedAt) {
			s.ResolvedAt = time.Time{}
		}
	}
	if !b.resolvedAt.IsZero() && !b.resolvedAt.Before(s.LastBeat) && !s.forgotten() {
		s.ResolvedAt = latest(s.ResolvedAt, b.resolvedAt)
	}
	if wasSilent && !s.silent() {
		s.BackAt = now
	}
}

func (s *source) forget(now time.Time) {
	if s.silent() {
		s.BackAt = now
	}
	s.ForgottenAt, s.MissingSince, s.ResolvedAt = now, time.Time{}, time.Time{}
}

// tellAt is when the source's incident must next be fired or resolved, or zero.
func (s *source) tellAt(h *config.Heartbeat, now time.Time) time.Time {
	switch {
	case s.missing() && h != nil && !s.FiredAt.IsZero():
		return s.FiredAt.Add(refireEvery(h))
	case s.missing() || s.Firing != 0:
		return now
	}
	return time.Time{}
}

func (st state) clone() state {
	sources := make(map[incident.BeatSource]source, len(st.Sources))
	maps.Copy(sources, st.Sources)
	return state{st.Alive, sources}
}

// hear returns how many new sources there was no room for.
func (st *state) hear(heard map[incident.BeatSource]beats, now time.Time) (refused int) {
	for _, name := range slices.Sorted(maps.Keys(heard)) {
		b := heard[name]
		s, known := st.Sources[name]
		if !known && !st.makeRoom() {
			refused++
			continue
		}
		if !known {
			s.CountFrom = latest(b.firedAt, b.resolvedAt)
		}
		s.Heartbeat, s.By, s.Labels = b.heartbeat.Name, b.heartbeat.By.Names(), b.labels
		s.hear(b, now)
		st.Sources[name] = s
	}
	return refused
}

// makeRoom never gives up a source that is watched.
func (st *state) makeRoom() bool {
	if len(st.Sources) >= MaxSources {
		maps.DeleteFunc(st.Sources, func(_ incident.BeatSource, s source) bool { return s.forgotten() && s.Firing == 0 })
	}
	return len(st.Sources) < MaxSources
}

// aliveEvery is how often Alive is renewed.
func aliveEvery(heartbeats []config.Heartbeat) time.Duration {
	every := 10 * time.Second
	for i := range heartbeats {
		every = min(every, heartbeats[i].MissingFor/10)
	}
	return max(every, Interval)
}

// resume is for a replica that has just started, or has the store back. Unless
// another was at work meanwhile, the time since Alive does not count.
func (st *state) resume(heartbeats []config.Heartbeat, now time.Time) {
	gap := now.Sub(st.Alive)
	if st.Alive.IsZero() || gap <= aliveEvery(heartbeats)+Interval*3/2 {
		return
	}
	for name, s := range st.Sources {
		s.CountFrom = earliest(s.CountFrom.Add(gap), now)
		st.Sources[name] = s
	}
	st.Alive = now
}

// judge finds the sources that have gone missing, or whose heartbeat is gone.
func (st *state) judge(heartbeats []config.Heartbeat, now time.Time) {
	for name, s := range st.Sources {
		h := s.configured(heartbeats)
		switch {
		case s.forgotten() && s.Firing == 0 && (h == nil || now.Sub(s.ForgottenAt) > keepForgotten):
			delete(st.Sources, name)
			continue
		case s.forgotten():
		case h == nil:
			s.forget(now)
		case !s.missing() && now.Sub(s.CountFrom) >= h.MissingFor:
			s.MissingSince, s.FiredAt = now, time.Time{}
		}
		if s.missing() && s.Firing == 0 {
			s.Firing = h.Severity
		}
		st.Sources[name] = s
	}
	if len(st.Sources) > 0 && now.Sub(st.Alive) >= aliveEvery(heartbeats) {
		st.Alive = now
	}
}

// silentUntil is incident.Env's SilentUntil.
func (st state) silentUntil() map[incident.BeatSource]time.Time {
	until := map[incident.BeatSource]time.Time{}
	for name, s := range st.Sources {
		if s.silent() {
			until[name] = time.Time{}
		} else if !s.BackAt.IsZero() {
			until[name] = s.BackAt
		}
	}
	return until
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earliest takes zero for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
