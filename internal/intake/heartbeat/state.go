package heartbeat

import (
	"maps"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/when"
)

const (
	// MaxSources bounds the record, which holds the sources of all heartbeats.
	MaxSources = 2000
	// maxUnwatched is how many of the sources past that are named.
	maxUnwatched = 20
	// keepForgotten is how long held incidents can learn when a source was forgotten.
	keepForgotten = 24 * time.Hour
	// giveUpAfter is when a missing source is taken to be gone for good.
	giveUpAfter = 30 * 24 * time.Hour
)

// state is the record that all replicas share. Its JSON is stored.
type state struct {
	// Alive is when a replica last had the store, to within aliveEvery.
	Alive   time.Time                      `json:"alive,omitzero"`
	Sources map[incident.BeatSource]source `json:"sources"`
	// Unwatched has some of the sources that there was no room for, with their latest beat.
	Unwatched map[incident.BeatSource]time.Time `json:"unwatched,omitempty"`
}

func (st state) clone() state {
	sources := make(map[incident.BeatSource]source, len(st.Sources))
	maps.Copy(sources, st.Sources)
	return state{st.Alive, sources, maps.Clone(st.Unwatched)}
}

// hear returns how many new sources there was no room for.
func (st *state) hear(heard map[incident.BeatSource]beats, heartbeats []config.Heartbeat, now time.Time) (refused int) {
	var spare []incident.BeatSource
	if len(st.Sources)+len(heard) > MaxSources {
		spare = st.spare(heard, heartbeats)
	}
	for _, name := range slices.Sorted(maps.Keys(heard)) {
		b := heard[name]
		s, known := st.Sources[name]
		if !known {
			s.CountFrom = when.Latest(b.senders.last())
		}
		s.Heartbeat, s.By, s.Labels = b.heartbeat.Name, b.heartbeat.By.Names(), b.labels
		s.hear(b, now)

		switch {
		case known || len(st.Sources) < MaxSources:
		case s.needsNoPlace(b.heartbeat):
			continue
		case len(spare) > 0:
			delete(st.Sources, spare[0])
			spare = spare[1:]
		default:
			st.noteUnwatched(name, now)
			refused++
			continue
		}
		st.Sources[name] = s
		delete(st.Unwatched, name)
	}
	return refused
}

// needsNoPlace reports whether the source loses nothing by being left out of the record.
// Without missing_for only a resolve matters, and that brings it back.
func (s *source) needsNoPlace(h *config.Heartbeat) bool {
	return s.Firing == 0 && (s.forgotten() || h != nil && h.MissingFor == 0 && !s.unsteady())
}

// spare returns the sources that can give up their place.
func (st *state) spare(heard map[incident.BeatSource]beats, heartbeats []config.Heartbeat) []incident.BeatSource {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(st.Sources)), func(name incident.BeatSource) bool {
		s := st.Sources[name]
		return heard[name].heartbeat != nil || !s.needsNoPlace(s.configured(heartbeats))
	})
}

func (st *state) noteUnwatched(name incident.BeatSource, now time.Time) {
	if st.Unwatched == nil {
		st.Unwatched = map[incident.BeatSource]time.Time{}
	}
	if _, named := st.Unwatched[name]; named || len(st.Unwatched) < maxUnwatched {
		st.Unwatched[name] = now
	}
}

// aliveEvery is how often Alive is renewed.
func aliveEvery(heartbeats []config.Heartbeat) time.Duration {
	every := 10 * time.Second
	for i := range heartbeats {
		if wait := heartbeats[i].MissingFor; wait > 0 {
			every = min(every, wait/10)
		}
	}
	return max(every, Interval)
}

// allowForDowntime leaves out the time since Alive if no replica had the store in it, as after a restart
// or a pause. If this replica went on without the store, known says what it has waited for meanwhile.
func (st *state) allowForDowntime(known *state, heartbeats []config.Heartbeat, now time.Time) {
	gap, normal := now.Sub(st.Alive), aliveEvery(heartbeats)+Interval*3/2
	if st.Alive.IsZero() || gap <= normal {
		return
	}
	for name, s := range st.Sources {
		switch ours, listened := known.Sources[name]; {
		case s.missing():
		case listened && now.Sub(known.Alive) <= normal:
			s.CountFrom, s.CountResolvedFrom = when.Latest(s.CountFrom, ours.CountFrom), when.Latest(s.CountResolvedFrom, ours.CountResolvedFrom)
		default:
			s.postpone(gap, now)
		}
		st.Sources[name] = s
	}
	st.Alive = now
}

// judge finds the sources that have gone missing or come back, and those to forget.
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
		default:
			s.judge(h, now)
		}
		if s.silent() && s.missing() && now.Sub(when.Latest(s.MissingSince, s.LastBeat)) >= giveUpAfter {
			s.forget(now)
			s.Firing = 0 // its incident expires, since nothing says that the source is well
		}
		st.Sources[name] = s
	}
	maps.DeleteFunc(st.Unwatched, func(_ incident.BeatSource, at time.Time) bool { return now.Sub(at) > keepForgotten })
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
