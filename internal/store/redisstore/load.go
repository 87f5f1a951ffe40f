package redisstore

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/store"
)

// Load implements [store.Store].
func (s *Store) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	pipe := s.client.Pipeline()
	for _, read := range reads {
		key := s.keys.shardOf(read.Key).record(read.Key)
		if read.AllParts {
			pipe.HGetAll(ctx, key)
		} else {
			pipe.HMGet(ctx, key, append([]string{versionField, headField}, read.Parts...)...)
		}
	}
	replies, err := pipe.Exec(ctx)
	if err != nil {
		return nil, fmt.Errorf("load from Redis: %w", err)
	}
	records := make([]store.Record, len(reads))
	for i, reply := range replies {
		switch reply := reply.(type) {
		case *redis.MapStringStringCmd:
			records[i], err = decodeWhole(reply.Val())
		case *redis.SliceCmd:
			records[i], err = decodeSelection(reads[i].Parts, reply.Val())
		}
		if err != nil {
			return nil, fmt.Errorf("load %q from Redis: %w", reads[i].Key, err)
		}
	}
	return records, nil
}

func decodeWhole(fields map[string]string) (store.Record, error) {
	parts := make([]store.Part, 0, len(fields))
	for name, value := range fields {
		if store.IsPartName(name) {
			parts = append(parts, store.Part{Name: name, Value: []byte(value)})
		}
	}
	return newRecord(fields[versionField], fields[headField], parts)
}

// decodeSelection reads HMGET's reply: version, head, then each name's value or nil.
func decodeSelection(names []string, values []any) (store.Record, error) {
	version, _ := values[0].(string)
	head, _ := values[1].(string)
	parts := make([]store.Part, 0, len(names))
	for i, name := range names {
		if value, ok := values[2+i].(string); ok && store.IsPartName(name) {
			parts = append(parts, store.Part{Name: name, Value: []byte(value)})
		}
	}
	return newRecord(version, head, parts)
}

func newRecord(version, head string, parts []store.Part) (store.Record, error) {
	if version == "" {
		return store.Record{}, nil
	}
	number, err := strconv.ParseUint(version, 10, 64)
	return store.Record{Version: store.Version(number), Head: []byte(head), Parts: parts}, err
}
