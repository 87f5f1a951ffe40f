package follow

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/receiver"
)

// What a PagerDuty service can do to an event, beside opening an incident for it.

func (w *world) pages() int { return len(w.pd.State().Created) }

func (w *world) wantInTimeline(fp fingerprint.Fingerprint, text string, times int) {
	w.Helper()
	var reasons string
	for _, e := range w.read(fp).Timeline() {
		reasons += strings.Repeat(e.Reason()+"\n", e.Count)
	}
	if strings.Count(reasons, text) != times {
		w.Fatalf("want %q %d times in:\n%s", text, times, reasons)
	}
}

func TestAPageThatJoinsAnAcknowledgedIncidentReachesTheFallback(t *testing.T) {
	w := newWorld(t)
	w.pd.SetService(fake.Service{GroupsAlerts: true})
	first := w.post("A", false)
	w.pd.Change(w.key(first), "acknowledged", "Ada")
	w.pass(interval)
	fp := w.post("B", false)
	w.pass(2*time.Minute + interval)
	want(w, "pages", w.pages(), 1)
	want(w, "unconfirmed", w.lane(fp).Remote.Unconfirmed, true)
	want(w, "acknowledged", w.lane(fp).Acknowledged.Active(), false)
	want(w, "the fallback is told why", len(w.logged) == 1 && strings.Contains(w.logged[0].Note, "already acknowledged"), true)

	w.pd.Change(w.key(fp), "triggered", "")
	w.pass(interval)
	want(w, "unconfirmed once it rings", w.lane(fp).Remote.Unconfirmed, false)
}

func TestATimeoutThatResolvesIsPagedAgainWithNoDoubling(t *testing.T) {
	w := newWorld(t)
	fp := w.post("A", false)
	for pages := 2; pages < 6; pages++ {
		w.pass(interval)
		w.pd.Change(w.key(fp), "resolved", "")
		w.pass(15*time.Minute + interval)
		want(w, "pages", w.pages(), pages)
	}
}

func TestASnoozeInPagerDutyOutlastsAckTimeout(t *testing.T) {
	w := newWorld(t, "stale_after", "ack_timeout: 10m, stale_after")
	fp := w.post("A", false)
	w.pd.Change(w.key(fp), "acknowledged", "Ada")
	w.pass(interval)
	w.pd.Snooze(w.key(fp), w.now().Add(time.Hour), "Ada")
	w.pass(time.Hour)
	want(w, "acknowledged", w.lane(fp).Acknowledged.Active(), true)
	w.pd.Change(w.key(fp), "triggered", "")
	w.pass(5 * time.Minute)
	want(w, "acknowledged", w.lane(fp).Acknowledged.Active(), false)
	w.wantEvents("critical")
}

func TestASnoozeOutlastsTheServicesTimeoutButNotAPerson(t *testing.T) {
	w := newWorld(t)
	fp := w.post("A", false)
	w.act(fp, incident.Action{Verb: incident.Snooze, For: 72 * time.Hour})
	for range 2 {
		w.pass(interval)
		w.pd.Change(w.key(fp), "triggered", "")
		w.pass(interval)
	}
	want(w, "snoozed", w.lane(fp).Acknowledged.Snoozed, true)
	w.pass(interval)
	w.pd.Change(w.key(fp), "triggered", "Ada")
	w.pass(interval)
	want(w, "snoozed", w.lane(fp).Acknowledged.Snoozed, false)
	w.wantEvents("critical", "acknowledge", "acknowledge", "acknowledge")
}

func TestAReopenedIncidentIsFollowed(t *testing.T) {
	for _, withAlert := range []bool{true, false} {
		t.Run(fmt.Sprint("with its alert: ", withAlert), func(t *testing.T) {
			w := newWorld(t)
			fp := w.post("A", false)
			w.pd.ResolveByHand(w.key(fp))
			w.pass(interval)
			w.pd.Reopen(w.key(fp), withAlert, "Ada")
			w.pass(5 * time.Hour)
			w.post("A", false)
			w.wantInTimeline(fp, "Reopened at pager by Ada", 1)
			w.post("A", true)
			w.pass(10 * time.Minute)
			w.wantEvents("critical", "resolve")
			want(w, "open alerts", len(w.pd.State().Open), 0)
			want(w, "listed as left open", len(w.read(fp).Losses) == 1, !withAlert)
		})
	}
}

func TestLowUrgencyIsShown(t *testing.T) {
	w := newWorld(t)
	w.pd.SetService(fake.Service{LowUrgency: true})
	fp := w.post("A", false)
	w.pass(3 * interval)
	want(w, "low urgency", w.lane(fp).Remote.LowUrgency, true)
	w.wantInTimeline(fp, "low urgency", 1)
}

func TestAServiceWithoutAlertsIsFollowedByItsIncidentKey(t *testing.T) {
	w := newWorld(t)
	w.pd.SetService(fake.Service{WithoutAlerts: true})
	fp := w.post("A", false)
	w.pass(5 * time.Minute)
	want(w, "unconfirmed", w.lane(fp).Remote.Unconfirmed, false)
	w.pd.Change(w.key(fp), "acknowledged", "Ada")
	w.pass(interval)
	want(w, "by", w.lane(fp).Acknowledged.By, "Ada")
	w.pd.ResolveByHand(w.key(fp))
	w.pass(interval)
	want(w, "resolved by", w.lane(fp).Remote.Resolved.By, "Test User")
}

func TestAPausedAlertHasConfirmAfterToShow(t *testing.T) {
	w := newWorld(t, "api_token", "confirm_after: 16m, api_token")
	w.pd.Delay()
	fp := w.post("A", false)
	w.pass(15 * time.Minute)
	want(w, "told the fallback", len(w.logged), 0)
	w.pass(time.Minute)
	w.wantInTimeline(fp, "because pager opened no incident", 1)
	w.wantInTimeline(fp, "failing", 0)
}

func TestAnOAuthTokenWillDo(t *testing.T) {
	w := newWorld(t, fake.APIToken, fake.OAuthToken)
	fp := w.post("A", false)
	w.pd.Change(w.key(fp), "acknowledged", "Ada")
	w.pass(interval)
	want(w, "by", w.lane(fp).Acknowledged.By, "Ada")
}

func TestAcknowledgingTheWarningThatPagerDutyStillShowsDoesNotAnswerTheCritical(t *testing.T) {
	for _, escalation := range []string{"update", "wake"} {
		t.Run(escalation, func(t *testing.T) {
			w := newWorld(t, "escalation: update", "escalation: "+escalation)
			_, err := w.engine.Gate.Ingest(w.Context(), &receiver.Payload{Alerts: []receiver.Alert{{Labels: model.LabelSet{"alertname": "A", "severity": "warning"}}}})
			w.must(err)
			w.pass(2 * interval)
			w.pd.Delay()
			fp := w.post("A", false)
			w.elapsed.Add(int64(3 * time.Second))
			w.pd.Change(fake.AlertKey{RoutingKey: fake.RoutingKey, DedupKey: string(fp)}, "acknowledged", "Ada")
			w.pass(interval)
			w.pd.CatchUp(10)
			w.pass(interval)
			want(w, "acknowledged", w.lane(fp).Acknowledged.Active(), false)
			want(w, "pages", w.pages(), 2)
		})
	}
}
