package ledger_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/ledger/ledgertest"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/metered"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/routing"
)

const pager = "pager"

// run gives a test a virtual clock, and fails it if a goroutine is left behind.
func run(t *testing.T, test func(*testing.T, *ledgertest.Cluster, *ledgertest.Replica)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := ledgertest.NewCluster(pager)
		test(t, c, c.Replica(t, 0))
	})
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func everyIndex() []store.Index {
	indexes := []store.Index{"timers", ledger.Losses, ledger.Active(1), ledger.Outbox(pager), ledger.Backlog(pager)}
	for _, state := range incident.States {
		indexes = append(indexes, ledger.InState(state))
	}
	return indexes
}

// overwrite changes a record behind the ledger's back.
func overwrite(t *testing.T, c *ledgertest.Cluster, name string, write store.Write) {
	t.Helper()
	write.Key = string(ledgertest.Fingerprint(name))
	records, _ := c.Store.Load(t.Context(), []store.Read{{Key: write.Key}})
	write.Expect, write.Next = records[0].Version, store.NewVersion()
	if applied, err := c.Store.Commit(t.Context(), []store.Write{write}); err != nil || !applied[0] {
		t.Fatal(applied, err)
	}
}

// storm fires members of one incident at once, and counts the openings.
func storm(t *testing.T, c *ledgertest.Cluster, members int, replicas ...*ledgertest.Replica) int {
	var opened atomic.Int32
	var wg sync.WaitGroup
	for i := range members {
		wg.Go(func() {
			outcomes, err := replicas[i%len(replicas)].Apply(t.Context(), c.Firing("a", strconv.Itoa(i), routing.Error))
			if err != nil {
				t.Error(err)
			} else if outcomes[0].Decision == incident.DecisionOpened {
				opened.Add(1)
			}
		})
	}
	wg.Wait()
	return int(opened.Load())
}

func TestConcurrentEventsShareACommit(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		r.Link.Set(faulty.Faults{Latency: time.Millisecond})
		equal(t, "openings", storm(t, c, 100, r), 1)
		equal(t, "commits", r.Link.Traffic().Commits, 2) // the first alone, then the rest
		equal(t, "members", r.Incident("a").Firing(), 100)
	})
}

func TestALongListOfEventsHoldsUpNoOtherCaller(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		r.Link.Set(faulty.Faults{Latency: time.Second})
		ops := make([]ledger.Op, 5000)
		for i := range ops {
			ops[i] = c.Firing(strconv.Itoa(i), "1", routing.Error)
		}
		var long sync.WaitGroup
		long.Go(func() {
			outcomes, err := r.Apply(t.Context(), ops...)
			equal(t, "error", err, nil)
			equal(t, "the last decision", outcomes[len(ops)-1].Decision, incident.DecisionOpened)
		})
		synctest.Wait()
		start := time.Now()
		r.Must(c.Firing("other", "1", routing.Error))
		if waited := time.Since(start); waited > 8*time.Second {
			t.Errorf("the other caller waited for %v round trips", waited.Seconds())
		}
		long.Wait()
	})
}

func TestOneOfTwoRacingReplicasOpens(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		other := c.Replica(t, time.Second)
		r.Link.Set(faulty.Faults{Latency: time.Millisecond, Conflict: 0.3})
		other.Link.Set(faulty.Faults{Latency: time.Millisecond, Conflict: 0.3})
		equal(t, "openings", storm(t, c, 100, r, other), 1)
		equal(t, "members", r.Incident("a").Firing(), 100)
		equal(t, "notifications", len(r.Incident("a").Lane(pager).Desk.Plan()), 1)
	})
}

func TestACommitWhoseReplyWasLostHasOneEffect(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		r.Link.LoseReplies(1)
		if _, err := r.Apply(t.Context(), c.Firing("a", "1", routing.Error)); !errors.Is(err, faulty.ErrInjected) {
			t.Fatalf("got %v, want the store's error", err)
		}
		equal(t, "decision", r.Must(c.Firing("a", "1", routing.Error)).Decision, incident.DecisionSuppressed)
		equal(t, "notifications", len(r.Incident("a").Lane(pager).Desk.Plan()), 1)
	})
}

