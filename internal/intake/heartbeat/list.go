package heartbeat

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/store"
)

// State is how a source is doing.
type State string

// The states of a source. In the last two, its incidents do not close.
const (
	Beating  State = "beating"
	Resolved State = "resolved" // its beat was resolved, and it is not missing yet
	Missing  State = "missing"
)

// Source is one that is watched. Its JSON names are promised to API clients.
type Source struct {
	Name      incident.BeatSource `json:"source"`
	Heartbeat string              `json:"heartbeat"`
	Labels    model.LabelSet      `json:"labels"`
	State     State               `json:"state"`
	LastBeat  time.Time           `json:"last_beat,omitzero"`
	// MissingAt is when it went missing, or will if no beat comes. It is zero if only a resolve can make it.
	MissingAt time.Time `json:"missing_at,omitzero"`
	// Fingerprint is that of its incident, which exists only once it has been missing.
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
}

// List is all the sources, by name. Its JSON names are promised to API clients.
type List struct {
	Sources []Source `json:"sources"`
	// Unwatched names some of those that were heard in the last day, and are past MaxSources.
	Unwatched  []incident.BeatSource `json:"unwatched"`
	MaxSources int                   `json:"max_sources"`
}

// List reads the sources from the store. A plain beat shows within a second.
func (m *Monitor) List(ctx context.Context) (List, error) {
	list, heartbeats := List{[]Source{}, []incident.BeatSource{}, MaxSources}, m.rules.Config().Heartbeats
	if len(heartbeats) == 0 {
		return list, nil
	}
	if !m.stores.StoreUp() {
		return list, errNoStore
	}
	head, err := store.Get(ctx, m.stores.View.Store, recordKey)
	if err != nil {
		return list, err
	}
	st := m.decode(head)
	list.Unwatched = append(list.Unwatched, slices.Sorted(maps.Keys(st.Unwatched))...)
	sources := st.Sources
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		s := sources[name]
		h := s.configured(heartbeats)
		if h == nil || s.forgotten() {
			continue
		}
		listed := Source{
			Name: name, Heartbeat: s.Heartbeat, Labels: s.Labels.Clone(), State: Beating,
			LastBeat: s.LastBeat.UTC(), MissingAt: s.missingAt(h).UTC(), Fingerprint: FingerprintOf(name),
		}
		if s.missing() {
			listed.State, listed.MissingAt = Missing, s.MissingSince.UTC()
		} else if s.silent() {
			listed.State = Resolved
		}
		list.Sources = append(list.Sources, listed)
	}
	return list, nil
}
