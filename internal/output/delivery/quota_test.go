package delivery_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/state/ledger/ledgertest"
	"github.com/alertgate/alertgate/routing"
)

func TestABacklogDoesNotHoldUpAnotherDestinationOfTheQuota(t *testing.T) {
	for level, within := range map[routing.Severity]time.Duration{routing.Critical: time.Second, routing.Warning: 2 * time.Second} {
		for _, burst := range []int{1, 20} {
			t.Run(fmt.Sprint(level, " with a burst of ", burst), func(t *testing.T) {
				run(t, func(t *testing.T, w *world) {
					busy, quiet := w.sender("token", accept), w.sender("token", accept)
					w.start(0, busy.limited(pager, 60, 20)).fire(routing.Warning, numbered("w", 100)...)
					pass(2500 * time.Millisecond)

					// The same store, with alerts routed to the other destination.
					other := &world{Cluster: ledgertest.NewCluster(chat), t: t, metrics: w.metrics}
					other.Store = w.Store
					other.start(0, quiet.limited(chat, 60, burst)).fire(level, "a", "b", "c")
					pass(3 * within)
					equal(t, "requests", len(quiet.requests()), 3)
					equal(t, "requests of both", len(busy.requests())+3, 22+int(3*within/time.Second))
				})
			})
		}
	}
}
