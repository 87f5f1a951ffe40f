package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/engine"
	"github.com/alertgate/alertgate/internal/inforce"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/journal"
	"github.com/alertgate/alertgate/internal/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

var (
	ctx    = context.Background()
	silent = slog.New(slog.DiscardHandler)
	places = map[string]inforce.DestinationState{pager: {Place: "p"}, bot: {Place: "b"}, hook: {Place: "h"}}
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

	pollAt                     time.Time
	callsToCrash, stepsToPause int // zero if none is coming
}

// process is one life of alertgate on a replica.
type process struct {
	*replica
	engine      *engine.Engine
	journal     *journal.Journal
	outboxes    []*outbox
	dead        bool
	busy        bool // in a call, further up the stack
	pausedUntil time.Time
	syncedAt    time.Time
}

func newReplica(w *world, i int) *replica {
	return &replica{
		world: w, name: fmt.Sprint("r", i), skew: w.between(-maxSkew, maxSkew), version: 1,
		disk: memory.New(), link: faulty.New(w.store, w.random.Uint64()),
	}
}

func (r *replica) clock() time.Time { return r.now.Add(r.skew) }

func (r *replica) configuration() *config.Config {
	type variant struct {
		setup
		version int
	}
	cfg, ok := parsed.Load(variant{r.setup, r.version})
	if !ok {
		cfg, _ = parsed.LoadOrStore(variant{r.setup, r.version}, r.config(r.version))
	}
	return cfg.(*config.Config)
}

// start follows app.Run.
func (r *replica) start() {
	r.logf("%s starts, its clock off by %s", r.name, r.skew)
	if r.bug == journalNotSynced {
		r.disk = memory.New()
	}
	p := &process{replica: r}
	r.process = p
	p.call(func() {
		var err error
		if p.journal, err = journal.Open(ctx, mortal{r.disk, p}, silent); err != nil {
			return // it has crashed again
		}
		p.engine = engine.New(engine.Options{Config: r.configuration(), Store: mortal{r.link, p}, Journal: p.journal, Now: r.clock, Logger: silent})
		p.engine.Versions.Observe(places)
		p.engine.Start(ctx)
		p.outboxes = newOutboxes(p)
	})
	r.pollWithin(time.Millisecond)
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
	p.troubleFor(downtime)
	p.after(downtime, p.start)
	return false
}

// step runs the next thing that a worker does, unless its process stops first.
func (p *process) step(delay time.Duration, do func()) {
	if !p.dead && countDown(&p.stepsToPause) {
		length := p.between(incident.LeaseTime, time.Minute)
		p.logf("%s PAUSES for %s", p.name, length)
		p.pausedUntil = p.now.Add(length)
		p.troubleFor(length)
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
	r.troubleFor(length)
	r.pollWithin(r.between(time.Millisecond, time.Second))
	r.after(length, func() {
		if r.cuts--; r.cuts == 0 {
			r.logf("%s can reach the store", r.name)
			r.link.Set(faulty.Faults{})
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
			if r.faults.has(rollout) && r.now.Sub(p.syncedAt) >= time.Second {
				p.syncedAt = r.now
				again(time.Time{}, p.engine.Versions.RunOnce(ctx))
			} else if r.faults.has(rollout) && r.now.Sub(p.syncedAt) > 0 {
				r.pollWithin(time.Second - r.now.Sub(p.syncedAt))
			}
			again(time.Time{}, p.engine.Versions.Reconcile(ctx))
		}
		for _, l := range p.engine.Failover.Ledgers() {
			again(l.FireTimers(ctx))
		}
		for _, o := range p.outboxes {
			again(o.dispatch())
		}
		if !p.engine.Failover.StoreUp() || p.journal.Len() > 0 {
			r.pollWithin(time.Second)
		}
	})
}
