package gate

import (
	"context"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
)

// Reconcile shows the incidents the configuration in force, if that has changed,
// so that a lane whose destination was renamed, re-keyed or removed does not
// wait for the next webhook.
func (g *Gate) Reconcile(ctx context.Context) error {
	if !g.unreconciled.Swap(false) {
		return nil
	}
	err := g.reconcile(ctx)
	if err != nil {
		g.unreconciled.Store(true)
	}
	return err
}

func (g *Gate) reconcile(ctx context.Context) error {
	if err := g.SyncVersions(ctx); err != nil {
		return err
	}
	for _, index := range g.ActiveIndexes() {
		if err := g.Ledger.Reconcile(ctx, index); err != nil {
			return err
		}
	}

	// The closed incidents are many, and only retention concerns them.
	r := g.rules.Load()
	retention := r.config.Store.Retention
	if retention == r.settings.Retention {
		return nil
	}
	if err := g.Ledger.Reconcile(ctx, ledger.InState(incident.StateClosed)); err != nil {
		return err
	}
	_, err := g.updateSettings(ctx, func(s *settings) bool {
		s.Retention = retention
		return true
	})
	return err
}

// ReconcileJournal does the same for the journal, with or without the store.
func (g *Gate) ReconcileJournal(ctx context.Context) {
	if g.Standby == nil || !g.journalUnreconciled.Swap(false) {
		return
	}
	for _, state := range incident.States {
		if g.Standby.Reconcile(ctx, ledger.InState(state)) != nil {
			g.journalUnreconciled.Store(true)
		}
	}
}

func (g *Gate) needReconciling() {
	g.unreconciled.Store(true)
	g.journalUnreconciled.Store(true)
}
