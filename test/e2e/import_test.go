package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// originalConfig sends everything to AUDIENCE. Each message names its alerts as alertNames reads them.
const originalConfig = `
global:
  pagerduty_url: AUDIENCE/pagerduty
route:
  receiver: everyone
  group_by: [alertname, cluster]
  group_wait: 1s
  group_interval: 1s
  repeat_interval: 1h
  routes:
    - {matchers: ['audit="yes"'], receiver: audit, continue: true}
    - matchers: ['team="payments"']
      receiver: payments/chat
      routes:
        - {match: {severity: critical}, receiver: payments.pager (24x7), active_time_intervals: [always]}
    - {matchers: ['team="db"'], receiver: db-pager, mute_time_intervals: [always], continue: true}
    - {match_re: {team: db|storage}, receiver: db-chat}
    - {matchers: ['team="legacy"'], receiver: tickets}
    - {matchers: ['team="lab"'], receiver: nobody}
time_intervals:
  - {name: always, time_intervals: [{weekdays: ['sunday:saturday']}]}
inhibit_rules:
  - {source_matchers: ['alertname="ClusterDown"'], target_matchers: ['severity="warning"'], equal: [cluster]}
receivers:
  - name: everyone
    slack_configs:
      - {api_url: AUDIENCE/everyone, text: &names '{{ range .Alerts.Firing }}firing-{{ .Labels.instance }} {{ end }}'}
  - name: audit
    slack_configs: [{api_url: AUDIENCE/audit-chat, text: *names}]
    webhook_configs: [{url: AUDIENCE/audit-log}]
  - name: payments/chat
    slack_configs: [{api_url: AUDIENCE/payments-chat, text: *names}]
  - name: payments.pager (24x7)
    pagerduty_configs: [{routing_key: payments000000000000000000000000, description: *names}]
    slack_configs: [{api_url: AUDIENCE/payments-urgent, text: *names}]
  - name: db-pager
    pagerduty_configs: [{routing_key: db000000000000000000000000000000, description: *names}]
  - name: db-chat
    slack_configs: [{api_url: AUDIENCE/db-chat, text: *names}]
  - name: tickets
    webhook_configs: [{url: AUDIENCE/tickets}]
  - name: nobody
`

func TestWhoeverWasToldBeforeAnImportIsToldAfterIt(t *testing.T) {
	t.Parallel()
	servers.FindAlertmanager(t) // Skip before anything is started.
	before, after := newAudience(t), newAudience(t)
	original := rig.StartAlertmanager(t, before.config())
	imported, gate := startImported(t, after.config())

	causes, alerts := generateAlerts(t)
	// The last alert is sent once the others have arrived, which gives a stray message time to show.
	last := rig.Firing("Last", "critical", rig.Labels{"cluster": "last", "instance": "host999", "team": "payments", "audit": "yes"})
	var want []string
	for _, batch := range [][]rig.Alert{slices.Concat(causes, alerts), {last}} {
		original.Send(batch...)
		imported.Send(batch...)
		for _, alert := range batch {
			for _, who := range whoIsTold(alert.Labels, causes) {
				want = append(want, who+" "+alert.Labels["instance"])
			}
		}
		original.WaitReady(func() error { return before.lacks(want) })
		gate.WaitReady(func() error { return after.lacks(want) })
	}
	gate.WaitDelivered()
	gate.Stop()

	slices.Sort(want)
	if diff := cmp.Diff(want, before.told()); diff != "" {
		t.Errorf("with the original file (-missing +extra):\n%s", diff)
	}
	if diff := cmp.Diff(before.told(), after.told()); diff != "" {
		t.Errorf("with the imported pair (-before +after):\n%s", diff)
	}
	wantSenders := []string{
		"audit-chat alertgate", "audit-log alertmanager", "db-chat alertgate", "everyone alertgate",
		"pagerduty-payments alertgate", "payments-chat alertgate", "payments-urgent alertgate", "tickets alertmanager",
	}
	if diff := cmp.Diff(wantSenders, after.senders()); diff != "" {
		t.Errorf("who is told by which program (-want +got):\n%s", diff)
	}
}

// startImported runs the import command on config, and starts both programs on what it wrote.
func startImported(t *testing.T, config string) (*rig.Alertmanager, *rig.Replica) {
	t.Helper()
	// The import needs alertgate's address, which a replica keeps over a restart.
	gate := rig.Start(t, "{route: {destinations: [log]}, destinations: [{name: log, log: {}}]}")
	gate.Stop()
	dir := filepath.Join(t.TempDir(), "gate")
	servers.Run(t, exec.CommandContext(t.Context(), rig.Binary(t),
		"import", writeTemp(t, "alertmanager.yml", config), "--output-dir", dir, "--url", gate.URL))
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	// A storm may delay a page by five minutes, which the property test checks on a virtual clock.
	gate.WriteConfig(strings.Replace(read("alertgate.yml"), "storm: {by: [cluster]}", "storm: false", 1))
	gate.Start()
	return rig.StartAlertmanager(t, read("alertmanager.yml")), gate
}

