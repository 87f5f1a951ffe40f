package delivery_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/routing"
)

func toldToWait(d time.Duration) script {
	return failing(destination.Failure{Reason: destination.RateLimited, RetryAfter: d})
}

func TestRetryAfterHoldsAllWhoShareTheQuota(t *testing.T) {
	for _, perMinute := range []float64{0, 600} {
		t.Run(fmt.Sprint(perMinute, " a minute"), func(t *testing.T) {
			run(t, func(_ *testing.T, w *world) {
				told := w.sender("token", first(1, toldToWait(45*time.Second)))
				w.start(0, told.limited(pager, perMinute, 10)).fire(routing.Error, "a")
				sharing, apart := w.sender("token", accept), w.sender("other", accept)
				w.start(0, sharing.limited(chat, perMinute, 10), apart.limited("apart", perMinute, 10))
				pass(time.Minute)
				told.want("0s open a", "45s open a")
				sharing.want("45s open a")
				apart.want("0s open a")
			}, chat, "apart")
		})
	}
}

func TestAShortRetryAfterDoesNotEndALongOne(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", first(2, func(ctx context.Context, r request) error {
			time.Sleep(time.Duration(r.number+1) * time.Second)
			return toldToWait([]time.Duration{time.Minute, time.Second}[r.number])(ctx, r)
		}))
		w.start(0, s.as(pager)).fire(routing.Error, "a", "b")
		pass(time.Minute)
		equal(t, "requests during the pause", len(s.requests()), 2)
		pass(time.Second)
		w.wantAllRecorded()
	})
}

func isEdit(n notification.Notification) bool {
	return n.Receipt != "" && (n.Kind == notification.Refresh || n.Kind == notification.Close)
}

func (*sender) IsEdit(n notification.Notification) bool { return isEdit(n) }

// banningEdits refuses edits until the world is this old.
func banningEdits(w *world, until time.Duration) script {
	return func(_ context.Context, r request) error {
		if left := until - time.Since(w.began); left > 0 && isEdit(r.Notification) {
			return &destination.Failure{Reason: destination.RateLimited, RetryAfter: left, OfEdit: true}
		}
		return nil
	}
}

func TestRetryAfterOnAnEditHoldsTheOtherEdits(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Env.Destinations[pager] = incident.Destination{Traits: notification.Traits{Edits: true}}
		s := w.sender("token", banningEdits(w, time.Minute))
		r := w.start(0, s.as(pager))
		r.fire(routing.Error, "a", "edited", "closed", "escalated")
		r.Must(w.Firing("a", "2", routing.Error))
		pass(10 * time.Second)
		before := len(s.requests())
		equal(t, "openings and the refused edit", before, 5)

		r.stop(0)
		r = w.start(0, s.as(pager)) // it learns of the ban from the store
		r.Must(w.Firing("edited", "2", routing.Error), w.Resolved("closed", "1", routing.Error), w.Firing("escalated", "2", routing.Error))
		pass(10 * time.Second)
		r.fire(routing.Critical, "escalated")
		pass(39 * time.Second)
		during := s.requests()[before:]
		if len(during) != 1 || during[0].Kind != notification.Escalate || during[0].after > 21*time.Second {
			t.Errorf("during the ban: %+v, want only the escalation, at once", during)
		}
		pass(2 * time.Second)
		w.wantAllRecorded()
	})
}

func TestAPageDoesNotWaitForALimitedEdit(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		w.Env.Destinations[pager] = incident.Destination{Traits: notification.Traits{Edits: true}}
		s := w.sender("token", banningEdits(w, time.Minute))
		r := w.start(0, s.limited(pager, 60, 5))
		r.fire(routing.Error, "a")
		r.Must(w.Firing("a", "2", routing.Error))
		pass(time.Second)
		r.fire(routing.Error, "b")
		s.want("0s open a", "2ms refresh a", "1s open b")
	})
}

func TestTheRateLimitIsKeptAndUsed(t *testing.T) {
	const burst, incidents = 5, 60
	for name, setup := range map[string]struct {
		replicas     int
		destinations []string
		perMinute    float64
	}{
		"alone":                       {1, []string{pager}, 60},
		"by two replicas":             {2, []string{pager}, 60},
		"by two destinations":         {1, []string{pager, chat}, 60},
		"when it is drawn in batches": {2, []string{pager, chat}, 1800},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, w *world) {
				s := w.sender("token", accept)
				var r *replica
				for range setup.replicas {
					var destinations delivery.Destinations
					for _, name := range setup.destinations {
						destinations = append(destinations, s.limited(name, setup.perMinute, burst))
					}
					r = w.start(0, destinations...)
					r.Link.Set(faulty.Faults{Jitter: time.Millisecond})
				}
				r.fire(routing.Error, numbered("a", incidents)...)
				cost, total := time.Duration(float64(time.Minute)/setup.perMinute), incidents*len(setup.destinations)
				pass(time.Duration(total) * cost * 11 / 10)

				requests := s.requests()
				equal(t, "requests", len(requests), total)
				for i, request := range requests {
					if earliest := time.Duration(i+1-burst) * cost; request.after < earliest {
						t.Fatalf("request %d came at %v, before %v", i, request.after, earliest)
					}
				}
			}, setup.destinations[1:]...)
		})
	}
}

func TestARaisedLimitOwesNothingToTheOldOne(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", accept)
		r := w.start(0, s.limited(pager, 0.1, 20))
		r.fire(routing.Error, numbered("a", 25)...)
		equal(t, "requests under the old limit", len(s.requests()), 20)
		r.dispatcher.Configure(delivery.Destinations{s.limited(pager, 60, 20)})
		pass(5 * time.Second)
		w.wantAllRecorded()
	})
}

func TestACriticalOvertakesWarningsClosesAndEdits(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Env.Destinations[pager] = incident.Destination{Traits: notification.Traits{Edits: true}}
		s := w.sender("token", accept)
		r := w.start(0, s.limited(pager, 6, 1))
		r.fire(routing.Critical, "closed", "edited")
		pass(10 * time.Second)
		r.Must(w.Firing("edited", "2", routing.Critical), w.Resolved("closed", "1", routing.Critical))
		r.fire(routing.Warning, numbered("w", 100)...)
		pass(15 * time.Second)
		r.fire(routing.Error, "error")
		r.fire(routing.Critical, "critical")
		pass(25 * time.Second)
		s.want("0s open closed", "10s open edited", "20s open w000", "30s open critical", "40s open error", "50s open w001")

		pass(20 * time.Minute)
		rest := s.requests()[104:]
		if len(rest) != 2 || rest[0].Kind != notification.Close || rest[1].Kind != notification.Refresh {
			t.Errorf("after the openings: %+v, want the close and then the edit", rest)
		}
	})
}
