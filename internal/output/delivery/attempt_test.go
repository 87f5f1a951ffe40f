package delivery_test

import (
	"context"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/routing"
)

func TestALaneDeliversInOrder(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", taking(4*time.Second))
		r := w.start(0, s.as(pager))
		w.start(0, s.as(pager))
		r.fire(routing.Warning, "a")
		r.fire(routing.Critical, "a")
		r.Must(w.Resolved("a", "1", routing.Warning), w.Resolved("a", "1", routing.Critical))
		pass(time.Minute)
		s.want("0s open a", "4s escalate a", "8s close a")
		equal(t, "deliveries", w.counter("alertgate_deliveries_total"), 3)
		w.wantAllRecorded()
	})
}

func TestLanesAndDestinationsDoNotWaitForEachOther(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		hung, partly := w.sender("token", taking(time.Hour)), w.sender("key", first(1, taking(time.Hour)))
		r := w.start(0, hung.as(chat), partly.as(pager))
		r.fire(routing.Critical, "stuck")
		r.fire(routing.Warning, numbered("w", 200)...)
		equal(t, "deliveries in no time", w.counter("alertgate_deliveries_total"), 200)
	}, chat)
}

func TestBackoffGrowsFromHalfASecondToThirty(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		const failures = 12
		s := w.sender("key", first(failures, failing(destination.Failure{Reason: destination.ServerError})))
		r := w.start(0, s.as(pager))
		r.fire(routing.Error, "a")
		pass(10 * time.Minute)

		requests, longest := s.requests(), time.Second
		equal(t, "requests", len(requests), failures+1)
		for i := 1; i < len(requests); i++ {
			if gap := requests[i].after - requests[i-1].after; gap < longest/2 || gap > longest {
				t.Errorf("retry %d came after %v, want %v to %v", i, gap, longest/2, longest)
			}
			equal(t, "ID", requests[i].ID, requests[0].ID)
			longest = min(2*longest, 30*time.Second)
		}
		equal(t, "failures", w.counter("alertgate_delivery_failures_total"), failures)
		if calls := r.Link.Traffic().Calls; calls > 3000 { // two loops poll twice a second
			t.Errorf("%d calls to the store", calls)
		}
		w.wantAllRecorded()
	})
}

func TestRefusedContentIsTriedAsPlainText(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", func(_ context.Context, r request) error {
			if r.Plain {
				return nil
			}
			return &destination.Failure{Reason: destination.Content}
		})
		r := w.start(0, s.as(pager))
		r.fire(routing.Error, "a")
		pass(time.Minute)
		equal(t, "requests", len(s.requests()), 2)
		equal(t, "losses", len(r.Incident("a").Losses), 0)
		w.wantAllRecorded()
	})
}

func TestContentThatIsAlwaysRefusedIsGivenUpVisibly(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", failing(destination.Failure{Reason: destination.Content, Detail: "too long"}))
		destinations := delivery.Destinations{s.as(pager)}
		r := w.start(0, destinations...)
		r.fire(routing.Error, "a")
		pass(30 * time.Second)

		equal(t, "requests", len(s.requests()), 4)
		losses := r.Incident("a").Losses
		if len(losses) != 1 || losses[0].Kind != incident.GivenUp || losses[0].Detail != "open: content: too long" {
			t.Errorf("losses: %+v", losses)
		}
		equal(t, "incidents listed with losses", w.Entries(ledger.Losses), 1)
		equal(t, "the destination's error", destinations.Statuses()[0].Error, "")
		w.wantAllRecorded()
	})
}

func TestARefusedCredentialIsDeliveredOnceMended(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", func(_ context.Context, r request) error {
			if r.after < 20*time.Minute {
				return &destination.Failure{Reason: destination.Credential, Detail: "invalid_auth"}
			}
			return nil
		})
		destinations := delivery.Destinations{s.as(pager)}
		w.start(0, destinations...).fire(routing.Error, "a")
		pass(20*time.Minute - time.Millisecond)
		equal(t, "status", destinations.Statuses()[0], delivery.Status{Name: pager, FailingSince: w.began, Error: "credential: invalid_auth"})

		pass(30 * time.Second)
		equal(t, "deliveries", w.counter("alertgate_deliveries_total"), 1)
		equal(t, "status once mended", destinations.Statuses()[0], delivery.Status{Name: pager})
		w.wantAllRecorded()
	})
}
