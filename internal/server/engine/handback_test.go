package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/outage"
	"github.com/alertgate/alertgate/receiver"
)

func (c *cluster) alertOfRule(rule string) receiver.Alert {
	a := c.alert("a", "warning")
	a.Labels["alertname"] = model.LabelValue(rule)
	return a
}

func TestARepeatThatRacesTheHandBackOpensNothing(t *testing.T) {
	for range 50 {
		c := newCluster(t)
		r := c.add(baseConfig)
		c.stopStore()
		a := r.opened()
		c.startStore()
		var senders sync.WaitGroup
		for range 4 {
			senders.Go(func() {
				for range 10 {
					if verdicts, err := r.post(a); err != nil || verdicts[0].Decision == incident.DecisionOpened {
						t.Errorf("verdicts %v, error %v; want a repeat", verdicts, err)
					}
				}
			})
		}
		r.Stores.RunOnce(t.Context())
		senders.Wait()
		c.expect(settleTime + time.Second)
	}
}

func TestAnIncidentTakesWebhooksDuringItsReplayAndIsStillHandedBack(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	var duringReplay sync.Once
	r.Stores.Ledger.Watch(func(*ledger.Change) {
		duringReplay.Do(func() { r.fire(c.alert("b", "critical")) })
	})
	c.stopStore()
	fp := r.fire(r.opened()).Fingerprint
	c.startStore()
	r.Stores.RunOnce(t.Context())

	inc, err := r.View.ReadWhole(t.Context(), fp)
	c.must(err)
	if r.Stores.AwaitsReplay(fp) || inc.Firing() != 2 {
		t.Errorf("awaits replay %t, %d members fire; want both in the store", r.Stores.AwaitsReplay(fp), inc.Firing())
	}
}

func TestAReplayTakesWantedThenPendingThenRecalledThenLargeIncidents(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("1000000", "100000000"))
	batches, batchOf := 0, map[fingerprint.Fingerprint]int{}
	r.Stores.Ledger.Watch(func(change *ledger.Change) { batchOf[change.Incident.Fingerprint] = batches })
	var recalled []fingerprint.Fingerprint
	for i := range 600 {
		recalled = append(recalled, r.fire(c.alertOfRule(fmt.Sprint("Old", i))).Fingerprint)
	}
	c.pass(time.Second) // pages that are due would be rescued, and count as pending
	last, wanted, pending := recalled[597], recalled[598], recalled[599]
	c.stopStore()
	r.resolve(c.alertOfRule("Old599"))
	var flood receiver.Payload
	for i := range 4500 {
		flood.Alerts = append(flood.Alerts, c.alert(fmt.Sprint(i), "warning"))
	}
	large, err := r.Gate.Ingest(t.Context(), &flood)
	c.must(err)
	r.Stores.OnCaughtUp(func() {
		batches++
		r.Stores.AwaitsReplay(wanted)
	})
	c.startStore()
	r.Stores.RunOnce(t.Context())

	got := []int{batchOf[pending], batchOf[wanted], batchOf[last], batchOf[large[0].Fingerprint]}
	if want := []int{0, 1, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("the pending, wanted, recalled and large incidents were in batches %v, want %v", got, want)
	}
}

func TestAStoreThatKeepsComingAndGoingDoesNotPutOffTheRescue(t *testing.T) {
	c := newCluster(t)
	dead, r := c.add(baseConfig), c.add(baseConfig)
	fp := dead.fire(c.alert("a", "warning")).Fingerprint
	c.now = c.now.Add(refreshInterval)
	c.must(r.Stores.RefreshCopies(t.Context()))
	c.stopStore()
	r.fire(c.alertOfRule("Other"))
	c.store.beforeReply = c.stopStore // only the probe succeeds
	for end := c.now.Add(othersPagesWait); !c.now.After(end); c.now = c.now.Add(time.Second) {
		c.startStore()
		r.Stores.RunOnce(t.Context())
	}
	if !r.Stores.InScratch(fp) {
		t.Error("the other replica's page was not rescued")
	}
}

func TestACriticalIsTakenWhenUndeliveredWarningsHaveFilledMemory(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("1000000", "1"))
	c.stopStore()
	for i, err := 0, outage.ErrNotSaved; errors.Is(err, outage.ErrNotSaved); i++ {
		if i == 100_000 {
			t.Fatal("no warning was refused")
		}
		a := c.alertOfRule(fmt.Sprint("Flood", i))
		a.Labels["padding"] = model.LabelValue(strings.Repeat("x", 4<<10))
		_, err = r.post(a)
	}
	if _, err := r.post(c.alert("a", "critical")); !errors.Is(err, outage.ErrNotSaved) {
		t.Errorf("error %v, want it acted on and ErrNotSaved", err)
	}
}

func TestAStartDoesNotWaitForAllTheRecentFacts(t *testing.T) {
	c, yaml := newCluster(t), edited("[pager, chat]", "[pager]")
	r := c.add(yaml)
	for i := range 400 {
		r.fire(c.named(fmt.Sprint("Rule", i)))
	}
	r.restart(yaml)
	equal(t, "catching up after the start", r.Stores.CatchingUp(), true)
	r.Stores.RunOnce(t.Context())
	equal(t, "catching up after a round", r.Stores.CatchingUp(), false)
}
