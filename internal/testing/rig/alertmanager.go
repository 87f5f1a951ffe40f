package rig

import (
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/servers"
)

// Alertmanager is a real one, with clustering off.
type Alertmanager struct {
	*servers.Process
	URL string // "http://127.0.0.1:port"

	t    testing.TB
	file string
}

// AlertmanagerConfig groups by alertname, and repeats each group to every
// replica each second. Top-level keys, such as inhibit_rules, may be appended.
func AlertmanagerConfig(replicas ...*Replica) string {
	config := `
route:
  receiver: alertgate
  group_by: [alertname]
  group_wait: 100ms
  group_interval: 500ms
  repeat_interval: 900ms
receivers:
  - name: alertgate
    webhook_configs:
`
	for _, r := range replicas {
		config += fmt.Sprintf("      - {url: %q, send_resolved: true}\n", r.WebhookURL())
	}
	return config
}

// StartAlertmanager runs it with config, and waits until it is ready.
func StartAlertmanager(t testing.TB, config string) *Alertmanager {
	t.Helper()
	program, dir, address := servers.FindAlertmanager(t), t.TempDir(), freeAddress(t)
	file := filepath.Join(dir, "alertmanager.yml")
	writeFile(t, file, config)
	a := &Alertmanager{URL: "http://" + address, t: t, file: file}
	a.Process = servers.Start(t, exec.Command(program,
		"--config.file", file, "--storage.path", dir, "--cluster.listen-address=",
		"--web.listen-address", address, "--web.external-url", a.URL,
	))
	a.WaitReady(servers.HTTPReady(a.URL + "/-/ready"))
	return a
}

// Reload puts another configuration in force.
func (a *Alertmanager) Reload(config string) {
	a.t.Helper()
	writeFile(a.t, a.file, config)
	call(a.t, http.MethodPost, a.URL+"/-/reload", "")
}

// Send posts alerts as Prometheus would. Those that fire do so until resolved.
func (a *Alertmanager) Send(alerts ...Alert) {
	a.t.Helper()
	alerts = slices.Clone(alerts)
	for i := range alerts {
		alerts[i].Status = ""
		if alerts[i].EndsAt.IsZero() {
			alerts[i].EndsAt = time.Now().Add(time.Hour)
		}
	}
	call(a.t, http.MethodPost, a.URL+"/api/v2/alerts", encode(a.t, alerts))
}

// Silence mutes the alerts that have all of labels, until expire is called.
func (a *Alertmanager) Silence(labels Labels) (expire func()) {
	a.t.Helper()
	type matcher struct {
		Name    string `json:"name"`
		Value   string `json:"value"`
		IsRegex bool   `json:"isRegex"`
	}
	silence := struct {
		Matchers  []matcher `json:"matchers"`
		StartsAt  time.Time `json:"startsAt"`
		EndsAt    time.Time `json:"endsAt"`
		CreatedBy string    `json:"createdBy"`
		Comment   string    `json:"comment"`
	}{StartsAt: time.Now(), EndsAt: time.Now().Add(time.Hour), CreatedBy: "rig", Comment: a.t.Name()}
	for name, value := range labels {
		silence.Matchers = append(silence.Matchers, matcher{Name: name, Value: value})
	}
	reply := call(a.t, http.MethodPost, a.URL+"/api/v2/silences", encode(a.t, silence))
	id := decode[map[string]string](a.t, reply)["silenceID"]
	return func() {
		a.t.Helper()
		call(a.t, http.MethodDelete, a.URL+"/api/v2/silence/"+id, "")
	}
}

// Labels are an alert's labels or annotations.
type Labels map[string]string

// Alert has the shape that both the webhook and Alertmanager's API take.
type Alert struct {
	Status      string    `json:"status,omitzero"`
	Labels      Labels    `json:"labels"`
	Annotations Labels    `json:"annotations,omitzero"`
	StartsAt    time.Time `json:"startsAt"`
	EndsAt      time.Time `json:"endsAt,omitzero"`
}

// Firing returns an alert that starts now. more adds to its labels.
func Firing(name, severity string, more Labels) Alert {
	labels := Labels{"alertname": name, "severity": severity}
	maps.Copy(labels, more)
	return Alert{Status: "firing", Labels: labels, StartsAt: time.Now()}
}

// Resolved returns the alert as it ends now.
func (a Alert) Resolved() Alert {
	a.Status, a.EndsAt = "resolved", time.Now()
	return a
}
