package engine_test

import (
	"errors"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/outage"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

func TestWithoutTheStoreANewPageGoesOutAtOnce(t *testing.T) {
	for name, faults := range map[string]faulty.Faults{"unreachable": {Fail: 1}, "failing writes alone": {LoseReply: 1}} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			r := c.add(baseConfig)
			c.pass(time.Second)
			c.setStore(faults)
			if v := r.fire(c.alert("a", "warning")); v.Decision != incident.DecisionOpened || r.Stores.StoreUp() {
				t.Fatalf("decision %s, store up %t; want it opened in the journal", v.Decision, r.Stores.StoreUp())
			}
			for _, destination := range []string{"pager", "chat"} {
				r.claim(r.Stores.Scratch, destination)()
			}
			c.startStore()
			c.expect(time.Minute, "pager open warning", "chat open warning")
		})
	}
}

func TestAReplicaThatStartsWithoutTheStorePages(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	c.stopStore()
	r.restart(baseConfig)
	r.opened()
}

func TestWithoutTheStoreEachReplicaTriggersOncePerSeverity(t *testing.T) {
	c := newCluster(t)
	yaml := edited("[pager, chat]", "[pager]")
	one, two := c.add(yaml), c.add(yaml)
	c.stopStore()
	for _, severity := range []string{"warning", "critical"} {
		a := c.alert("a", severity)
		for range 3 {
			one.fire(a)
			two.fire(a)
			c.pass(time.Second)
		}
	}
	c.startStore()
	c.expect(time.Minute, "pager open warning", "pager open warning", "pager escalate critical", "pager escalate critical")
	c.expectPagerKeys(1)
}

func TestWithoutTheStoreSlackIsNotToldAgainWhatWasSeenOpen(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a := r.opened()
	c.stopStore()
	r.fire(a)
	c.expect(2*maxHold, "pager remind warning")
	c.startStore()
	r.resolve(a)
	c.expectClosing()
}

func TestAnIncidentFromAnOutageClosesWhicheverReplicaGotTheResolve(t *testing.T) {
	for name, resolverFirst := range map[string]bool{"the resolve is replayed first": true, "last": false} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			opener, resolver := c.add(baseConfig), c.add(baseConfig)
			if resolverFirst {
				opener, resolver = resolver, opener
			}
			c.stopStore()
			resolver.resolve(opener.opened())
			c.expectWoken(time.Minute, "Down warning")
			c.startStore()
			c.expectClosing()
			if left := len(opener.journal.Keys()) + len(resolver.journal.Keys()); left > 0 {
				t.Errorf("%d incidents are left in the journals", left)
			}
		})
	}
}

func TestTheJournalSurvivesARestart(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	c.stopStore()
	a := c.alert("a", "warning")
	r.fire(a)
	r.restart(baseConfig)
	c.expect(ticket.LeaseTime+time.Second, "pager open warning", "chat open warning")
	r.resolve(a)
	c.startStore()
	r.restart(baseConfig)
	c.expectClosing()
}

func TestNothingClosesWithinResolveAfterOfAnOutage(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	r.resolve(r.opened())
	c.stopStore()
	c.expect(time.Minute)
	c.startStore()
	c.expect(resolveAfter)
	c.expectClosing()
}

func TestAPageCommittedJustBeforeAnOutageGoesOut(t *testing.T) {
	c := newCluster(t)
	c.add(baseConfig).fire(c.alert("a", "warning"))
	c.stopStore()
	c.expect(time.Second, "pager open warning", "chat open warning")
	c.startStore()
	c.expect(time.Minute)
}

func TestAPageHeldAcrossAnOutageGoesOutAtItsDeadline(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	r.resolve(r.opened())
	c.expectClosing()
	if v := r.fire(c.alert("a", "warning")); v.Decision != incident.DecisionHeld {
		t.Fatalf("decision %s, want held", v.Decision)
	}
	c.stopStore()
	c.expect(maxHold)
	c.expect(time.Second, "pager open warning", "chat open warning")
}

func TestAFullJournalStillPagesAndSaysThatItHasNotSaved(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("1000000", "1"))
	c.stopStore()
	a := c.alert("a", "warning")
	for range 2 {
		if _, err := r.post(a); !errors.Is(err, outage.ErrNotSaved) {
			t.Fatalf("error %v, want ErrNotSaved", err)
		}
	}
	c.expect(time.Second, "pager open warning", "chat open warning")
	c.startStore()
	c.expect(time.Second)
	r.resolve(a)
	c.expectClosing()
}

