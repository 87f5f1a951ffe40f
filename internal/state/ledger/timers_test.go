package ledger_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/ledger/ledgertest"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/routing"
)

func TestTimersFireOnTimeAndOnceAcrossReplicas(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		const incidents = 600 // more than two batches
		var closes atomic.Int32
		for i := range incidents {
			r.Must(c.Firing(strconv.Itoa(i), "1", routing.Error), c.Resolved(strconv.Itoa(i), "1", routing.Error))
		}
		for range 3 {
			replica := c.Replica(t, 0)
			replica.Link.Set(faulty.Faults{Latency: time.Millisecond})
			replica.Watch(func(change *ledger.Change) {
				for _, step := range change.Steps {
					closes.Add(int32(len(step.Queued)))
				}
			})
			replica.StartTimers()
		}
		time.Sleep(ledgertest.Policy.ResolveAfter - time.Millisecond)
		equal(t, "closes ahead of time", closes.Load(), 0)
		time.Sleep(50 * time.Millisecond)
		equal(t, "closes on time", closes.Load(), incidents)
		time.Sleep(time.Minute)
		equal(t, "closes in the end", closes.Load(), incidents)
	})
}

// slowRange answers at once, and its answer takes a while to arrive.
type slowRange struct {
	store.Store
	delay time.Duration
}

func (s slowRange) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	defer time.Sleep(s.delay)
	return s.Store.Range(ctx, queries)
}

func TestATimerSetWhileTheLoopLooksIsNotMissed(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		c.Env.Retention = 100 * time.Millisecond
		r.Store = slowRange{r.Link, 10 * time.Millisecond}
		r.StartTimers()
		synctest.Wait()
		r.Must(c.Resolved("a", "1", routing.Error))
		equal(t, "timers", c.Entries("timers"), 1)
		time.Sleep(200 * time.Millisecond)
		equal(t, "timers afterwards", c.Entries("timers"), 0)
	})
}

func TestTimersWaitOutTroubleWithoutSpinning(t *testing.T) {
	for name, faults := range map[string]faulty.Faults{"outage": {Fail: 1}, "conflicts": {Conflict: 1}} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
				r.Must(c.Firing("a", "1", routing.Error), c.Resolved("a", "1", routing.Error))
				r.Link.Set(faults)
				r.StartTimers()
				time.Sleep(5 * time.Second)
				if calls := r.Link.Traffic().Calls; calls > 3000 { // a turn that only meets conflicts takes 400
					t.Errorf("%d calls to the store", calls)
				}
				r.Link.Set(faulty.Faults{})
				time.Sleep(ledger.PollInterval + time.Millisecond)
				equal(t, "state", r.Incident("a").State(), incident.StateClosed)
			})
		})
	}
}

func TestEntriesOfAnEvictedIncidentAreRemoved(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		r.Must(c.Firing("a", "1", routing.Error), c.Resolved("a", "1", routing.Error))
		overwrite(t, c, "a", store.Write{Delete: true})
		equal(t, "dangling entries", c.Entries(everyIndex()...), 5)
		r.StartTimers()
		time.Sleep(ledgertest.Policy.ResolveAfter + time.Millisecond)
		r.Must(ledger.Op{Fingerprint: ledgertest.Fingerprint("a"), Event: incident.Claim{Destination: pager, Owner: 1}, FoundIn: ledger.Outbox(pager)})
		equal(t, "entries afterwards", c.Entries(everyIndex()...), 0)
	})
}

func TestRetentionLeavesTheStoreEmpty(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		r.Watch(deliverAtOnce(t, r))
		r.StartTimers()
		r.Must(c.Firing("resolves", "1", routing.Error), c.Resolved("resolves", "1", routing.Error),
			c.Firing("expires", "1", routing.Error), c.Resolved("never fired", "1", routing.Error))
		time.Sleep(c.Env.Retention)
		equal(t, "closed incidents within retention", c.Entries(ledger.InState(incident.StateClosed)), 1)

		time.Sleep(ledgertest.Policy.StaleAfter + c.Env.Retention)
		equal(t, "index entries", c.Entries(everyIndex()...), 0)
		for _, name := range []string{"resolves", "expires", "never fired"} {
			head, _ := store.Get(t.Context(), c.Store, string(ledgertest.Fingerprint(name)))
			equal(t, "bytes left of "+name, len(head), 0)
		}
	})
}

// deliverAtOnce stands in for a dispatcher.
func deliverAtOnce(t *testing.T, r *ledgertest.Replica) func(*ledger.Change) {
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	return func(change *ledger.Change) {
		fp, lane := change.Incident.Fingerprint, change.Incident.Lane(pager)
		if lane == nil || !lane.Undelivered() || lane.Desk.Leased() {
			return
		}
		wg.Go(func() {
			if job := r.Must(ledger.Op{Fingerprint: fp, Event: incident.Claim{Destination: pager, Owner: 1}}).Job; job != nil {
				r.Must(ledger.Op{Fingerprint: fp, Event: incident.Delivered{Job: job}})
			}
		})
	}
}
