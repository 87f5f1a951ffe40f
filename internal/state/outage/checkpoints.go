package outage

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	checkpointInterval = time.Second
	// checkpointLife removes those of replicas that have gone. One that returns replays its whole journal.
	checkpointLife = time.Hour
)

// checkpoint says, in one shard of the store, how far that shard has got in one journal.
// A shard loses only its latest writes, and so loses the checkpoints that came after them.
//
// It moves in two writes. The reply to the first, which offers a mark, shows whether anything
// before was lost. The second applies only on top of the first. A single write could land on a
// new primary, and claim what that never got.
type checkpoint struct {
	Has     journal.Mark `json:"has"`
	Offered journal.Mark `json:"offered"`
	At      int64        `json:"at"` // Unix seconds
}

// checkpoints keeps a replay to what the store may lack. Only hold may be called beside other methods.
type checkpoints struct {
	store   store.Store
	journal *journal.Journal
	shards  []shardCheckpoint

	current    atomic.Pointer[stretch]
	ended      *stretch // the one before, until it has no facts ahead
	advancedAt time.Time
}

type shardCheckpoint struct {
	key string // of the record that lists the checkpoints of all journals
	checkpoint
	// proven says that this process made the offer, and that no loss has been noticed since.
	proven bool
}

// stretch is the journal from one mark to the next.
type stretch struct {
	end journal.Mark
	// ahead counts its facts whose commits are still under way.
	ahead atomic.Int64
}

func newCheckpoints(s store.Store, j *journal.Journal, keys []string) *checkpoints {
	c := &checkpoints{store: s, journal: j}
	for _, key := range keys {
		c.shards = append(c.shards, shardCheckpoint{key: key})
	}
	c.current.Store(&stretch{})
	return c
}

// hold is for facts that are journaled ahead of their commit. No checkpoint passes them until release.
func (c *checkpoints) hold() (release func()) {
	s := c.current.Load()
	s.ahead.Add(1)
	return func() { s.ahead.Add(-1) }
}

func (c *checkpoints) load(ctx context.Context) ([]store.Record, error) {
	reads := make([]store.Read, len(c.shards))
	for i, shard := range c.shards {
		reads[i].Key = shard.key
	}
	return c.store.Load(ctx, reads)
}

// checkpointsIn takes a damaged record for an empty one.
func checkpointsIn(record store.Record) (list []checkpoint) {
	if json.Unmarshal(record.Head, &list) != nil {
		return nil
	}
	return list
}

// find returns the place in the journal before which every shard has every fact.
func (c *checkpoints) find(ctx context.Context, marks map[journal.Mark]journal.Place) (journal.Place, error) {
	records, err := c.load(ctx)
	if err != nil || len(records) == 0 {
		return journal.Place{}, err
	}
	places := make([]journal.Place, len(records))
	for i, record := range records {
		c.shards[i] = shardCheckpoint{key: c.shards[i].key}
		for _, found := range checkpointsIn(record) {
			if _, own := marks[found.Offered]; own && marks[found.Has].Compare(places[i]) >= 0 {
				places[i], c.shards[i].checkpoint = marks[found.Has], found
			}
		}
	}
	return slices.MinFunc(places, journal.Place.Compare), nil
}

// errCheckpointGone means that the store has lost the checkpoint, or that it has been cleared.
var errCheckpointGone = errors.New("the store no longer has this journal's checkpoint")

// advance marks the journal and takes the next of the two writes, if that is due. The store has been given
// all the recent facts but those that are waiting. After a failure or a loss, call find first.
func (c *checkpoints) advance(ctx context.Context, now time.Time, waiting *recalled) error {
	if now.Sub(c.advancedAt).Abs() < checkpointInterval {
		return nil
	}
	if c.ended == nil {
		mark := c.journal.Mark()
		c.ended = c.current.Swap(&stretch{})
		c.ended.end = mark
	}
	if c.ended.ahead.Load() > 0 {
		return nil
	}
	mark := waiting.limit(c.ended.end)
	c.ended, c.advancedAt = nil, now
	if mark == 0 || !slices.ContainsFunc(c.shards, func(s shardCheckpoint) bool { return s.Has != mark }) {
		return nil
	}
	return c.write(ctx, checkpoint{Offered: mark, At: now.Unix()})
}

func (c *checkpoints) write(ctx context.Context, offer checkpoint) error {
	records, err := c.load(ctx)
	if err != nil {
		return err
	}
	writes, written := make([]store.Write, len(records)), make([]checkpoint, len(records))
	for i, shard := range c.shards {
		list := checkpointsIn(records[i])
		if shard.Offered != 0 && !slices.Contains(list, shard.checkpoint) {
			return errCheckpointGone
		}
		if offer.Has = shard.Has; shard.proven {
			offer.Has = shard.Offered
		}
		list = slices.DeleteFunc(list, func(old checkpoint) bool {
			return old == shard.checkpoint || time.Duration(offer.At-old.At)*time.Second > checkpointLife
		})
		head, _ := json.Marshal(append(list, offer)) // it has nothing that cannot be encoded
		writes[i], written[i] = store.Write{Key: shard.key, Expect: records[i].Version, Next: store.NewVersion(), Head: head}, offer
	}
	applied, err := c.store.Commit(ctx, writes)
	if err != nil {
		return err
	}
	for i := range applied {
		if applied[i] { // otherwise another replica was quicker, and the next round will do
			c.shards[i].checkpoint, c.shards[i].proven = written[i], true
		}
	}
	return nil
}

// clear makes every replica replay its whole journal. A damaged record is a loss of old writes.
func (c *checkpoints) clear(ctx context.Context) error {
	for _, shard := range c.shards {
		if err := store.Update(ctx, c.store, shard.key, func([]byte) ([]byte, error) { return []byte("[]"), nil }); err != nil {
			return err
		}
	}
	return nil
}
