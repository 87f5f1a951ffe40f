package replay_test

import (
	"fmt"
	"testing"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/replay"
)

func TestPagesAndPosts(t *testing.T) {
	const hook = "slack: {webhook_url: 'http://127.0.0.1:1'}"
	for _, c := range []struct {
		destination  string
		pages, posts int
	}{
		{"pagerduty: {routing_key_file: absent, url: 'http://127.0.0.1:1'}", 2, 0},
		{"slack: {token_file: absent, channel: ops, api_url: 'http://127.0.0.1:1'}", 0, 2},
		{hook, 0, 3},
		{hook + ", send_resolved: false", 0, 2},
		{"log: {}", 0, 0},
	} {
		cfg := parse(t, "route: {destinations: [d]}\ndestinations: [{name: d, "+c.destination+"}]")
		// The expiry of an alert that outlasts the history is no post.
		got := run(t, story("0m +a", "1m -a", "3h +a"), cfg, nil)
		if got.Pages != c.pages || got.Posts != c.posts {
			t.Errorf("%s: got %+v, want %d pages and %d posts", c.destination, got.Reach, c.pages, c.posts)
		}
	}
}

func TestAgainstAlertmanager(t *testing.T) {
	const toGate = "webhook_configs: [{url: gate}]"
	alertmanager := func(integrations string) *amconfig.Config {
		cfg, err := amconfig.Parse([]byte("route: {receiver: team.a, group_interval: 1m}\nreceivers: [{name: team.a, "+integrations+"}]"), "am.yml", ".")
		if err != nil {
			t.Fatal(err)
		}
		return cfg
	}
	for name, c := range map[string]struct{ after, route, want string }{
		"a flap stays one incident": {toGate, "destinations: [chat], resolve_after: 20m, routes: [{receivers: [team.a], destinations: [pager]}]", "1/0 open"},
		"a return is held":          {toGate, "destinations: [pager], resolve_after: 0s, max_hold: 2m", "2/0 2m"},
		"another receiver's route":  {toGate, "destinations: [chat], routes: [{receivers: [team.b], destinations: [pager]}]", "0/0 silent silent"},
		"integrations stay":         {toGate + ", pagerduty_configs: [{}], slack_configs: [{}]", "destinations: [chat]", "2/2"},
	} {
		t.Run(name, func(t *testing.T) {
			m := replay.Migration{Before: alertmanager("pagerduty_configs: [{}], slack_configs: [{send_resolved: true}]"), After: alertmanager(c.after)}
			m.ToGate = m.After.WebhooksTo("gate")
			report, err := replay.RunMigration(t.Context(), story("0m +a", "3m -a", "6m +a", "12m -a"), parse(t, "route: {"+c.route+"}"), m)
			if err != nil {
				t.Fatal(err)
			}
			got, alone := fmt.Sprintf("%d/%d", report.Pages, report.Posts), report.Alertmanager
			for _, p := range alone.NotSent {
				got += map[bool]string{true: " open", false: " silent"}[p.JoinedOpen]
			}
			for _, p := range alone.Later {
				got += fmt.Sprintf(" %gm", p.ShiftSeconds/60)
			}
			if got != c.want || alone.Pages != 2 || alone.Posts != 4 {
				t.Errorf("got %q, want %q:\n%s", got, c.want, report.Text(""))
			}
		})
	}
}

func TestAnAlertLeftFiringIsNotRepeatedThroughAGap(t *testing.T) {
	alertmanager := func(integrations string) *amconfig.Config {
		cfg, err := amconfig.Parse([]byte("route: {receiver: a}\nreceivers: [{name: a, "+integrations+"}]"), "am.yml", ".")
		if err != nil {
			t.Fatal(err)
		}
		return cfg
	}
	m := replay.Migration{Before: alertmanager("pagerduty_configs: [{}], slack_configs: [{}]"), After: alertmanager("webhook_configs: [{url: gate}]")}
	m.ToGate = m.After.WebhooksTo("gate")
	report, err := replay.RunMigration(t.Context(), story("0m +a", "438000h +a"), parse(t, "route: {destinations: [pager]}"), m)
	if err != nil {
		t.Fatal(err)
	}
	if alone := report.Alertmanager; report.Pages != 2 || alone.Pages != 2 || alone.Posts > 100 || len(alone.Later)+len(alone.NotSent) > 0 {
		t.Errorf("want two pages on each side, and two weeks of posts:\n%s", report.Text(""))
	}
}
