package delivery_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/ledger/ledgertest"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/routing"
)

func TestAReloadLetsARequestFinish(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		old, current := w.sender("key", taking(20200*time.Millisecond)), w.sender("key", accept)
		r := w.start(0, old.as(pager))
		r.fire(routing.Warning, "a")
		r.dispatcher.Configure(delivery.Destinations{current.as(pager)})
		r.fire(routing.Critical, "a", "b")
		pass(time.Minute)
		old.want("0s open a")
		current.want("0s open b", "20.2s escalate a")
		w.wantAllRecorded()
	})
}

func TestStopDrains(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", taking(time.Second))
		r := w.start(0, s.as(pager))
		r.fire(routing.Warning, numbered("a", 100)...)
		r.fire(routing.Critical, numbered("b", 100)...)
		r.stop(time.Minute)
		equal(t, "deliveries", w.counter("alertgate_deliveries_total"), 200)
		equal(t, "time taken", time.Since(w.began), 4*time.Second)
		w.wantAllRecorded()
	})
}

func TestStopDoesNotWaitForRetriesOrPacing(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		down, paced := w.sender("key", failing(destination.Failure{Reason: destination.Network})), w.sender("token", accept)
		r := w.start(0, down.as(pager), paced.limited(chat, 1, 1))
		r.fire(routing.Error, "a", "b")
		r.stop(time.Minute)
		equal(t, "time taken", time.Since(w.began), 0)
	}, chat)
}

func TestStopHonoursItsDeadlineAndHandsTheLaneOver(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", first(1, taking(time.Hour)))
		r := w.start(0, s.as(pager))
		r.fire(routing.Error, "a")
		r.stop(5 * time.Second)
		w.start(0, s.as(pager))
		s.want("0s open a", "5s open a")
		equal(t, "failures", w.counter("alertgate_delivery_failures_total"), 0)
	})
}

func TestStopHonoursItsDeadlineWithoutTheStore(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		r := w.start(0, w.sender("key", taking(time.Second)).as(pager))
		r.fire(routing.Error, "a")
		r.Link.Set(faulty.Faults{Fail: 1})
		r.stop(5 * time.Second)
		equal(t, "time taken", time.Since(w.began), 5*time.Second)
	})
}

func TestIncidentsThatTheStoreIsBehindOnWaitAndHoldUpNoOther(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		var caughtUp atomic.Bool
		w.hooks.Behind = func(fp fingerprint.Fingerprint) bool {
			return !caughtUp.Load() && fp != ledgertest.Fingerprint("new")
		}
		s := w.sender("key", accept)
		r := w.start(0, s.as(pager))
		r.fire(routing.Critical, numbered("a", 200)...)
		r.fire(routing.Warning, "new")
		pass(time.Second)
		s.want("0s open new")
		caughtUp.Store(true)
		r.dispatcher.Wake()
		pass(0)
		equal(t, "requests", len(s.requests()), 201)
	})
}

func TestALaneRescuedDuringItsClaimIsNotSent(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		var asked atomic.Int32
		w.hooks.Behind = func(fingerprint.Fingerprint) bool { return asked.Add(1) > 1 }
		s := w.sender("key", accept)
		w.start(0, s.as(pager)).fire(routing.Error, "a")
		pass(time.Second)
		s.want()
	})
}

func TestAPageJustAfterARotationIsRecordedAtItsNewPlace(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Env.Destinations[pager] = incident.Destination{Place: "old"}
		w.hooks.Moved = func() { w.Env.Destinations[pager] = incident.Destination{Place: "new"} }
		s := w.sender("key", accept)
		s.place = "new"
		r := w.Replica(t, 0)
		r.Must(w.Firing("a", "1", routing.Error))
		started := w.start(0, s.as(pager))
		w.hooks.Moved()
		pass(time.Second)
		started.fire(routing.Error, "a")
		s.want("0s open a")
		equal(t, "losses", len(r.Incident("a").Losses), 0)
	})
}

func TestADestinationStopsFailingWhenAnotherReplicaEmptiesItsOutbox(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		destinations := delivery.Destinations{w.sender("key", failing(destination.Failure{Reason: destination.RateLimited, RetryAfter: time.Second})).as(pager)}
		r := w.start(0, destinations...)
		journal := &world{Cluster: ledgertest.NewCluster(pager), t: t, metrics: w.metrics}
		journal.start(0, destinations...)
		r.fire(routing.Error, "a")
		pass(900 * time.Millisecond)
		equal(t, "failing since, beside an empty journal", destinations.Statuses()[0].FailingSince, w.began)
		w.start(time.Second, w.sender("other", accept).as(pager))
		pass(2 * time.Second)
		w.wantAllRecorded()
		equal(t, "status", destinations.Statuses()[0], delivery.Status{Name: pager})
	})
}

func TestAReloadDisconnectsTheOldSenderAfterItsLastRequest(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		old := w.sender("key", taking(time.Second))
		r := w.start(0, old.as(pager))
		r.fire(routing.Error, "a")
		r.dispatcher.Configure(delivery.Destinations{w.sender("key", accept).as(pager)})
		pass(time.Second / 2)
		equal(t, "connected during the request", old.isConnected(), true)
		pass(time.Second)
		equal(t, "connected after it", old.isConnected(), false)
		w.wantAllRecorded()
	})
}

func TestRecordsOfANewerReleaseHoldUpNoOtherLane(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		writer, names := w.Replica(t, 0), numbered("a", 40)
		for _, name := range names {
			writer.Must(w.Firing(name, "1", routing.Critical))
			err := store.Update(t.Context(), w.Store, string(ledgertest.Fingerprint(name)), func([]byte) ([]byte, error) { return []byte{wire.Format + 1}, nil })
			if err != nil {
				t.Fatal(err)
			}
		}
		s := w.sender("key", accept)
		w.start(0, s.as(pager)).fire(routing.Critical, "new")
		pass(5 * time.Second)
		equal(t, "requests", len(s.requests()), 1)
	})
}

func TestAPageThatAStormMayTakeCostsNoReadOfTheOutbox(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		policy := ledgertest.Policy
		policy.Storm = routing.Storm{After: 2, Window: time.Minute, Gather: time.Second}
		w.Env.Router = routing.New(routing.Config{Root: routing.Route{Destinations: []string{pager}, Policy: policy}})
		s := w.sender("key", accept)
		r := w.start(0, s.as(pager))
		r.Link.Traffic()
		r.fire(routing.Critical, "a")
		equal(t, "calls to the store", r.Link.Traffic().Calls, 2) // the load and the commit
		pass(time.Minute)
		s.want("15s open a") // since nothing here counts openings
	})
}
