package heartbeat

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/when"
)

// firedSuffix names a second note of a source, from when its incident fired. A later
// note does not replace it, since that may be from a store which has lost the firing.
const firedSuffix = "\x00fired"

// factsOf notes the sources that have been resolved, gone missing, been fired or come back. A plain beat is no news.
func factsOf(before, after *state, now time.Time) (facts fact.List) {
	for name, s := range after.Sources {
		if old := before.Sources[name]; !s.ResolvedAt.Equal(old.ResolvedAt) || s.missing() != old.missing() || s.Firing != old.Firing || s.FiredAt.After(old.FiredAt) {
			value, _ := json.Marshal(s) // it has nothing that cannot be encoded
			at := when.Latest(now, when.Latest(s.Senders.last()))
			note := fact.Note{Subject: fact.Subject{Kind: fact.Source, Name: string(name)}, At: at, Value: string(value)}
			if facts.Notes = append(facts.Notes, note); s.Firing != 0 {
				note.Name += firedSuffix
				facts.Notes = append(facts.Notes, note)
			}
		}
	}
	return facts
}

// Replay merges in what the journal holds of the sources.
func (m *Monitor) Replay(ctx context.Context, facts fact.List) error {
	return m.update(ctx, func(st *state) {
		for _, n := range facts.Notes {
			var theirs source
			if json.Unmarshal([]byte(n.Value), &theirs) != nil {
				continue
			}
			name := incident.BeatSource(strings.TrimSuffix(n.Name, firedSuffix))
			st.join(map[incident.BeatSource]source{name: theirs}, m.rules.Config().Heartbeats, m.now())
			// An outage may have fired its incident, which must then be resolved in the end.
			if s, known := st.Sources[name]; known && s.Firing == 0 && theirs.Firing != 0 {
				s.Firing, s.FiredAt = theirs.Firing, time.Time{}
				st.Sources[name] = s
			}
		}
	})
}

// join takes in the beats that another copy of the sources has heard, in case this one has lost them.
func (st *state) join(others map[incident.BeatSource]source, heartbeats []config.Heartbeat, now time.Time) {
	for name, theirs := range others {
		s, known := st.Sources[name]
		h := theirs.configured(heartbeats)
		if h == nil || theirs.forgotten() || !known && (!theirs.silent() || len(st.Sources) >= MaxSources) {
			continue
		}
		if !known {
			s = theirs
		} else if !maps.Equal(s.Senders, theirs.Senders) {
			s.hear(beats{heartbeat: h, senders: theirs.Senders, firedAt: theirs.LastBeat}, now)
		}
		// A replica that listened while the store was away has found it missing, so that time counts.
		if theirs.missing() && !s.missing() && !s.forgotten() && !s.LastBeat.After(theirs.LastBeat) {
			s.CountFrom, s.CountResolvedFrom, s.UnsteadySince = theirs.CountFrom, theirs.CountResolvedFrom, theirs.UnsteadySince
		}
		st.Sources[name] = s
	}
}

// allowForOthers keeps a source from going overdue in an outage if its beats go to another replica.
func (m *Monitor) allowForOthers(st *state, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, s := range st.Sources {
		if !s.missing() && m.heardHere[name].Before(s.LastBeat) {
			s.CountFrom = now
			st.Sources[name] = s
		}
	}
}
