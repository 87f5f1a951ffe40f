// Package metered puts a deadline and metrics on every call to a store.
package metered

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/state/store"
)

// Store wraps another.
type Store struct {
	store.Store
	load, commit, list, count operation
}

type operation struct {
	name     string
	timeout  time.Duration
	duration prometheus.Observer
	failures prometheus.Counter
}

// New gives each call to inner at most timeout, but for a Large read.
func New(inner store.Store, timeout time.Duration, reg prometheus.Registerer) *Store {
	durations := promauto.With(reg).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "alertgate_store_operation_duration_seconds",
		Help:    "Time taken by calls to the store, each a batch.",
		Buckets: []float64{.0002, .0005, .001, .0025, .005, .01, .025, .1, .5, 2},
	}, []string{"operation"})
	failures := promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
		Name: "alertgate_store_operation_failures_total",
		Help: "Calls to the store that failed or timed out.",
	}, []string{"operation"})
	named := func(name string) operation {
		return operation{name, timeout, durations.WithLabelValues(name), failures.WithLabelValues(name)}
	}
	return &Store{inner, named("load"), named("commit"), named("range"), named("count")}
}

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	op := s.load
	if slices.ContainsFunc(reads, func(r store.Read) bool { return r.Large }) {
		op.timeout = max(op.timeout, store.LargeReadTimeout)
	}
	return call(ctx, &op, s.Store.Load, reads)
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	return call(ctx, &s.commit, s.Store.Commit, writes)
}

// Range implements store.Store.
func (s *Store) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	return call(ctx, &s.list, s.Store.Range, queries)
}

// Count implements store.Store.
func (s *Store) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	return call(ctx, &s.count, s.Store.Count, indexes)
}

// Queues implements store.Store.
func (s *Store) Queues(ctx context.Context) ([]store.Index, error) {
	return call(ctx, &s.list, func(ctx context.Context, _ []store.Query) ([]store.Index, error) { return s.Store.Queues(ctx) }, nil)
}

func call[In, Out any](ctx context.Context, op *operation, do func(context.Context, []In) ([]Out, error), batch []In) ([]Out, error) {
	limited, cancel := context.WithTimeout(ctx, op.timeout)
	defer cancel()
	start := time.Now()
	results, err := do(limited, batch)
	op.duration.Observe(time.Since(start).Seconds())
	if err == nil {
		return results, nil
	}
	if ctx.Err() == nil {
		op.failures.Inc()
	}
	return nil, fmt.Errorf("store %s: %w", op.name, err)
}
