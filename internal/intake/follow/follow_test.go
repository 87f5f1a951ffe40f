package follow

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/receiver"
)

func TestAnAcknowledgementComesAndGoesWithoutAnEcho(t *testing.T) {
	w := newWorld(t)
	fp := w.post("A", false)
	w.pd.Change(w.key(fp), "acknowledged", "Ada")
	w.pass(interval)
	want(w, "by", w.read(fp).LatestAnswer().By, "Ada")
	w.pd.Change(w.key(fp), "triggered", "")
	w.pass(2 * interval)
	want(w, "acknowledged", !w.read(fp).LatestAnswer().At.IsZero(), false)
	w.wantEvents("critical")
}

func TestOurOwnLateEventsCountForNothing(t *testing.T) {
	w := newWorld(t)
	fp := w.post("A", false)
	w.pass(interval)
	w.pd.Delay()
	w.act(fp, incident.Action{Verb: incident.Acknowledge, By: "Bo"})
	w.pass(2 * interval)
	w.pd.CatchUp(1)
	w.pass(interval)
	want(w, "by", w.read(fp).LatestAnswer().By, "Bo")

	w.act(fp, incident.Action{Verb: incident.Close})
	w.post("A", false)
	for range 3 { // the old incident is open, then resolved, and then the new one is open
		w.pass(interval)
		want(w, "resolved", w.lane(fp).Remote.Resolved, notification.Resolution{})
		want(w, "acknowledged", !w.read(fp).LatestAnswer().At.IsZero(), false)
		want(w, "unconfirmed", w.lane(fp).Remote.Unconfirmed, false)
		w.pd.CatchUp(1)
	}
	want(w, "pages", len(w.pd.State().Created), 2)
}

func TestWhatIsResolvedWhileItFiresPagesAgainEverMoreSlowly(t *testing.T) {
	w := newWorld(t)
	fp := w.post("A", false)
	w.pd.Change(w.key(fp), "acknowledged", "Ada")
	w.pass(interval)
	w.pd.Change(w.key(fp), "resolved", "Ada")
	w.pass(15 * time.Minute)
	renderer, err := w.cfg.Destinations[0].NewRenderer("", quiet)
	w.must(err)
	job := &incident.Job{Destination: "pager"}
	job.Kind = notification.Refresh
	edit := w.read(fp).Notification(job, w.engine.Rules.Env())
	if text := renderer.Render(edit).Text; !strings.Contains(text, "Resolved by Ada in PagerDuty") {
		t.Errorf("a message does not say who resolved it: %s", text)
	}
	want(w, "resolved by", w.lane(fp).Remote.Resolved.By, "Ada")
	want(w, "acknowledged", !w.read(fp).LatestAnswer().At.IsZero(), false)
	w.wantEvents("critical")
	w.pass(interval)
	want(w, "pages", len(w.pd.State().Created), 2)

	w.pd.Change(w.key(fp), "resolved", "Ada")
	w.pass(interval)
	w.post("A", false)
	w.pass(30*time.Minute - interval)
	want(w, "pages before twice repage_after", len(w.pd.State().Created), 2)
	w.pass(interval)
	want(w, "pages", len(w.pd.State().Created), 3)

	w.pd.Change(w.key(fp), "resolved", "Ada")
	w.pass(65 * time.Minute)
	want(w, "pages while it is not heard of", len(w.pd.State().Created), 3)
	w.post("A", false)
	want(w, "pages", len(w.pd.State().Created), 4)
}

func TestASnoozeHoldsTheRepage(t *testing.T) {
	w := newWorld(t)
	fp := w.post("A", false)
	w.act(fp, incident.Action{Verb: incident.Snooze, For: 20 * time.Minute})
	w.pd.ResolveByHand(w.key(fp))
	w.pass(19 * time.Minute)
	want(w, "pages while snoozed", len(w.pd.State().Created), 1)
	w.pass(3 * time.Minute)
	want(w, "pages", len(w.pd.State().Created), 2)
}

func TestAResolveClosesALaneThatRecovers(t *testing.T) {
	w := newWorld(t)
	fp := w.post("A", false)
	w.post("A", true)
	w.pd.ResolveByHand(w.key(fp))
	w.pass(interval)
	want(w, "state", w.lane(fp).State(), incident.StateClosed)
	w.pass(3 * time.Minute)
	requests := w.pd.RESTRequests()
	w.pass(time.Minute)
	want(w, "requests with nothing to follow", w.pd.RESTRequests(), requests)
}

func TestAlertsAreFollowedThroughAMerge(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.post("A", false), w.post("B", false), w.post("C", false)
	w.pass(interval)
	w.pd.Merge(w.key(a), w.key(b))
	w.pd.Merge(w.key(c), w.key(b))
	w.pass(interval)
	want(w, "resolved", w.lane(a).Remote.Resolved, notification.Resolution{})
	w.act(c, incident.Action{Verb: incident.Close}) // its incident stays open
	w.pd.Change(w.key(b), "acknowledged", "Ada")
	w.pass(5 * time.Minute)
	want(w, "by", w.read(a).LatestAnswer().By+w.read(b).LatestAnswer().By, "AdaAda")
	w.wantEvents("critical", "critical", "critical", "resolve")
}

