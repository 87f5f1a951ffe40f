package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// What people get when the store fails, loses writes, or takes a replica with it.

func (r *replica) act(fp fingerprint.Fingerprint, action incident.Action) {
	r.t.Helper()
	_, err := r.Gate.Act(r.t.Context(), fp, action)
	r.must(err)
}

func withWatchdog() string {
	return pagerOnly("heartbeats: []", `heartbeats: [{name: prometheus, matchers: ['alertname="Watchdog"'], missing_for: 10m}]`)
}

func TestInAnOutageANewCriticalReachesChatThoughTheReplicaOnceSawItOpen(t *testing.T) {
	c, yaml := newCluster(t), edited("[pager, chat]", "[chat]", "max_hold: 30s", "max_hold: 0s")
	other, r := c.add(yaml), c.add(yaml)
	a := c.alert("a", "critical")
	r.fire(a)
	c.expect(time.Second, "chat open critical")
	r.link.Set(faulty.Faults{Fail: 1})
	other.resolve(a)
	c.expect(time.Minute, "chat close resolved message1")
	c.stopStore()
	r.fire(c.alert("a", "critical"))
	c.expect(time.Second, "chat open critical")
}

func TestWhatAFailoverLostComesBackWithTheReplicaThatDiedAfterIt(t *testing.T) {
	failOverAndDie := func(r *replica, yaml string) {
		r.failOver()
		r.kill()
		r.pass(time.Minute)
		r.revive(yaml)
	}
	start := func(t *testing.T, yaml string) *replica {
		c := newCluster(t).replicate()
		c.add(yaml)
		return c.add(yaml)
	}
	t.Run("a page", func(t *testing.T) {
		r := start(t, baseConfig)
		r.lag()
		r.fire(r.alert("a", "critical"))
		failOverAndDie(r, baseConfig)
		r.expect(settleTime+time.Second, "pager open critical", "chat open critical")
	})
	t.Run("a resolve", func(t *testing.T) {
		r := start(t, baseConfig)
		a := r.opened()
		r.lag()
		r.resolve(a)
		failOverAndDie(r, baseConfig)
		r.expectClosing()
	})
	t.Run("a storm that gathers", func(t *testing.T) {
		r := start(t, stormConfig)
		other := r.replicas[0]
		other.kill()
		z := zoneOf(r.cluster)
		z.fire("A B")
		z.pass(time.Second)
		z.lag()
		z.fire("C D E")
		z.pass(time.Second)
		other.revive(stormConfig)
		failOverAndDie(r, stormConfig)
		z.expectWoken(stormGather+moment, "A critical", "B critical", "storm critical")
		z.clear("A B C D E")
		z.expectOpenKeys(stormWindow, 0)
	})
}

func TestRepeatsDoNotCrowdOutAPageThatAFailoverLost(t *testing.T) {
	c := newCluster(t).replicate()
	r := c.add(pagerOnly("1000000", "20000"))
	old := c.named("Old")
	r.fire(old)
	c.expectWoken(time.Second, "Old warning")
	c.lag()
	r.fire(c.named("New", "severity", "critical"))
	for range 3000 {
		c.now = c.now.Add(100 * time.Millisecond)
		r.fire(old)
		r.Stores.TendJournal(t.Context())
	}
	c.failOver()
	c.expectWoken(settleTime+time.Second, "Old warning", "New critical")
}

func TestAPageThatWaitsSurvivesTheStoreAndTheReplicaThatQueuedIt(t *testing.T) {
	for name, fail := range map[string]func(r *replica, yaml string){
		"a node takes both": func(r *replica, _ string) {
			r.pass(refreshInterval + time.Second)
			r.kill()
			r.stopStore()
		},
		"it restarts before the outage": func(r *replica, yaml string) {
			r.replicas[0].kill()
			r.restart(yaml)
			r.pass(time.Second)
			r.stopStore()
		},
		"it restarts during the outage": func(r *replica, yaml string) {
			r.replicas[0].kill()
			r.stopStore()
			r.restart(yaml)
		},
	} {
		t.Run("wait, and "+name, func(t *testing.T) {
			c, yaml := newCluster(t), pagerOnly("max_hold: 30s", "wait: 1m")
			c.add(yaml)
			r := c.add(yaml)
			r.fire(c.alert("a", "critical"))
			fail(r, yaml)
			c.expectWoken(45 * time.Second)
			c.expectWoken(20*time.Second, "Down critical")
		})
		t.Run("gather, and "+name, func(t *testing.T) {
			z := crowdedZone(t)
			r := z.replicas[1]
			for _, rule := range []string{"C", "D", "E"} {
				r.fire(z.named(rule, "severity", "critical", "cluster", "eu-1"))
			}
			z.pass(time.Second)
			fail(r, stormConfig)
			z.expectWoken(stormGather+othersPagesWait, "A critical", "B critical", "storm critical")
		})
	}
}

