package metered_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/internal/state/store/metered"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

func TestATimeoutIsAFailureAndACancellationIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, registry := faulty.New(memory.New(), 1), prometheus.NewRegistry()
		s := metered.New(link, 2*time.Second, registry)
		if _, err := s.Count(t.Context(), nil); err != nil {
			t.Fatal(err)
		}

		link.Set(faulty.Faults{Frozen: true})
		start := time.Now()
		if _, err := s.Load(t.Context(), nil); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 2*time.Second {
			t.Errorf("got %v after %v, want a timeout after 2s", err, time.Since(start))
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := s.Commit(cancelled, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the cancellation", err)
		}

		const want = `
# HELP alertgate_store_operation_failures_total Calls to the store that failed or timed out.
# TYPE alertgate_store_operation_failures_total counter
alertgate_store_operation_failures_total{operation="commit"} 0
alertgate_store_operation_failures_total{operation="count"} 0
alertgate_store_operation_failures_total{operation="load"} 1
alertgate_store_operation_failures_total{operation="range"} 0
`
		if err := testutil.GatherAndCompare(registry, strings.NewReader(want), "alertgate_store_operation_failures_total"); err != nil {
			t.Error(err)
		}
	})
}

// slow takes ten seconds over a Load.
type slow struct{ store.Store }

func (slow) Load(ctx context.Context, _ []store.Read) ([]store.Record, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(10 * time.Second):
		return nil, nil
	}
}

func TestOnlyALargeReadMayTakeLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := metered.New(slow{}, 2*time.Second, nil)
		for _, large := range []bool{false, true} {
			if _, err := s.Load(t.Context(), []store.Read{{Key: "a", AllParts: true, Large: large}}); (err == nil) != large {
				t.Errorf("with Large %t: %v", large, err)
			}
		}
	})
}
