package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
)

const withSpread = "max_hold: 30s, spread: {factor: 3, min_members: 3, settle: 20s}"

func TestAnIncidentThatSpreadInAnOutageWhileAStormTookItIsShownAndThenClosed(t *testing.T) {
	z := &zone{cluster: newCluster(t), alerts: map[string]receiver.Alert{}, fingerprints: map[string]fingerprint.Fingerprint{}, open: map[string]bool{}}
	yaml := strings.Replace(stormConfig, "[pager]", "[chat]", 1)
	cutOff := z.add(yaml)
	z.add(yaml)
	z.fire("A")
	z.pass(time.Second)
	z.fire("B A/2 D E")
	z.pass(stormGather + moment)
	z.news()

	for _, instance := range []string{"b", "c"} {
		cutOff.fire(z.named("A", "instance", instance, "severity", "critical", "cluster", "eu-1"))
	}
	cutOff.link.Set(faulty.Faults{Fail: 1})
	z.told(moment+time.Second, "escalate A in chat", "close A as escalated in chat")
	cutOff.link.Set(faulty.Faults{})
	z.pass(settleTime + moment)
	equal(t, "its storm", z.read(z.fingerprints["A"]).Lane("chat").Fold.Storm, z.storms[0])
	equal(t, "the storm is open", z.open["chat"+string(z.storms[0])], true)
	z.clear("A B A/2 D E")
	for _, instance := range []string{"b", "c"} {
		cutOff.resolve(z.named("A", "instance", instance, "severity", "critical", "cluster", "eu-1"))
	}
	z.expectShown(2 * stormWindow)
}

func TestASpreadInAnOutageCountsFromThePageThatWokeSomeone(t *testing.T) {
	c, yaml := newCluster(t), edited("[pager, chat]", "[pager]", "max_hold: 30s", withSpread)
	last, later, first := c.add(yaml), c.add(yaml), c.add(yaml)
	c.stopStore()
	first.fire(c.alert("a", "critical"))
	c.expectWoken(time.Minute, "Down critical")
	later.fire(c.alert("b", "critical"))
	c.expectWoken(time.Second, "Down critical")
	last.fire(c.alert("c", "critical"))
	c.expectWoken(time.Second, "Down critical")
	c.startStore()
	c.expectWoken(time.Minute, "Down critical", "Down critical")
	c.expectOpenKeys(0, 1)
	c.expectPagerKeys(2)
}

func TestASpreadIsNotCountedByAPageThatIsAlreadyWorded(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("[pager, chat]", "[chat]", "max_hold: 30s", withSpread))
	r.fire(c.alert("a", "critical"))
	finish := r.claim(r.Stores.Ledger, "chat")
	c.now = c.now.Add(21 * time.Second)
	r.fire(c.alert("b", "critical"))
	r.fire(c.alert("c", "critical"))
	finish()
	c.expect(time.Second, "chat open critical", "chat escalate critical message1")
}

func TestAnAcknowledgementFromBeforeAJournalsEscalationDoesNotCoverIt(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("[pager, chat]", "[pager]"))
	fp := r.fire(c.alert("a", "warning")).Fingerprint
	c.expect(time.Second, "pager open warning")
	c.stopStore()
	action := incident.Action{Verb: incident.Acknowledge, From: "pager", At: c.now}
	c.pass(time.Second)
	r.fire(c.alert("a", "critical"))
	c.expect(time.Second, "pager escalate critical")
	c.startStore()
	c.expect(2 * time.Second)
	_, err := r.Gate.Act(t.Context(), fp, action)
	c.must(err)
	c.expect(time.Second, "pager open critical", "pager close escalated")
}

func TestAStormIsNotAnnouncedForAnIncidentThatMissedItsAdmission(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C")
	fp := z.fingerprints["C"]
	before := z.head(string(fp))
	z.told(time.Second)
	z.overwrite(string(fp), before)
	// As if the answer had been lost, and the folder had not tried again in time.
	l := z.replicas[0].Stores.Ledger
	z.now = z.now.Add(15 * time.Second)
	claimed, err := l.ApplyOne(t.Context(), fp, incident.Claim{Destination: "pager", Owner: 1})
	z.must(err)
	_, err = l.ApplyOne(t.Context(), fp, incident.Delivered{Job: claimed.Job})
	z.must(err)
	z.told(time.Minute)
}

