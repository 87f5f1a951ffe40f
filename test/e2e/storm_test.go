package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

const zoneServices = 20

var zoneRules = []string{"ServiceDown", "HighErrorRate", "QueueStalled"}

// startPrometheus has a real one scrape a target, and raise each of zoneRules for a service that is not healthy.
func startPrometheus(t *testing.T, target, alertmanager string) {
	dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", servers.FreePort(t))
	rules := "groups:\n- name: zone\n  rules:\n"
	for _, rule := range zoneRules {
		rules += fmt.Sprintf("  - {alert: %s, expr: healthy == 0, labels: {severity: critical}, annotations: {summary: '{{ $labels.service }} is failing'}}\n", rule)
	}
	config := fmt.Sprintf(`
global: {scrape_interval: 500ms, evaluation_interval: 500ms, external_labels: {cluster: eu-1}}
rule_files: [rules.yml]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: shop, static_configs: [{targets: [%q]}]}]
`, strings.TrimPrefix(alertmanager, "http://"), strings.TrimPrefix(target, "http://"))
	for name, text := range map[string]string{"rules.yml": rules, "prometheus.yml": config} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	servers.Start(t, exec.Command(servers.Find(t, "prometheus"),
		"--config.file", filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path", filepath.Join(dir, "data"),
		"--web.listen-address", address, "--web.external-url", "http://"+address, "--rules.alert.resend-delay=1s",
	)).WaitReady(servers.HTTPReady("http://" + address + "/-/ready"))
}

func TestAZoneFailureBehindPrometheusIsThreePages(t *testing.T) {
	t.Parallel()
	servers.Find(t, "prometheus") // Skip before anything is started.
	servers.FindAlertmanager(t)
	var healthy atomic.Int32 // of zone b
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		value := healthy.Load()
		for i := range zoneServices {
			fmt.Fprintf(w, "healthy{zone=\"a\",service=\"shop-%02d\"} 1\nhealthy{zone=\"b\",service=\"shop-%02d\"} %d\n", i, i, value)
		}
	}))
	t.Cleanup(target.Close)

	// The window outlasts the test, so that a busy machine makes no second storm and no survivor.
	o := newOnCall(t)
	config := o.config(fmt.Sprintf(`
store: {redis: {url: %q}}
route: {destinations: [pager, chat], resolve_after: 1s, storm: {window: 5m, gather: 3s, by: [cluster]}}
`, servers.Redis(t).URL))
	replicas := []*rig.Replica{rig.Start(t, config), rig.Start(t, config)}
	startPrometheus(t, target.URL, rig.StartAlertmanager(t, rig.AlertmanagerConfig(replicas...)).URL)

	folded := zoneServices*len(zoneRules) - 2
	o.pager.Wait(t, "three pages", func(s fake.PagerDutyState) bool { return len(s.Created) >= 3 })
	o.slack.Wait(t, "a message that counts the storm", func(s fake.SlackState) bool {
		for _, m := range s.Current {
			if strings.Contains(m.Text, fmt.Sprint(folded, " criticals")) {
				return true
			}
		}
		return false
	})
	replicas[0].WaitDelivered()
	o.expectPages(3, 3)

	healthy.Store(1)
	pager := o.pager.Wait(t, "every page to be resolved", func(s fake.PagerDutyState) bool { return len(s.Open) == 0 })
	replicas[0].WaitDelivered()
	o.expectPages(3, 0)
	slack := o.slack.State()
	if len(slack.Posts) != 3 {
		t.Errorf("Slack has %d posts, want 3", len(slack.Posts))
	}
	for _, e := range pager.Events {
		t.Logf("pagerduty %s %s %s %v", e.Action, e.DedupKey, e.Payload.Summary, e.Payload.Details)
	}
	for _, m := range slack.Posts {
		t.Logf("slack post: %s\nin the end: %s", m.Shown(), slack.Current[m.TS].Text)
	}
}