func TestAProblemThatIsBackIsNotHiddenUnderAMessageThatAnotherReplicaClosed(t *testing.T) {
	c := newCluster(t)
	other, r := c.add(baseConfig), c.add(baseConfig)
	a := other.opened()
	r.fire(a)
	other.resolve(a)
	c.replicas = []*replica{other} // background work could show r the closing
	c.expectClosing()
	c.replicas = []*replica{other, r}
	c.stopStore()
	r.fire(c.alert("a", "warning"))
	c.expect(time.Second, "pager remind warning", "chat open warning")
}

func TestASecondSlackMessageFromAnOutageIsClosedAsADuplicate(t *testing.T) {
	c := newCluster(t)
	one, two := c.add(baseConfig), c.add(baseConfig)
	c.stopStore()
	two.fire(one.opened())
	c.expect(time.Second, "pager open warning", "chat open warning")
	c.startStore()
	c.expect(time.Minute, "chat close duplicate message4")
	c.expectPagerKeys(1)
}

func TestASecondSlackMessageFromAPausedReplicaIsClosedAsADuplicate(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	r.fire(c.alert("a", "warning"))
	wake := r.claim(r.Stores.Ledger, "chat")
	c.expect(ticket.LeaseTime+time.Second, "pager open warning", "chat open warning")
	wake()
	c.expect(time.Second, "chat open warning", "chat close duplicate message3")
}

func TestUnderReopenAnOutageCanOpenASecondPagerDutyIncidentUntilItEnds(t *testing.T) {
	c := newCluster(t)
	yaml := edited("[pager, chat]", "[pager]", "update", "reopen")
	one, two := c.add(yaml), c.add(yaml)
	c.stopStore()
	one.fire(c.alert("a", "warning"))
	two.fire(c.alert("b", "critical"))
	c.expect(time.Second, "pager open warning", "pager open critical")
	c.expectPagerKeys(2)
	c.startStore()
	c.expect(settleTime+time.Second, "pager close escalated")
	c.expectOpenKeys(0, 1)
}

func TestAFiringAlertThatArrivesAfterItsResolveIsClosedByExpiry(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("escalation: update", "stale_after: 5m"))
	a := r.opened()
	r.resolve(a)
	r.fire(a)
	c.expect(6*time.Minute, "pager close expired", "chat close expired message2")
}

func TestAPageThatWasRescuedAndAlsoDeliveredIsClosedAsADuplicate(t *testing.T) {
	c := newCluster(t)
	yaml := edited("[pager, chat]", "[chat]")
	cutOff, _ := c.add(yaml), c.add(yaml)
	cutOff.fire(c.alert("a", "warning"))
	cutOff.link.Set(faulty.Faults{Fail: 1})
	c.expect(time.Second, "chat open warning", "chat open warning")
	c.startStore()
	c.expect(time.Minute, "chat close duplicate message1")
}

func TestAMessageReopenedUnderTheSameKeyInAnOutageStaysOpen(t *testing.T) {
	for range 10 { // messages are replayed in a random order
		c := newCluster(t)
		r := c.add(edited("[pager, chat]", "[chat]", "update", "reopen, cooldown: 1s"))
		critical := c.alert("a", "critical")
		r.fire(critical)
		r.fire(c.alert("b", "warning"))
		r.resolve(critical)
		c.pass(time.Minute) // lowers the lane
		c.checked = len(c.sent)
		c.stopStore()
		r.fire(c.alert("a", "critical"))
		c.expect(time.Second, "chat close escalated message1", "chat open critical")
		c.startStore()
		c.expect(time.Minute)
	}
}

func TestARenameDuringAnOutageStrandsNoPage(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	c.pass(time.Second)
	c.stopStore()
	r.fire(c.alert("a", "warning"))
	c.must(r.reload(edited("pager,", "oncall,")))
	c.expect(time.Second, "oncall open warning", "chat open warning")
}

func TestAReplicaThatStartsJustAfterAnOutageClosesNothingEarly(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	r.resolve(r.opened())
	c.stopStore()
	c.expect(time.Minute)
	c.startStore()
	r.Stores.RunOnce(t.Context())
	c.add(baseConfig)
	c.expect(resolveAfter)
	c.expectClosing()
}

func reopeningFeed() string {
	return edited("[pager, chat]", "[chat]", "update", "reopen", `token: xoxb-1, channel: "#alerts", api_url:`, "webhook_url:")
}

