package redisstore

import (
	"context"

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
// error. A call whose script the server lacks is sent again with the source: that
// reaches the right node of a cluster, and the node keeps it for next time.
func exec(ctx context.Context, pipe redis.Pipeliner, calls []*scriptCall) error {
	replies, err := pipe.Exec(ctx)
	if !isNoScript(err) {
		return err
	}
	for _, reply := range replies {
		if err := reply.Err(); err != nil && !isNoScript(err) {
			return err
		}
	}
	for _, c := range calls {
		if isNoScript(c.reply.Err()) {
			c.reply = c.script.Eval(ctx, pipe, c.keys, c.args...)
		}
	}
	_, err = pipe.Exec(ctx)
	return err
}

func isNoScript(err error) bool { return err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") }