func TestEventsThatMaintenanceDroppedAreSentAgain(t *testing.T) {
	w := newWorld(t)
	w.pd.SetMaintenance(true)
	fp := w.post("A", false)
	w.pass(2*time.Minute - interval)
	want(w, "unconfirmed early", w.lane(fp).Remote.Unconfirmed, false)
	w.pass(interval)
	want(w, "unconfirmed", w.lane(fp).Remote.Unconfirmed, true)
	want(w, "the fallback is told why", len(w.logged) == 1 && strings.Contains(w.logged[0].Note, "no incident"), true)
	w.pd.SetMaintenance(false)
	w.pass(4*time.Minute - interval)
	w.wantEvents("critical", "critical")
	w.pass(2 * interval)
	want(w, "unconfirmed", w.lane(fp).Remote.Unconfirmed, false)

	w.pass(time.Minute)
	w.pd.SetMaintenance(true)
	w.act(fp, incident.Action{Verb: incident.Close})
	w.pd.SetMaintenance(false)
	w.pass(3 * time.Minute)
	w.wantEvents("critical", "critical", "critical", "resolve", "resolve")
	want(w, "awaited", w.read(fp).AwaitsResolve(), false)
}

func TestARevokedKeyIsShownAndChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.pd.Revoke(true)
	fp := w.post("A", false)
	w.pass(5 * time.Minute)
	health, err := w.replica().Health(w.Context(), "other")
	w.must(err)
	if !strings.HasPrefix(health.Error, "credential: HTTP 401") || strings.Contains(health.Error, fake.APIToken) {
		t.Errorf("another replica shows %q", health.Error)
	}
	want(w, "unconfirmed", w.lane(fp).Remote.Unconfirmed, false)
	w.wantEvents("critical")
	w.pd.Revoke(false)
	w.pass(interval)
	health, _ = w.follower.Health(w.Context(), "pager")
	want(w, "health", health, Health{})
}

func TestPollsWaitForTheRateLimit(t *testing.T) {
	for _, spent := range []int{950, 960} {
		t.Run(strconv.Itoa(spent), func(t *testing.T) {
			w := newWorld(t)
			w.post("A", false)
			w.pd.Spend(spent)
			w.turn(w.follower)
			w.pass(time.Minute)
			want(w, "requests", w.pd.RESTRequests(), 1)
			w.pass(interval)
			want(w, "requests after the reset", w.pd.RESTRequests(), 3)
		})
	}
}

func TestOneReplicaPollsAtATime(t *testing.T) {
	w := newWorld(t)
	w.post("A", false)
	other := w.replica()
	w.pass(interval)
	requests := w.pd.RESTRequests()
	w.elapsed.Add(int64(interval))
	w.turn(other)
	want(w, "requests under another's lease", w.pd.RESTRequests(), requests)
	w.elapsed.Add(int64(interval))
	w.turn(other)
	want(w, "requests once it has run out", w.pd.RESTRequests(), 2*requests)
}

// All of them are ours, and none has been looked up yet.
func TestAnAcknowledgementAmongThousandsShowsInOnePoll(t *testing.T) {
	w := newWorld(t)
	key := func(i int) fake.AlertKey {
		return fake.AlertKey{RoutingKey: fake.RoutingKey, DedupKey: strconv.Itoa(i)}
	}
	questions := make([]notification.Question, 5000)
	for i := range questions {
		w.pd.Seed(key(i))
		if questions[i].Key = key(i).DedupKey; i%2 == 0 {
			w.pd.Change(key(i), "acknowledged", "Earlier")
		}
	}
	for _, i := range []int{4999, 2501, 777} {
		w.elapsed.Add(int64(interval))
		w.pd.Change(key(i), "acknowledged", "Ada")
		before := w.pd.RESTRequests()
		answers, err := w.follower.plan[0].poller.Poll(w.Context(), questions, interval)
		w.must(err)
		want(w, "by", answers.ByKey[key(i).DedupKey].By, "Ada")
		perMinute := 2 * (w.pd.RESTRequests() - before)
		if perMinute >= 960/5 || answers.Pause > interval {
			t.Fatalf("%d requests a minute, and a pause of %s", perMinute, answers.Pause)
		}
		t.Log(perMinute, "requests a minute")
	}
}

func TestAnEscalationPagesAnewPastAnAcknowledgementThatTheRecordLost(t *testing.T) {
	w := newWorld(t)
	post := func(severity model.LabelValue) fingerprint.Fingerprint {
		verdicts, err := w.engine.Gate.Ingest(w.Context(), &receiver.Payload{
			Alerts: []receiver.Alert{{Labels: model.LabelSet{"alertname": "A", "severity": severity}}},
		})
		w.must(err)
		w.deliver()
		return verdicts[0].Fingerprint
	}
	fp := post("warning")
	w.pd.Change(w.key(fp), "acknowledged", "Ada")
	w.pass(interval)
	s := w.engine.Stores.Ledger.Store
	records, err := s.Load(w.Context(), []store.Read{{Key: string(fp)}})
	w.must(err)
	_, err = s.Commit(w.Context(), []store.Write{ledger.Delete(w.read(fp), records[0].Version)})
	w.must(err)
	post("warning")
	w.pass(interval)
	want(w, "acknowledged", !w.read(fp).LatestAnswer().At.IsZero(), false)
	post("critical")
	want(w, "pages", len(w.pd.State().Created), 2)
}

func TestAnAcknowledgementThatIsTakenBackBeforeItIsPolledPagesAnew(t *testing.T) {
	w := newWorld(t)
	fp := w.post("A", false)
	w.pd.Change(w.key(fp), "acknowledged", "Ada")
	w.elapsed.Add(int64(5 * time.Second))
	w.act(fp, incident.Action{Verb: incident.Unacknowledge, By: "Bo"})
	w.pass(3 * interval)
	want(w, "acknowledged", !w.read(fp).LatestAnswer().At.IsZero(), false)
	want(w, "pages", len(w.pd.State().Created), 2)
}