// generateAlerts returns one rule's alerts for each cluster, which belong to several teams,
// and the alerts that inhibit some of them.
func generateAlerts(t *testing.T) (causes, alerts []rig.Alert) {
	t.Helper()
	const clusters, members = 8, 8
	random := rand.New(rand.NewPCG(12, 0))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	for c := range clusters {
		cluster, name := fmt.Sprint("c", c), pick("DiskFull", "HighLatency", "Down")
		if c%3 == 0 {
			causes = append(causes, rig.Firing("ClusterDown", "critical", rig.Labels{"cluster": cluster, "instance": fmt.Sprint("host", 900+c)}))
		}
		for range members {
			alerts = append(alerts, rig.Firing(name, pick("warning", "critical"), rig.Labels{
				"cluster": cluster, "instance": fmt.Sprint("host", len(alerts)), "audit": pick("yes", "no", "no"),
				"team": pick("payments", "payments", "db", "storage", "legacy", "lab", "web"),
			}))
		}
	}
	muted := func(a rig.Alert) bool { return a.Labels["team"] == "db" && !isInhibited(a.Labels, causes) }
	inhibited := func(a rig.Alert) bool { return a.Labels["team"] != "lab" && isInhibited(a.Labels, causes) }
	if !slices.ContainsFunc(alerts, muted) || !slices.ContainsFunc(alerts, inhibited) {
		t.Fatal("the seed gives no muted alert, or no inhibited one")
	}
	return causes, alerts
}

func isInhibited(labels rig.Labels, causes []rig.Alert) bool {
	return labels["severity"] == "warning" &&
		slices.ContainsFunc(causes, func(cause rig.Alert) bool { return cause.Labels["cluster"] == labels["cluster"] })
}

// whoIsTold is what originalConfig means. It tells the test what to wait for.
func whoIsTold(labels rig.Labels, causes []rig.Alert) (who []string) {
	if isInhibited(labels, causes) {
		return nil
	}
	if labels["audit"] == "yes" {
		who = []string{"audit-chat", "audit-log"}
	}
	switch team := labels["team"]; {
	case team == "payments" && labels["severity"] == "critical":
		return append(who, "pagerduty-payments", "payments-urgent")
	case team == "payments":
		return append(who, "payments-chat")
	case team == "db" || team == "storage":
		return append(who, "db-chat")
	case team == "legacy":
		return append(who, "tickets")
	case team == "lab" || len(who) > 0: // the root gets only what matches no child
		return who
	default:
		return []string{"everyone"}
	}
}

// audience stands for every integration of originalConfig. The strict fakes
// would not do: they take alertgate's messages, and refuse Alertmanager's.
type audience struct {
	url string

	mu     sync.Mutex
	alerts map[string]bool // "who instance"
	from   map[string]bool // "who program"
}

// alertNames finds the alerts in a rendered template, and in Alertmanager's webhook.
var alertNames = regexp.MustCompile(`(?:firing-|"instance":")(host\d+)`)

func newAudience(t *testing.T) *audience {
	a := &audience{alerts: map[string]bool{}, from: map[string]bool{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A body that is cut short is no JSON.
		var event struct {
			RoutingKey string `json:"routing_key"`
		}
		if err := json.Unmarshal(body, &event); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		who, reply := strings.TrimPrefix(r.URL.Path, "/"), "ok"
		if event.RoutingKey != "" {
			who += "-" + strings.TrimRight(event.RoutingKey, "0")
			reply = `{"status":"success"}`
			w.WriteHeader(http.StatusAccepted)
		}
		program, _, _ := strings.Cut(strings.ToLower(r.UserAgent()), "/")
		a.record(who, program, string(body))
		_, _ = io.WriteString(w, reply) // A sender that misses it tries again.
	}))
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func (a *audience) config() string { return strings.ReplaceAll(originalConfig, "AUDIENCE", a.url) }

func (a *audience) record(who, program, body string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.from[who+" "+program] = true
	for _, match := range alertNames.FindAllStringSubmatch(body, -1) {
		a.alerts[who+" "+match[1]] = true
	}
}

func (a *audience) told() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(maps.Keys(a.alerts))
}

func (a *audience) senders() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(maps.Keys(a.from))
}

// lacks returns an error that lists what has not arrived, if anything.
func (a *audience) lacks(want []string) error {
	told := a.told()
	missing := slices.DeleteFunc(slices.Clone(want), func(line string) bool { return slices.Contains(told, line) })
	if len(missing) > 0 {
		return fmt.Errorf("not told: %q", missing)
	}
	return nil
}
