package engine_test

import (
	"sync"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/receiver"
)

func failingOver(t *testing.T) *replica { return newCluster(t).replicate().add(baseConfig) }

func TestAPageThatAFailoverLostIsStillSent(t *testing.T) {
	r := failingOver(t)
	r.lag()
	a := r.alert("a", "warning")
	r.fire(a)
	r.resolve(a)
	r.failOver()
	r.expect(settleTime+time.Second, "pager open warning", "chat open warning")
	r.expectClosing()
}

func TestADeliveryThatAFailoverLostIsNeitherRepeatedNorLeftOpen(t *testing.T) {
	r := failingOver(t)
	r.lag()
	a := r.opened()
	r.failOver()
	r.expect(time.Minute)
	r.resolve(a)
	r.expectClosing()
}

func TestAResolveThatAFailoverLostStillCloses(t *testing.T) {
	r := failingOver(t)
	a := r.opened()
	r.lag()
	r.resolve(a)
	r.failOver()
	r.expectClosing()
}

func TestAFailoverPutsClosingsOffForTheWritesOfOthers(t *testing.T) {
	r := failingOver(t)
	r.resolve(r.opened())
	r.now = r.now.Add(resolveAfter)
	r.failOver()
	_, err := r.FireTimers(t.Context())
	r.must(err)
	r.expect(resolveAfter / 2)
	r.expectClosing()
}

func TestAWriteUnderWayAtAFailoverIsMergedInToo(t *testing.T) {
	r := failingOver(t)
	r.work()
	r.lag()
	var catchingUp sync.WaitGroup
	r.store.beforeReply = func() {
		r.store.beforeReply = nil
		r.failOver()
		catchingUp.Go(func() { r.Stores.RunOnce(t.Context()) })
	}
	r.fire(r.alert("a", "warning"))
	catchingUp.Wait()
	r.expect(settleTime+time.Second, "pager open warning", "chat open warning")
}

func TestAFailoverThatLostNothingChangesNothing(t *testing.T) {
	r := failingOver(t)
	r.resolve(r.opened())
	r.expectClosing()
	r.failOver()
	r.expect(10 * time.Second)
}

func TestAProblemThatReturnsAfterALostClosingIsPaged(t *testing.T) {
	r := failingOver(t)
	r.resolve(r.opened())
	r.lag()
	r.expectClosing()
	r.failOver()
	r.fire(r.alert("a", "warning"))
	r.expect(settleTime+time.Second, "pager open warning", "chat open warning")
}

func TestAClosingThatOutlivesItsPrimaryDoesNotPageAgain(t *testing.T) {
	r := failingOver(t)
	r.resolve(r.opened())
	r.lag()
	r.now = r.now.Add(resolveAfter)
	_, err := r.FireTimers(t.Context())
	r.must(err)
	finish := r.claim(r.Stores.Ledger, "pager")
	r.failOver()
	finish()
	r.expectClosing()
	r.expectWoken(2*time.Minute, "Down warning")
}

func TestAStormsClosingThatOutlivesItsPrimaryDoesNotPageAgain(t *testing.T) {
	r := failingOver(t)
	r.restart(stormConfig)
	z := zoneOf(r.cluster)
	z.fire("A B C D E")
	z.told(stormGather+moment, "open A", "open B", "open storm1 of 3")
	z.clear("C D E")
	z.told(moment)
	r.lag()
	r.now = r.now.Add(resolveAfter)
	_, err := r.RunOnce(t.Context())
	r.must(err)
	finish := r.claim(r.Stores.Ledger, "pager")
	r.failOver()
	finish()
	if r.claim(r.Stores.Ledger, "pager") != nil {
		t.Fatal("the storm is triggered again before the merge")
	}
	z.told(stormWindow, "close storm1 as resolved")
}

// emptying returns two replicas, and a function that has their store come back
// empty. They notice in the order given.
func emptying(t *testing.T) (a, b *replica, empty func(order ...*replica)) {
	c := newCluster(t)
	return c.add(baseConfig), c.add(baseConfig), func(order ...*replica) {
		c.emptyStore()
		for _, r := range order {
			r.Stores.RunOnce(t.Context())
		}
	}
}

