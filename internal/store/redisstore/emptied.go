package redisstore

import (
	"context"
	"strconv"
	"time"

	"github.com/alertgate/alertgate/internal/store"
)

const markerInterval = 2 * time.Second

// markers notice that Redis has lost its data, as by FLUSHALL or a restart without
// persistence. Each shard has a record that is written only when it is missing, so
// one that is gone, or that another replica has written anew, was lost.
type markers struct {
	store *Store
	reads []store.Read
	seen  [shardCount]store.Version
}

func newMarkers(s *Store) *markers {
	m := &markers{store: s}
	for n := 0; len(m.reads) < shardCount; n++ {
		if key := "marker/" + strconv.Itoa(n); s.keys.shardOf(key) == s.keys[len(m.reads)] {
			m.reads = append(m.reads, store.Read{Key: key})
		}
	}
	return m
}

func (m *markers) watch(ctx context.Context) {
	for {
		attempt, cancel := context.WithTimeout(ctx, exchangeTimeout)
		_ = m.check(attempt) // The store's callers report an outage.
		cancel()
		if !pause(ctx, markerInterval) {
			return
		}
	}
}

func (m *markers) check(ctx context.Context) error {
	records, err := m.store.Load(ctx, m.reads)
	if err != nil {
		return err
	}
	lost := 0
	var missing []int
	var writes []store.Write
	for i, record := range records {
		if m.seen[i] != store.Absent && m.seen[i] != record.Version {
			lost++
		}
		if m.seen[i] = record.Version; record.Version == store.Absent || record.Damaged != nil {
			m.seen[i], missing = store.Absent, append(missing, i)
			writes = append(writes, store.Write{Key: m.reads[i].Key, Expect: record.Version, Next: store.NewVersion()})
		}
	}
	if lost > 0 {
		m.store.logger.Error("Redis has been emptied. What still fires opens again at Alertmanager's next repeat; "+
			"what clears before then must be closed in PagerDuty by hand", "shards_lost", lost, "shards", shardCount)
	}
	written, err := m.store.Commit(ctx, writes)
	for i := range written {
		if written[i] {
			m.seen[missing[i]] = writes[i].Next
		}
	}
	return err
}
