package versions

import (
	"context"
	"time"

	"github.com/alertgate/alertgate/internal/state/ledger"
)

// rollout is how long replicas are taken to disagree after the routes have changed.
const rollout = 10 * time.Minute

// routes has the digests of the routes that the firing alerts were last routed by, and of those before.
type routes struct {
	Digest    string    `json:"digest"`
	Former    string    `json:"former,omitzero"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
}

// Reroute routes the firing alerts anew if the routes have changed, by a reload or over a restart.
// Only a change sets it off, so replicas that disagree do not take turns. One goroutine calls it.
func (t *Tracker) Reroute(ctx context.Context) error {
	settling := !t.settleAt.IsZero() && !t.now().Before(t.settleAt)
	// The replay of an outage brings alerts with the routes of their time, so it goes first.
	if t.rules.Load().InOutage || t.started && !settling && !t.unrouted.Load() {
		return nil
	}
	reloaded := t.unrouted.Swap(false)
	err := t.reroute(ctx, reloaded)
	if err != nil && reloaded {
		t.unrouted.Store(true)
	}
	t.started = t.started || err == nil
	return err
}

func (t *Tracker) reroute(ctx context.Context, reloaded bool) error {
	if err := t.RunOnce(ctx); err != nil {
		return err
	}
	r, stored := t.rules.Load(), t.settings.Load().Routes
	digest := r.Config.Router.Digest()
	rolling := r.Journals && t.now().Sub(stored.ChangedAt) < rollout
	var due bool
	switch {
	case reloaded:
		due = true
	case t.started: // a replica with the former routes may have taken webhooks since the change
		due = stored.Digest == digest
	case rolling && stored.Former == digest: // this replica has yet to be replaced
		return nil
	default:
		due = stored.Digest != "" && (stored.Digest != digest || rolling)
	}
	for _, index := range ledger.ActiveIndexes(r.ActiveVersions()) {
		if !due {
			break
		}
		if err := t.stores.Ledger.Reroute(ctx, index); err != nil {
			return err
		}
	}
	if reloaded || !t.started {
		_, err := t.updateSettings(ctx, func(s *settings) bool {
			before := s.Routes.Digest
			if before == "" {
				s.Routes.Digest = digest
			} else if before != digest {
				s.Routes = routes{digest, before, t.now()}
			}
			return before != digest
		})
		if err != nil {
			return err
		}
		if due && r.Journals {
			t.settleAt = t.now().Add(rollout)
			return nil
		}
	}
	t.settleAt = time.Time{}
	return nil
}
