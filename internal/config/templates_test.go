package config_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

func withTemplateFile(t *testing.T, file, destinations string) (*config.Config, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "[prod]")
	if err := os.MkdirAll(filepath.Join(dir, "folder.tmpl"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "team.tmpl"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Parse([]byte("templates: ['*.tmpl']\nroute: {destinations: [a], escalation: reopen}\ndestinations:\n"+destinations), "c.yml", dir)
}

func TestTemplateFilesAreSharedAndOwnDefinitionsAreNot(t *testing.T) {
	file := "\ufeff" + `{{ define "title" }}{{ template "__alertmanager" }} {{ .Receiver }} {{ .GroupLabels.Values }} {{ (index .Alerts 0).Status }}{{ end }}` +
		"\r\n" + `{{ define "__alertmanager" }}file{{ end }}`
	cfg, err := withTemplateFile(t, file, `
  - {name: a, webhook: {url: "http://127.0.0.1"}, title: '{{ define "__alertmanager" }}own{{ end }}{{ template "title" . }}'}
  - {name: b, webhook: {url: "http://127.0.0.1"}, title: '{{ template "title" . }}'}`)
	if err != nil {
		t.Fatal(err)
	}
	routed := notification.Notification{
		Kind: notification.Open, Destination: "d", Via: routing.Via{Receiver: "db", GroupBy: routing.NewLabelList("absent", "team")},
		Alerts: []notification.Alert{{Labels: model.LabelSet{"alertname": "Down", "team": "x"}}},
	}
	for _, c := range []struct {
		destination int
		n           notification.Notification
		want        string
	}{
		{0, routed, "own db [x] firing"},
		{1, routed, "file db [x] firing"},
		{1, notification.Notification{Kind: notification.Open, Destination: "d"}, "file d [] firing"},
	} {
		r, err := cfg.Destinations[c.destination].NewRenderer("", slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		assertEqual(t, c.want, r.Render(c.n).Title)
	}
}

func TestWhatCanNeverWorkIsAWarning(t *testing.T) {
	const hook = `webhook: {url: "http://127.0.0.1"}, `
	for keys, want := range map[string]string{
		`pagerduty: {routing_key: "{{ .CommonLabels.s3cr3t }}"}`:                           "routing_key: holds a template",
		`slack: {token: "${s3cr3t}", channel: a}`:                                          "token: holds an environment variable",
		`slack: {token: t, channel: c, mention: "{{ .Status }}"}`:                          "mention: holds a template",
		`slack: {token: t, channel: a, mention: "@oncall"}`:                                "mention: Slack notifies nobody",
		`pagerduty: {routing_key: k, details: {team: "{{ .Labels.team }}"}}`:               "details.team: fails on a sample firing alert",
		hook + `http_config: {authorization: {credentials: $TOKEN}}`:                       "http_config: holds an environment variable",
		hook + `title: '{{ template "outer" . }}'`:                                         `title: calls the template "absent"`,
		hook + `text: '{{ range .Alerts.Resolved }}{{ .Label }}{{ end }}'`:                 "text: fails on a sample resolved alert",
		hook + `links: [{text: a, url: wiki/page}]`:                                        "url: is never shown",
		hook + `title: '{{ template "slack.default.title" . }}{{ .CommonLabels.absent }}'`: "",
	} {
		cfg, err := withTemplateFile(t, `{{ define "outer" }}{{ if false }}{{ template "absent" }}{{ end }}{{ end }}`, "  - {name: a, "+keys+"}")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(cfg.Warnings, "\n"); !strings.Contains(got, want) || (want == "") != (got == "") || strings.Contains(got, "s3cr3t") {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

func TestBrokenTemplateFileAndUnresolvedPagesAreRefused(t *testing.T) {
	_, err := withTemplateFile(t, "\n{{ nope }}", "  - {name: a, pagerduty: {routing_key: k}, send_resolved: false}")
	for _, want := range []string{`team.tmpl:2: function "nope"`, "send_resolved: would leave every incident open"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkThousandDestinationsWithTemplates(b *testing.B) {
	var text strings.Builder
	text.WriteString("route: {destinations: [d0]}\ndestinations:\n")
	for i := range 1000 {
		fmt.Fprintf(&text, `  - {name: d%[1]d, pagerduty: {routing_key: k%[1]d}, title: '%[1]d {{ template "slack.default.title" . }}'}`+"\n", i)
	}
	b.ReportAllocs()
	for b.Loop() {
		cfg, err := config.Parse([]byte(text.String()), "c.yml", "")
		if err != nil {
			b.Fatal(err)
		}
		for _, d := range cfg.Destinations {
			if _, err := d.NewSender("", nil); err != nil {
				b.Fatal(err)
			}
		}
	}
}