func TestUnderReopenAFeedEndsWithOnlyItsCriticalOpen(t *testing.T) {
	yaml := reopeningFeed()
	escalated := []string{"chat open warning", "chat close escalated", "chat open critical"}

	t.Run("posted before the outage", func(t *testing.T) {
		c := newCluster(t)
		r := c.add(yaml)
		r.fire(c.alert("a", "warning"))
		c.pass(time.Minute)
		c.stopStore()
		r.fire(c.alert("a", "critical"))
		c.expect(time.Second, escalated...)
		c.startStore()
		c.expect(time.Minute)
	})
	t.Run("posted last by a request that was never recorded", func(t *testing.T) {
		c := newCluster(t)
		cutOff, connected := c.add(yaml), c.add(yaml)
		fp := cutOff.fire(c.alert("a", "warning")).Fingerprint
		c.pass(time.Minute)
		cutOff.link.Set(faulty.Faults{Fail: 1})
		cutOff.fire(c.alert("a", "critical"))
		c.expect(time.Second, escalated...)
		_, err := connected.Gate.Act(t.Context(), fp, incident.Action{Verb: incident.Resend})
		c.must(err)
		connected.claim(connected.Stores.Ledger, "chat")
		c.startStore()
		c.expectShown(time.Minute, "critical")
	})
	t.Run("posted last by a replica whose clock is behind", func(t *testing.T) {
		c := newCluster(t)
		behind, ahead := c.add(yaml), c.add(yaml)
		warning := c.alert("a", "warning")
		ahead.fire(warning)
		c.pass(time.Minute)
		c.stopStore()
		behind.restart(yaml)
		ahead.fire(c.alert("a", "critical"))
		c.expect(time.Second, escalated...)
		c.now = c.now.Add(-3 * time.Second)
		behind.fire(warning)
		c.expect(time.Second, "chat open warning")
		c.startStore()
		c.expectShown(time.Minute, "critical")
	})
	for name, storeKnows := range map[string]bool{"posted after another replica escalated": false, "posted both before and after": true} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			behind, ahead := c.add(yaml), c.add(yaml)
			if !storeKnows {
				c.stopStore()
			}
			warning := c.alert("a", "warning")
			ahead.fire(warning)
			c.pass(time.Second)
			c.stopStore()
			behind.disk = journal.NewMemoryDisk() // so that it recalls nothing
			behind.restart(yaml)
			ahead.fire(c.alert("a", "critical"))
			c.expect(time.Second, escalated...)
			behind.fire(warning)
			c.expect(time.Second, "chat open warning")
			c.startStore()
			c.expectShown(time.Minute, "critical")
		})
	}
}

// reopenedTwice lowers a critical to a warning and raises it again, through the
// store and then at a replica that is cut off, which has yet to deliver that.
func reopenedTwice(t *testing.T, yaml, destination string) (cutOff *replica) {
	t.Helper()
	c := newCluster(t)
	cutOff, connected := c.add(yaml), c.add(yaml)
	warning, critical := c.alert("a", "warning"), c.alert("b", "critical")
	cutOff.fire(critical)
	cutOff.fire(warning)
	cutOff.resolve(critical)
	c.expect(resolveAfter+3*time.Second, destination+" open critical")
	cutOff.fire(warning)

	cutOff.link.Set(faulty.Faults{Fail: 1})
	critical = c.alert("c", "critical")
	connected.fire(critical)
	c.expect(maxHold+time.Second, destination+" close escalated", destination+" open critical")
	cutOff.fire(critical)
	return cutOff
}

func TestAFeedIsToldAgainIfTheLastWordOfAnOutageWasAClosing(t *testing.T) {
	r := reopenedTwice(t, reopeningFeed(), "chat")
	r.expect(maxHold, "chat open warning")
	_, err := r.Stores.Scratch.FireTimers(t.Context())
	r.must(err)
	r.claim(r.Stores.Scratch, "chat")()
	r.expect(0, "chat close escalated")

	r.startStore()
	r.expectShown(settleTime+moment, "critical")
}

func TestPagerDutyEndsWithOneCriticalAfterAnOutageReopenedItsKey(t *testing.T) {
	r := reopenedTwice(t, edited("[pager, chat]", "[pager]", "update", "reopen"), "pager")
	r.expectShown(maxHold+time.Second, "critical")

	r.startStore()
	r.expectShown(settleTime+moment, "critical")
	r.expectShown(2*time.Minute, "critical")
}

func TestAPageNamesItsAlertIfTheStoreLosesTheIncidentAfterTheClaim(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	fp := r.fire(c.alert("a", "warning")).Fingerprint
	claimed, err := r.Stores.Ledger.ApplyOne(t.Context(), fp, incident.Claim{Destination: "pager", Owner: 1})
	c.must(err)

	n := incident.New(fp).Notification(claimed.Job, r.Rules.Env())
	if name := n.Alerts[0].Labels["alertname"]; name != "Down" || len(n.Fields) == 0 {
		t.Errorf("the page is about %q, with the fields %v", name, n.Fields)
	}
}
