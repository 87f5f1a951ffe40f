package versions

import (
	"context"
	"maps"
	"slices"

	"github.com/alertgate/alertgate/internal/inforce"
	"github.com/alertgate/alertgate/internal/store"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
)

// OlderIncidents returns the fingerprints under other versions that each alert must go
// to. A member stays with the incident that it joined, so a change of version
// pages nobody and leaves nothing open. It returns nil when no version drains.
func (t *Tracker) OlderIncidents(ctx context.Context, r *inforce.Rules, alerts []incident.Alert) [][]fingerprint.Fingerprint {
	if len(r.Draining) == 0 {
		return nil
	}
	older := make([][]fingerprint.Fingerprint, len(alerts))
	positions := map[fingerprint.Fingerprint]int{}
	var lookups []ledger.Lookup
	for i, alert := range alerts {
		for _, scheme := range r.Draining {
			fp := scheme.Of(alert.Labels)
			if _, listed := positions[fp]; !listed {
				positions[fp], lookups = len(lookups), append(lookups, ledger.Lookup{Fingerprint: fp})
			}
			lookup := &lookups[positions[fp]]
			lookup.Members, older[i] = append(lookup.Members, alert.Member), append(older[i], fp)
		}
	}

	var stored, journaled []*incident.Incident // nil where they cannot be read
	if t.stores.StoreUp() {
		stored, _ = t.stores.Ledger.Read(ctx, lookups...)
	}
	if slices.ContainsFunc(lookups, func(l ledger.Lookup) bool { return t.stores.InJournal(l.Fingerprint) }) {
		journaled, _ = t.stores.OnJournal.Read(ctx, lookups...)
	}
	for i, alert := range alerts {
		older[i] = slices.DeleteFunc(older[i], func(fp fingerprint.Fingerprint) bool {
			switch {
			case journaled != nil && journaled[positions[fp]].Holds(alert.Member):
				return false
			case stored != nil:
				return !stored[positions[fp]].Holds(alert.Member)
			}
			// The store is away. A resolve goes to every version, since it does no harm where
			// the member is not. A firing alert stays if it was there when last known.
			return !alert.Resolved && !t.stores.Predates(fp, alert.StartsAt)
		})
	}
	return older
}

// draining returns the other versions that have active incidents. During a
// rollout one of them may be newer than ours.
func (t *Tracker) draining(ctx context.Context, s settings, current int) ([]*fingerprint.Scheme, error) {
	var schemes []*fingerprint.Scheme
	for _, version := range slices.Sorted(maps.Keys(s.Versions)) {
		if version == current {
			continue
		}
		active := 0
		for _, l := range t.stores.Ledgers() {
			counts, err := l.Store.Count(ctx, []store.Index{ledger.Active(version)})
			if err != nil {
				return nil, err
			}
			active += counts[0]
		}
		if active > 0 {
			scheme, err := s.scheme(version)
			if err != nil {
				return nil, err
			}
			schemes = append(schemes, scheme)
		}
	}
	return schemes, nil
}
