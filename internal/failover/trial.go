package failover

import (
	"context"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/store"
)

// CopyOutage gives a trial what f would go by for one incident without the store:
// its record in the journal, and what was last known of it. Both need a journal,
// and the trial must not be in use yet.
func (f *Failover) CopyOutage(ctx context.Context, trial *Failover, fp fingerprint.Fingerprint) error {
	trial.down.Store(true)
	f.lastKnown.mu.Lock()
	if seen, known := f.lastKnown.open[fp]; known {
		trial.lastKnown.open[fp] = seen
	}
	f.lastKnown.mu.Unlock()

	records, err := f.opts.Journal.Load(ctx, []store.Read{{Key: string(fp), AllParts: true}})
	if err != nil || records[0].Version == store.Absent {
		return err
	}
	r := records[0]
	_, err = trial.opts.Journal.Commit(ctx, []store.Write{{Key: string(fp), Next: r.Version, Head: r.Head, Put: r.Parts}})
	return err
}
