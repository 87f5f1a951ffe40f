package outage

import (
	"context"
	"errors"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/journal"
)

// Start makes the replica ready to lose the store. It reads the copies, and replays what an earlier process left in the
// journal: in the store or, if that is away, in the scratch store. It may leave some to RunOnce. Call it before anything is delivered.
func (s *Stores) Start(ctx context.Context) {
	if s.Scratch == nil {
		return
	}
	s.sharedLoss = s.opts.Rules.Load().WritesLostAt
	if s.StoreUp() && s.opts.Journal.Durable() {
		_ = s.copies.refresh(ctx) // the loop tries again, and logs
		_ = s.recallJournal(ctx)  // a failure starts an outage
	}
	if len(s.opts.Journal.Keys()) > 0 {
		s.opts.Rules.Change(func(r *inforce.Rules) { r.InOutage = true })
	}
	// The store probably has the recent facts, and a long journal must not keep the replica from serving.
	if s.catchUp(ctx, rankPending); !s.StoreUp() {
		s.fillScratch(ctx)
	}
}

// fillScratch gives a replica that starts without the store, and so has no copies, all that its journal knows.
func (s *Stores) fillScratch(ctx context.Context) {
	s.recalled.addAll(s.opts.Journal.Recent().From(journal.Place{}))
	defer s.recalled.clear() // the store's checkpoints will say what it lacks
	for _, next := range s.replayQueue() {
		key := next.key
		pending := s.opts.Journal.Pending(key).Facts
		facts := s.recalled.with(key, pending)
		if take := s.opts.Topics[Topic(key)]; take != nil {
			_ = take(ctx, facts) // they wait in memory
		} else {
			_, _ = s.Scratch.ApplyOne(ctx, fingerprint.Fingerprint(key), incident.Replay{Facts: facts, Unshared: pending}) // a step that panics is logged
		}
	}
}

// RunOnce does what is called for now: it sends the pages that are due while the store is away,
// and replays the journal once that is back or has lost writes. Only one goroutine calls it.
func (s *Stores) RunOnce(ctx context.Context) {
	if s.Scratch != nil {
		s.catchUp(ctx, rankLarge)
		_ = s.advanceCheckpoints(ctx) // a failure starts an outage
	}
}

func (s *Stores) advanceCheckpoints(ctx context.Context) error {
	err := s.checkpoints.advance(ctx, s.opts.Now(), &s.recalled, func() bool { return s.StoreUp() && !s.hasNewLoss() })
	if errors.Is(err, errCheckpointGone) {
		return errors.Join(err, s.recallJournal(ctx))
	}
	return err
}

// catchUp replays one batch, and further ones up to a rank.
func (s *Stores) catchUp(ctx context.Context, upTo rank) {
	if !s.StoreUp() {
		s.rescue(ctx)
		if s.probe(ctx) != nil || s.recallJournal(ctx) != nil {
			return
		}
		s.becomeUp()
		// An alert resolved in the store, and fired again here. Unless the others hear
		// of the outage first, one of them closes it and the replay reopens it.
		if s.opts.ShareOutageEnd(ctx, time.Time{}) != nil {
			return
		}
	}
	if s.recallIfLost(ctx) != nil || s.replay(ctx, upTo) != nil {
		return
	}
	s.awaySince = time.Time{}
	if s.opts.Rules.Load().InOutage {
		s.opts.Rules.Change(func(r *inforce.Rules) { r.InOutage, r.OutageEnd = !s.StoreUp(), s.opts.Now() })
		_ = s.opts.ShareOutageEnd(ctx, time.Time{}) // a failure starts another outage
		s.opts.Logger.Info("The store is available, and has taken over the journal")
	}
}

// recallJournal takes up the recent facts that follow the store's checkpoints.
func (s *Stores) recallJournal(ctx context.Context) error {
	s.awaitCommits() // a write that was lost may have yet to be journaled
	recent := s.opts.Journal.Recent()
	from, err := s.checkpoints.find(ctx, recent)
	if err == nil {
		s.recalled.addAll(recent.From(from))
	}
	return err
}

// awaitCommits returns once the commits that are under way have put their facts in the journal.
func (s *Stores) awaitCommits() {
	s.committing.Lock()
	defer s.committing.Unlock()
}

