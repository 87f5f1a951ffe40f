package outage

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	checkpointInterval = time.Second
	// checkpointLife removes those of replicas that have gone or are idle. Without one, the whole journal is replayed.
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

// checkpoints keeps a replay to what the store may lack. Only one goroutine calls find and advance.
type checkpoints struct {
	store   store.Store
	journal *journal.Journal
	// keys has a record in each shard, which lists the checkpoints of all journals.
	keys []string
	own  []ownCheckpoint // for each key
	// unread says that find was given only a part of the journal.
	unread     bool
	ended      *stretch // the one before current, until its holds are released
	advancedAt time.Time

	mu      sync.Mutex
	current *stretch
}

type ownCheckpoint struct {
	checkpoint
	// proven says that the offer was made since find, and so that no loss has been noticed since.
	proven bool
}

// stretch is the time from one mark to the next.
type stretch struct {
	end   journal.Mark
	holds atomic.Int64
}

func newCheckpoints(s store.Store, j *journal.Journal, keys []string) *checkpoints {
	return &checkpoints{store: s, journal: j, keys: keys, own: make([]ownCheckpoint, len(keys)), current: &stretch{}}
}

// hold keeps the next mark from being offered until release. It is for a commit that is under way:
// that may have been journaled already, and its reply may show an earlier loss.
func (c *checkpoints) hold() (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.current
	s.holds.Add(1)
	return func() { s.holds.Add(-1) }
}

func (c *checkpoints) endStretch() *stretch {
	end := c.journal.Mark()
	c.mu.Lock()
	defer c.mu.Unlock()
	ended := c.current
	ended.end, c.current = end, &stretch{}
	return ended
}

func (c *checkpoints) load(ctx context.Context) ([]store.Record, error) {
	reads := make([]store.Read, len(c.keys))
	for i, key := range c.keys {
		reads[i].Key = key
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
func (c *checkpoints) find(ctx context.Context, recent journal.Recent) (journal.Place, error) {
	records, err := c.load(ctx)
	if err != nil || len(records) == 0 {
		return journal.Place{}, err
	}
	c.unread = recent.Partial
	places := make([]journal.Place, len(records))
	for i, record := range records {
		c.own[i] = ownCheckpoint{}
		for _, found := range checkpointsIn(record) {
			if _, own := recent.Marks[found.Offered]; own && recent.Marks[found.Has].Compare(places[i]) >= 0 {
				places[i], c.own[i].checkpoint = recent.Marks[found.Has], found
			}
		}
	}
	return slices.MinFunc(places, journal.Place.Compare), nil
}

// errCheckpointGone means that the store has lost the checkpoint, or that it has been cleared.
var errCheckpointGone = errors.New("the store no longer has this journal's checkpoint")

// advance marks the journal and takes the next of the two writes, if that is due. The store has been given
// all the recent facts but those that are waiting. sound reports whether it still has them, as far as
// is known. Once it has not, call find.
func (c *checkpoints) advance(ctx context.Context, now time.Time, waiting *recalled, sound func() bool) error {
	if now.Sub(c.advancedAt).Abs() < checkpointInterval || c.unread {
		return nil
	}
	if c.ended == nil {
		c.ended = c.endStretch()
	}
	if c.ended.holds.Load() > 0 || !sound() {
		return nil
	}
	mark := waiting.limit(c.ended.end)
	c.ended, c.advancedAt = nil, now
	if mark == 0 || !slices.ContainsFunc(c.own, func(own ownCheckpoint) bool { return own.Has != mark }) {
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
	for i, own := range c.own {
		list := checkpointsIn(records[i])
		if own.Offered != 0 && !slices.Contains(list, own.checkpoint) {
			return errCheckpointGone
		}
		if offer.Has = own.Has; own.proven {
			offer.Has = own.Offered
		}
		list = slices.DeleteFunc(list, func(old checkpoint) bool {
			return old == own.checkpoint || time.Duration(offer.At-old.At)*time.Second > checkpointLife
		})
		head, _ := json.Marshal(append(list, offer)) // it has nothing that cannot be encoded
		writes[i], written[i] = store.Write{Key: c.keys[i], Expect: records[i].Version, Next: store.NewVersion(), Head: head}, offer
	}
	applied, err := c.store.Commit(ctx, writes)
	if err != nil {
		return err
	}
	for i := range applied {
		if applied[i] { // otherwise another replica was quicker, and the next round will do
			c.own[i] = ownCheckpoint{written[i], true}
		}
	}
	return nil
}

// clear makes every replica replay its whole journal, which one shard without checkpoints
// is enough for. A damaged record is a loss of old writes.
func (c *checkpoints) clear(ctx context.Context) error {
	if len(c.keys) == 0 {
		return nil
	}
	return store.Update(ctx, c.store, c.keys[0], func([]byte) ([]byte, error) { return []byte("[]"), nil })
}
