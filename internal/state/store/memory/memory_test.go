package memory

import (
	"testing"

	"github.com/alertgate/alertgate/internal/state/store/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(testing.TB) storetest.Subject {
		s := New()
		return storetest.Subject{Store: s, Stored: func() int { return len(s.records) + len(s.indexes) }}
	})
}

func BenchmarkStore(b *testing.B) { storetest.Bench(b, New()) }
