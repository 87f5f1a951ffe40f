package replay_test

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/offline/importer"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/receiver"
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

// migrate imports an alertmanager.yml, and replays it with the imported config, or with own.
func migrate(t *testing.T, alertmanager, own string, source history.Source) *replay.Report {
	t.Helper()
	before, err := amconfig.Parse([]byte("global: {pagerduty_url: 'http://127.0.0.1:1', slack_api_url: 'http://127.0.0.1:1'}\n"+alertmanager), "am.yml", ".")
	if err != nil {
		t.Fatal(err)
	}
	result, err := importer.Convert(before, importer.Options{Now: epoch})
	if err != nil {
		t.Fatal(err)
	}
	m, err := replay.NewMigration(before, result)
	if err != nil {
		t.Fatal(err)
	}
	cfg := m.Imported
	if own != "" {
		cfg = parse(t, own)
	}
	report, err := replay.RunMigration(t.Context(), source, cfg, m)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// teamStory takes events such as "5m +Down db x": a critical of team db fires for service x.
func teamStory(events ...string) history.Source {
	return func(context.Context) iter.Seq2[history.Entry, error] {
		return func(yield func(history.Entry, error) bool) {
			for _, event := range events {
				words := strings.Fields(event)
				after, err := time.ParseDuration(words[0])
				alert := receiver.Alert{Resolved: words[1][0] == '-', Labels: model.LabelSet{
					"alertname": model.LabelValue(words[1][1:]), "team": model.LabelValue(words[2]), "service": model.LabelValue(words[3]),
					"severity": "critical", "zone": "z", "prometheus_replica": model.LabelValue(strings.Repeat("p", 200)),
				}}
				if !yield(history.Entry{At: epoch.Add(after), Payload: receiver.Payload{Alerts: []receiver.Alert{alert}}}, err) {
					return
				}
			}
		}
	}
}

const dbKey, webKey = "0123456789abcdef0123456789abcdef", "fedcba9876543210fedcba9876543210"

func teams(groupBy string) string {
	return `route:
  receiver: db
  group_by: [` + groupBy + `]
  group_wait: 0s
  group_interval: 1m
  routes: [{matchers: [team=web], receiver: web}, {matchers: [team=docs], receiver: docs}, {matchers: [team=old], receiver: old}]
receivers:
  - {name: db, pagerduty_configs: [{routing_key: ` + dbKey + `}], slack_configs: [{channel: db}]}
  - {name: web, pagerduty_configs: [{routing_key: ` + webKey + `}]}
  - {name: docs, slack_configs: [{channel: docs}]}
  - {name: old, slack_configs: [{channel: '{{ .Status }}'}]}`
}

// ownConfig has the pagers one and two. They have the teams' routing keys, or secrets that are not here.
func ownConfig(route string, keys bool) string {
	one, two := "routing_key_file: one", "routing_key_file: two"
	if keys {
		one, two = "routing_key: "+dbKey, "routing_key: "+webKey
	}
	return fmt.Sprintf(`route: {%s}
destinations:
  - {name: one, pagerduty: {%s, url: 'http://127.0.0.1:1'}}
  - {name: two, pagerduty: {%s, url: 'http://127.0.0.1:1'}}
  - {name: chat, slack: {webhook_url: 'http://127.0.0.1:1/own'}}`, route, one, two)
}

func differences(am *replay.AlertmanagerAlone) (got []string) {
	for kind, pages := range map[string][]replay.Page{"later": am.Later, "not sent": am.NotSent, "added": am.Added} {
		for _, p := range pages {
			text := fmt.Sprintf("%s: %s %s at %s", kind, p.Labels["alertname"], p.Labels["service"], p.Destination)
			if p.ShiftSeconds > 0 {
				text += fmt.Sprintf(" by %gs", p.ShiftSeconds)
			}
			got = append(got, text)
		}
	}
	slices.Sort(got)
	return got
}

func TestWhatBecomesOfAlertmanagersPages(t *testing.T) {
	const (
		fine    = "alertname, service"
		byTeam  = "destinations: [one], routes: [{receivers: [web], destinations: [two]}, {receivers: [docs], destinations: [chat]}]"
		swapped = "destinations: [two], routes: [{receivers: [web], destinations: [one]}]"
		stormy  = byTeam + ", storm: {after: 1, window: 5m, gather: 30s}"
	)
	both := []string{"0s +Down db a", "0s +Down web b"}
	for name, c := range map[string]struct {
		groupBy, own string
		events, want []string
	}{
		"the import":              {fine, "", both, nil},
		"found by routing key":    {fine, ownConfig(byTeam, true), both, nil},
		"found by route":          {fine, ownConfig(byTeam, false), both, nil},
		"a flap has a page open":  {fine, "", []string{"0s +Down db a", "90s -Down db a", "3m +Down db a"}, nil},
		"the wrong team is woken": {fine, ownConfig(swapped, true), []string{"0s +Down web b"}, []string{"added: Down b at one", "not sent: Down b at two"}},
		"one pager for both":      {fine, ownConfig("destinations: [one]", true), both, []string{"added: Down b at one", "not sent: Down b at two"}},
		"no pager at all":         {fine, ownConfig("destinations: [chat]", false), []string{"0s +Down web b"}, []string{"not sent: Down b at web-pagerduty"}},
		"a coarse group": {
			"team", "", []string{"0s +Down db a", "0s +Down web b", "10m +Full db a"}, []string{"added: Full a at db-pagerduty"},
		},
		"an open incident of another rule": {
			fine, "fingerprint: {version: 9, fields: [{name: team, from: [team]}]}\n" + ownConfig(byTeam, true),
			[]string{"0s +Down db a", "10m +Full db a", "30m -Full db a"},
			[]string{"not sent: Full a at one"},
		},
		"a held post": {
			fine, ownConfig(byTeam+", max_hold: 2m, resolve_after: 0s", true),
			[]string{"0s +Down docs a", "90s -Down docs a", "5m +Down docs a"},
			[]string{"later: Down a at chat by 120s"},
		},
		"a new rule in a storm": {
			fine, ownConfig(stormy, true),
			[]string{"0s +Down db a", "1s +Slow db b", "2s +Slow db c", "1m +Slow db d", "2m +Loss db e", "2m +Loss web f"},
			[]string{"later: Loss e at one by 211s", "later: Slow b at one by 30s", "later: Slow c at one by 29s"},
		},
		"a cause's page takes any rule": {
			fine, "causes: [{matchers: [alertname=Zone], equal: [zone]}]\n" + ownConfig(stormy, true),
			[]string{"0s +Zone db a", "1m +Slow web b", "3m +Loss web c"},
			[]string{"later: Slow b at two by 30s"},
		},
		"a storm page that a coarse group hid": {
			"team", ownConfig(stormy, true), []string{"0s +Down db a", "1s +Slow db b", "2s +Slow db c"}, []string{"added: Slow b at one"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := migrate(t, teams(c.groupBy), c.own, teamStory(c.events...))
			am := report.Alertmanager
			if got := differences(am); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q:\n%s", got, c.want, report.Text(""))
			}
			var pages, ours, listed int
			var longest float64
			for _, d := range am.Destinations {
				pages, ours, listed = pages+d.Pages, ours+d.WithAlertgate.Pages, listed+d.Later+d.NotSent+d.Added
				longest = max(longest, d.LongestDelaySeconds)
			}
			if pages != am.Pages || ours != report.Pages || listed != len(c.want) || longest != am.LongestDelaySeconds {
				t.Errorf("the destinations do not add up:\n%s", report.Text(""))
			}
		})
	}
}