func TestALaneThatPassesBackAndForthIsPostedOnce(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("[pager, chat]", "[chat]", "update", "reopen"))
	r.fire(c.alert("a", "warning"))
	c.expect(time.Second, "chat open warning")
	r.fire(c.alert("a", "critical"))
	c.stopStore()
	c.expect(2*time.Second, "chat open critical")
	c.startStore()
	c.expect(time.Minute, "chat close escalated message1")
}

func TestARescueLeavesAPostThatIsUnderWayItsReceipt(t *testing.T) {
	c, yaml := newCluster(t), edited("[pager, chat]", "[chat]", "update", "reopen")
	r := c.add(yaml)
	r.fire(c.alert("a", "critical"))
	c.stopStore()
	r.fire(c.alert("b", "warning"))
	finish := r.claim(r.Stores.Scratch, "chat")
	r.Stores.RunOnce(t.Context())
	c.startStore()
	r.Stores.RunOnce(t.Context())
	finish()
	c.expect(2*time.Second, "chat open critical")
	r.resolve(c.alert("a", "critical"))
	r.resolve(c.alert("b", "warning"))
	c.expect(time.Minute, "chat close resolved message1")
}

func TestAKeyThatAJournalOpenedIsNotFoldedFromBehindAClosing(t *testing.T) {
	z := &zone{cluster: newCluster(t), alerts: map[string]receiver.Alert{}, fingerprints: map[string]fingerprint.Fingerprint{}, open: map[string]bool{}}
	r := z.add(strings.Replace(stormConfig, "update", "reopen", 1))
	z.fire("W", "severity=warning")
	z.fire("A B C D E")
	z.pass(stormGather + moment)
	z.fire("W")
	z.stopStore()
	z.pass(2 * time.Second)
	z.startStore()
	z.pass(time.Minute)
	z.clear("A B C D E W")
	r.resolve(z.named("W", "instance", "a", "severity", "warning", "cluster", "eu-1"))
	z.pass(3 * stormWindow)
	z.expectNothingOpen()
}

func TestAHeldWarningIsRescuedThoughItsCriticalClearedEarlier(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("[pager, chat]", "[pager]"))
	warning, critical := c.alert("a", "warning"), c.alert("a", "critical")
	r.fire(warning)
	r.fire(critical)
	c.pass(time.Second)
	r.resolve(warning)
	r.resolve(critical)
	c.expect(resolveAfter+3*time.Second, "pager open critical", "pager close resolved")
	r.fire(c.alert("a", "warning"))
	c.stopStore()
	c.expect(maxHold+time.Second, "pager open warning")
}

func TestASpreadInAnOutageIsNotCountedByAPageThatTheReplayMakesNeedless(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("[pager, chat]", "[pager]", "max_hold: 30s", withSpread))
	other := c.add(edited("[pager, chat]", "[pager]", "max_hold: 30s", withSpread))
	r.link.Set(faulty.Faults{Fail: 1})
	r.fire(c.alert("a", "critical"))
	c.expectWoken(time.Minute, "Down critical")
	for _, instance := range []string{"b", "c", "d"} {
		other.fire(c.alert(instance, "critical"))
	}
	c.startStore()
	c.expectWoken(time.Minute, "Down critical", "Down critical")
	c.expectOpenKeys(0, 1)
	c.expectPagerKeys(2)
}

func TestALateEditIsUndoneByAnotherClosing(t *testing.T) {
	c, yaml := newCluster(t), edited("[pager, chat]", "[chat]", "update", "reopen")
	cutOff, connected := c.add(yaml), c.add(yaml)
	connected.fire(c.alert("a", "warning"))
	cutOff.link.Set(faulty.Faults{Fail: 1})
	cutOff.restart(yaml)
	cutOff.fire(c.alert("b", "critical"))
	c.expect(time.Second, "chat open critical", "chat open warning")

	l := connected.Stores.Ledger
	connected.fire(c.alert("c", "warning"))
	c.now = c.now.Add(time.Second)
	edit := connected.claim(l, "chat")
	c.startStore()
	c.expect(ticket.LeaseTime+moment, "chat close escalated message2")
	edit()
	c.expect(2*time.Second, "chat close escalated message2")
}

