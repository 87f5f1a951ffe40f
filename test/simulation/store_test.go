package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
)

// sharedStore stands for Redis. It logs its writes, so that it can go back in time.
type sharedStore struct {
	store.Store
	world     *world
	log       []loggedWrite
	commits   int
	changedAt moment // when an incident last was
	sharedAt  moment // when a replica last told the others of an outage or a loss
	losses    []loss
}

type loggedWrite struct {
	store.Write
	at moment
	by *process // nil for damage
}

// loss is the writes of a period, which the store lost at the end of it.
type loss struct {
	period
	emptied bool
	damaged *problem // if only its record was lost
}

func newSharedStore(w *world) *sharedStore {
	return &sharedStore{Store: memory.New(), world: w}
}

func (s *sharedStore) commit(ctx context.Context, writes []store.Write, by *process) ([]bool, error) {
	w := s.world
	writes = w.bug.tamper(writes)
	applied, err := s.Commit(ctx, writes)
	s.commits++
	for i, write := range writes {
		if err == nil && applied[i] {
			s.log = append(s.log, loggedWrite{write, w.now, by})
			if write.Key == "settings" {
				s.sharedAt = w.now
			}
			if fingerprint.Fingerprint(write.Key).Version() != 0 {
				s.changedAt = w.now
			}
		}
	}
	if s.changedAt == w.now || s.sharedAt == w.now {
		for _, r := range w.replicas {
			r.stir(w.between(time.Millisecond, 500*time.Millisecond))
		}
	}
	return applied, err
}

func (s *sharedStore) lostAt() moment {
	if len(s.losses) == 0 {
		return -never
	}
	return s.losses[len(s.losses)-1].to
}

// loseSince goes back to an earlier moment, and to nothing for 0. A client notices
// if it has to reconnect, if it lost a write of its own, or if the store is empty.
func (s *sharedStore) loseSince(since moment, reconnect bool) {
	w := s.world
	kept := slices.IndexFunc(s.log, func(l loggedWrite) bool { return l.at >= since })
	if kept < 0 {
		kept = len(s.log)
	}
	for _, r := range w.replicas {
		if p := r.process; p != nil && (reconnect || since == 0 || slices.ContainsFunc(s.log[kept:], func(l loggedWrite) bool { return l.by == p })) {
			p.client.lossUnnoticed = true
		}
		r.stir(w.between(time.Millisecond, time.Second))
	}
	s.Store, s.log = memory.New(), s.log[:kept]
	for _, l := range s.log {
		if _, err := s.Commit(ctx, []store.Write{l.Write}); err != nil {
			panic(err)
		}
	}
	s.losses = append(s.losses, loss{period: period{since, w.now}, emptied: since == 0})
}

// damage overwrites a problem's record with what is in no format.
func (s *sharedStore) damage(p *problem) {
	w, key := s.world, string(p.fingerprint)
	records, _ := s.Load(ctx, []store.Read{{Key: key}})
	if version := records[0].Version; version != store.Absent {
		_, _ = s.commit(ctx, []store.Write{{Key: key, Expect: version, Next: store.NewVersion(), Head: []byte{0}}}, nil)
		s.losses = append(s.losses, loss{period: period{0, w.now}, damaged: p})
		w.note(mishap{recordDamaged, p, nil, period{w.now, w.now + repeatedWithin}})
	}
}

var (
	errCrashed = errors.New("the process has crashed")
	errLink    = errors.New("the store cannot be reached")
)

// client is a process's way to the shared store. The process may crash before a
// load or a commit, or after a commit, and from then on has no effect.
type client struct {
	process *process
	// losses counts the losses of writes that it has noticed, which takes a call that gets through.
	losses        uint64
	lossUnnoticed bool
	noticedAt     moment
}

// reach is a call's way there. With no call, it is the client's own look at its marker.
func (c *client) reach() error {
	p := c.process
	switch {
	case p.dead:
		return errCrashed
	case p.cut.has(p.now), p.flaky.has(p.now) && p.chance(0.05):
		p.failedAt = p.now
		return errLink
	}
	if c.lossUnnoticed {
		c.losses, c.lossUnnoticed, c.noticedAt = c.losses+1, false, p.now
	}
	return nil
}

func (c *client) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	c.process.mayCrash()
	if err := c.reach(); err != nil {
		return nil, err
	}
	return c.process.store.Load(ctx, reads)
}

func (c *client) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	p := c.process
	p.mayCrash()
	if err := c.reach(); err != nil {
		return nil, err
	}
	// Another replica may get in between a load and its commit.
	if other := pick(p.world, p.replicas...).process; p.chance(0.1) && other.responsive() {
		other.turn()
	}
	applied, err := p.store.commit(ctx, writes, p)
	if p.mayCrash(); p.dead {
		return nil, errCrashed
	}
	if p.flaky.has(p.now) && p.chance(0.3) {
		p.failedAt = p.now
		return nil, errLink // the reply is lost
	}
	return applied, err
}

func (c *client) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	if err := c.reach(); err != nil {
		return nil, err
	}
	return c.process.store.Range(ctx, queries)
}

func (c *client) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	if err := c.reach(); err != nil {
		return nil, err
	}
	return c.process.store.Count(ctx, indexes)
}

func (c *client) Queues(ctx context.Context) ([]store.Index, error) {
	if err := c.reach(); err != nil {
		return nil, err
	}
	return c.process.store.Queues(ctx)
}

func (*client) Close() error { return nil }

// disk is a process's way to its replica's journal. What is written there survives a crash.
type disk struct {
	journal.Disk
	process *process
}

func (d disk) Append(file journal.File, data []byte) error {
	if d.process.bug.misreads() && !strings.HasSuffix(string(file), "pending") {
		return nil // the recent facts would bring back what the bug overlooks
	}
	return d.write(func() error { return d.Disk.Append(file, data) })
}

func (d disk) Replace(file journal.File, data []byte) error {
	return d.write(func() error { return d.Disk.Replace(file, data) })
}

func (d disk) write(do func() error) error {
	if d.process.mayCrash(); d.process.dead {
		return errCrashed
	}
	err := do()
	if d.process.mayCrash(); d.process.dead {
		return errCrashed
	}
	return err
}