func TestTheTextOpensWithTheSavingAndItsCost(t *testing.T) {
	own := ownConfig("destinations: [one], routes: [{receivers: [web], destinations: [two]}], storm: {after: 1}", true)
	text := migrate(t, teams("alertname, service"), own, teamStory("0s +Down db a", "1s +Slow db b", "2s +Slow db c", "3s +Down web d")).Text("")
	const opening = "With alertgate, 3 pages instead of 4: 1 saved.\n  The cost: 0 not sent, 2 later, 0 added.\n  The longest delay is 30s, for Slow at one.\n"
	if !strings.HasPrefix(text, opening) {
		t.Errorf("want it to open with\n%sgot\n%s", opening, text)
	}
	for _, want := range []string{`\none +3 to 2 +0 to 0 +0 +2 +30s +0\n`, `\ntwo +1 to 1 `, `p", service="b"`, `p", service="c"`} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("want %s in\n%s", want, text)
		}
	}
}

func TestAnAlertLeftFiringIsNotRepeatedThroughAGap(t *testing.T) {
	report := migrate(t, teams("alertname"), "", story("0m +a", "438000h +a"))
	if alone := report.Alertmanager; report.Pages != 2 || alone.Pages != 2 || alone.Posts > 100 || len(differences(alone)) > 0 {
		t.Errorf("want two pages on each side, and two weeks of posts:\n%s", report.Text(""))
	}
}
