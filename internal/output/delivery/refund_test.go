package delivery

import (
	"context"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
)

// interrupted lets something happen while the store is being asked.
type interrupted struct {
	store.Store
	meanwhile func()
}

func (s interrupted) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	s.meanwhile()
	return s.Store.Load(ctx, reads)
}

func TestARefundWhileTheStoreIsAskedIsKeptForAWhile(t *testing.T) {
	sender, err := config.Default().Destinations[0].NewSender("", nil)
	if err != nil {
		t.Fatal(err)
	}
	for idle, want := range map[time.Duration]bool{0: true, grantLifetime: false} {
		now, quotas := time.Unix(1_800_000_000, 0), memory.New()
		p := &pacer{
			limit:  config.RateLimit{PerMinute: 1, Burst: 1},
			sender: sender,
			now:    func() time.Time { return now },
		}
		p.store = interrupted{quotas, p.refund}
		if wait := p.take(t.Context(), waiter{}); wait != 0 {
			t.Fatalf("the first request waits %v", wait)
		}

		p.store, now = quotas, now.Add(idle)
		for _, want := range []bool{want, false} {
			if allowed := p.take(t.Context(), waiter{}) == 0; allowed != want {
				t.Errorf("after %v idle: allowed is %t, want %t", idle, allowed, want)
			}
		}
	}
}
