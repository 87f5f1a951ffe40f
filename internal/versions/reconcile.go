package versions

import (
	"context"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
)

// Reconcile shows the incidents the configuration in force, if that has changed,
// so that a lane whose destination was renamed, re-keyed or removed does not
// wait for the next webhook.
func (t *Tracker) Reconcile(ctx context.Context) error {
	if !t.unreconciled.Swap(false) {
		return nil
	}
	err := t.reconcile(ctx)
	if err != nil {
		t.unreconciled.Store(true)
	}
	return err
}

func (t *Tracker) reconcile(ctx context.Context) error {
	if err := t.RunOnce(ctx); err != nil {
		return err
	}
	for _, index := range t.rules.Load().ActiveIndexes() {
		if err := t.stores.Ledger.Reconcile(ctx, index); err != nil {
			return err
		}
	}

	// The closed incidents are many, and only retention concerns them.
	retention := t.rules.Config().Store.Retention
	if retention == t.settings.Load().Retention {
		return nil
	}
	if err := t.stores.Ledger.Reconcile(ctx, ledger.InState(incident.StateClosed)); err != nil {
		return err
	}
	_, err := t.updateSettings(ctx, func(s *settings) bool {
		s.Retention = retention
		return true
	})
	return err
}

// ReconcileJournal does the same for the journal, with or without the store.
func (t *Tracker) ReconcileJournal(ctx context.Context) {
	if t.stores.OnJournal == nil || !t.journalUnreconciled.Swap(false) {
		return
	}
	for _, state := range incident.States {
		if t.stores.OnJournal.Reconcile(ctx, ledger.InState(state)) != nil {
			t.journalUnreconciled.Store(true)
		}
	}
}

func (t *Tracker) needReconciling() {
	t.unreconciled.Store(true)
	t.journalUnreconciled.Store(true)
}
