package simulation

import (
	"context"
	"fmt"
	"time"

	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/receiver"
)

const (
	maxSkew = 3 * time.Second // either way

	// The engine's loops take most of a run's time, so they turn only as often as they may
	// have something to do: every troubleInterval around a fault of the store, every
	// busyInterval until copies are refreshed after an incident has changed, and otherwise
	// before a timer fires.
	troubleInterval = time.Second
	busyInterval    = 3 * time.Second
	refreshInterval = 5 * time.Second
	idleInterval    = 5 * time.Minute
)

var ctx = context.Background()

// replica is a machine: what outlives a crash.
type replica struct {
	*world
	name    string
	skew    time.Duration
	version int // of the fingerprint
	volume  journal.Disk
	process *process // nil while it is down

	crashed, paused periods
	cut, flaky      periods // its link to the store

	callsToCrash, stepsToPause int // zero if none is coming
}

// process is one life of alertgate on a replica.
type process struct {
	*replica
	wiring
	client   *client
	queues   []*queue
	requests []*request // sent, and not yet recorded
	unsaved  []*problem // those that it has sent while its journal may have been full
	dead     bool
	busy     bool // in a call, further up the stack

	startedAt, turnAt, loopedAt, failedAt moment
}

func newReplica(w *world, i int) *replica {
	return &replica{world: w, name: fmt.Sprint("r", i), skew: w.between(-maxSkew, maxSkew), version: 1, volume: journal.NewMemoryDisk()}
}

func (r *replica) clock() time.Time { return epoch.Add(r.now + r.skew) }

func (r *replica) start() {
	r.say("%s starts, its clock off by %s", r.name, r.skew)
	if r.bug == journalNotSynced {
		r.volume = journal.NewMemoryDisk()
	}
	p := &process{replica: r, startedAt: r.now, loopedAt: r.now, turnAt: never, failedAt: -never}
	p.client, r.process = &client{process: p}, p
	r.crashed.set(false, r.now)
	p.call(p.boot)
	r.stir(time.Millisecond)
	if r.polled {
		p.after(p.between(0, pollInterval), p.pollInTurn)
	}
}

// mayCrash is called around the calls to a store.
func (p *process) mayCrash() {
	if !p.dead && countDown(&p.callsToCrash) && p.now < calmAt-2*time.Minute {
		p.crash(p.between(time.Second, time.Minute))
	}
}

func (r *replica) crash(downtime time.Duration) {
	p := r.process
	if p == nil {
		return
	}
	r.say("%s CRASHES for %s", r.name, downtime)
	p.dead, r.process = true, nil
	r.crashed.set(true, r.now)
	for _, sent := range p.requests {
		sent.neverRecorded(workerDied)
	}
	for _, problem := range p.unsaved {
		r.note(mishap{journalFull, problem, nil, period{r.now, r.now}})
	}
	r.after(downtime, r.start)
}

func countDown(left *int) (ranOut bool) {
	*left = max(*left-1, -1)
	return *left == 0
}

func (p *process) responsive() bool { return p != nil && !p.dead && !p.busy && !p.paused.has(p.now) }

func (p *process) call(do func()) {
	p.busy = true
	do()
	p.busy = false
}

// serve handles a request. The heartbeats are read first, as a turn that was skipped would have.
func (p *process) serve(do func()) {
	if p.heartbeat && p.now-p.loopedAt > busyInterval {
		p.turn()
	}
	if !p.dead {
		p.call(do)
		p.stir(time.Millisecond)
	}
}

// ingest reports whether the answer is 200.
func (p *process) ingest(payload *receiver.Payload) bool {
	var err error
	p.serve(func() { _, err = p.engine.Gate.Ingest(ctx, payload) })
	return err == nil && !p.dead
}

// step runs the next thing that a worker does, unless its process stops first.
func (p *process) step(delay time.Duration, do func()) {
	if !p.dead && countDown(&p.stepsToPause) && p.now < calmAt-2*time.Minute {
		length := p.between(leaseTime, time.Minute)
		p.say("%s PAUSES for %s", p.name, length)
		p.paused = append(p.paused, period{p.now, p.now + length})
	}
	p.after(delay, func() {
		switch {
		case p.dead:
		case p.paused.has(p.now):
			p.step(p.between(0, time.Second), do)
		default:
			p.call(do)
			p.stir(time.Millisecond)
		}
	})
}

// stir has the process look for work within delay.
func (r *replica) stir(delay time.Duration) {
	if p := r.process; p != nil {
		p.turnWithin(delay)
	}
}

func (p *process) turnWithin(delay time.Duration) {
	at := p.now + delay
	if p.turnAt <= at {
		return
	}
	p.turnAt = at
	p.after(delay, func() {
		if p.turnAt != at || p.dead {
			return
		}
		if p.turnAt = never; p.responsive() {
			p.turn()
		} else {
			p.stir(troubleInterval)
		}
	})
}

// turn is one turn of the engine's loops if that is due, of its timers and of the dispatchers.
func (p *process) turn() {
	p.call(func() {
		p.observe()
		p.bug.misread(p.journal)
		run := p.engine.FireTimers
		if p.now-p.loopedAt >= min(p.loopInterval(), busyInterval) {
			_ = p.client.reach()
			p.loopedAt, run = p.now, p.engine.RunOnce
		}
		next, err := run(ctx)
		if err != nil {
			p.turnWithin(troubleInterval)
		}
		if !next.IsZero() {
			p.turnWithin(max(next.Sub(p.clock()), 10*time.Millisecond))
		}
		for _, q := range p.queues {
			q.dispatch()
		}
		p.turnWithin(max(p.loopedAt+p.loopInterval()-p.now, time.Millisecond))
	})
}

func (p *process) loopInterval() time.Duration {
	switch {
	case p.catchingUp(), p.loopedAt < max(p.failedAt, p.store.lostAt(), p.store.sharedAt)+replayWithin, p.client.lossUnnoticed, p.loopedAt < p.client.noticedAt:
		return troubleInterval
	case p.site != nil && p.site.awaitsPage():
		return troubleInterval // a longer gap between turns would count as downtime
	case p.loopedAt < max(p.store.changedAt, p.failedAt, p.startedAt)+refreshInterval, p.faults.has(rollout) && p.now < calmAt:
		return busyInterval
	case p.site != nil && p.now > p.site.dead.from && p.now < p.site.dead.to+2*time.Minute:
		return busyInterval // no timer tells when a source is steady again
	}
	return idleInterval
}

// pollInTurn has the first replica that can do so poll PagerDuty, as the holder of the lease would.
func (p *process) pollInTurn() {
	if p.dead || p.now > calmAt {
		return
	}
	p.after(pollInterval, p.pollInTurn)
	for _, r := range p.replicas {
		if r.process.responsive() && !r.cut.has(p.now) {
			if r == p.replica {
				p.serve(p.poll)
			}
			return
		}
	}
}