func TestARepeatAMomentLaterWritesNothing(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		r.Must(c.Firing("a", "1", routing.Error))
		r.Must(c.Firing("a", "1", routing.Error)) // the timeline notes the first repeat
		r.Link.Traffic()
		time.Sleep(100 * time.Millisecond)
		r.Must(c.Firing("a", "1", routing.Error))
		equal(t, "traffic", r.Link.Traffic(), faulty.Traffic{Calls: 1, Parts: 1})
	})
}

func TestAWebhookLoadsOnlyItsOwnMembers(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		storm(t, c, 200, r)
		r.Link.Traffic()
		r.Must(c.Resolved("a", "7", routing.Error))
		equal(t, "traffic", r.Link.Traffic(), faulty.Traffic{Calls: 2, Commits: 1, Parts: 1})
		equal(t, "members", r.Incident("a").Firing(), 199)
	})
}

func TestAFrozenStoreFailsAllWhoWaitInOneTimeout(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		r.Store = metered.New(r.Link, 2*time.Second, nil)
		r.Link.Set(faulty.Faults{Frozen: true})
		start := time.Now()
		var wg sync.WaitGroup
		for i := range 1000 {
			wg.Go(func() {
				if _, err := r.Apply(t.Context(), c.Firing(strconv.Itoa(i/2), "1", routing.Error)); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("got %v, want a timeout", err)
				}
			})
		}
		wg.Wait()
		equal(t, "wait", time.Since(start), 2*time.Second)

		r.Link.Set(faulty.Faults{})
		equal(t, "afterwards", r.Must(c.Firing("0", "1", routing.Error)).Decision, incident.DecisionOpened)
	})
}

func TestEndlessConflictsAreReported(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		r.Link.Set(faulty.Faults{Conflict: 1})
		_, err := r.Apply(t.Context(), c.Firing("a", "1", routing.Error))
		equal(t, "error", err, ledger.ErrContended)

		r.Link.Set(faulty.Faults{})
		r.Must(c.Firing("a", "1", routing.Error))
		c.Env.Destinations = nil
		r.Link.Set(faulty.Faults{Conflict: 1})
		equal(t, "error of Reconcile", r.Reconcile(t.Context(), ledger.Active(1)), ledger.ErrContended)
	})
}

func TestAPanicFailsOnlyItsOwnIncident(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		poison := c.Firing("bad", "1", routing.Error)
		poison.Event = incident.Alerts{
			Alerts: poison.Event.(incident.Alerts).Alerts,
			Fields: func() []fingerprint.Value { panic("a bug") },
		}
		if _, err := r.Apply(t.Context(), poison, c.Firing("good", "1", routing.Error)); err == nil {
			t.Error("the panic was not reported")
		}
		equal(t, "the other incident", r.Incident("good").State(), incident.StateOpen)
		equal(t, "afterwards", r.Must(c.Firing("bad", "1", routing.Error)).Decision, incident.DecisionOpened)
	})
}

func TestADamagedRecordIsSetAsideAndAnnouncedAnew(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		r.Must(c.Firing("a", "1", routing.Error), c.Firing("a", "2", routing.Error))
		overwrite(t, c, "a", store.Write{Head: []byte("\x01damaged"), Enter: []store.Placement{{Index: ledger.Drops}}})

		equal(t, "decision", r.Must(c.Firing("a", "1", routing.Error)).Decision, incident.DecisionOpened)
		equal(t, "loss", r.Incident("a").Losses[0].Kind, incident.Unreadable)
		equal(t, "old index entries", c.Entries(ledger.Drops), 0)
		aside, _ := c.Store.Load(t.Context(), []store.Read{{Key: ledger.DamagedPrefix + string(ledgertest.Fingerprint("a")), AllParts: true}})
		equal(t, "header set aside", string(aside[0].Head), "\x01damaged")
		equal(t, "parts set aside", len(aside[0].Parts) >= 2, true)
		r.Must(c.Firing("a", "2", routing.Error))
		r.Must(c.Resolved("a", "1", routing.Error))
		equal(t, "state while the second member fires", r.Incident("a").State(), incident.StateOpen)
	})
}
