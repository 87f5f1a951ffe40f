package redisstore

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/state/store"
)

// Load implements [store.Store].
func (s *Store) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	pipe := s.client.Pipeline()
	replies := make([]redis.Cmder, len(reads))
	for i, read := range reads {
		key := s.keys.shardOf(read.Key).record(read.Key)
		if read.AllParts && read.Large {
			reply, err := s.loadLarge(ctx, key)
			if err != nil {
				return nil, fmt.Errorf("load from Redis: %w", err)
			}
			replies[i] = reply
		} else if read.AllParts {
			replies[i] = pipe.HGetAll(ctx, key)
		} else {
			replies[i] = pipe.HMGet(ctx, key, append([]string{versionField, headField}, read.Parts...)...)
		}
	}
	if err := s.exec(ctx, pipe, nil); err != nil {
		return nil, fmt.Errorf("load from Redis: %w", err)
	}
	records := make([]store.Record, len(reads))
	for i, reply := range replies {
		var found hash
		switch reply := reply.(type) {
		case *redis.MapStringStringCmd:
			found = decodeWhole(reply.Val())
		case *redis.SliceCmd:
			found = decodeSelection(reads[i].Parts, reply.Val())
		}
		record, err := found.record()
		if isWrongType(reply.Err()) {
			err = errors.New("is not a hash")
		}
		if err != nil {
			record = store.DamagedRecord(fmt.Errorf("the Redis key %q %w", s.keys.shardOf(reads[i].Key).record(reads[i].Key), err))
		}
		records[i] = record
	}
	return records, nil
}

// loadLarge reads a whole hash with a longer timeout than the client's own.
func (s *Store) loadLarge(ctx context.Context, key string) (*redis.MapStringStringCmd, error) {
	server, err := s.client.MasterForKey(ctx, key)
	if err != nil {
		return nil, err
	}
	pipe := server.WithTimeout(store.LargeReadTimeout).Pipeline()
	reply := pipe.HGetAll(ctx, key)
	err = s.exec(ctx, pipe, nil)
	if redis.HasErrorPrefix(reply.Err(), "MOVED") || redis.HasErrorPrefix(reply.Err(), "ASK") {
		pipe = s.client.Pipeline() // only the cluster's client follows a slot that has moved
		reply = pipe.HGetAll(ctx, key)
		err = s.exec(ctx, pipe, nil)
	}
	return reply, err
}

// hash is the fields that were read of a record's key.
type hash struct {
	version, head       string
	hasVersion, hasHead bool
	parts               []store.Part
}

func (h *hash) add(name, value string) {
	switch {
	case name == versionField:
		h.version, h.hasVersion = value, true
	case name == headField:
		h.head, h.hasHead = value, true
	case store.IsPartName(name):
		h.parts = append(h.parts, store.Part{Name: name, Value: []byte(value)})
	}
}

func decodeWhole(fields map[string]string) hash {
	h := hash{parts: make([]store.Part, 0, len(fields))}
	for name, value := range fields {
		h.add(name, value)
	}
	return h
}

// decodeSelection reads HMGET's reply: version, head, then each name's value or nil.
func decodeSelection(names []string, values []any) hash {
	h := hash{parts: make([]store.Part, 0, len(names))}
	if len(values) == 0 {
		return h
	}
	h.version, h.hasVersion = values[0].(string)
	h.head, h.hasHead = values[1].(string)
	for i, name := range names {
		if value, ok := values[2+i].(string); ok && store.IsPartName(name) {
			h.add(name, value)
		}
	}
	return h
}

// record must agree with commit.lua on what is damaged, or no write could replace
// it. The script compares versions as text, so "07" is not one.
func (h *hash) record() (store.Record, error) {
	if !h.hasVersion && !h.hasHead && len(h.parts) == 0 {
		return store.Record{}, nil
	}
	number, err := strconv.ParseUint(h.version, 10, 64)
	if err != nil || h.version[0] == '0' || store.Version(number) == store.Unreadable {
		return store.Record{}, errors.New("has no valid version")
	}
	if !h.hasHead {
		return store.Record{}, errors.New("has no head")
	}
	return store.Record{Version: store.Version(number), Head: []byte(h.head), Parts: h.parts}, nil
}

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
	marks := s.markers.begin()
	defer marks.end()
	for i, w := range writes {
		n := shardNumber(w.Key)
		calls[i] = commitCall(s.keys[n], w, s.markers.member, marks.least(n))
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
		reply, _ := c.reply.Val().([]any)
		if written[i] = len(reply) > 0; !written[i] {
			continue
		}
		old, _ := reply[0].(int64)
		marks.wrote(shardNumber(writes[i].Key), old)
		for _, key := range reply[1:] {
			s.reportWrongIndex(fmt.Sprint(key))
		}
	}
	return written, nil
}

func commitCall(sh shard, w store.Write, marker string, least int64) *scriptCall {
	if w.Delete {
		w = store.Write{Key: w.Key, Expect: w.Expect, Next: store.Absent, Leave: w.Leave}
	}
	keys := make([]string, 0, 2+len(w.Enter)+len(w.Leave))
	keys = append(keys, sh.record(w.Key))
	args := make([]any, 0, 9+len(w.Enter)+len(w.Remove)+2*len(w.Put))
	args = append(args, w.Key, uint64(w.Expect), uint64(w.Next), w.Head, len(w.Enter), len(w.Remove), marker, least, w.Append)
	for _, p := range w.Enter {
		keys = append(keys, sh.index(p.Index))
		args = append(args, int64(p.Score))
	}
	for _, name := range w.Leave {
		keys = append(keys, sh.index(name))
	}
	keys = append(keys, sh.queues())
	for _, name := range w.Remove {
		args = append(args, name)
	}
	for _, part := range w.Put {
		args = append(args, part.Name, part.Value)
	}
	return &scriptCall{script: commitScript, keys: keys, args: args}
}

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
