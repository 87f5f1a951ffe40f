package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/receiver"
)

// withRoomFor returns a replica that pages PagerDuty alone, and recalls few unsent pages.
func (c *cluster) withRoomFor(pages int) *replica {
	pagerOnly := edited("[pager, chat]", "[pager]")
	r := c.add(pagerOnly)
	r.maxUnsent = pages
	r.restart(pagerOnly)
	return r
}

func (r *replica) fireRule(rule, severity string) receiver.Alert {
	a := r.named(rule, "severity", severity)
	r.fire(a)
	r.now = r.now.Add(time.Millisecond)
	return a
}

// rescued stops the store, and names the rules that are then announced, in order.
func (c *cluster) rescued(within time.Duration) string {
	c.stopStore()
	before := len(c.sent)
	c.pass(within)
	var rules []string
	for _, n := range c.sent[before:] {
		if n.Kind == notification.Open {
			rules = append(rules, n.Fields[0].Value)
		}
	}
	return strings.Join(rules, " ")
}

func TestAnOutageRescuesTheMostUrgentPages(t *testing.T) {
	c := newCluster(t)
	r := c.withRoomFor(4)
	for i := range 10 {
		r.fireRule(fmt.Sprint("warning", i), "warning")
	}
	r.fireRule("error", "error")
	r.fireRule("info", "info")
	r.fireRule("critical", "critical")
	equal(t, "rescued", c.rescued(2*time.Second), "critical error warning0 warning1")
}

func TestPagesThatHaveClearedMakeRoomForALiveOne(t *testing.T) {
	c := newCluster(t)
	r := c.withRoomFor(2)
	r.resolve(r.fireRule("first", "critical"))
	r.resolve(r.fireRule("second", "critical"))
	r.fireRule("live", "info")
	equal(t, "rescued", c.rescued(2*time.Second), "live first")
}

func TestAPageThatEscalatesTakesThePlaceOfALesserOne(t *testing.T) {
	c := newCluster(t)
	r := c.withRoomFor(1)
	r.fireRule("error", "error")
	r.fireRule("rising", "warning")
	r.fireRule("rising", "critical")
	equal(t, "rescued", c.rescued(2*time.Second), "rising")
}

func TestAHeldCriticalIsKeptOverAWarning(t *testing.T) {
	c := newCluster(t)
	r := c.withRoomFor(1)
	r.resolve(r.fireRule("held", "critical"))
	c.pass(3 * time.Minute)
	r.fireRule("warning", "warning")
	r.fireRule("held", "critical")
	equal(t, "rescued", c.rescued(2*maxHold), "held")
}

func TestARescuedPageKeepsItsRankAmongManyLesserMembers(t *testing.T) {
	c := newCluster(t)
	r := c.withRoomFor(2)
	r.fireRule("error", "error")
	r.fireRule("crowded", "critical")
	for i := range 50 {
		r.fire(c.named("crowded", "instance", fmt.Sprint(i)))
	}
	equal(t, "rescued", c.rescued(2*time.Second), "crowded error")
}

func TestAPageRescuedWithoutItsMembersCountsAsLive(t *testing.T) {
	c := newCluster(t)
	r, other := c.withRoomFor(2), c.withRoomFor(2)
	c.replicas = []*replica{r} // the other dies with the store
	r.fireRule("warning", "warning")
	_, err := r.Failover.Ledger.ApplyOne(t.Context(), other.fire(c.named("critical", "severity", "critical")).Fingerprint, incident.Tick{})
	c.must(err)
	equal(t, "rescued", c.rescued(2*time.Second), "critical warning")
}
