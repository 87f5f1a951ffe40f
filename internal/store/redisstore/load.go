package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/store"
)

// Load implements [store.Store].
func (s *Store) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	pipe := s.client.Pipeline()
	replies := make([]redis.Cmder, len(reads))
	for i, read := range reads {
		key := s.keys.shardOf(read.Key).record(read.Key)
		if read.AllParts {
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
