package failover

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/inforce"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

const (
	handoverBatch = 128
	// freezeOwner is even, and a worker's owner token is odd.
	freezeOwner incident.Owner = 2
	// After this long, a handover that is stuck no longer holds up the store's pages.
	maxHandoverWait = 30 * time.Second

	recheckAfter = 250 * time.Millisecond
	recheckBatch = 512
)

// Recover hands over the journal of an earlier process. Call it before anything
// delivers from the journal: while this replica was down, others may have sent the
// same pages. If the store is away, they wait for one lease and are then sent.
func (f *Failover) Recover(ctx context.Context) {
	if f.opts.Journal != nil && f.opts.Journal.Len() > 0 {
		f.opts.Rules.Change(func(r *inforce.Rules) { r.InOutage = true })
		// An error leaves the records to RunOnce.
		_ = f.eachJournaled(ctx, func(lookups []ledger.Lookup) error {
			_, err := f.freeze(ctx, lookups, incident.Freeze{Owner: freezeOwner, Force: true})
			return err
		})
	}
	f.RunOnce(ctx)
}

// RunOnce does what an outage calls for now: it rescues undelivered pages while
// the store is away, and hands the journal over once it is back.
func (f *Failover) RunOnce(ctx context.Context) {
	if f.opts.Journal == nil {
		return
	}
	if !f.StoreUp() {
		if ops := f.lastKnown.takeDue(f.opts.Now()); len(ops) > 0 {
			_, _ = f.applyToJournal(ctx, ops) // the store still has them
		}
	}
	if f.opts.Rules.Load().InOutage {
		if f.probe(ctx) != nil {
			return
		}
		// An alert resolved in the store, and fired again in this journal. Unless the
		// others hear of the outage first, one closes it and the handover reopens it.
		if f.down.Swap(false) && f.opts.ShareOutageEnd(ctx) != nil {
			return
		}
	}
	if f.mergeRecent(ctx) != nil || f.eachJournaled(ctx, func(lookups []ledger.Lookup) error { return f.handOver(ctx, lookups) }) != nil {
		return
	}
	if f.opts.Rules.Load().InOutage {
		f.opts.Rules.Change(func(r *inforce.Rules) { r.InOutage, r.OutageEnd = !f.StoreUp(), f.opts.Now() })
		_ = f.opts.ShareOutageEnd(ctx) // a failure starts another outage
		f.opts.Logger.Info("The store is available, and has taken over the journal")
	}
	f.recheckUnsent(ctx)
}

// Journaled reports whether the journal answers for a lane until it is handed
// over. What the store has queued there may have been delivered already.
func (f *Failover) Journaled(fp fingerprint.Fingerprint, destination string) bool {
	if f.opts.Journal == nil || f.opts.Journal.Len() == 0 || f.opts.Now().Sub(time.Unix(0, f.failedAt.Load())) > maxHandoverWait {
		return false
	}
	incidents, err := f.OnJournal.Read(context.Background(), ledger.Lookup{Fingerprint: fp}) // from memory
	if err != nil {
		return false
	}
	lane := incidents[0].Lane(destination)
	return lane != nil && lane.Open()
}

// AfterHandover has do called when an incident has left the journal. It must be
// quick. Call AfterHandover before the Failover is in use.
func (f *Failover) AfterHandover(do func()) {
	f.OnJournal.Watch(func(change *ledger.Change) {
		for i := range change.Steps {
			if _, forgotten := change.Steps[i].Event.(incident.Forget); forgotten {
				do()
			}
		}
	})
}

// probe writes, because a full or read-only Redis still answers reads, and
// asks every shard.
func (f *Failover) probe(ctx context.Context) error {
	if _, err := f.Ledger.NextTimer(ctx); err != nil {
		return err
	}
	return store.Update(ctx, f.Ledger.Store, "probe", func([]byte) ([]byte, error) { return []byte("probe"), nil })
}

func (f *Failover) eachJournaled(ctx context.Context, visit func([]ledger.Lookup) error) error {
	for keys := range slices.Chunk(f.opts.Journal.Keys(), handoverBatch) {
		lookups := make([]ledger.Lookup, len(keys))
		for i, key := range keys {
			lookups[i].Fingerprint = fingerprint.Fingerprint(key)
		}
		if err := errors.Join(ctx.Err(), visit(lookups)); err != nil {
			return err
		}
	}
	return nil
}

// handOver moves incidents from the journal to the store. They are deleted
// last, so a crash only repeats the adoption. One that is being delivered waits for
// the next round. One whose stored record only a newer release can read stays.
func (f *Failover) handOver(ctx context.Context, lookups []ledger.Lookup) error {
	lookups = slices.DeleteFunc(lookups, func(l ledger.Lookup) bool { return f.Ledger.Newer(l.Fingerprint) && f.detached(ctx, l) })
	f.handingOver.Lock()
	defer f.handingOver.Unlock()
	frozen, err := f.freeze(ctx, lookups, incident.Freeze{Owner: freezeOwner})
	if err != nil {
		return err
	}
	incidents, err := f.OnJournal.Read(ctx, frozen...)
	if err != nil {
		return err
	}
	adopt := make([]ledger.Op, len(incidents))
	for i, inc := range incidents {
		adopt[i] = ledger.Op{Fingerprint: inc.Fingerprint, Event: incident.Adopt{From: inc}}
	}
	lift := incident.Freeze{Owner: freezeOwner, Undo: true}
	outcomes, err := f.Ledger.Apply(ctx, adopt...)
	if err != nil {
		_, lifted := f.freeze(context.WithoutCancel(ctx), frozen, lift)
		return errors.Join(err, lifted)
	}
	var after []ledger.Op
	for i, inc := range incidents {
		if fp := inc.Fingerprint; outcomes[i].Newer {
			after = append(after, ledger.Op{Fingerprint: fp, Event: lift}, ledger.Op{Fingerprint: fp, Event: incident.Detach{}})
		} else {
			after = append(after, ledger.Op{Fingerprint: fp, Event: incident.Forget{}})
		}
	}
	_, err = f.OnJournal.Apply(ctx, after...)
	return err
}

func (f *Failover) detached(ctx context.Context, lookup ledger.Lookup) bool {
	incidents, err := f.OnJournal.Read(ctx, lookup)
	return err == nil && incidents[0].Detached()
}

// freeze returns the incidents that it frozen, to be read whole.
func (f *Failover) freeze(ctx context.Context, lookups []ledger.Lookup, freeze incident.Freeze) ([]ledger.Lookup, error) {
	ops := make([]ledger.Op, len(lookups))
	for i, lookup := range lookups {
		ops[i] = ledger.Op{Fingerprint: lookup.Fingerprint, Event: freeze}
	}
	outcomes, err := f.OnJournal.Apply(ctx, ops...)
	var frozen []ledger.Lookup
	for i := range outcomes {
		if outcomes[i].Frozen {
			frozen = append(frozen, ledger.Lookup{Fingerprint: ops[i].Fingerprint, Needs: incident.Needs{All: true}})
		}
	}
	return frozen, err
}

// recheckUnsent notices the pages that other replicas have delivered, which an
// outage would otherwise have this one send again.
func (f *Failover) recheckUnsent(ctx context.Context) {
	stale := f.lastKnown.stalest(f.opts.Now().Add(-recheckAfter), recheckBatch)
	ops := make([]ledger.Op, len(stale))
	for i, lookup := range stale {
		ops[i] = ledger.Op{Fingerprint: lookup.Fingerprint, Event: incident.Tick{}}
	}
	_, _ = f.Ledger.Apply(ctx, ops...) // the ledger's watcher sees them, and a failure starts an outage
}
