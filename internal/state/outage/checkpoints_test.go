package outage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/store"
)

// lossyShards may lose the latest writes of any shard before any commit. A key's first byte is its shard.
// As with Redis, a process notices at its next write there, which is applied all the same.
type lossyShards struct {
	store.Store
	random    *rand.Rand // nil to lose nothing
	logs      map[byte][]store.Write
	unnoticed map[byte]bool
	noticed   bool
}

func (s *lossyShards) record(key string) store.Record {
	for _, w := range slices.Backward(s.logs[key[0]]) {
		if w.Key == key {
			return store.Record{Version: w.Next, Head: w.Head}
		}
	}
	return store.Record{}
}

func (s *lossyShards) Load(_ context.Context, reads []store.Read) (records []store.Record, _ error) {
	for _, read := range reads {
		records = append(records, s.record(read.Key))
	}
	return records, nil
}

func (s *lossyShards) Commit(_ context.Context, writes []store.Write) (applied []bool, _ error) {
	for _, w := range writes {
		shard := w.Key[0]
		if log := s.logs[shard]; len(log) > 0 && s.random != nil && s.random.IntN(25) == 0 {
			s.logs[shard], s.unnoticed[shard] = log[:max(0, len(log)-1-s.random.IntN(4))], true
		}
		applies := s.record(w.Key).Version == w.Expect
		if applied = append(applied, applies); applies {
			s.logs[shard] = append(s.logs[shard], w)
			s.noticed, s.unnoticed[shard] = s.noticed || s.unnoticed[shard], false
		}
	}
	return applied, nil
}

// writer is a replica with one fact for each key.
type writer struct {
	t       *testing.T
	shards  *lossyShards
	disk    journal.Disk
	journal *journal.Journal
	*checkpoints
	waiting *recalled
	keys    []string
	// ahead has, for the keys that are journaled and not yet stored, what ends their hold.
	ahead   map[string]func()
	skipped int
}

func (w *writer) must(err error) {
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *writer) restart() {
	var err error
	w.journal, err = journal.Open(w.disk, slog.New(slog.DiscardHandler))
	w.must(err)
	w.checkpoints, w.waiting = newCheckpoints(w.shards, w.journal, []string{"a/checkpoints", "b/checkpoints"}), &recalled{}
	w.ahead, w.shards.unnoticed = map[string]func(){}, map[byte]bool{}
	w.recall()
}

// recall fails the test if a fact is neither in the store nor to be replayed.
func (w *writer) recall() {
	w.shards.noticed = false
	recent := w.journal.Recent()
	from, err := w.find(w.t.Context(), recent)
	w.must(err)
	w.waiting.addAll(recent.From(from))
	for _, key := range w.keys {
		if w.waiting.has(key) {
			continue
		}
		if w.skipped++; w.shards.record(key).Version == store.Absent {
			w.t.Fatalf("%s is lost, and is not replayed", key)
		}
	}
}

func (w *writer) commit(key string) {
	w.must(store.Update(w.t.Context(), w.shards, key, func([]byte) ([]byte, error) { return []byte(key), nil }))
}

func (w *writer) note(key string) {
	w.keys = append(w.keys, key)
	w.journal.AddStored(key, fact.List{Notes: []fact.Note{{Subject: fact.Subject{Kind: fact.Firing}}}})
}

func TestNoCheckpointPassesAFactThatTheStoreLacks(t *testing.T) {
	skipped := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := &writer{t: t, disk: journal.NewMemoryDisk(), shards: &lossyShards{random: random, logs: map[byte][]store.Write{}}}
		w.restart()
		for second := range int64(150) {
			switch key := fmt.Sprintf("%c/seed %d/%d", 'a'+random.IntN(2), seed, second); random.IntN(12) {
			case 0, 1:
				w.commit(key)
				w.note(key)
			case 2:
				w.ahead[key] = w.hold()
				w.note(key)
			case 3, 4:
				for _, key := range w.keys {
					if release := w.ahead[key]; release != nil {
						w.commit(key)
						release()
						delete(w.ahead, key)
					}
				}
			case 5, 6:
				for _, key := range w.keys {
					if w.waiting.has(key) && random.IntN(8) > 0 {
						w.commit(key)
						w.waiting.forget(key)
					}
				}
			case 7:
				if random.IntN(3) == 0 {
					w.restart()
				}
			default:
				err := w.advance(t.Context(), time.Unix(second, 0), w.waiting, func() bool { return !w.shards.noticed })
				if errors.Is(err, errCheckpointGone) || w.shards.noticed && random.IntN(2) == 0 {
					w.recall()
				}
			}
		}
		w.restart()
		skipped += w.skipped
	}
	if skipped == 0 {
		t.Error("no checkpoint spared a replay")
	}
}

type unreadableDisk struct{ journal.Disk }

func (unreadableDisk) Read(journal.File) ([]byte, error) { return nil, errors.New("the disk hangs") }

func TestNoCheckpointPassesFactsThatCouldNotBeRead(t *testing.T) {
	disk := &struct{ journal.Disk }{journal.NewMemoryDisk()}
	w := &writer{t: t, disk: disk, shards: &lossyShards{logs: map[byte][]store.Write{}}}
	w.restart()
	w.note("a/lost")
	working := disk.Disk
	disk.Disk = unreadableDisk{working}
	_, err := w.find(t.Context(), w.journal.Recent())
	w.must(err)
	for second := range int64(5) {
		w.must(w.advance(t.Context(), time.Unix(second, 0), w.waiting, func() bool { return true }))
	}
	disk.Disk = working
	w.restart()
	if !w.waiting.has("a/lost") {
		t.Error("the fact is not replayed")
	}
}
