package engine_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

func takingOver(pairs ...string) string {
	return pagerOnly(append(pairs, "pagerduty: {", "pagerduty: {take_over: true, ")...)
}

// pagedByAlertmanager opens a group's key at the pager, as the first page of "AM critical".
func (c *cluster) pagedByAlertmanager(group string) {
	c.sent = append(c.sent, notification.Notification{
		Destination: "pager", Kind: notification.Open, Key: fmt.Sprintf("%x", sha256.Sum256([]byte(group))), Severity: routing.Critical,
		Fields: []fingerprint.Value{{}},
		Alerts: []notification.Alert{{Labels: model.LabelSet{"alertname": "AM"}}},
	})
}

const oldPage = "AM critical"

func (c *cluster) aged(rule, severity string, age time.Duration) receiver.Alert {
	a := c.alert("a", severity)
	a.Labels["alertname"], a.StartsAt = model.LabelValue(rule), c.now.Add(-age)
	return a
}

func (c *cluster) ended(a receiver.Alert) receiver.Alert {
	a.Resolved, a.EndsAt = true, c.now
	return a
}

func (r *replica) group(key string, alerts ...receiver.Alert) {
	r.t.Helper()
	_, err := r.Gate.Ingest(r.t.Context(), &receiver.Payload{GroupKey: key, Alerts: alerts})
	r.must(err)
}

// goingLive has Alertmanager's page for the group "g" open, about a warning of an hour ago.
func goingLive(t *testing.T, yaml string) (*replica, receiver.Alert) {
	t.Parallel()
	c := newCluster(t)
	c.pagedByAlertmanager("g")
	return c.add(yaml), c.aged("Down", "warning", time.Hour)
}

const untilClosed = resolveAfter + 2*settleTime

func TestATakenOverIncidentWakesNobodyUntilItReturns(t *testing.T) {
	r, a := goingLive(t, takingOver("max_hold: 30s", "max_hold: 0s"))
	r.group("g", a)
	r.expectWoken(moment, oldPage)
	equal(t, "pages in the report", r.report("rule").Total.Pages, 0)
	r.group("g", r.ended(a))
	r.expectOpenKeys(untilClosed, 0)

	r.group("g", a) // with the same start, as after a stall of Prometheus
	r.expectWoken(moment, oldPage, "Down warning")
	equal(t, "the key", r.sent[len(r.sent)-1].Key, string(r.sent[len(r.sent)-1].Fingerprint))
	equal(t, "pages in the report", r.report("rule").Total.Pages, 1)
}

func TestARiseAfterTakingOverWakes(t *testing.T) {
	for _, escalation := range []string{"update", "wake", "reopen"} {
		t.Run(escalation, func(t *testing.T) {
			r, a := goingLive(t, takingOver("escalation: update", "escalation: "+escalation))
			r.group("g", a)
			r.expectWoken(moment, oldPage)
			worse := r.aged("Down", "critical", 0)
			r.group("g", a, worse)
			r.expectWoken(moment, oldPage, "Down critical")
			r.expectOpenKeys(0, 1)
			r.group("g", r.ended(a), r.ended(worse))
			r.expectOpenKeys(untilClosed, 0)
		})
	}
}

func TestWhatIsNewInTheFirstWebhookWakes(t *testing.T) {
	r, a := goingLive(t, takingOver())
	worse, other := r.aged("Down", "critical", time.Minute), r.aged("Other", "warning", time.Minute)
	r.group("g", other, worse, a)
	r.expectWoken(moment, oldPage, "Down critical", "Other warning")
	r.group("g", r.ended(other), r.ended(worse), r.ended(a))
	r.expectOpenKeys(untilClosed, 0)
}

func TestAKeyIsTakenOverByOneIncidentAlone(t *testing.T) {
	r, a := goingLive(t, takingOver())
	r.group("g", a)
	unsilenced := r.aged("Older", "warning", 2*time.Hour)
	r.add(takingOver()).group("g", a, unsilenced)
	r.expectWoken(moment, oldPage, "Older warning")
	r.group("g", a, r.ended(unsilenced))
	r.expectOpenKeys(untilClosed, 1)
	r.expectWoken(0, oldPage, "Older warning")
}

func TestAnIncidentInTwoGroupsKeepsBothKeysUntilItEnds(t *testing.T) {
	r, a := goingLive(t, takingOver())
	r.pagedByAlertmanager("h")
	r.group("g", a)
	r.group("h", a)
	r.expectWoken(moment, oldPage, oldPage)
	r.expectOpenKeys(time.Minute, 2)
	r.group("g", r.ended(a))
	r.expectOpenKeys(untilClosed, 0)
}

func TestAGroupThatHasResolvedByItsFirstWebhookIsClosed(t *testing.T) {
	r, a := goingLive(t, takingOver())
	r.group("g", r.ended(a))
	r.expectOpenKeys(moment, 0)
	r.expectWoken(0, oldPage)
}

func TestNeitherAWaitNorAStormHoldsATakenOverOpening(t *testing.T) {
	r, _ := goingLive(t, takingOver("max_hold: 30s", "wait: 5m, storm: {after: 2, gather: 10s}"))
	want := []string{oldPage}
	for i := range 6 {
		group := fmt.Sprint("g", i)
		r.pagedByAlertmanager(group)
		r.group(group, r.aged(group, "critical", time.Hour))
		want = append(want, oldPage)
	}
	r.expectOpenKeys(moment, len(want))
	equal(t, "events", len(r.sent), 2*len(want)-1)
	r.expectWoken(10*time.Minute, want...)
}

