package engine_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/server/report"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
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

// expectRows takes "key incidents/pages/acknowledged/saved" for each row, and then for the total.
func (r *replica) expectRows(by string, want ...string) {
	r.t.Helper()
	answer := r.report(by)
	var got []string
	for _, row := range append(answer.Rows, answer.Total) {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %d/%d/%d/%d", row.Key, row.Incidents, row.Pages, row.Acknowledged, row.Saved)))
	}
	equal(r.t, "by "+by, strings.Join(got, ", "), strings.Join(want, ", "))
}

func (c *cluster) alertOfTeam(team, instance string) receiver.Alert {
	a := c.alert(instance, "critical")
	a.Labels["team"] = model.LabelValue(team)
	return a
}

var pagerForEachTeam = edited(
	"escalation: update}", `escalation: update, routes: [{matchers: ['team="web"'], destinations: [web, chat]}]}`,
	"heartbeats:", `  - {name: web, pagerduty: {routing_key: 1123456789abcdef0123456789abcdef, url: "http://127.0.0.1:1"}}`+"\nheartbeats:")

func TestASharedIncidentCountsForEachTeamAtItsOwnPager(t *testing.T) {
	c := newCluster(t)
	r := c.add(pagerForEachTeam)
	fp := r.fire(c.alertOfTeam("db", "a")).Fingerprint
	c.pass(time.Second)
	r.act(fp, incident.Action{Verb: incident.Acknowledge})
	for i := range 100 { // more than a row tells apart
		r.fire(c.alertOfTeam("web", fmt.Sprint("web-", i)))
	}
	c.pass(time.Second)
	r.restart(pagerForEachTeam)
	r.expectRows("team", "db 1/1/1/0", "web 1/1/0/0", "1/2/1/0")
	r.expectRows("destination", "pager 1/1/1/0", "web 1/1/0/0", "chat 1/0/0/0", "1/2/1/0")
	equal(t, "acknowledgements seen with no api_token", r.report("team").AcknowledgementsSeen, false)
}

func TestARiseCountsForItsOwnSeverity(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	r.opened()
	r.fire(c.alert("b", "critical"))
	c.pass(time.Second)
	r.expectRows("severity", "critical 1/1/0/0", "warning 1/1/0/0", "1/2/0/0")
	r.expectRows("instance", "a 1/1/0/0", "b 1/1/0/0", "1/2/0/0")
}

func TestAStormPageCountsForEachTeamThatItNamed(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C/x D/x", "team=db")
	z.fire("E/y", "team=web")
	z.told(stormGather+moment, "open storm1 of 3")
	z.next().act(z.storms[0], incident.Action{Verb: incident.Acknowledge})
	z.fire("C/z", "team=late") // joins, and wakes nobody
	z.pass(time.Second)
	z.clear("A B C/x D/x E/y C/z")
	z.pass(3 * time.Minute)
	z.expectFigures(6)
	z.next().expectRows("team", "2/2/0/0", "db 2/1/1/1", "web 1/1/1/0", "late 1/0/0/1", "6/3/1/3")
	z.next().expectRows("scope", "2/2/0/0", "x 2/1/1/1", "y 1/1/1/0", "z 1/0/0/1", "6/3/1/3")
	z.next().expectRows("rule", "C 2/1/1/1", "A 1/1/0/0", "B 1/1/0/0", "D 1/1/1/0", "E 1/1/1/0", "6/3/1/3")
}

func TestWhatAStormPagesAfterAllIsNotSaved(t *testing.T) {
	z := stormyZone(t)
	z.clear("A B C D")
	z.pass(5 * time.Minute)
	total := z.next().report("rule").Total
	equal(t, "pages and saved, of five openings", fmt.Sprint(total.Pages, total.Saved), "4 1")
}

func TestAShadowCountsWhatItsDestinationsStandFor(t *testing.T) {
	c := newCluster(t)
	r := c.add(`
route: {destinations: [pager, chat, plain], resolve_after: 20s}
destinations: [{name: pager, log: {stands_for: pagerduty}}, {name: chat, log: {stands_for: slack_webhook}}, {name: plain, log: {}}]`)
	for range 2 {
		a := c.alert("a", "critical")
		r.fire(a)
		c.pass(time.Second)
		r.resolve(a)
		c.pass(time.Second)
	}
	c.pass(5 * time.Minute)
	answer := r.report("rule")
	equal(t, "pages, posts, saved and acknowledgements seen", fmt.Sprint(answer.Total.Pages, answer.Total.Posts, answer.Total.Saved, answer.AcknowledgementsSeen), "1 2 1 false")
}

func TestAdviceDelaysJustThePagesThatItNames(t *testing.T) {
	c := newCluster(t)
	config := strings.Replace(pagerForEachTeam, "fingerprint: {version: 1, fields: [{name: rule, from: [alertname]}]}", "", 1)
	r := c.add(config)
	// round returns the destinations that an alert of each team, and one of another rule, reach at once.
	round := func(otherRule bool) (reached string) {
		c.sent = nil
		db, web, other := c.alertOfTeam("db", "a"), c.alertOfTeam("web", "b"), c.alertOfTeam("db", "a")
		db.Labels["rule_id"], web.Labels["rule_id"], other.Labels["rule_id"] = "cpu-17", "cpu-17", "cpu-18"
		r.fire(db)
		if r.fire(web); otherRule {
			r.fire(other)
		}
		c.pass(time.Minute)
		var opened []string
		for _, n := range c.sent {
			if n.Kind == notification.Open {
				opened = append(opened, n.Destination+" "+string(n.Alerts[0].Labels["rule_id"]))
			}
		}
		r.resolve(db)
		c.pass(time.Minute)
		c.skip(20 * time.Minute)
		r.resolve(web)
		c.pass(time.Minute)
		c.skip(3 * time.Hour)
		return strings.Join(slices.Sorted(slices.Values(opened)), ", ")
	}
	for range 3 {
		equal(t, "opened", round(false), "chat cpu-17, pager cpu-17, web cpu-17")
	}
	answer := r.report("rule")
	var text strings.Builder
	c.must(answer.WriteText(&text))
	if len(answer.Advice) != 1 || strings.Contains(strings.ToLower(text.String()), "unack") {
		t.Fatalf("want one piece of advice, and no claim about acknowledgements:\n%s", &text)
	}
	c.must(r.reload(config + "overrides:\n" + answer.Advice[0].Override))
	equal(t, "opened under the advice", round(true), "chat cpu-17, chat cpu-18, pager cpu-18, web cpu-17")
}