func TestInAnOutageAnAcknowledgedWarningThatTurnsCriticalWakesSomeone(t *testing.T) {
	c := newCluster(t)
	other, r := c.add(pagerOnly()), c.add(pagerOnly())
	fp := other.fire(c.alert("a", "warning")).Fingerprint
	c.pass(time.Second)
	other.act(fp, acknowledgement)
	c.expectWoken(refreshInterval+time.Second, "Down warning")
	c.stopStore()
	r.fire(c.alert("a", "critical"))
	c.expectWoken(time.Second, "Down warning", "Down critical")
	c.startStore()
	c.expectWoken(2*time.Minute, "Down warning", "Down critical")
	c.expectOpenKeys(0, 1)
}

func TestInAnOutageASnoozeThatRunsOutWakesSomeone(t *testing.T) {
	c := newCluster(t)
	r := c.add(pagerOnly())
	fp := r.fire(c.alert("a", "critical")).Fingerprint
	c.pass(time.Second)
	r.act(fp, incident.Action{Verb: incident.Snooze, For: 2 * time.Minute})
	c.pass(time.Second)
	c.stopStore()
	c.expectWoken(2*time.Minute-moment, "Down critical")
	c.expectWoken(2*moment, "Down critical", "Down critical")
	c.startStore()
	c.expectWoken(2*time.Minute, "Down critical", "Down critical")
	c.expectOpenKeys(0, 1)
}

func TestInAnOutageADeadPrometheusWakesSomeone(t *testing.T) {
	c := newCluster(t)
	r, beat := c.add(withWatchdog()), c.named("Watchdog")
	r.fire(beat)
	c.pass(time.Second)
	c.stopStore()
	r.resolve(beat)
	c.expectWoken(resolveAfter+moment, "HeartbeatMissing critical")
	c.startStore()
	c.expectOpenKeys(time.Minute, 1)
	r.fire(c.named("Watchdog"))
	c.expectOpenKeys(2*time.Minute, 0)
	c.expectWoken(0, "HeartbeatMissing critical")
}

func TestInAnOutageAStormIsOnePageAndLeavesNoBacklog(t *testing.T) {
	z := zoneOf(newCluster(t))
	z.add(stormConfig)
	z.pass(time.Second)
	z.stopStore()
	z.fire("A B")
	z.pass(time.Second)
	var rules string
	for i := range 65 {
		rules += fmt.Sprint(" Rule", i)
	}
	z.fire(rules)
	z.expectWoken(stormGather+moment, "A critical", "B critical", "storm critical")
	z.startStore()
	z.expect(moment)
	z.clear("A B" + rules)
	z.expectOpenKeys(stormWindow, 0)
	z.expectWoken(0, "A critical", "B critical", "storm critical")
}

func TestACutOffReplicaTriggersAgainWhatTheOthersHaveResolved(t *testing.T) {
	c := newCluster(t)
	connected, cutOff := c.add(pagerOnly()), c.add(pagerOnly())
	a := c.alert("a", "critical")
	connected.fire(a)
	c.pass(refreshInterval + time.Second)
	cutOff.link.Set(faulty.Faults{Fail: 1})
	connected.resolve(a)
	c.pass(resolveAfter / 2)
	cutOff.fire(c.alert("a", "critical"))
	c.expectWoken(2*resolveAfter, "Down critical", "Down critical")
	c.expectOpenKeys(2*time.Minute, 1)
	c.startStore()
	c.expectOpenKeys(2*time.Minute, 1)
}

func TestAFailoverThatLosesAHeartbeatsResolveClosesNothing(t *testing.T) {
	for name, meanwhile := range map[string]func(*replica){
		"the replica lives":    func(*replica) {},
		"the replica restarts": func(r *replica) { r.restart(withWatchdog()) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t).replicate()
			other, r := c.add(withWatchdog()), c.add(withWatchdog())
			a, beat := c.alert("a", "critical"), c.named("Watchdog")
			r.fire(beat)
			other.fire(a)
			c.pass(time.Second)
			other.resolve(a)
			c.lag()
			r.resolve(beat)
			c.failOver()
			meanwhile(r)
			c.expectWoken(2*time.Minute, "Down critical", "HeartbeatMissing critical")
			c.expectOpenKeys(0, 2)
		})
	}
}

