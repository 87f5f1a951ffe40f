package engine_test

import (
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/faulty"
)

// These are about problems that return, or get worse, after a fault has hidden what came before.

func TestARiseWakesSomeoneThoughAnEmptiedStoreForgotTheLowering(t *testing.T) {
	c := newCluster(t)
	r := c.add(pagerOnly("escalation: update", "escalation: wake"))
	critical := c.alert("a", "critical")
	r.fire(critical)
	r.fire(c.alert("b", "warning"))
	c.pass(time.Second)
	r.resolve(critical)
	c.pass(2 * time.Minute)
	c.emptyStore()
	c.pass(settleTime + moment)
	r.fire(c.alert("a", "critical"))
	c.expectWoken(maxHold+moment, "Down critical", "Down critical")
}

func TestAReturnWakesSomeoneThoughAnEmptiedStoreLacksTheClosing(t *testing.T) {
	c := newCluster(t)
	r, closer := c.add(pagerOnly()), c.add(pagerOnly())
	a := c.alert("a", "critical")
	r.fire(a)
	c.pass(time.Second)
	r.resolve(a)
	r.kill()
	c.pass(2 * time.Minute)
	closer.kill()
	c.emptyStore()
	r.revive(pagerOnly())
	c.pass(settleTime + moment)
	r.fire(c.alert("a", "critical"))
	c.expectWoken(maxHold+moment, "Down critical", "Down critical")
}

func TestAWaitThatHasEndedPagesThoughTheResolveBeatsItsTimer(t *testing.T) {
	c := newCluster(t)
	r := c.add(pagerOnly("max_hold: 30s", "max_hold: 30s, wait: 10s"))
	a := c.alert("a", "warning")
	r.fire(a)
	c.now = c.now.Add(11 * time.Second)
	r.resolve(a)
	c.expectWoken(time.Second, "Down warning")
}

func TestAReminderFromAnOldJournalDoesNotUseUpTheNextRise(t *testing.T) {
	c, yaml := newCluster(t), pagerOnly("escalation: update", "escalation: wake")
	old, r := c.add(yaml), c.add(yaml)
	critical, warning := c.alert("a", "critical"), c.alert("b", "warning")
	old.fire(critical)
	c.pass(time.Second)
	old.kill()
	r.fire(warning)
	r.resolve(critical)
	c.pass(3 * time.Minute)
	r.resolve(warning)

	old.link.Set(faulty.Faults{Fail: 1})
	old.revive(yaml)
	c.pass(time.Second)
	old.link.Set(faulty.Faults{})
	c.pass(settleTime + moment)
	r.fire(c.alert("a", "critical"))
	c.expectWoken(time.Second, "Down critical", "Down critical")
}
