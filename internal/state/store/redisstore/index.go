package redisstore

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/state/store"
)

var (
	//go:embed range.lua
	rangeSource string
	rangeScript = redis.NewScript(rangeSource)
)

// page is one shard's share of a query.
type page struct {
	query   *store.Query
	shard   shard
	limit   int
	reply   func() *redis.Cmd
	entries []store.Entry // in the query's order
}

// Range implements [store.Store]. The shards are read one by one, not at one instant.
//
// Keys spread evenly, so each shard is first asked for a good deal more than its
// share of the limit, but not for all of it. The rare shard that may have more to
// add is asked again.
func (s *Store) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	pagesOf := make([][]*page, len(queries))
	for i := range queries {
		q := &queries[i]
		if q.Limit <= 0 {
			continue
		}
		for _, sh := range s.keys {
			pagesOf[i] = append(pagesOf[i], &page{query: q, shard: sh, limit: min(q.Limit, q.Limit/shardCount*2+12)})
		}
	}
	lists := make([][]store.Entry, len(queries))
	for unread := slices.Concat(pagesOf...); len(unread) > 0; {
		if err := s.readPages(ctx, unread); err != nil {
			return nil, fmt.Errorf("list from Redis: %w", err)
		}
		unread = nil
		for i, pages := range pagesOf {
			lists[i] = merge(&queries[i], pages)
			for _, p := range pages {
				if p.cutShort(lists[i]) {
					p.limit = p.query.Limit
					unread = append(unread, p)
				}
			}
		}
	}
	return lists, nil
}

func merge(q *store.Query, pages []*page) []store.Entry {
	var list []store.Entry
	for _, p := range pages {
		list = append(list, p.entries...)
	}
	slices.SortFunc(list, q.Compare)
	return list[:min(len(list), max(q.Limit, 0))]
}

// cutShort reports whether the shard may hold more entries that belong in list.
func (p *page) cutShort(list []store.Entry) bool {
	if p.limit == p.query.Limit || len(p.entries) < p.limit {
		return false
	}
	return len(list) < p.query.Limit || p.query.Compare(p.entries[p.limit-1], list[len(list)-1]) < 0
}

func (s *Store) readPages(ctx context.Context, pages []*page) error {
	pipe := s.client.Pipeline()
	var calls []*scriptCall
	for _, p := range pages {
		q, key := p.query, p.shard.index(p.query.Index)
		command, from, to := "ZRANGEBYSCORE", int64(q.Min), int64(q.Max)
		if q.Descending {
			command, from, to = "ZREVRANGEBYSCORE", to, from
		}
		if q.After == nil {
			reply := pipe.Do(ctx, command, key, from, to, "WITHSCORES", "LIMIT", 0, p.limit)
			p.reply = func() *redis.Cmd { return reply }
			continue
		}
		start := q.Start()
		c := &scriptCall{script: rangeScript, keys: []string{key}, args: []any{int64(start.Score), start.Key, to, p.limit, q.Descending}}
		c.queue(ctx, pipe)
		calls = append(calls, c)
		p.reply = func() *redis.Cmd { return c.reply }
	}
	if err := s.exec(ctx, pipe, calls); err != nil {
		return err
	}
	for _, p := range pages {
		if isWrongType(p.reply().Err()) {
			s.reportWrongIndex(p.shard.index(p.query.Index))
			p.entries = nil
		} else if err := p.decode(); err != nil {
			return err
		}
	}
	return nil
}

func (p *page) decode() error {
	fields, err := p.reply().StringSlice()
	if err != nil {
		return err
	}
	p.entries = make([]store.Entry, 0, len(fields)/2)
	for pair := range slices.Chunk(fields, 2) {
		score, err := strconv.ParseFloat(pair[1], 64)
		if err != nil {
			return err
		}
		p.entries = append(p.entries, store.Entry{Key: pair[0], Score: store.Score(score)})
	}
	slices.SortFunc(p.entries, p.query.Compare)
	return nil
}

// Count implements [store.Store].
func (s *Store) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	pipe := s.client.Pipeline()
	sizes := make([]*redis.IntCmd, 0, len(indexes)*shardCount)
	for _, name := range indexes {
		for _, sh := range s.keys {
			sizes = append(sizes, pipe.ZCard(ctx, sh.index(name)))
		}
	}
	if err := s.exec(ctx, pipe, nil); err != nil {
		return nil, fmt.Errorf("count in Redis: %w", err)
	}
	counts := make([]int, len(indexes))
	for i, size := range sizes {
		if isWrongType(size.Err()) {
			s.reportWrongIndex(s.keys[i%shardCount].index(indexes[i/shardCount]))
		}
		counts[i/shardCount] += int(size.Val())
	}
	return counts, nil
}

// reportWrongIndex logs each key once.
func (s *Store) reportWrongIndex(key string) {
	if _, again := s.wrongIndexes.LoadOrStore(key, true); !again {
		s.logger.Error("A Redis key that should be a sorted set has another type; it counts as empty, and a write replaces it", "key", key)
	}
}