func TestAResolveClosesItsKeyAfterTheStoreIsEmptied(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a := r.opened()
	c.pass(25 * time.Minute) // the journal has forgotten it
	c.emptyStore()
	c.pass(time.Second)
	r.resolve(a)
	c.expectClosing()
}

func TestIncidentsThatAreFoldedAfterTheStoreIsEmptiedCloseTheirOwnKeys(t *testing.T) {
	z := zoneOf(newCluster(t))
	r := z.add(stormConfig)
	for rule := range strings.FieldsSeq("A B C D E") {
		z.fire(rule)
		z.skip(stormWindow)
	}
	z.expectOpenKeys(0, 5)
	z.emptyStore()
	r.disk = journal.NewMemoryDisk()
	r.restart(stormConfig)
	z.pass(time.Second)
	for rule := range strings.FieldsSeq("A B C D E") {
		r.fire(z.alerts[rule])
	}
	z.pass(stormGather + moment)
	equal(t, "E is folded", z.stormOf("E") != "", true)
	z.clear("A B C D E")
	z.expectOpenKeys(2*stormWindow, 0)
}

func TestPagingAnewWhileThePagerIsDownLeavesNoKeyOpen(t *testing.T) {
	z := zoneOf(newCluster(t))
	r := z.add(stormConfig)
	z.fire("A")
	z.pass(time.Second)
	for range 3 {
		r.act(z.fingerprints["A"], incident.Action{Verb: incident.Acknowledge})
		z.passWithPagerDown(2 * time.Second)
		r.act(z.fingerprints["A"], incident.Action{Verb: incident.Unacknowledge})
		z.passWithPagerDown(2 * time.Second)
	}
	z.expectWoken(moment, "A critical", "A critical")
	z.expectOpenKeys(0, 1)
	z.clear("A")
	z.expectOpenKeys(2*stormWindow, 0)
	z.fire("A")
	z.expectWoken(moment, "A critical", "A critical", "A critical")
}

func TestTheStoreLearnsTheTextTimelineAndDeliveriesOfAnOutage(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	disk := func(severity string, summary model.LabelValue) receiver.Alert {
		a := c.alert("a", severity)
		a.Annotations = model.LabelSet{"summary": summary}
		return a
	}
	fp := r.fire(disk("warning", "Disk 85%")).Fingerprint
	c.pass(time.Second)
	c.stopStore()
	r.fire(disk("critical", "Disk 99%"))
	c.pass(time.Second)
	c.checked = len(c.sent)
	c.startStore()
	c.expect(settleTime+moment, "chat close escalated message2")

	inc := r.stored(fp)
	equal(t, "the text", inc.Members(r.Rules.Env())[0].Annotations["summary"], "Disk 99%")
	equal(t, "the timeline has the escalation", slices.ContainsFunc(inc.Timeline(), func(e incident.TimelineEntry) bool { return e.Event() == "escalated" }), true)
	for _, l := range inc.Lanes {
		equal(t, "undelivered at "+l.Destination, l.Undelivered(), false)
		equal(t, "the level shown at "+l.Destination, l.Desk.Current().Level(), routing.Critical)
	}
}

func TestTheStoreLearnsWhatAnOutageGaveUp(t *testing.T) {
	c := newCluster(t)
	r := c.add(pagerOnly())
	c.stopStore()
	fp := r.fire(c.alert("a", "critical")).Fingerprint
	for l := r.Stores.Scratch; ; c.now = c.now.Add(time.Second) {
		claimed, err := l.ApplyOne(t.Context(), fp, incident.Claim{Destination: "pager", Owner: 1})
		if c.must(err); claimed.Job == nil {
			break
		}
		_, err = l.ApplyOne(t.Context(), fp, incident.Failed{Job: claimed.Job, Started: c.now, Error: "too long", Refused: true})
		c.must(err)
	}
	c.startStore()
	r.Stores.RunOnce(t.Context())
	if losses := r.stored(fp).Losses; len(losses) == 0 || losses[0].Kind != incident.GivenUp {
		t.Errorf("losses %+v, want the page that was given up", losses)
	}
}

func TestAnOutageSendsTheMostUrgentPagesFirst(t *testing.T) {
	c := newCluster(t)
	r := c.add(pagerOnly())
	for _, severity := range []string{"warning", "error", "info", "critical"} {
		r.fire(c.named(severity, "severity", severity))
	}
	for i := range 50 {
		r.fire(c.named("critical", "instance", fmt.Sprint(i)))
	}
	c.stopStore()
	c.expect(2*time.Second, "pager open critical", "pager open error", "pager open warning", "pager open info")
}

