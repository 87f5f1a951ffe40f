package redisstore

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/alertgate/alertgate/internal/state/store"
)

// Everything in this file is stored format: a change strands existing data.
//
//	PREFIX:{TAG}:r:KEY    hash: a record's version, head and parts
//	PREFIX:{TAG}:i:INDEX  sorted set: the shard's share of an index
//	PREFIX:{TAG}:queues   sorted set: the keys of the shard's queues that have entries,
//	                      and each client's marker and sign of life
//
// A record and its index entries have one tag, so one script can change them all,
// on Redis Cluster too.

const shardCount = 16

// shardTags hash to the middle of each sixteenth of Redis Cluster's slots.
var shardTags = [shardCount]string{
	"u0", "qp", "dj", "wz", "d2", "pv", "uh", "iy", "ly", "h9", "uv", "q6", "9s", "qn", "dt", "ha",
}

// These fields of a record's hash are too short to be names of parts. The commit
// script names them too.
const (
	versionField = "v"
	headField    = "h"
)

// These start a client's two members of a shard's list of queues. Its id follows.
const (
	markerPrefix = "marker/" // scored by the number of its writes to the shard
	alivePrefix  = "alive/"  // scored by when it last renewed this, in Unix seconds
)

// shard is the start that all keys of one shard have in common.
type shard string

func (s shard) record(key string) string      { return string(s) + "r:" + key }
func (s shard) index(name store.Index) string { return string(s) + "i:" + string(name) }
func (s shard) queues() string                { return string(s) + "queues" }

type keyspace [shardCount]shard

func newKeyspace(prefix string) (keyspace, error) {
	var keys keyspace
	if strings.ContainsAny(prefix, "{}") {
		return keys, fmt.Errorf("the Redis key prefix %q must not hold braces, which Redis reads as a hash tag", prefix)
	}
	for i, tag := range shardTags {
		keys[i] = shard(prefix + ":{" + tag + "}:")
	}
	return keys, nil
}

func shardNumber(key string) int { return int(crc32.ChecksumIEEE([]byte(key)) % shardCount) }

func (k *keyspace) shardOf(key string) shard { return k[shardNumber(key)] }

// KeyInEachShard returns record keys that begin with a prefix, in the order of their shards.
func KeyInEachShard(prefix string) []string {
	keys := make([]string, shardCount)
	for n := 0; slices.Contains(keys, ""); n++ {
		if key := prefix + strconv.Itoa(n); keys[shardNumber(key)] == "" {
			keys[shardNumber(key)] = key
		}
	}
	return keys
}
