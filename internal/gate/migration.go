package gate

import (
	"context"
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
)

// homes returns the fingerprints under other versions that each alert must go
// to. A member stays with the incident that it joined, so a change of version
// pages nobody and leaves nothing open. It returns nil when no version drains.
func (g *Gate) homes(ctx context.Context, r *rules, alerts []incident.Alert) [][]fingerprint.Fingerprint {
	if len(r.draining) == 0 {
		return nil
	}
	homes := make([][]fingerprint.Fingerprint, len(alerts))
	positions := map[fingerprint.Fingerprint]int{}
	var lookups []ledger.Lookup
	for i, alert := range alerts {
		for _, scheme := range r.draining {
			fp := scheme.Of(alert.Labels)
			if _, listed := positions[fp]; !listed {
				positions[fp], lookups = len(lookups), append(lookups, ledger.Lookup{Fingerprint: fp})
			}
			lookup := &lookups[positions[fp]]
			lookup.Members, homes[i] = append(lookup.Members, alert.Member), append(homes[i], fp)
		}
	}

	var stored, journaled []*incident.Incident // nil where they cannot be read
	if g.StoreUp() {
		stored, _ = g.Ledger.Read(ctx, lookups...)
	}
	if g.journal != nil && g.journal.Len() > 0 {
		journaled, _ = g.Standby.Read(ctx, lookups...)
	}
	for i, alert := range alerts {
		homes[i] = slices.DeleteFunc(homes[i], func(fp fingerprint.Fingerprint) bool {
			switch {
			case journaled != nil && journaled[positions[fp]].Holds(alert.Member):
				return false
			case stored != nil:
				return !stored[positions[fp]].Holds(alert.Member)
			}
			// A resolve in the wrong place does no harm.
			recollection, _ := g.recall.of(fp)
			return !alert.Resolved && !recollection.Predates(alert.StartsAt)
		})
	}
	return homes
}
