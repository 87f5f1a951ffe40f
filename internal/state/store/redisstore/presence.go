package redisstore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	renewEvery = 10 * time.Minute
	// A client that has not renewed for this long is taken for dead. If it was only
	// paused or cut off, it counts a loss when it is back.
	deadAfter = time.Hour
)

// presence is this client's sign of life in each shard. It keeps other clients from
// removing the marker, and its absence shows an emptied shard to one that never wrote.
type presence struct {
	member string

	mu        sync.Mutex
	renewedAt [shardCount]time.Time // zero while the shard is not known to have it
}

// newClientID starts with the time, which stands in for a first sign of life.
func newClientID(now time.Time) string { return fmt.Sprintf("%d-%x", now.Unix(), rand.Uint64()) }

// tendPresence notices emptied shards, and renews what is due. The presence is locked.
func (s *Store) tendPresence(ctx context.Context, lists []shardList, now time.Time) {
	p, pipe := &s.presence, s.client.Pipeline()
	emptied, renewals := 0, map[int]*redis.IntCmd{}
	for i, list := range lists {
		if _, present := list[p.member]; !present && !p.renewedAt[i].IsZero() {
			emptied, p.renewedAt[i] = emptied+1, time.Time{}
		}
		if now.Sub(p.renewedAt[i]) < renewEvery {
			continue
		}
		if dead := list.ofDeadClients(now, strings.TrimPrefix(p.member, alivePrefix)); len(dead) > 0 {
			pipe.ZRem(ctx, s.keys[i].queues(), dead...)
		}
		renewals[i] = pipe.ZAdd(ctx, s.keys[i].queues(), redis.Z{Member: p.member, Score: float64(now.Unix())})
	}
	if emptied > 0 {
		s.markers.losses.Add(1)
		s.logger.Error("Redis has been emptied, or has gone back to an older state. What still fires opens again at "+
			"Alertmanager's next repeat; what clears before then may have to be closed in PagerDuty by hand",
			"shards_lost", emptied, "shards", shardCount)
	}
	// A full server still lists its queues. The next call renews again.
	if s.exec(ctx, pipe, nil) != nil {
		return
	}
	for i, renewal := range renewals {
		if renewal.Err() == nil {
			p.renewedAt[i] = now
		}
	}
}

func (l shardList) ofDeadClients(now time.Time, self string) (members []any) {
	for member := range l {
		id, isClient := strings.CutPrefix(member, markerPrefix)
		if !isClient {
			id, isClient = strings.CutPrefix(member, alivePrefix)
		}
		start, _, _ := strings.Cut(id, "-")
		startedAt, err := strconv.ParseInt(start, 10, 64)
		if isClient && err == nil && id != self && now.Sub(time.Unix(max(startedAt, l[alivePrefix+id]), 0)) > deadAfter {
			members = append(members, member)
		}
	}
	return members
}
