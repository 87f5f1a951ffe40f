package noise

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	// A day of quarter hours, for the charts and for keys that are too fine.
	daySlots, dayWidth = 96, 15 * time.Minute
	floodSlots         = 30 // together they cover the canary's window
)

func floodWidth(c *hygiene.Canary) time.Duration {
	return max(c.Window/floodSlots, time.Millisecond).Truncate(time.Millisecond)
}

// series is a ring of tallies in the store, which all replicas add to. Slots are
// reused, so it needs no cleaning. Their width may change with a reload.
type series struct {
	store store.Store
	name  string
	slots int

	mu      sync.Mutex
	decoded map[string]decodedSlot // by key, so that a slot is decoded once for each write
}

type decodedSlot struct {
	version store.Version
	tally   *hygiene.Tally
}

// slot returns the key and the start of the slot that t falls in.
func (s *series) slot(t time.Time, width time.Duration) (string, time.Time) {
	n := t.UnixMilli() / width.Milliseconds()
	return s.name + "/" + strconv.FormatInt(n%int64(s.slots), 10), time.UnixMilli(n * width.Milliseconds()).UTC()
}

// decodeTally takes a damaged or absent slot for an empty one.
func decodeTally(head []byte) *hygiene.Tally {
	var t hygiene.Tally
	if json.Unmarshal(head, &t) != nil {
		return &hygiene.Tally{}
	}
	return &t
}

func (s *series) add(ctx context.Context, width time.Duration, more *hygiene.Tally, now time.Time) error {
	if more.Heard+more.Notifications == 0 {
		return nil
	}
	key, start := s.slot(now, width)
	return store.Update(ctx, s.store, key, func(head []byte) ([]byte, error) {
		t := decodeTally(head)
		if !t.Start.Equal(start) { // left by an earlier turn of the ring
			t = &hygiene.Tally{Start: start}
		}
		t.Add(more)
		t.Trim()
		return json.Marshal(t)
	})
}

// read returns the latest n slots, oldest first. Callers must not change them.
func (s *series) read(ctx context.Context, width time.Duration, n int, now time.Time) ([]*hygiene.Tally, error) {
	starts, reads := make([]time.Time, n), make([]store.Read, n)
	for i := range reads {
		reads[i].Key, starts[i] = s.slot(now.Add(-time.Duration(n-1-i)*width), width)
	}
	records, err := s.store.Load(ctx, reads)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.decoded == nil {
		s.decoded = map[string]decodedSlot{}
	}
	tallies := make([]*hygiene.Tally, n)
	for i, record := range records {
		slot, known := s.decoded[reads[i].Key]
		if !known || slot.version != record.Version {
			slot = decodedSlot{record.Version, decodeTally(record.Head)}
			s.decoded[reads[i].Key] = slot
		}
		if tallies[i] = slot.tally; !slot.tally.Start.Equal(starts[i]) {
			tallies[i] = &hygiene.Tally{Start: starts[i]}
		}
	}
	return tallies, nil
}

func sum(tallies []*hygiene.Tally) *hygiene.Tally {
	total := &hygiene.Tally{}
	for _, t := range tallies {
		total.Add(t)
	}
	return total
}
