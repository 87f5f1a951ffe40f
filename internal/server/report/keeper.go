// Package report keeps one row for each episode, and adds the rows up for the
// weekly review. Package incident makes them: see its figures.go.
package report

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

// Interval is how often RunOnce is due. A report does not wait for it.
const Interval = 2 * time.Second

// idleInterval is how often a replica that has sealed no row looks for those that another left.
const idleInterval = 15 * time.Second

// Keeper moves rows from incidents to the archive, and answers queries. Every
// replica runs one: storing a row twice leaves one.
type Keeper struct {
	rules        *inforce.Holder
	ledger, view *ledger.Ledger
	sealed       atomic.Bool // this replica has seen a row wait since the last run
	ranAt        time.Time
}

// NewKeeper writes through l, which is not yet in use. It answers queries from
// view, where a failure starts no outage.
func NewKeeper(rules *inforce.Holder, l, view *ledger.Ledger) *Keeper {
	k := &Keeper{rules: rules, ledger: l, view: view}
	l.Watch(func(change *ledger.Change) {
		if change.Incident.Unreported() {
			k.sealed.Store(true)
		}
	})
	return k
}

// RunOnce stores the rows that wait, and deletes those past the retention.
// It must not be called concurrently with itself.
func (k *Keeper) RunOnce(ctx context.Context) error {
	now := k.ledger.Now()
	if !k.sealed.Swap(false) && now.Sub(k.ranAt) < idleInterval {
		return nil
	}
	k.ranAt = now

	var skipped error // one incident's trouble does not stop the others
	err := k.ledger.Each(ctx, ledger.Unreported, func(entries []store.Entry) error {
		stored, err := k.storeSealed(ctx, entries)
		if err == nil {
			_, failed := k.ledger.Apply(ctx, stored...)
			skipped = cmp.Or(failed, skipped)
		}
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(skipped, archive{k.ledger.Store}.expire(ctx, k.keptSince()))
}

// storeSealed returns the events that tell the incidents so.
func (k *Keeper) storeSealed(ctx context.Context, entries []store.Entry) ([]ledger.Op, error) {
	incidents, err := k.ledger.ReadEntries(ctx, entries, incident.Needs{})
	if err != nil {
		return nil, err
	}
	var rows []incident.Episode
	var ops []ledger.Op
	for _, inc := range incidents {
		var stored incident.EpisodesStored
		for _, row := range inc.SealedEpisodes() {
			rows, stored.IDs = append(rows, row), append(stored.IDs, row.ID)
		}
		ops = append(ops, ledger.Op{Fingerprint: inc.Fingerprint, Event: stored, FoundIn: ledger.Unreported})
	}
	return ops, k.Store(ctx, rows)
}

// Store adds rows to the archive. Each needs an ID of its own, and incident.RuleLabel among its labels.
func (k *Keeper) Store(ctx context.Context, rows []incident.Episode) error {
	return archive{k.ledger.Store}.put(ctx, rows)
}

func (k *Keeper) keptSince() time.Time {
	return k.ledger.Now().Add(-k.rules.Config().Store.ReportRetention)
}

// Report answers a query. It reads the incidents before the archive, so that a
// row which moves meanwhile is met twice, and counted once, rather than missed.
func (k *Keeper) Report(ctx context.Context, q Query) (*Report, error) {
	t := newTally(q, k.rules.Config())
	for _, index := range append(ledger.ActiveIndexes(k.rules.Load().ActiveVersions()), ledger.Unreported) {
		err := k.view.Each(ctx, index, func(entries []store.Entry) error {
			incidents, err := k.view.ReadEntries(ctx, entries, incident.Needs{})
			for _, inc := range incidents {
				for _, row := range inc.Episodes() {
					t.add(&row)
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	intact, err := archive{k.view.Store}.each(ctx, t.previous.Since, t.add)
	if err != nil {
		return nil, err
	}
	r := t.report()
	for _, p := range []*Period{&r.Period, &r.Previous} {
		p.Complete = intact && !p.Since.Before(k.keptSince().Add(-time.Minute)) // the query's clock was read earlier
	}
	return r, nil
}
