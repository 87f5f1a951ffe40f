package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/delivery"
	"github.com/alertgate/alertgate/internal/engine"
	"github.com/alertgate/alertgate/internal/failover"
	"github.com/alertgate/alertgate/internal/heartbeat"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/inforce"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/journal"
	"github.com/alertgate/alertgate/internal/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
)

var (
	ctx    = context.Background()
	silent = slog.New(slog.DiscardHandler)
	places = map[string]inforce.DestinationState{pager: {Place: pager}, bot: {Place: bot}, hook: {Place: hook}}
	parsed sync.Map // of configurations, which would take most of a run's time to parse
)

// replica is a machine: what outlives a crash.
type replica struct {
	*world
	name    string
	skew    time.Duration
	version int
	disk    store.Store
	link    *faulty.Store
	cuts    int
	process *process // nil while it is down
	// journaled has the problems that its journal has decided on, and not yet handed over.
	journaled   map[*problem]bool
	journaledAt map[*problem]time.Time

	pollAt                     time.Time
	callsToCrash, stepsToPause int // zero if none is coming
}

// process is one life of alertgate on a replica.
type process struct {
	*replica
	engine                   *engine.Engine
	journal                  *journal.Journal
	queues                   []*queue
	unrecorded               map[*request]bool
	storedAt                 map[*problem]time.Time // when it last saw each in the store
	dead                     bool
	busy                     bool // in a call, further up the stack
	pausedUntil              time.Time
	syncedAt, beatsCheckedAt time.Time
	traced                   incident.TimelineEntry // the latest
}

func newReplica(w *world, i int) *replica {
	return &replica{
		world: w, name: fmt.Sprint("r", i), skew: w.between(-maxSkew, maxSkew), version: 1,
		journaled: map[*problem]bool{}, journaledAt: map[*problem]time.Time{},
		disk: memory.New(), link: faulty.New(w.store, w.random.Uint64()),
	}
}

func (r *replica) clock() time.Time { return r.now.Add(r.skew) }

func (r *replica) configuration() *config.Config { return r.configurationAt(r.version) }

func (w *world) configurationAt(version int) *config.Config {
	type variant struct {
		setup
		version int
	}
	cfg, ok := parsed.Load(variant{w.setup, version})
	if !ok {
		cfg, _ = parsed.LoadOrStore(variant{w.setup, version}, w.config(version))
	}
	return cfg.(*config.Config)
}

// start follows app.Run.
func (r *replica) start() {
	r.logf("%s starts, its clock off by %s", r.name, r.skew)
	if r.bug == journalNotSynced {
		r.disk = memory.New()
	}
	p := &process{replica: r, unrecorded: map[*request]bool{}, storedAt: map[*problem]time.Time{}}
	r.process = p
	p.call(func() {
		var err error
		if p.journal, err = journal.Open(ctx, mortal{r.disk, p}, silent); err != nil {
			return // it has crashed again
		}
		p.engine = p.newEngine(p.journal)
		p.engine.Failover.Ledger.Watch(p.seeStored)
		p.engine.Failover.Ledger.Watch(p.seeLeases)
		p.engine.Failover.Ledger.Watch(func(change *ledger.Change) { p.storedAt[p.owners[change.Incident.Fingerprint]] = p.now })
		p.engine.Failover.OnJournal.Watch(p.seeJournaled)
		p.engine.Start(ctx)
		p.addQueues(delivery.Options{Ledger: p.engine.Failover.Ledger, Quotas: p.engine.Failover.Ledger.Store, Elsewhere: p.engine.Failover.Journaled}, false)
		p.addQueues(delivery.Options{Ledger: p.engine.Failover.OnJournal, Quotas: memory.New()}, true)
	})
	r.pollWithin(time.Millisecond)
}

func (p *process) newEngine(j *journal.Journal) *engine.Engine {
	e := engine.New(engine.Options{
		Config: p.configuration(), Store: mortal{p.link, p}, Journal: j, MaxUnsent: maxUnsent, Now: p.clock, Logger: silent,
	})
	e.Versions.Observe(places)
	return e
}