// hasNewLoss reports whether this replica or another has found a loss since the journal was last recalled.
func (s *Stores) hasNewLoss() bool {
	shared := s.opts.Rules.Load().WritesLostAt
	return s.losses() != s.lossesSeen.Load() || !shared.IsZero() && !shared.Equal(s.sharedLoss) && !shared.Equal(s.ownLoss)
}

// recallIfLost also recalls the copies, which may be all that is left of an emptied store.
func (s *Stores) recallIfLost(ctx context.Context) error {
	if !s.hasNewLoss() {
		return nil
	}
	losses, shared := s.losses(), s.opts.Rules.Load().WritesLostAt
	found := losses != s.lossesSeen.Load()
	// Closings wait as they do after an outage, until all replicas have replayed.
	s.opts.Rules.Change(func(r *inforce.Rules) { r.InOutage = true })
	if err := s.recallJournal(ctx); err != nil {
		return err
	}
	if found {
		s.ownLoss = s.opts.Now()
		if err := s.opts.ShareOutageEnd(ctx, s.ownLoss); err != nil {
			return err
		}
	}
	if err := s.copies.recall(ctx, s.Ledger.Store, s.recallCopy); err != nil {
		return err
	}
	s.lossesSeen.Store(losses)
	s.sharedLoss = shared
	s.opts.Logger.Warn("The store may have lost writes; replaying this replica's journal", "incidents", len(s.recalled.keys()))
	return nil
}

func (s *Stores) recallCopy(inc *incident.Incident, asOf time.Time) {
	s.recalled.add(string(inc.Fingerprint), inc.Facts(asOf))
	if pageAt, _ := inc.NextPage(); !pageAt.IsZero() {
		s.wanted.add(string(inc.Fingerprint))
	}
}

var errMoreToReplay = errors.New("the rest of the journal waits for the next round")

func (s *Stores) replay(ctx context.Context, upTo rank) error {
	queue := s.replayQueue()
	for ; len(queue) > 0 && queue[0].rank == rankTopic; queue = queue[1:] {
		key := queue[0].key
		pending := s.opts.Journal.Pending(key)
		if err := s.opts.Topics[Topic(key)](ctx, s.recalled.with(key, pending.Facts)); err != nil {
			return err
		}
		s.confirm(pending)
	}
	for len(queue) > 0 {
		queue.promote(s.wanted.take())
		batch := queue.nextBatch()
		queue = queue[len(batch):]
		if err := errors.Join(ctx.Err(), s.replayIncidents(ctx, batch)); err != nil {
			return err
		}
		s.onCaughtUp()
		if err := s.advanceCheckpoints(ctx); err != nil {
			return err
		}
		// What has just been lost must not wait behind a long queue that was made before then.
		if len(queue) > 0 && (queue[0].rank > upTo || s.hasNewLoss()) {
			return errMoreToReplay
		}
	}
	return nil
}

// AwaitsReplay reports whether the store may lack what this replica knows of an incident.
// A page that it owes there may have been delivered already. Somebody waits
// for an incident that is asked about, so it goes into the next batch of the replay.
func (s *Stores) AwaitsReplay(fp fingerprint.Fingerprint) bool {
	key := string(fp)
	waits := s.Scratch != nil && (s.InScratch(fp) || s.recalled.has(key) || s.opts.Journal.Has(key))
	if waits {
		s.wanted.add(key)
	}
	return waits
}

// OnCaughtUp has do called when incidents may have been replayed. Call it before the Stores are in use.
func (s *Stores) OnCaughtUp(do func()) { s.onCaughtUp = do }

// RefreshCopies reads what the other replicas have changed, every few seconds.
func (s *Stores) RefreshCopies(ctx context.Context) error {
	// What the store has lost must be recalled from the copies before they follow it.
	if s.copies == nil || s.lossesSeen.Load() != s.losses() {
		return nil
	}
	return s.copies.refresh(ctx)
}

// CatchingUp reports whether the replica has anything of an outage, or of lost writes, still in hand.
func (s *Stores) CatchingUp() bool {
	return s.opts.Rules.Load().InOutage || s.Scratch != nil && len(s.keysToReplay()) > 0
}
