package engine_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/server/report"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

func (r *replica) report(by string) *report.Report {
	r.t.Helper()
	query, err := report.ParseQuery(url.Values{"by": {by}}, r.now)
	r.must(err)
	answer, err := r.Reports.Report(r.t.Context(), query)
	r.must(err)
	return answer
}

// expectFigures compares every replica's report with what the destinations were sent.
func (c *cluster) expectFigures(incidents int) {
	c.t.Helper()
	woken, _ := c.pagerState()
	posts := 0
	for _, n := range c.sent {
		if n.Destination == "chat" && (n.Kind == notification.Open || n.Kind == notification.Escalate) {
			posts++
		}
	}
	for _, r := range c.replicas {
		total := r.report("rule").Total
		equal(c.t, "incidents, pages and posts", fmt.Sprint(total.Incidents, total.Pages, total.Posts), fmt.Sprint(incidents, len(woken), posts))
	}
}

func TestTheReportEqualsWhatWasSent(t *testing.T) {
	c := newCluster(t)
	one, two := c.add(baseConfig), c.add(baseConfig)
	a := c.alert("a", "warning")
	one.fire(a)
	equal(t, "pages that are only queued", one.report("rule").Total.Pages, 0)
	c.pass(time.Second)
	c.expectFigures(1)

	const returns = 20 // more than one row holds
	for range returns {
		two.resolve(a)
		c.pass(time.Second)
		a = c.alert("a", "warning")
		one.fire(a)
		c.pass(time.Second)
	}
	one.restart(baseConfig)
	two.resolve(a)
	c.pass(2 * time.Minute)
	c.expectFigures(1)
	total := one.report("rule").Total
	equal(t, "saved", total.Saved, returns)
	equal(t, "cleared unacknowledged", total.ClearedUnacknowledged, 1)
	equal(t, "time to resolve", *total.SecondsToResolve, 2*returns+1)

	c.stopStore()
	a = c.alert("a", "critical")
	one.fire(a)
	two.fire(a)
	c.pass(2 * time.Second)
	two.restart(baseConfig)
	c.setStore(faulty.Faults{LoseReply: 0.5})
	for range 20 { // replays that are applied, and repeated
		_, _ = one.RunOnce(t.Context())
		_, _ = two.RunOnce(t.Context())
	}
	c.startStore()
	c.pass(time.Minute)
	c.expectFigures(2)
	one.resolve(a)
	c.pass(3 * time.Minute)
	c.expectFigures(2)
	equal(t, "pages, with one for the key that both replicas triggered", one.report("rule").Total.Pages, 2)

	c.now = c.now.Add(91 * 24 * time.Hour)
	c.pass(time.Second)
	hours, err := store.CountOne(t.Context(), c.store, "report")
	c.must(err)
	equal(t, "hours left after the retention", hours, 0)
}

func TestTheReportGroupsByLabelsThatMembersShare(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	r.opened()
	equal(t, "key with one member", r.report("instance").Rows[0].Key, "a")
	r.fire(c.alert("b", "warning"))
	equal(t, "key with two", r.report("instance").Rows[0].Key, "")
	equal(t, "a shared label", r.report("severity").Rows[0].Key, "warning")
	rows := r.report("destination").Rows
	equal(t, "by destination", fmt.Sprintln(rows[0].Key, rows[0].Pages, rows[1].Key, rows[1].Posts), "pager 1 chat 1\n")
}

func TestAStormPagesOnceAndIsNoIncident(t *testing.T) {
	z := stormyZone(t)
	z.clear("A B C D E")
	z.pass(3 * time.Minute)
	z.expectFigures(5)
	answer := z.next().report("rule")
	equal(t, "pages and saved", fmt.Sprint(answer.Total.Pages, answer.Total.Saved), "3 3")
	equal(t, "the storm's row", answer.Rows[2], report.Row{Key: "AlertStorm", Pages: 1, NightPages: 1})
}
