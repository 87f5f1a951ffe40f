package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/store"
)

// series is a ring of tallies in the store, which all replicas add to. Slots are
// reused, so it needs no cleaning.
type series struct {
	name  string
	width time.Duration
	slots int
}

// A day of quarter hours, for the charts and for keys that are too fine.
var noiseSeries = series{"noise", 15 * time.Minute, 96}

// floodSeries covers the canary's window, to a thirtieth of it.
func floodSeries(c *hygiene.Canary) series {
	const slots = 30
	return series{"flood", max(c.Window/slots, time.Millisecond), slots}
}

func (s series) key(start time.Time) string {
	return fmt.Sprintf("%s/%d", s.name, start.UnixMilli()/s.width.Milliseconds()%int64(s.slots))
}

func (s series) startOf(t time.Time) time.Time {
	return time.UnixMilli(t.UnixMilli() - t.UnixMilli()%s.width.Milliseconds()).UTC()
}

func (s series) startBefore(now time.Time, slots int) time.Time {
	return s.startOf(now.Add(-time.Duration(slots) * s.width.Truncate(time.Millisecond)))
}

// decodeTally takes what an earlier turn of the ring has left for empty.
func decodeTally(head []byte, start time.Time) *hygiene.Tally {
	var t hygiene.Tally
	if json.Unmarshal(head, &t) != nil || !t.Start.Equal(start) {
		return &hygiene.Tally{Start: start}
	}
	return &t
}

func (s series) add(ctx context.Context, st store.Store, more *hygiene.Tally, now time.Time) error {
	start := s.startOf(now)
	return store.Update(ctx, st, s.key(start), func(head []byte) ([]byte, error) {
		t := decodeTally(head, start)
		t.Add(more)
		t.Trim()
		return json.Marshal(t)
	})
}

// read returns the latest slots, oldest first, and their sum.
func (s series) read(ctx context.Context, st store.Store, slots int, now time.Time) ([]*hygiene.Tally, *hygiene.Tally, error) {
	starts, reads := make([]time.Time, slots), make([]store.Read, slots)
	for i := range reads {
		starts[i] = s.startBefore(now, slots-1-i)
		reads[i].Key = s.key(starts[i])
	}
	records, err := st.Load(ctx, reads)
	if err != nil {
		return nil, nil, err
	}
	tallies, sum := make([]*hygiene.Tally, slots), &hygiene.Tally{Start: starts[0]}
	for i, record := range records {
		tallies[i] = decodeTally(record.Head, starts[i])
		sum.Add(tallies[i])
	}
	return tallies, sum, nil
}

// rehearsedFlood stands in for the flood series in a rehearsal, which has no
// other replica to share it with, and reviews too often to afford its JSON.
type rehearsedFlood struct {
	mu      sync.Mutex
	tallies []*hygiene.Tally // oldest first
}

func (r *rehearsedFlood) add(canary *hygiene.Canary, more *hygiene.Tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if canary != nil && more.Passed+more.Suppressed > 0 {
		r.tallies = append(r.tallies, more)
	}
}

// judge ranks the rules only for a flood, since nothing else names them.
func (r *rehearsedFlood) judge(canary *hygiene.Canary, now time.Time) *hygiene.Flood {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := floodSeries(canary)
	for oldest := s.startBefore(now, s.slots-1); len(r.tallies) > 0 && r.tallies[0].Start.Before(oldest); {
		r.tallies = r.tallies[1:]
	}
	var window hygiene.Tally
	for _, t := range r.tallies {
		window.Passed, window.Suppressed = window.Passed+t.Passed, window.Suppressed+t.Suppressed
	}
	flood := canary.Judge(&window)
	if flood.Tripped {
		window.Rules = map[string]*hygiene.RuleTally{}
		for _, t := range r.tallies {
			for name, rule := range t.Rules {
				if window.Rules[name] == nil {
					window.Rules[name] = &hygiene.RuleTally{}
				}
				window.Rules[name].Suppressed += rule.Suppressed
			}
		}
		flood = canary.Judge(&window)
	}
	return &flood
}
