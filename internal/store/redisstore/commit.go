package redisstore

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/store"
)

var (
	//go:embed commit.lua
	commitSource string
	commitScript = redis.NewScript(commitSource)
)

// Commit implements [store.Store]. A write is as durable as the server's
// persistence and replication make it.
func (s *Store) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if err := store.Validate(writes); err != nil {
		return nil, err
	}
	pipe := s.client.Pipeline()
	calls := make([]*scriptCall, len(writes))
	for i, w := range writes {
		calls[i] = commitCall(s.keys.shardOf(w.Key), w)
		calls[i].queue(ctx, pipe)
	}
	if err := s.exec(ctx, pipe, calls); err != nil {
		return nil, fmt.Errorf("commit to Redis: %w", err)
	}
	written := make([]bool, len(writes))
	for i, c := range calls {
		if err := c.reply.Err(); err != nil {
			return nil, fmt.Errorf("commit to Redis: %w", err)
		}
		var replaced []any
		replaced, written[i] = c.reply.Val().([]any)
		for _, key := range replaced {
			s.reportWrongIndex(fmt.Sprint(key))
		}
	}
	return written, nil
}

func commitCall(sh shard, w store.Write) *scriptCall {
	if w.Delete {
		w = store.Write{Key: w.Key, Expect: w.Expect, Next: store.Absent, Leave: w.Leave}
	}
	keys := make([]string, 0, 1+len(w.Enter)+len(w.Leave))
	keys = append(keys, sh.record(w.Key))
	args := make([]any, 0, 6+len(w.Enter)+len(w.Remove)+2*len(w.Put))
	args = append(args, w.Key, uint64(w.Expect), uint64(w.Next), w.Head, len(w.Enter), len(w.Remove))
	for _, p := range w.Enter {
		keys = append(keys, sh.index(p.Index))
		args = append(args, int64(p.Score))
	}
	for _, name := range w.Leave {
		keys = append(keys, sh.index(name))
	}
	for _, name := range w.Remove {
		args = append(args, name)
	}
	for _, part := range w.Put {
		args = append(args, part.Name, part.Value)
	}
	return &scriptCall{script: commitScript, keys: keys, args: args}
}
