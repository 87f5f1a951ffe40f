package redisstore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/state/store"
)

// shardList is the members of a shard's list of queues, with their scores.
type shardList map[string]int64

// Queues implements [store.Store]. The same read checks this client's markers.
func (s *Store) Queues(ctx context.Context) (queues []store.Index, err error) {
	// Two calls at once could each take the other's renewal for a loss.
	tending := s.presence.mu.TryLock()
	if tending {
		defer s.presence.mu.Unlock()
	}
	lists, err := s.readLists(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the queues in Redis: %w", err)
	}
	if tending {
		s.tendPresence(ctx, lists, time.Now())
	}
	for i, list := range lists {
		for member := range list {
			if name, isQueue := strings.CutPrefix(member, s.keys[i].index("")); isQueue {
				queues = append(queues, store.Index(name))
			}
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues), nil
}

func (s *Store) readLists(ctx context.Context) ([]shardList, error) {
	marks := s.markers.begin()
	defer marks.end()
	pipe := s.client.Pipeline()
	var replies [shardCount]*redis.ZSliceCmd
	for i, sh := range s.keys {
		marks.least(i)
		replies[i] = pipe.ZRangeWithScores(ctx, sh.queues(), 0, -1)
	}
	if err := s.exec(ctx, pipe, nil); err != nil {
		return nil, err
	}
	lists := make([]shardList, shardCount)
	for i, reply := range replies {
		lists[i] = shardList{}
		for _, entry := range reply.Val() {
			lists[i][fmt.Sprint(entry.Member)] = int64(entry.Score)
		}
		marks.read(i, lists[i][s.markers.member])
	}
	return lists, nil
}