func TestAJournalsUndeliveredEscalationPagesAnewPastAnAcknowledgement(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("[pager, chat]", "[pager]"))
	fp := r.fire(c.alert("a", "warning")).Fingerprint
	c.expect(time.Second, "pager open warning")
	_, err := r.Gate.Act(t.Context(), fp, incident.Action{Verb: incident.Acknowledge, From: "pager"})
	c.must(err)
	c.stopStore()
	r.fire(c.alert("a", "critical"))
	c.startStore()
	c.expectWoken(settleTime+moment, "Down warning", "Down critical")
	c.expectShown(2*time.Minute, "critical")
}

func TestAKeyThatAJournalTriggersAfterAnUnrecordedResolveIsResolvedAgain(t *testing.T) {
	c, yaml := newCluster(t), edited("[pager, chat]", "[pager]", "max_hold: 30s", withSpread)
	cutOff, connected := c.add(yaml), c.add(yaml)
	a := c.alert("a", "critical")
	fp := cutOff.fire(a).Fingerprint
	c.expect(time.Minute, "pager open critical")
	cutOff.link.Set(faulty.Faults{Fail: 1})
	connected.fire(c.alert("b", "critical"))
	connected.fire(c.alert("c", "critical"))
	l := connected.Stores.Ledger
	connected.claim(l, "pager")()
	resolve, err := l.ApplyOne(t.Context(), fp, incident.Claim{Destination: "pager", Owner: 1})
	c.must(err)
	connected.kill()
	cutOff.fire(a)
	c.expect(resolveAfter+time.Second, "pager open critical", "pager remind critical")
	c.startStore()
	cutOff.Stores.RunOnce(t.Context())
	_, err = l.ApplyOne(t.Context(), fp, incident.Delivered{Job: resolve.Job})
	c.must(err)
	c.expect(settleTime+time.Second, "pager close escalated")
}

func TestAJournalsPageFromBeforeAClosingHidesNoLaterEscalation(t *testing.T) {
	c, yaml := newCluster(t), edited("[pager, chat]", "[pager]", "max_hold: 30s", "max_hold: 0s")
	cutOff, connected := c.add(yaml), c.add(yaml)
	cutOff.link.Set(faulty.Faults{Fail: 1})
	critical := c.alert("a", "critical")
	cutOff.fire(critical)
	connected.fire(critical)
	c.pass(time.Second)
	cutOff.kill()
	connected.resolve(critical)
	c.pass(3 * time.Minute)
	c.checked = len(c.sent)
	connected.fire(c.alert("b", "warning"))
	c.expect(time.Second, "pager open warning")
	cutOff.link.Set(faulty.Faults{})
	cutOff.revive(yaml)
	c.pass(settleTime + time.Second)
	equal(t, "the decision", connected.fire(c.alert("c", "critical")).Decision, incident.DecisionEscalated)
}

func TestAMemberThatJoinedInAnOutageDoesNotPageWhileItsClosingWaits(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("[pager, chat]", "[pager]", "resolve_after: 20s, max_hold: 30s", "resolve_after: 1s, max_hold: 0s"))
	c.stopStore()
	a := c.alert("a", "critical")
	fp := r.fire(a).Fingerprint
	r.work()
	c.now = c.now.Add(100 * time.Millisecond)
	b := c.alert("b", "critical")
	r.fire(b)
	c.startStore()
	r.Stores.RunOnce(t.Context())
	c.now = c.now.Add(100 * time.Millisecond)
	r.resolve(a)
	r.resolve(b)
	c.now = c.now.Add(2 * time.Second)
	tick := func() {
		_, err := r.Stores.Ledger.ApplyOne(t.Context(), fp, incident.Tick{})
		c.must(err)
	}
	tick() // closes the lane, and no worker delivers that
	c.now = c.now.Add(settleTime)
	tick()
	c.expectWoken(10*time.Second, "Down critical")
}
