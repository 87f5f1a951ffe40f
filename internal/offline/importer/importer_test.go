package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

var monday = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

func read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// imported returns the two files and the report, with DIR for the original's folder.
func imported(t *testing.T, original string, shadow bool) (gate, alertmanager, report string) {
	t.Helper()
	dir := t.TempDir()
	for name, data := range map[string]string{"am.yml": original, "team.tmpl": `{{ define "slack.default.title" }}Ours{{ end }}`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	result, err := convertFile(filepath.Join(dir, "am.yml"), Options{Shadow: shadow, Now: monday})
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	result.Report(&printed, "am.yml")
	if strings.Contains(printed.String(), "s3cr3t") {
		t.Errorf("the report has a secret:\n%s", &printed)
	}
	return strings.ReplaceAll(string(result.Gate), dir, "DIR"), strings.ReplaceAll(string(result.Alertmanager), dir, "DIR"), printed.String()
}

func TestAFileWithEveryFeatureHoweverItIsSaved(t *testing.T) {
	clean, want := read(t, "original.yml"), read(t, "imported.txt")
	for name, original := range map[string]string{"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean} {
		gate, alertmanager, report := imported(t, original, false)
		if got := fmt.Sprintf("%s-- alertgate.yml --\n%s-- alertmanager.yml --\n%s", report, gate, alertmanager); got != want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestAShadowKeepsEveryIntegrationAndOnlyLogs(t *testing.T) {
	original := read(t, "original.yml")
	gate, alertmanager, _ := imported(t, original, true)
	if strings.Contains(gate, "s3cr3t") || strings.Contains(gate, "pagerduty:") || strings.Contains(gate, "slack:") {
		t.Errorf("a destination is no log:\n%s", gate)
	}
	live, _, _ := imported(t, original, false)
	for provider, role := range map[string]string{" pagerduty:\n": "stands_for: pagerduty", " slack:\n": "stands_for: slack_"} {
		if got, want := strings.Count(gate, role), strings.Count(live, provider); got != want || want == 0 {
			t.Errorf("%d destinations have %q, want %d:\n%s", got, role, want, gate)
		}
	}
	count := func(file string) map[amconfig.Kind]int {
		cfg, err := amconfig.Parse([]byte(file), "am.yml", "")
		if err != nil {
			t.Fatal(err)
		}
		counts := map[amconfig.Kind]int{}
		for _, r := range cfg.Receivers {
			for _, integration := range r.Integrations {
				counts[integration.Kind]++
			}
		}
		return counts
	}
	want := count(original)
	want[amconfig.Webhook] += 6
	if got := count(alertmanager); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatAnIntegrationBecomes(t *testing.T) {
	const hook = "api_url: 'http://127.0.0.1:9/s3cr3t'"
	for _, c := range []struct{ global, receiver, want string }{
		{"slack_api_url: 'http://127.0.0.1:9/s3cr3t'", "slack_configs: [null]", "webhook_url: http://127.0.0.1:9/s3cr3t"},
		{"slack_app_token: s3cr3t, slack_app_url: 'http://127.0.0.1:9/chat.postMessage'", "slack_configs: [{channel: a}]", "token: s3cr3t"},
		{"slack_app_token: other", "slack_configs: [{" + hook + "}]", "webhook_url: "},
		{"", "slack_configs: [{api_url: 'http://127.0.0.1:9/chat.postMessage', channel: a}]", "no bearer token"},
		{"", "slack_configs: [{api_url_file: absent, http_config: {bearer_token: s3cr3t}}]", "cannot be read here"},
		{"", "slack_configs: [{api_url: '${s3cr3t}'}]", "placeholder"},
		{"", "slack_configs: [{" + hook + ", title: '{{ nosuch . }}'}]", "alertgate would refuse it (title: "},
		{"", "slack_configs: [{" + hook + ", s3cr3t:x: y}]", "an unknown key"},
		{"", "pagerduty_configs: [{routing_key: '{{ .s3cr3t }}'}]", "is a template"},
		{"", "pagerduty_configs: [{routing_key: s3cr3t, timeout: 1.5s}]", "timeout: 1s500ms"},
		{"", "pagerduty_configs: [{routing_key: s3cr3t, details: {a: [b]}}]", "a list or a mapping"},
		{"", "slack_configs: [{" + hook + ", link_names: true}]", "link_names: true"},
		{"", "slack_configs: [{" + hook + ", channel: '#{{ .CommonLabels.severity }}'}]", "escalation: reopen"},
		{"", "pagerduty_configs: [{routing_key: <secret>}]", "placeholder"},
		{"", "pagerduty_configs: [{routing_key: $s3cr3t}]", "placeholder"},
		{"", "pagerduty_configs: [{routing_key_file: s3cr3t00000000000000000000000000}]", "looks like the secret itself"},
		{"", "pagerduty_configs: [{routing_key: s3cr3t, send_resolved: false}]", "resolves the incidents that it opens"},
	} {
		gate, _, report := imported(t, fmt.Sprintf("{global: {%s}, route: {receiver: r}, receivers: [{name: r, %s}]}", c.global, c.receiver), false)
		if !strings.Contains(gate+report, c.want) {
			t.Errorf("%s: no %q in\n%s%s", c.receiver, c.want, report, gate)
		}
	}
}

func TestTheWebhookIsUnderTheURL(t *testing.T) {
	for _, base := range []string{"http://gate/a", "http://gate/a/", "http://gate/a/webhook"} {
		if got, err := webhookAt(base); got != "http://gate/a/webhook" || err != nil {
			t.Errorf("%s gave %q, %v", base, got, err)
		}
	}
}

// Whatever is imported keeps its routes, and the integrations that did not move.
func FuzzConvert(f *testing.F) {
	f.Add(read(f, "original.yml"))
	f.Add("x: &r {name: a, pagerduty_configs: [{routing_key: k}]}\nroute: {receiver: a}\nreceivers: [*r]")
	outside := regexp.MustCompile(`[^\w/:]/|\\`)
	f.Fuzz(func(t *testing.T, original string) {
		if outside.MatchString(original) {
			t.Skip("it may name a file outside the test's folder")
		}
		before, err := amconfig.Parse([]byte(original), "am.yml", t.TempDir())
		if err != nil {
			return
		}
		result, err := Convert(before, Options{Now: monday})
		if err != nil {
			return
		}
		after, err := amconfig.Parse(result.Alertmanager, "am.yml", "")
		if err != nil {
			t.Fatal(err)
		}
		if got, want := describeKept(after), describeKept(before); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		for _, move := range result.Moves {
			if !strings.Contains(fmt.Sprint(kinds(after.Receiver(move.Receiver))), "webhook") {
				t.Errorf("%q has no webhook", move.Receiver)
			}
		}
	})
}

func kinds(r *amconfig.Receiver) (all []amconfig.Kind) {
	for _, integration := range r.Integrations {
		all = append(all, integration.Kind)
	}
	return all
}

func describeKept(cfg *amconfig.Config) string {
	var out strings.Builder
	for r := range cfg.Route.All() {
		if strings.HasPrefix(r.Receiver, "alertgate-") {
			continue
		}
		fmt.Fprintln(&out, r.Key(), r.Receiver, r.Continue, r.GroupBy, r.GroupWait, r.GroupInterval, r.RepeatInterval, r.MuteTimeIntervals, r.ActiveTimeIntervals)
	}
	for _, r := range cfg.Receivers {
		for _, kind := range kinds(r) {
			if kind != amconfig.Slack && kind != amconfig.PagerDuty && kind != amconfig.Webhook && !strings.HasPrefix(r.Name, "alertgate-direct") {
				fmt.Fprintln(&out, r.Name, kind)
			}
		}
	}
	return out.String()
}

func convertFile(path string, options Options) (*Result, error) {
	source, err := amconfig.Load(path)
	if err != nil {
		return nil, err
	}
	return Convert(source, options)
}
