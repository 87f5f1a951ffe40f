package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

const (
	handoverBatch = 128
	// sealOwner is even, and a worker's owner token is odd.
	sealOwner incident.Owner = 2
	// After this long, a handover that is stuck no longer holds up the store's pages.
	maxHandoverWait = 30 * time.Second

	recheckAfter = 250 * time.Millisecond
	recheckBatch = 512
)

// Resume hands over the journal of an earlier process. Call it before anything
// delivers from the journal, because other replicas may have dealt with all of it.
// If the store is away, what is undelivered waits out one lease for it.
func (g *Gate) Resume(ctx context.Context) {
	if g.journal != nil && g.journal.Len() > 0 {
		g.change(func(r *rules) { r.inOutage = true })
		// An error leaves the records to Mend.
		_ = g.eachJournaled(ctx, func(lookups []ledger.Lookup) error {
			_, err := g.seal(ctx, lookups, incident.Freeze{Owner: sealOwner, Force: true})
			return err
		})
	}
	g.Mend(ctx)
}

// Mend does what an outage calls for now: it rescues undelivered pages while
// the store is away, and hands the journal over once it is back.
func (g *Gate) Mend(ctx context.Context) {
	if g.journal == nil {
		return
	}
	if !g.StoreUp() {
		if ops := g.recall.takeDue(g.now()); len(ops) > 0 {
			_, _ = g.applyToJournal(ctx, ops) // the store still has them
		}
	}
	if g.rules.Load().inOutage {
		if g.probe(ctx) != nil {
			return
		}
		// Before the handover, so that no replica closes what it would reopen.
		if g.down.Swap(false) && g.shareOutageEnd(ctx) != nil {
			return
		}
	}
	if g.rewriteRecent(ctx) != nil || g.eachJournaled(ctx, func(lookups []ledger.Lookup) error { return g.handOver(ctx, lookups) }) != nil {
		return
	}
	if g.rules.Load().inOutage {
		g.change(func(r *rules) { r.inOutage, r.outageEnd = !g.StoreUp(), g.now() })
		_ = g.shareOutageEnd(ctx) // a failure starts another outage
		g.logger.Info("The store is available, and has taken over the journal")
	}
	g.recheckUnsent(ctx)
}

// shareOutageEnd tells the other replicas, and those yet to start.
func (g *Gate) shareOutageEnd(ctx context.Context) error {
	_, err := g.updateSettings(ctx, func(s *settings) bool {
		s.OutageEnd = g.now()
		return true
	})
	return err
}

// Journaled reports whether the journal answers for a lane until it is handed
// over. What the store has queued there may have been delivered already.
func (g *Gate) Journaled(fp fingerprint.Fingerprint, destination string) bool {
	if g.journal == nil || g.journal.Len() == 0 || g.now().Sub(time.Unix(0, g.failedAt.Load())) > maxHandoverWait {
		return false
	}
	incidents, err := g.Standby.Read(context.Background(), ledger.Lookup{Fingerprint: fp}) // from memory
	if err != nil {
		return false
	}
	lane := incidents[0].Lane(destination)
	return lane != nil && lane.Open()
}

// AfterHandover has do called when an incident has left the journal. It must be
// quick. Call AfterHandover before the Gate is in use.
func (g *Gate) AfterHandover(do func()) {
	g.Standby.Watch(func(change *ledger.Change) {
		for i := range change.Steps {
			if _, forgotten := change.Steps[i].Event.(incident.Forget); forgotten {
				do()
			}
		}
	})
}

// probe writes, because a full or read-only Redis still answers reads, and
// asks every shard.
func (g *Gate) probe(ctx context.Context) error {
	if _, err := g.Ledger.NextTimer(ctx); err != nil {
		return err
	}
	return store.Update(ctx, g.Ledger.Store, "probe", func([]byte) ([]byte, error) { return []byte("probe"), nil })
}

func (g *Gate) eachJournaled(ctx context.Context, visit func([]ledger.Lookup) error) error {
	for keys := range slices.Chunk(g.journal.Keys(), handoverBatch) {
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
// last, so a crash only repeats the adoption. Those with a request under way
// are left for the next round, and those whose record is newer for as long as it is.
func (g *Gate) handOver(ctx context.Context, lookups []ledger.Lookup) error {
	lookups = slices.DeleteFunc(lookups, func(l ledger.Lookup) bool { return g.Ledger.Newer(l.Fingerprint) && g.detached(ctx, l) })
	g.handingOver.Lock()
	defer g.handingOver.Unlock()
	sealed, err := g.seal(ctx, lookups, incident.Freeze{Owner: sealOwner})
	if err != nil {
		return err
	}
	incidents, err := g.Standby.Read(ctx, sealed...)
	if err != nil {
		return err
	}
	adopt := make([]ledger.Op, len(incidents))
	for i, inc := range incidents {
		adopt[i] = ledger.Op{Fingerprint: inc.Fingerprint, Event: incident.Adopt{From: inc}}
	}
	lift := incident.Freeze{Owner: sealOwner, Undo: true}
	outcomes, err := g.Ledger.Apply(ctx, adopt...)
	if err != nil {
		_, lifted := g.seal(context.WithoutCancel(ctx), sealed, lift)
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
	_, err = g.Standby.Apply(ctx, after...)
	return err
}

func (g *Gate) detached(ctx context.Context, lookup ledger.Lookup) bool {
	incidents, err := g.Standby.Read(ctx, lookup)
	return err == nil && incidents[0].Detached()
}

// seal returns the incidents that it sealed, to be read whole.
func (g *Gate) seal(ctx context.Context, lookups []ledger.Lookup, seal incident.Freeze) ([]ledger.Lookup, error) {
	ops := make([]ledger.Op, len(lookups))
	for i, lookup := range lookups {
		ops[i] = ledger.Op{Fingerprint: lookup.Fingerprint, Event: seal}
	}
	outcomes, err := g.Standby.Apply(ctx, ops...)
	var sealed []ledger.Lookup
	for i := range outcomes {
		if outcomes[i].Frozen {
			sealed = append(sealed, ledger.Lookup{Fingerprint: ops[i].Fingerprint, Needs: incident.Needs{All: true}})
		}
	}
	return sealed, err
}

// recheckUnsent notices the pages that other replicas have delivered, which an
// outage would otherwise have this one send again.
func (g *Gate) recheckUnsent(ctx context.Context) {
	stale := g.recall.stalest(g.now().Add(-recheckAfter), recheckBatch)
	ops := make([]ledger.Op, len(stale))
	for i, lookup := range stale {
		ops[i] = ledger.Op{Fingerprint: lookup.Fingerprint, Event: incident.Tick{}}
	}
	_, _ = g.Ledger.Apply(ctx, ops...) // the ledger's watcher sees them, and a failure starts an outage
}
