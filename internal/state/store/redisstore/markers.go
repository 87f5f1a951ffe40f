package redisstore

import (
	"sync"
	"sync/atomic"
)

// markers notice lost writes from the data. Each write raises this client's marker
// in its shard by one, so a marker below what was acknowledged shows a loss.
type markers struct {
	member string
	losses atomic.Uint64

	mu     sync.Mutex
	shards [shardCount]marker
}

// marker is what the client knows of its marker in one shard. The server's is at
// least highest and at least counted.
type marker struct {
	highest int64
	// counted rises by one with each acknowledged write. It passes highest if two
	// servers gave the same value to calls that overlapped.
	counted int64
	calls   int    // under way
	resets  uint64 // one for each loss
}

// markerCall is one call to Redis that reads or raises markers.
type markerCall struct {
	markers *markers
	shards  [shardCount]markerUse
}

type markerUse struct {
	used   bool
	least  int64
	resets uint64

	writes, highest int64
	lost            bool
	found           int64 // if lost
}

// begin starts a call, which must be ended even if it fails.
func (m *markers) begin() *markerCall { return &markerCall{markers: m} }

// least returns what the shard's marker must have reached. Ask before sending.
func (c *markerCall) least(shard int) int64 {
	use := &c.shards[shard]
	if !use.used {
		c.markers.mu.Lock()
		defer c.markers.mu.Unlock()
		known := &c.markers.shards[shard]
		known.calls++
		*use = markerUse{used: true, least: max(known.highest, known.counted), resets: known.resets}
	}
	return use.least
}

// read takes a marker's value.
func (c *markerCall) read(shard int, value int64) {
	use := &c.shards[shard]
	if use.highest = max(use.highest, value); value < use.least {
		use.lost, use.found = true, value
	}
}

// wrote takes the value that a marker had before a write.
func (c *markerCall) wrote(shard int, old int64) {
	c.read(shard, old)
	use := &c.shards[shard]
	use.writes, use.highest = use.writes+1, max(use.highest, old+1)
}

func (c *markerCall) end() {
	c.markers.mu.Lock()
	defer c.markers.mu.Unlock()
	lost := false
	for i := range c.shards {
		if use := &c.shards[i]; use.used && c.markers.shards[i].update(use) {
			lost = true
		}
	}
	if lost {
		c.markers.losses.Add(1)
	}
}

func (m *marker) update(use *markerUse) (lost bool) {
	switch {
	case use.resets != m.resets:
		// The call overlapped a loss, so either server may have taken its writes.
		lost = use.writes > 0
	case use.lost:
		m.highest, m.counted, m.resets, lost = use.found, use.found, m.resets+1, true
	default:
		m.highest, m.counted = max(m.highest, use.highest), m.counted+use.writes
	}
	// Writes whose replies were lost leave counted behind. It can catch up only
	// when highest includes no write that has yet to be counted.
	if m.calls--; m.calls == 0 {
		m.counted = max(m.counted, m.highest)
	}
	return lost
}