// ingest reports whether the answer is 200.
func (p *process) ingest(payload *receiver.Payload) bool {
	e := p.engine
	if p.bug == firstPagesKept && p.crowd >= maxUnsent {
		e = p.newEngine(nil) // the page is stored, and the replica does not keep it
	}
	var err error
	p.call(func() { _, err = e.Gate.Ingest(ctx, payload) })
	p.pollWithin(time.Millisecond)
	if errors.Is(err, failover.ErrNotSaved) && !p.dead {
		p.injected[fullJournal]++
	}
	return err == nil && !p.dead
}

func (p *process) act(fp fingerprint.Fingerprint, action incident.Action) (outcome incident.Outcome, err error) {
	p.call(func() { outcome, err = p.engine.Gate.Act(ctx, fp, action) })
	p.pollWithin(time.Millisecond)
	return outcome, err
}

func (p *process) seeStored(change *ledger.Change) {
	inc := change.Incident
	if inc.Storm != nil {
		p.stormOf(inc.Fingerprint)
	}
	for i := range inc.Lanes {
		if l := &inc.Lanes[i]; l.Folded() {
			storm := p.stormOf(l.Fold.Storm)
			storm.folded = including(storm.folded, p.owners[inc.Fingerprint])
		}
	}
	if p.trace != nil {
		p.traceTimeline(change)
	}
	for i := range change.Steps {
		for _, destination := range change.Steps[i].Folded {
			p.owners[inc.Fingerprint].shown[destination].note(absorbed, p.now, p.now)
		}
	}
	if p.injected[rollout] > 0 && inc.Fingerprint.Version() == 1 && (inc.Active() || inc.Undelivered()) {
		p.noteFor(p.owners[inc.Fingerprint], split)
	}
}

func (p *process) seeLeases(change *ledger.Change) {
	owner := p.owners[change.Incident.Fingerprint]
	if owner == nil {
		return
	}
	for destination, v := range owner.shown {
		if l := change.Incident.Lane(destination); l == nil || !l.Outbox.Leased() {
			v.lease = lease{}
		}
	}
	for _, step := range change.Steps {
		if claim, ok := step.Event.(incident.Claim); ok && step.Job != nil {
			v := owner.shown[claim.Destination]
			v.lease = lease{holder: p, since: p.now, takenOver: v.lease.holder != nil}
		}
	}
}

// traceTimeline gives the reasons for what was decided.
func (p *process) traceTimeline(change *ledger.Change) {
	owner := p.owners[change.Incident.Fingerprint]
	for _, e := range change.Incident.Timeline() {
		if owner != nil && e.At.Equal(p.clock()) && e.Event() != "delivered" && p.traced != e {
			p.traced = e
			p.logf("  %s, %s, at %T: %s", p.name, owner.name, change.Steps[0].Event, e.Reason())
		}
	}
}

func (p *process) seeJournaled(change *ledger.Change) {
	p.seeStored(change)
	owner := p.owners[change.Incident.Fingerprint]
	p.noteFor(owner, journaled)
	if slices.ContainsFunc(p.replicas, func(r *replica) bool { return r.version != p.version }) {
		p.noteFor(owner, split)
	}
	if !p.journaled[owner] {
		p.journaledAt[owner] = p.now
		if _, rescued := change.Steps[0].Event.(incident.Adopt); rescued {
			p.journaledAt[owner] = p.storedAt[owner] // the copy in memory is that old
		}
	}
	p.journaled[owner] = !change.Incident.Gone()
	if !p.journaled[owner] && owner.shown[pager].had(p.journaledAt[owner], p.now, unanswered, heardLate, forgotten) {
		p.noteFor(owner, outlived)
	}
}

func (p *process) call(do func()) {
	p.busy = true
	do()
	p.busy = false
}

func (p *process) responsive() bool {
	return p != nil && !p.dead && !p.busy && !p.now.Before(p.pausedUntil)
}

// survives is asked around every load and commit.
func (p *process) survives() bool {
	if p.dead || !countDown(&p.callsToCrash) {
		return !p.dead
	}
	downtime := p.between(time.Second, time.Minute)
	p.logf("%s CRASHES for %s", p.name, downtime)
	p.dead, p.process = true, nil
	for sent := range p.unrecorded {
		sent.view.note(answerLost, sent.sentAt, sent.sentAt)
		if sent.sentAt.Sub(sent.claimedAt) > incident.LeaseTime-2*maxSkew {
			sent.view.note(recordedLate, sent.claimedAt, p.now)
		}
	}
	if p.journal != nil && p.faults.has(fullJournal) {
		p.after(0, p.noteUnsaved) // the journal may be locked now
	}
	p.after(downtime, p.start)
	return false
}