func TestAGroupThatBeginsAfterGoingLiveHasItsOwnKey(t *testing.T) {
	r, _ := goingLive(t, takingOver())
	r.pass(time.Hour)
	r.group("new", r.aged("New", "critical", 30*time.Second))
	r.expectWoken(moment, oldPage, "New critical")
	equal(t, "the key", r.sent[1].Key, string(r.sent[1].Fingerprint))
}

func TestFirstUseIsSharedAndOutlastsRestartsAndAnEmptiedStore(t *testing.T) {
	r, a := goingLive(t, takingOver())
	r.group("g", a)
	r.pass(time.Hour)
	expectOwnKey := func(at *replica, rule string) {
		t.Helper()
		at.group(rule, r.aged(rule, "critical", 30*time.Minute))
		r.pass(2 * settleTime)
		i := slices.IndexFunc(r.sent, func(n notification.Notification) bool { return subjectOf(n) == rule })
		equal(t, "the key of "+rule, r.sent[i].Key, string(r.sent[i].Fingerprint))
	}
	r.restart(takingOver())
	expectOwnKey(r, "AfterARestart")
	expectOwnKey(r.add(takingOver()), "AtAnotherReplica")
	r.emptyStore()
	r.pass(2 * settleTime)
	expectOwnKey(r, "AfterALoss")
	expectOwnKey(r.add(takingOver()), "AtANewReplica")
}

func TestGoingLiveInAnOutagePagesAgainAndLeavesNothingOpen(t *testing.T) {
	r, a := goingLive(t, takingOver())
	r.stopStore()
	r.group("g", a)
	r.expectWoken(moment, oldPage, "Down warning")
	r.startStore()
	r.pass(time.Minute)
	r.group("g", r.ended(a))
	r.expectOpenKeys(untilClosed, 0)
	r.expectWoken(0, oldPage, "Down warning")
}

func TestLosingEverythingPagesAgainAndLeavesNothingOpen(t *testing.T) {
	r, old := goingLive(t, takingOver())
	r.group("g", r.ended(old))
	r.pass(time.Minute)
	a := r.aged("Later", "warning", 0)
	r.group("h", a)
	r.expectWoken(time.Minute, oldPage, "Later warning")
	r.kill()
	r.emptyStore()
	fresh := r.add(takingOver())
	fresh.group("h", a)
	r.expectWoken(moment, oldPage, "Later warning", "Later warning")
	fresh.group("h", r.ended(a))
	r.expectOpenKeys(untilClosed, 0)
}

func shadowOf(live string) string {
	start := strings.Index(live, "pagerduty: {")
	return live[:start] + "log: {}" + live[start+strings.Index(live[start:], "}")+1:]
}

func TestAShadowRunIsNotFirstUse(t *testing.T) {
	live := takingOver()
	r, before := goingLive(t, shadowOf(live))
	r.group("g", before)
	r.pass(time.Hour)
	during := r.aged("During", "critical", 0)
	r.group("h", during)
	r.fire(r.aged("Ungrouped", "critical", 0))
	r.pass(time.Minute)
	r.sent = r.sent[:1] // the rest went to the log
	r.pagedByAlertmanager("h")

	r.must(r.reload(live))
	r.expectWoken(time.Minute, oldPage, oldPage, "Ungrouped critical")
	r.group("g", before)
	r.group("h", during)
	r.expectWoken(moment, oldPage, oldPage, "Ungrouped critical")
	r.group("g", r.ended(before))
	r.group("h", r.ended(during))
	r.expectOpenKeys(untilClosed, 1)
}

// liveAfterAShadow has an incident that opened in a shadow run, and Alertmanager's page for it. No live webhook has come.
func liveAfterAShadow(t *testing.T) (*replica, receiver.Alert, fingerprint.Fingerprint) {
	live := takingOver()
	r, _ := goingLive(t, shadowOf(live))
	a := r.aged("During", "critical", 0)
	r.group("g", a)
	r.pass(time.Hour)
	fp := r.sent[1].Fingerprint
	r.sent = r.sent[:1] // the rest went to the log
	r.restart(live)
	r.pass(time.Minute)
	return r, a, fp
}

func TestClosingByHandAfterAShadowResolvesAlertmanagersKeyOnceItIsKnown(t *testing.T) {
	closing := incident.Action{Verb: incident.Close}
	saysUnresolved := func(r *replica, fp fingerprint.Fingerprint) bool {
		return slices.ContainsFunc(r.stored(fp).Timeline(), func(e incident.TimelineEntry) bool { return strings.Contains(e.Reason(), "no resolve was sent") })
	}
	t.Run("after a live webhook", func(t *testing.T) {
		r, a, fp := liveAfterAShadow(t)
		r.group("g", a)
		r.expectOpenKeys(moment, 1)
		r.act(fp, closing)
		r.expectOpenKeys(moment, 0)
		r.expectWoken(0, oldPage)
		equal(t, "the timeline says that no resolve was sent", saysUnresolved(r, fp), false)
	})
	t.Run("after a live resolve", func(t *testing.T) {
		r, a, fp := liveAfterAShadow(t)
		r.group("g", r.ended(a))
		r.act(fp, closing)
		r.expectOpenKeys(moment, 0)
		equal(t, "the timeline says that no resolve was sent", saysUnresolved(r, fp), false)
	})
	for name, repeats := range map[string]bool{"before a resolve": false, "before a repeat": true} {
		t.Run(name, func(t *testing.T) {
			r, a, fp := liveAfterAShadow(t)
			r.act(fp, closing)
			r.expectOpenKeys(time.Minute, 1)
			equal(t, "the timeline says that no resolve was sent", saysUnresolved(r, fp), true)
			if repeats {
				r.group("g", a)
				r.expectOpenKeys(time.Minute, 1)
			}
			r.group("g", r.ended(a))
			r.expectOpenKeys(untilClosed, 0)
			r.expectWoken(0, oldPage)
		})
	}
}
