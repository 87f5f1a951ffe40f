package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

func TestAnyReplicaServesAClickInSlack(t *testing.T) {
	t.Parallel()
	o, store := newOnCall(t), servers.Redis(t)
	config := strings.Replace(o.config(pagerAndChat+storeIn(store)), "slack: {",
		"slack: {app_token: "+fake.SlackAppToken+", signing_secret: "+fake.SlackSigningSecret+", ", 1)
	a, b := rig.Start(t, config), rig.Start(t, config)
	o.slack.Wait(t, "both sockets", func(s fake.SlackState) bool { return s.Sockets == 2 })
	a.Until("the metric shows the socket", func() bool { return a.Metric("alertgate_slack_socket_connected") == 1 })
	if !a.Reload(config) {
		t.Fatal("the reload failed")
	}
	offering := func(controls ...string) fake.Message {
		t.Helper()
		s := o.slack.Wait(t, "the controls "+strings.Join(controls, ", "), func(s fake.SlackState) bool {
			return len(s.Posts) > 0 && slices.Equal(s.Current[s.Posts[0].TS].Controls(), controls)
		})
		return s.Current[s.Posts[0].TS]
	}
	post := func(to *rig.Replica, click fake.Click) {
		t.Helper()
		resp, err := http.DefaultClient.Do(click.Signed(t, to.URL+"/slack/actions", fake.SlackSigningSecret, time.Now()))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			t.Fatalf("the click got %s", resp.Status)
		}
	}
	told := func(text string) {
		t.Helper()
		o.slack.Wait(t, text, func(s fake.SlackState) bool {
			return slices.ContainsFunc(s.Ephemeral, func(m fake.Message) bool { return strings.Contains(m.Text, text) })
		})
	}

	b.Post(diskFull("critical", "a"))
	first := offering("Acknowledge", "Snooze", "Close?")
	click := o.slack.Click(t, first, "<!here>", "Acknowledge")
	o.slack.Deliver(t, click)
	acknowledged := offering("Take back", "Snooze", "Close?")
	if shown := acknowledged.Shown(); !strings.Contains(shown, "&lt;!here&gt;") || len(acknowledged.Mentions()) > 0 {
		t.Errorf("the name is not text in %q", shown)
	}
	post(b, o.slack.Click(t, first, "bob", "Acknowledge"))
	told("has already acknowledged")

	post(b, o.slack.Click(t, acknowledged, "ann", "Take back"))
	offering("Acknowledge", "Snooze", "Close?")
	post(a, click)
	a.Until("the repeat is recognised", func() bool { return a.Metric("alertgate_slack_clicks_total", `result="repeated"`) == 1 })

	o.slack.Deliver(t, o.slack.Click(t, first, "ann", "1 hour"))
	post(a, o.slack.Click(t, offering("End snooze", "Snooze", "Close?"), "ann", "Close"))
	offering()
	o.slack.Deliver(t, o.slack.Click(t, first, "ann", "Acknowledge"))
	told("earlier episode")

	store.Freeze()
	defer store.Thaw()
	o.slack.Deliver(t, o.slack.Click(t, first, "ann", "Acknowledge")) // the fake refuses a late receipt
	told("Try again")
	if s := o.slack.State(); s.Hellos != 2 || s.Receipts != 4 {
		t.Errorf("got %d connections and %d receipts, want 2 and 4", s.Hellos, s.Receipts)
	}
}