func TestAnotherReplicasPageIsSentOnceAnOutageHasLasted(t *testing.T) {
	c := newCluster(t)
	r, other := c.add(pagerOnly()), c.add(pagerOnly())
	other.fire(c.alert("a", "critical"))
	other.kill()
	c.now = c.now.Add(refreshInterval)
	c.must(r.Stores.RefreshCopies(t.Context()))
	c.stopStore()
	c.expect(othersPagesWait)
	c.expect(2*time.Second, "pager open critical")
}

func TestAReplicaThatLosesTheStoreAsSoonAsItHasStartedKnowsWhatIsOpen(t *testing.T) {
	c, yaml := newCluster(t), pagerOnly("escalation: update", "escalation: wake")
	r := c.add(yaml)
	r.fire(c.alert("a", "warning"))
	c.pass(time.Minute)
	r.restart(yaml)
	c.stopStore()
	r.fire(c.alert("b", "critical"))
	c.expectWoken(time.Second, "Down warning", "Down critical")
}

func TestARiseInAnOutageIsOneNewMessageInSlack(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("[pager, chat]", "[chat]"))
	r.fire(c.alert("a", "warning"))
	c.expect(time.Second, "chat open warning")
	c.stopStore()
	r.fire(c.alert("b", "critical"))
	c.expect(2*resolveAfter, "chat open critical", "chat remind critical message2")
}

func TestARetryThatAnotherReplicaAnswersSurvivesAFailover(t *testing.T) {
	c := newCluster(t).replicate()
	dying, r := c.add(baseConfig), c.add(baseConfig)
	a := r.opened()
	c.lag()
	a.Resolved, a.EndsAt = true, c.now
	dying.fire(a) // it dies before it has written its journal, or answered
	dying.kill()
	r.fire(a)
	c.failOver()
	r.restart(baseConfig)
	r.expectClosing()
}

func TestInAnOutageARiseTakesANewKeyIfAnotherReplicaMayHaveSentTheOpening(t *testing.T) {
	c, yaml := newCluster(t), pagerOnly("escalation: update", "escalation: wake")
	other, r := c.add(yaml), c.add(yaml)
	r.fire(c.alert("a", "warning"))
	other.claim(other.Stores.Ledger, "pager")()
	other.kill()
	c.stopStore()
	r.fire(c.alert("b", "critical"))
	c.expectWoken(time.Second, "Down warning", "Down critical")
}

func TestACriticalThatIsLoweredWhileItsStormGathersStillPagesAsOne(t *testing.T) {
	z := zoneOf(newCluster(t))
	z.add(strings.Replace(stormConfig, "resolve_after: 20s", "resolve_after: 2s", 1))
	z.fire("A B C")
	z.expectWoken(time.Second, "A critical", "B critical")
	critical := z.alerts["C"]
	z.fire("C", "severity=warning")
	z.next().resolve(critical)
	z.next().fire(z.alerts["C"])
	z.expectWoken(stormGather+moment, "A critical", "B critical", "C critical")
}

func TestAPageIsOwedAgainIfItsStormLostItAndItHasClosed(t *testing.T) {
	z := zoneOf(newCluster(t))
	r := z.add(strings.Replace(stormConfig, "resolve_after: 20s", "resolve_after: 2s", 1))
	z.fire("A B C D")
	z.expectWoken(time.Second, "A critical", "B critical")
	folded, err := r.View.ReadWhole(t.Context(), z.fingerprints["D"])
	z.must(err)
	z.clear("C D")
	z.pass(time.Second)
	storm, err := z.store.Load(t.Context(), []store.Read{{Key: string(folded.Lanes[0].Fold.Storm)}})
	z.must(err)
	_, err = z.store.Commit(t.Context(), []store.Write{{Key: string(folded.Lanes[0].Fold.Storm), Expect: storm[0].Version, Delete: true}})
	z.must(err)
	z.expectWoken(2*stormGather, "A critical", "B critical", "storm critical")
}

func TestACooldownHoldsNothingBackWhileItsPageIsUndelivered(t *testing.T) {
	z := zoneOf(newCluster(t))
	z.add(pagerOnly())
	z.fire("A", "severity=warning")
	z.clear("A")
	z.passWithPagerDown(resolveAfter + moment)
	z.fire("A", "severity=warning")
	equal(t, "its state", z.read(z.fingerprints["A"]).State(), incident.StateOpen)
	z.expectWoken(moment, "A warning")
}
