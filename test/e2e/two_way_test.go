package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// twoWay is replicas that hear from Slack's Socket Mode and poll PagerDuty,
// where an event takes effect only when the test lets it.
type twoWay struct {
	*onCall
	replicas []*rig.Replica // those that run
}

func TestTwoReplicasKeepSlackAndPagerDutyInStep(t *testing.T) {
	t.Parallel()
	w, store := &twoWay{onCall: newOnCall(t)}, servers.Redis(t)
	w.pager.Delay()
	config := strings.NewReplacer(
		"slack: {", "slack: {app_token: "+fake.SlackAppToken+", ",
		"pagerduty: {", fmt.Sprintf("pagerduty: {api_token: %s, api_url: %q, poll_interval: 300ms, repage_after: 1s, ", fake.APIToken, w.pager.APIURL),
	).Replace(w.config(storeIn(store) + "route: {destinations: [pager, chat], storm: {after: 2, gather: 1s}}\n"))
	a, b := rig.Start(t, config), rig.Start(t, config)
	w.replicas = []*rig.Replica{a, b}
	w.slack.Wait(t, "both sockets", func(s fake.SlackState) bool { return s.Sockets == 2 })

	t.Log("A click acknowledges in PagerDuty. A poll from before that takes effect does not undo it.")
	first := wantDecision(t, a.Post(rig.Firing("First", "critical", nil)), "opened")
	w.takeEffect(1)
	w.slack.Deliver(t, w.slack.Click(t, w.message(0, "Acknowledge", ""), "ann", "Acknowledge"))
	w.message(0, "Take back", "ann")
	w.waitEvents(2)
	w.waitPoll()
	w.takeEffect(2)

	t.Log("After a reload, an acknowledgement in PagerDuty shows in Slack.")
	if !a.Reload(config) || !b.Reload(config) {
		t.Fatal("a reload failed")
	}
	second := wantDecision(t, b.Post(rig.Firing("Second", "critical", nil)), "opened")
	w.pager.Change(w.takeEffect(3), "acknowledged", "Bo Peep")
	w.message(1, "Take back", "Bo Peep")

	t.Log("The key is revoked, and the replica that polls dies. A storm pages all the same.")
	w.pager.Revoke(true)
	a.Until("the stats show the refusal", func() bool { return strings.Contains(w.pollError(), "401") })
	if a.Metric("alertgate_destination_poll_failures_total") == 0 {
		a, b = b, a
	}
	a.Kill()
	w.replicas = []*rig.Replica{b}
	var folded []string
	for _, rule := range []string{"Third", "Fourth", "Fifth"} {
		folded = append(folded, b.Post(rig.Firing(rule, "critical", nil)).Incidents[0].Fingerprint)
	}
	storm := w.takeEffect(4)
	w.message(2, "Acknowledge", "3 criticals")
	if problem := w.pollError(); problem == "" || strings.Contains(problem, fake.APIToken) {
		t.Errorf("the stats give the polling error as %q", problem)
	}

	t.Log("The other replica polls, and finds the storm acknowledged.")
	w.pager.Change(storm, "acknowledged", "Cy Young")
	w.pager.Revoke(false)
	w.message(2, "Take back", "Cy Young")
	w.wantAcknowledged("Cy Young", folded...)
	b.Until("the stats show no polling error", func() bool { return w.pollError() == "" })

	t.Log("Resolved there while it fires, the storm is acknowledged nowhere and pages again.")
	w.pager.ResolveByHand(storm)
	w.message(2, "Acknowledge", "3 criticals")
	w.wantAcknowledged("", folded...)
	if again := w.takeEffect(5); again != storm {
		t.Errorf("paged again for %v, want %v", again, storm)
	}

	t.Log("Nothing has echoed.")
	w.waitPoll()
	b.WaitDelivered()
	w.wantAcknowledged("ann", first)
	w.wantAcknowledged("Bo Peep", second)
	w.expectPages(4, 3)
	if got, want := w.pager.State().Actions(), []string{"critical", "acknowledge", "critical", "critical", "critical"}; !slices.Equal(got, want) {
		t.Errorf("PagerDuty was sent %v, want %v", got, want)
	}
	if s := w.slack.State(); len(s.Posts) != 3 || len(s.Replies) != 0 {
		t.Errorf("Slack has %v, want 3 posts and no reply", s)
	}

	t.Log("Without Redis, actions are refused.")
	redisDown(t, store)
	for _, verb := range []string{"acknowledge", "snooze", "unacknowledge", "close", "resend"} {
		body := `{}`
		if verb == "snooze" {
			body = `{"for": "1h"}`
		}
		resp, err := http.Post(b.URL+"/api/v1/incidents/"+first+"/"+verb, "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
		if resp.StatusCode != http.StatusServiceUnavailable {
			t.Errorf("%s got %s, want 503", verb, resp.Status)
		}
	}
}

func (w *twoWay) waitEvents(n int) fake.PagerDutyState {
	w.t.Helper()
	return w.pager.Wait(w.t, fmt.Sprint(n, " events"), func(s fake.PagerDutyState) bool { return len(s.Events) >= n })
}

// takeEffect waits for PagerDuty's nth event, lets it take effect, and returns its key.
func (w *twoWay) takeEffect(n int) fake.AlertKey {
	w.t.Helper()
	e := w.waitEvents(n).Events[n-1]
	w.pager.CatchUp(1)
	return fake.AlertKey{RoutingKey: e.RoutingKey, DedupKey: e.DedupKey}
}

// message waits until a post, counted from 0, offers a control and shows a text.
func (w *twoWay) message(post int, control, text string) fake.Message {
	w.t.Helper()
	s := w.slack.Wait(w.t, fmt.Sprintf("post %d with %q and %q", post, control, text), func(s fake.SlackState) bool {
		if len(s.Posts) <= post {
			return false
		}
		m := s.Current[s.Posts[post].TS]
		return slices.Contains(m.Controls(), control) && strings.Contains(m.Shown(), text)
	})
	return s.Current[s.Posts[post].TS]
}

// waitPoll waits for two polls to end, since the first may have begun earlier.
func (w *twoWay) waitPoll() {
	w.t.Helper()
	polls := func() (n float64) {
		for _, r := range w.replicas {
			n += r.Metric("alertgate_destination_polls_total")
		}
		return n
	}
	before := polls()
	w.replicas[0].Until("PagerDuty has been polled", func() bool { return polls() >= before+2 })
}

func (w *twoWay) get(path string, into any) {
	w.t.Helper()
	status, body := request(w.t, nil, w.replicas[0].URL+path)
	if err := json.Unmarshal([]byte(body), into); err != nil || status != http.StatusOK {
		w.t.Fatalf("%s answered %d: %s", path, status, body)
	}
}

func (w *twoWay) pollError() (text string) {
	w.t.Helper()
	var stats struct {
		Destinations []struct{ Polling struct{ Error string } }
	}
	w.get("/api/v1/stats", &stats)
	for _, d := range stats.Destinations {
		text += d.Polling.Error
	}
	return text
}

// wantAcknowledged waits until the incidents are acknowledged by name, or by nobody if that is empty.
func (w *twoWay) wantAcknowledged(name string, incidents ...string) {
	w.t.Helper()
	for _, fp := range incidents {
		w.replicas[0].Until(fmt.Sprintf("%s is acknowledged by %q", fp, name), func() bool {
			var inc struct{ Acknowledged struct{ By string } }
			w.get("/api/v1/incidents/"+fp, &inc)
			return inc.Acknowledged.By == name
		})
	}
}
