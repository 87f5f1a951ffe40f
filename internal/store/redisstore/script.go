package redisstore

import (
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
)

// scriptCall is one run of a script, all of whose keys lie in one shard.
type scriptCall struct {
	script *redis.Script
	keys   []string
	args   []any
	reply  *redis.Cmd
}

func (c *scriptCall) queue(ctx context.Context, pipe redis.Pipeliner) {
	c.reply = c.script.EvalSha(ctx, pipe, c.keys, c.args...)
}

// exec sends a pipeline in which the calls are queued, and returns the first
// error that is not about the type of one key; those stay in their replies. A call
// whose script the server lacks is sent again with the source: that reaches the
// right node of a cluster, and the node keeps it for next time.
func (s *Store) exec(ctx context.Context, pipe redis.Pipeliner, calls []*scriptCall) error {
	if err := send(ctx, pipe); err != nil {
		return s.explain(err)
	}
	for _, c := range calls {
		if isNoScript(c.reply.Err()) {
			c.reply = c.script.Eval(ctx, pipe, c.keys, c.args...)
		}
	}
	return s.explain(send(ctx, pipe))
}

func send(ctx context.Context, pipe redis.Pipeliner) error {
	failsAll := func(err error) bool { return err != nil && !isNoScript(err) && !isWrongType(err) }
	replies, err := pipe.Exec(ctx)
	if err == nil || failsAll(err) {
		return err
	}
	for _, reply := range replies {
		if failsAll(reply.Err()) {
			return reply.Err()
		}
	}
	return nil
}

func isNoScript(err error) bool { return err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") }

// isWrongType looks past the start, where Redis 6 names the script that failed.
func isWrongType(err error) bool {
	_, answered := errors.AsType[redis.Error](err)
	return answered && strings.Contains(err.Error(), "WRONGTYPE")
}
