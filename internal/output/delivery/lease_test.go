package delivery_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/record"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/routing"
)

// withSkews runs a test with the first replica's clock behind, right and ahead.
func withSkews(t *testing.T, test func(*testing.T, *world, time.Duration)) {
	for _, skew := range []time.Duration{-3 * time.Second, 0, 3 * time.Second} {
		t.Run(fmt.Sprint("skew ", skew), func(t *testing.T) {
			run(t, func(t *testing.T, w *world) { test(t, w, skew) })
		})
	}
}

func TestADeadWorkersLaneIsTakenOver(t *testing.T) {
	withSkews(t, func(_ *testing.T, w *world, skew time.Duration) {
		dead := w.start(skew, w.sender("key", taking(time.Hour)).as(pager))
		dead.fire(routing.Error, "a")
		dead.Link.Set(faulty.Faults{Fail: 1})
		heir := w.sender("key", accept)
		w.start(0, heir.as(pager))
		pass(15 * time.Second)
		heir.want(fmt.Sprint(10*time.Second+skew, " open a"))
		w.wantAllRecorded()
	})
}

func TestASlowRequestKeepsItsLease(t *testing.T) {
	withSkews(t, func(_ *testing.T, w *world, skew time.Duration) {
		s := w.sender("key", taking(time.Minute))
		w.start(skew, s.as(pager)).fire(routing.Error, "a")
		w.start(0, s.as(pager))
		pass(2 * time.Minute)
		s.want("0s open a")
		w.wantAllRecorded()
	})
}

func TestAWorkerPausedPastItsLeaseAddsOnlyWhatItDelivered(t *testing.T) {
	for name, result := range map[string]error{"delivered": nil, "failed": &destination.Failure{Reason: destination.Timeout}} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, w *world) {
				s := w.sender("key", first(1, func(context.Context, request) error {
					time.Sleep(20 * time.Second)
					return result
				}))
				paused := w.start(0, s.as(pager))
				paused.fire(routing.Warning, "a")
				paused.Link.Set(faulty.Faults{Frozen: true})
				heir := w.start(0, s.as(pager))
				pass(25 * time.Second)
				before := string(record.Header(heir.Incident("a")))
				paused.Link.Set(faulty.Faults{})
				pass(5 * time.Second)
				equal(t, "the incident has changed", string(record.Header(heir.Incident("a"))) != before, result == nil)

				heir.fire(routing.Critical, "a")
				s.want("0s open a", "10s open a", "30s escalate a")
				equal(t, "the receipt of the last to arrive", s.requests()[2].Receipt, map[string]notification.Receipt{"delivered": "0", "failed": "1"}[name])
			})
		})
	}
}

func TestASlowStoreStillDelivers(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", accept)
		r := w.start(0, s.as(pager))
		r.Link.Set(faulty.Faults{Latency: 2500 * time.Millisecond})
		r.fire(routing.Error, "a")
		pass(time.Minute)
		equal(t, "requests", len(s.requests()), 1)
		w.wantAllRecorded()
	})
}

func TestAClaimWhoseReplyWasLostDoesNotHoldThePageForALease(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", accept)
		r := w.start(0, s.as(pager))
		w.Replica(t, 0).Must(w.Firing("a", "1", routing.Error))
		r.Link.LoseReplies(1)
		pass(time.Minute)
		s.want("1.5s open a")
	})
}

func TestADeliveryDuringAnOutageIsRecordedAfterwards(t *testing.T) {
	for _, requestTime := range []time.Duration{1400 * time.Millisecond, 2 * time.Minute} {
		t.Run(fmt.Sprint("a request of ", requestTime), func(t *testing.T) {
			run(t, func(_ *testing.T, w *world) {
				s := w.sender("key", taking(requestTime))
				r, other := w.start(0, s.as(pager)), w.start(0, s.as(pager))
				r.fire(routing.Error, "a")
				r.Link.Set(faulty.Faults{Fail: 1})
				other.Link.Set(faulty.Faults{Fail: 1})
				pass(time.Minute - time.Millisecond)

				// The other replica and a new queue both find the lease run out.
				other.Link.Set(faulty.Faults{})
				pass(100 * time.Millisecond)
				r.Link.Set(faulty.Faults{})
				r.dispatcher.Configure(delivery.Destinations{s.as(pager)})
				pass(2 * time.Minute)
				s.want("0s open a")
				w.wantAllRecorded()
			})
		})
	}
}

func TestAFlakyStoreLosesAndDoublesNothing(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", taking(50*time.Millisecond))
		var replicas []*replica
		for i := range 3 {
			r := w.start(time.Duration(i)*time.Second, s.as(pager))
			r.Link.Set(faulty.Faults{Fail: 0.05, LoseReply: 0.1, Conflict: 0.2, Jitter: 5 * time.Millisecond})
			replicas = append(replicas, r)
		}
		names := numbered("a", 100)
		for i, name := range names {
			for _, op := range []ledger.Op{w.Firing(name, "1", routing.Error), w.Resolved(name, "1", routing.Error)} {
				for err := faulty.ErrInjected; err != nil; i++ { // as Alertmanager retries
					_, err = replicas[i%len(replicas)].Apply(t.Context(), op)
				}
			}
		}
		pass(time.Minute)

		told := map[string]string{}
		for _, r := range s.requests() {
			told[r.name()] += r.Kind.String() + " "
		}
		for _, name := range names {
			equal(t, name, told[name], "open close ")
		}
		w.wantAllRecorded()
	})
}
