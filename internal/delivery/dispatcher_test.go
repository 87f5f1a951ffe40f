package delivery_test

import (
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/delivery"
	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/routing"
)

func TestAReloadLetsARequestFinish(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		old, current := w.sender("key", taking(20200*time.Millisecond)), w.sender("key", accept)
		r := w.start(0, old.as(pager))
		r.fire(routing.Warning, "a")
		r.dispatcher.Configure(delivery.Roster{current.as(pager)})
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
		r.fire(routing.Warning, numbered("a", 50)...)
		r.fire(routing.Critical, numbered("a", 50)...)
		r.stop(time.Minute)
		equal(t, "deliveries", w.counter("alertgate_deliveries_total"), 100)
		equal(t, "time taken", time.Since(w.began), 4*time.Second)
		w.wantAllRecorded()
	})
}

func TestStopDoesNotWaitForRetriesOrPacing(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		down, paced := w.sender("key", failing(provider.Failure{Reason: provider.Network})), w.sender("token", accept)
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
