package heartbeat

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
)

// State is how a source is doing.
type State string

// The states of a source. In the last two, its incidents do not close.
const (
	Beating  State = "beating"
	Resolved State = "resolved" // its beat was resolved, and missing_for has yet to pass
	Missing  State = "missing"
)

// Source is one that is watched. Its JSON names are promised to API clients.
type Source struct {
	Name      incident.BeatSource `json:"source"`
	Heartbeat string              `json:"heartbeat"`
	Labels    model.LabelSet      `json:"labels"`
	State     State               `json:"state"`
	LastBeat  time.Time           `json:"last_beat,omitzero"`
	// MissingAt is when it went missing, or will if no beat comes.
	MissingAt time.Time `json:"missing_at"`
	// Fingerprint is that of its incident, which exists only once it has been missing.
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
}

// Sources lists the sources in the store by name. A plain beat shows within a second.
func (m *Monitor) Sources(ctx context.Context) ([]Source, error) {
	list, heartbeats := []Source{}, m.rules.Config().Heartbeats
	if len(heartbeats) == 0 {
		return list, nil
	}
	if !m.stores.StoreUp() {
		return nil, errNoStore
	}
	head, err := store.Get(ctx, m.stores.View.Store, recordKey)
	if err != nil {
		return nil, err
	}
	sources := m.decode(head).Sources
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		s := sources[name]
		h := s.configured(heartbeats)
		if h == nil || s.forgotten() {
			continue
		}
		listed := Source{
			Name: name, Heartbeat: s.Heartbeat, Labels: s.Labels.Clone(), State: Beating,
			LastBeat: s.LastBeat.UTC(), MissingAt: s.CountFrom.Add(h.MissingFor).UTC(), Fingerprint: FingerprintOf(name),
		}
		if s.missing() {
			listed.State, listed.MissingAt = Missing, s.MissingSince.UTC()
		} else if s.silent() {
			listed.State = Resolved
		}
		list = append(list, listed)
	}
	return list, nil
}
