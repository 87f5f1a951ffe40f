package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

const zoneServices, zoneTeams = 20, 4

var zoneRules = []string{"ServiceDown", "HighErrorRate", "QueueStalled"}

// startPrometheus has a real one scrape a target, and raise ZoneUnreachable, and each of zoneRules for a service that is not healthy.
func startPrometheus(t *testing.T, target, alertmanager string) {
	dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", servers.FreePort(t))
	rules := "groups:\n- name: zone\n  rules:\n  - {alert: ZoneUnreachable, expr: reachable == 0, labels: {severity: critical}}\n"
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

func TestAZoneFailureBehindPrometheusWakesEachTeamOnce(t *testing.T) {
	t.Parallel()
	servers.Find(t, "prometheus") // Skip before anything is started.
	servers.FindAlertmanager(t)
	var reachable, healthy atomic.Int32 // of zone b
	healthy.Store(1)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "reachable{zone=\"b\"} %d\n", reachable.Load())
		value := healthy.Load()
		for i := range zoneServices {
			labels := fmt.Sprintf(`service="shop-%02d",team="%d"`, i, i%zoneTeams)
			fmt.Fprintf(w, "healthy{zone=\"a\",%s} 1\nhealthy{zone=\"b\",%[1]s} %d\n", labels, value)
		}
	}))
	t.Cleanup(target.Close)

	pager := fake.NewPagerDuty(t)
	var routes, pagers string
	for team := range zoneTeams + 1 {
		routes += fmt.Sprintf(`{matchers: ['team="%d"'], destinations: [team%[1]d]}, `, team)
		pagers += fmt.Sprintf(`{name: team%d, pagerduty: {routing_key: k%031[1]d, url: %q}}, `, team, pager.URL)
	}
	config := fmt.Sprintf(`
store: {redis: {url: %q}}
causes: [{matchers: ['alertname="ZoneUnreachable"'], equal: [cluster, zone]}]
route: {destinations: [team%d], resolve_after: 3s, storm: {gather: 3s, by: [cluster]}, routes: [%s]}
destinations: [%s]
`, servers.Redis(t).URL, zoneTeams, routes, pagers)
	replicas := []*rig.Replica{rig.Start(t, config), rig.Start(t, config)}
	startPrometheus(t, target.URL, rig.StartAlertmanager(t, rig.AlertmanagerConfig(replicas...)).URL)

	pager.Wait(t, "the cause", func(s fake.PagerDutyState) bool { return len(s.Created) == 1 })
	healthy.Store(0)
	pager.Wait(t, "a page for each team", func(s fake.PagerDutyState) bool { return len(s.Created) > zoneTeams })
	replicas[0].Until("every symptom is folded", func() bool {
		folded := 0
		for _, storm := range replicas[0].Storms() {
			folded += storm.Firing
		}
		return folded == zoneServices*len(zoneRules)
	})
	healthy.Store(1)
	reachable.Store(1)
	state := pager.Wait(t, "every page to be resolved", func(s fake.PagerDutyState) bool { return len(s.Open) == 0 })

	woken := map[string]bool{}
	for _, e := range state.Events {
		if slices.Contains(state.Created, e.DedupKey) {
			woken[e.RoutingKey] = true
		}
	}
	if len(woken) != zoneTeams+1 || len(state.Created) != zoneTeams+1 {
		t.Errorf("%d pagers got %d pages, want one for each of %d", len(woken), len(state.Created), zoneTeams+1)
	}
	for _, e := range state.Events {
		if e.Action == "trigger" && !strings.Contains(e.Payload.Summary, "ZoneUnreachable") {
			t.Errorf("%q does not name the cause", e.Payload.Summary)
		}
	}
}
