package delivery_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/routing"
)

// warm delivers a page, which leaves the worker with requests in hand and an outbox known to be empty.
func (r *replica) warm() { r.fire(routing.Critical, "warm") }

func (r *replica) commitsOf(do func()) int {
	r.Link.Traffic()
	do()
	return r.Link.Traffic().Commits
}

func TestABusyWorkerLeasesInTheCommitThatQueues(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", accept)
		r := w.start(0, s.as(pager))
		r.warm()
		r.Link.Traffic()
		r.fire(routing.Warning, "a")
		traffic := r.Link.Traffic()
		equal(t, "commits of a page", traffic.Commits, 2)
		equal(t, "members loaded", traffic.Parts, 0)

		pass(200 * time.Millisecond) // by now another replica may have queued something
		equal(t, "commits of a later page", r.commitsOf(func() { r.fire(routing.Warning, "b") }), 3)
		s.want("0s open warm", "0s open a", "200ms open b")
		w.wantAllRecorded()
	})
}

func TestAnEarlyLeaseTellsOfMembersThatItsStepDidNotLoad(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", accept)
		r := w.start(0, s.as(pager))
		r.fire(routing.Warning, "a")
		equal(t, "commits", r.commitsOf(func() {
			r.Must(w.Firing("a", "2", routing.Critical))
			synctest.Wait()
		}), 2)
		s.want("0s open a", "0s escalate a")
		equal(t, "alerts in the escalation", len(s.requests()[1].Alerts), 2)
	})
}

func TestEarlyLeasesLeaveRoomForACritical(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", func(ctx context.Context, r request) error {
			if r.number == 0 {
				return nil
			}
			return taking(time.Second)(ctx, r)
		})
		r := w.start(0, s.as(pager))
		r.warm()
		var ops []ledger.Op
		for _, name := range numbered("w", 200) {
			ops = append(ops, w.Firing(name, "1", routing.Warning))
		}
		r.Must(append(ops, w.Firing("z", "1", routing.Critical))...)
		synctest.Wait()
		if !slices.ContainsFunc(s.requests(), func(r request) bool { return r.name() == "z" }) {
			t.Errorf("the critical is not among the first %d requests", len(s.requests()))
		}
	})
}

func TestAnEarlyLeaseKeepsToTheRateLimitAndTheBacklogsOrder(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		s := w.sender("key", accept)
		r := w.start(0, s.limited(pager, 1200, 2)) // both requests of the burst are drawn at once
		r.warm()
		for _, name := range []string{"c", "b", "a"} {
			r.fire(routing.Critical, name)
			pass(time.Millisecond)
		}
		pass(time.Second)
		s.want("0s open warm", "0s open c", "50ms open b", "100ms open a")
	})
}

func TestAnEarlyLeaseWhoseCommitFailsIsReleased(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", accept)
		r := w.start(0, s.as(pager))
		r.warm()
		r.Link.LoseReplies(1)
		if _, err := r.Apply(t.Context(), w.Firing("a", "1", routing.Critical)); err == nil {
			t.Fatal("the reply was not lost")
		}
		pass(time.Second)
		equal(t, "requests before the lease could run out", len(s.requests()), 2)
		w.wantAllRecorded()
	})
}

func TestAnEarlyLeaseThatLosesItsRaceSendsNothing(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		s := w.sender("key", accept)
		r := w.start(0, s.as(pager))
		r.warm()
		r.Link.Set(faulty.Faults{Conflict: 0.5})
		for _, name := range numbered("a", 50) {
			r.fire(routing.Critical, name)
		}
		equal(t, "requests", len(s.requests()), 51)
		w.wantAllRecorded()
	})
}

func TestAnEarlyLeaseOfADeadReplicaRunsOut(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		hung, other := w.sender("key", func(ctx context.Context, r request) error {
			return taking(time.Duration(r.number)*time.Hour)(ctx, r)
		}), w.sender("key", accept)
		r := w.start(0, hung.as(pager))
		r.warm()
		equal(t, "commits", r.commitsOf(func() { r.fire(routing.Critical, "a") }), 1)
		r.Link.Set(faulty.Faults{Fail: 1})
		w.start(0, other.as(pager))
		pass(ticket.LeaseTime)
		other.want("10s open a")
	})
}
