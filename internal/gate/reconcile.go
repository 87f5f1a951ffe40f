package gate

import (
	"context"
	"time"

	"github.com/alertgate/alertgate/internal/ledger"
)

const reconcileRetry = 2 * time.Second

func (g *Gate) reconcileSoon() {
	select {
	case g.reconciling <- struct{}{}:
	default:
	}
}

// runReconciler shows the active incidents each new configuration, so that a
// lane whose destination has changed does not wait for the next webhook.
func (g *Gate) runReconciler(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-g.reconciling:
		case <-retry:
		}
		retry = nil
		if err := g.Reconcile(ctx); err != nil {
			retry = time.After(reconcileRetry)
		}
	}
}

// Reconcile is one pass of that.
func (g *Gate) Reconcile(ctx context.Context) error {
	return g.Ledger.Reconcile(ctx, ledger.Active(g.rules.Load().scheme.Version()))
}