func inEitherOrder(t *testing.T, test func(a, b *replica, empty func())) {
	t.Run("a first", func(t *testing.T) {
		a, b, empty := emptying(t)
		test(a, b, func() { empty(a, b) })
	})
	t.Run("b first", func(t *testing.T) {
		a, b, empty := emptying(t)
		test(a, b, func() { empty(b, a) })
	})
}

func TestAnEmptiedStoreDoesNotCloseWhatStillFires(t *testing.T) {
	inEitherOrder(t, func(a, b *replica, empty func()) {
		lasting, second, third := a.alert("a", "warning"), a.alert("b", "warning"), a.alert("c", "warning")
		_, err := a.Gate.Ingest(t.Context(), &receiver.Payload{Alerts: []receiver.Alert{lasting, second, third}})
		a.must(err)
		a.expect(time.Minute, "pager open warning", "chat open warning")
		a.resolve(second)
		b.resolve(third)
		empty()
		a.expect(2 * time.Minute)
		a.fire(lasting)
		a.expect(time.Second)
		a.resolve(lasting)
		a.expectClosing()
		a.expectPagerKeys(1)
	})
}

func TestAnEmptiedStoreGetsBackADeliveryFromOneReplicaAndItsMemberFromAnother(t *testing.T) {
	for _, resolvedBefore := range []bool{true, false} {
		inEitherOrder(t, func(a, b *replica, empty func()) {
			alert := a.alert("a", "warning")
			a.fire(alert)
			b.work()
			a.expect(0, "pager open warning", "chat open warning")
			if resolvedBefore {
				a.resolve(alert)
			}
			empty()
			if !resolvedBefore {
				a.expect(time.Minute)
				a.resolve(alert)
			}
			a.expectClosing()
		})
	}
}

func TestAnEmptiedStoreGetsBackAnAcknowledgementFromOneReplicaAndItsMemberFromAnother(t *testing.T) {
	inEitherOrder(t, func(a, b *replica, empty func()) {
		fp := a.fire(a.alert("a", "warning")).Fingerprint
		b.work()
		a.expect(0, "pager open warning", "chat open warning")
		_, err := b.Gate.Act(t.Context(), fp, acknowledgement)
		a.must(err)
		b.work()
		a.checked = len(a.sent)
		empty()
		a.expect(time.Minute)
		inc, err := a.View.ReadWhole(t.Context(), fp)
		a.must(err)
		equal(t, "acknowledged", !inc.LatestAnswer().At.IsZero(), true)
	})
}

func TestWhatIsSentForACopyOfAHeaderAloneNamesItsAlert(t *testing.T) {
	c := newCluster(t)
	first, r := c.add(baseConfig), c.add(baseConfig)
	fp := first.fire(c.alert("a", "critical")).Fingerprint
	first.kill()
	_, err := r.Stores.Ledger.ApplyOne(t.Context(), fp, incident.Claim{Destination: "pager", Owner: 1})
	c.must(err)
	c.stopStore()
	c.pass(2 * othersPagesWait)
	c.emptyStore()
	c.startStore()
	c.pass(time.Minute)
	if len(c.sent) < 2 {
		t.Fatalf("%d notifications", len(c.sent))
	}
	for _, n := range c.sent {
		equal(t, "the rule", n.Alerts[0].Labels["alertname"], "Down")
	}
}

func TestAMessageWhoseTicketComesBackWithoutItsAlertKeepsItsName(t *testing.T) {
	c := newCluster(t).replicate()
	heard, sender := c.add(baseConfig), c.add(baseConfig)
	c.lag()
	a := c.alert("a", "critical")
	heard.fire(a)
	heard.kill()
	c.expect(time.Second, "pager open critical", "chat open critical")
	c.failOver()
	sender.restart(baseConfig)
	sender.resolve(a)
	c.pass(2 * time.Minute)
	if len(c.sent) == 0 {
		t.Fatal("nothing was closed")
	}
	for _, n := range c.sent {
		equal(t, "the rule", n.Alerts[0].Labels["alertname"], "Down")
	}
}