// step runs the next thing that a worker does, unless its process stops first.
func (p *process) step(delay time.Duration, do func()) {
	if !p.dead && countDown(&p.stepsToPause) {
		length := p.between(incident.LeaseTime, time.Minute)
		p.logf("%s PAUSES for %s", p.name, length)
		p.pausedUntil = p.now.Add(length)
	}
	p.after(delay, func() {
		switch {
		case p.dead:
		case p.now.Before(p.pausedUntil):
			p.step(p.pausedUntil.Sub(p.now), do)
		default:
			p.call(do)
			p.pollWithin(time.Millisecond)
		}
	})
}

func countDown(left *int) (ranOut bool) {
	*left = max(*left-1, -1)
	return *left == 0
}

func (r *replica) cutLink(length time.Duration, faults faulty.Faults) {
	r.cuts++
	r.link.Set(faults)
	r.pollWithin(r.between(time.Millisecond, time.Second))
	r.after(length, func() {
		if r.cuts--; r.cuts == 0 {
			r.logf("%s can reach the store", r.name)
			r.link.Set(faulty.Faults{})
			r.linkBackAt = r.now
		}
	})
}

func (r *replica) upgrade() {
	r.logf("%s takes fingerprint version 2", r.name)
	r.version = 2
	if p := r.process; p != nil {
		p.step(0, func() {
			if err := p.engine.Versions.Configure(ctx, r.configuration(), places); err != nil {
				panic(err)
			}
		})
	}
}

func (r *replica) pollWithin(delay time.Duration) {
	at := r.now.Add(delay)
	if !r.pollAt.IsZero() && !r.pollAt.After(at) {
		return
	}
	r.pollAt = at
	r.after(delay, func() {
		if r.pollAt.Equal(at) {
			r.pollAt = time.Time{}
			r.poll()
		}
	})
}

// poll is one turn of the loops of gate.Run and of the dispatchers. The turns
// that could find nothing to do are skipped.
func (r *replica) poll() {
	p := r.process
	again := func(next time.Time, err error) {
		if err != nil {
			r.pollWithin(time.Second)
		} else if !next.IsZero() {
			r.pollWithin(max(next.Sub(r.clock()), 10*time.Millisecond))
		}
	}
	if !p.responsive() {
		r.pollWithin(time.Second)
		return
	}
	p.call(func() {
		p.engine.Failover.RunOnce(ctx)
		if p.engine.Failover.StoreUp() {
			if since := r.now.Sub(p.syncedAt); since >= time.Second {
				p.syncedAt = r.now
				again(time.Time{}, p.engine.Versions.RunOnce(ctx))
			} else if since > 0 && r.faults.has(rollout) {
				r.pollWithin(time.Second - since)
			}
			again(time.Time{}, p.engine.Versions.Reconcile(ctx))
			again(time.Time{}, p.engine.Reports.RunOnce(ctx))
		}
		if r.heartbeats() && r.bug != heartbeatsUnwatched {
			if since := r.now.Sub(p.beatsCheckedAt); since >= heartbeat.Interval {
				p.beatsCheckedAt = r.now
				err := p.engine.Heartbeats.RunOnce(ctx)
				again(p.engine.Heartbeats.Next(), err)
				if err == nil && r.site.keptBy == p {
					r.site.keptBy = nil
				}
			} else {
				r.pollWithin(heartbeat.Interval - since)
			}
		}
		if r.bug == closingWaitsForCalm && r.now.Sub(r.linkBackAt) < resolveAfter {
			r.pollWithin(time.Second)
		} else {
			again(p.engine.FireTimers(ctx))
		}
		for _, q := range p.queues {
			q.dispatch()
		}
		if !p.engine.Failover.StoreUp() || p.journal.Len() > 0 {
			r.pollWithin(time.Second)
		}
	})
}

func (p *process) noteUnsaved() {
	for _, key := range p.journal.Keys() {
		if !p.journal.Saved(key) {
			p.noteFor(p.owners[fingerprint.Fingerprint(key)], forgotten)
		}
	}
}
