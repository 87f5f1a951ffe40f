// Package faulty wraps a store in the ways that a network fails. Wrap one store
// once for each replica to fail them apart.
//
// It waits only on timers and channels, so it works under testing/synctest. One
// seed and one order of calls give the same faults.
package faulty

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/state/store"
)

// ErrInjected is the error of a failed call and of a lost reply.
var ErrInjected = errors.New("injected store failure")

// Faults says what goes wrong. Chances run from 0 to 1.
type Faults struct {
	// Fail is the chance that a call fails with no effect.
	Fail float64
	// LoseReply is the chance that a commit takes effect, and then fails.
	LoseReply float64
	// Conflict is the chance that a write is refused as if another had been quicker.
	Conflict float64
	// Each call first waits for Latency, and for a random part of Jitter.
	Latency, Jitter time.Duration
	// Frozen calls wait for the next Set, or until their context ends.
	Frozen bool
}

// Traffic counts what a Store was asked for.
type Traffic struct {
	Calls   int // of any kind, failed ones too
	Commits int // that reached the inner store
	Parts   int // loaded
}

// Store implements [store.Store].
type Store struct {
	store.Store

	mu      sync.Mutex
	random  *rand.Rand
	faults  Faults
	changed chan struct{}
	toLose  int
	traffic Traffic
}

// New returns a Store that has no faults until Set.
func New(inner store.Store, seed uint64) *Store {
	return &Store{Store: inner, random: rand.New(rand.NewPCG(seed, 0)), changed: make(chan struct{})}
}

// Set replaces the faults. The zero value mends the store.
func (s *Store) Set(faults Faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.faults, s.changed = faults, make(chan struct{})
}

// LoseReplies loses the replies to the next n commits, whatever the chances.
func (s *Store) LoseReplies(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.toLose = n
}

// Traffic returns the counts since it was last called.
func (s *Store) Traffic() Traffic {
	s.mu.Lock()
	defer s.mu.Unlock()
	traffic := s.traffic
	s.traffic = Traffic{}
	return traffic
}

// Load implements [store.Store].
func (s *Store) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	if err := s.travel(ctx); err != nil {
		return nil, err
	}
	records, err := s.Store.Load(ctx, reads)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range records {
		s.traffic.Parts += len(record.Parts)
	}
	return records, err
}

// Commit implements [store.Store].
func (s *Store) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if err := s.travel(ctx); err != nil {
		return nil, err
	}
	var passed []store.Write
	applied := make([]bool, len(writes))
	s.mu.Lock()
	s.traffic.Commits++
	for i, write := range writes {
		if applied[i] = !s.happens(s.faults.Conflict); applied[i] {
			passed = append(passed, write)
		}
	}
	lost := s.toLose > 0 || s.happens(s.faults.LoseReply)
	s.toLose = max(s.toLose-1, 0)
	s.mu.Unlock()

	results, err := s.Store.Commit(ctx, passed)
	if err != nil {
		return nil, err
	}
	if lost {
		return nil, ErrInjected
	}
	for i := range applied {
		if applied[i] {
			applied[i], results = results[0], results[1:]
		}
	}
	return applied, nil
}

// Range implements [store.Store].
func (s *Store) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	if err := s.travel(ctx); err != nil {
		return nil, err
	}
	return s.Store.Range(ctx, queries)
}

// Count implements [store.Store].
func (s *Store) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	if err := s.travel(ctx); err != nil {
		return nil, err
	}
	return s.Store.Count(ctx, indexes)
}

// Queues implements store.Store.
func (s *Store) Queues(ctx context.Context) ([]store.Index, error) {
	if err := s.travel(ctx); err != nil {
		return nil, err
	}
	return s.Store.Queues(ctx)
}

// travel is a call's way to the store.
func (s *Store) travel(ctx context.Context) error {
	s.mu.Lock()
	s.traffic.Calls++
	for s.faults.Frozen {
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
		s.mu.Lock()
	}
	delay := s.faults.Latency + time.Duration(s.random.Int64N(int64(s.faults.Jitter)+1))
	fails := s.happens(s.faults.Fail)
	s.mu.Unlock()

	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if fails {
		return ErrInjected
	}
	return nil
}

func (s *Store) happens(chance float64) bool { return s.random.Float64() < chance }
