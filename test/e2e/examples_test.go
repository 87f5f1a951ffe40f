package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestFirstRunWithoutAConfiguration(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, "")
	body := rig.ReadFile(t, "examples/webhooks/firing.json")

	wantDecision(t, r.PostBody(body), "opened")
	wantDecision(t, r.PostBody(body), "suppressed")
	r.Stop()

	const title = "[WARNING] HighErrorRate (shop/checkout, production) on checkout-0 and 1 more: Checkout requests are failing"
	if n := strings.Count(r.Log(), title); n != 1 {
		t.Errorf("the incident is printed %d times, want once", n)
	}
}

func TestExampleWebhooks(t *testing.T) {
	t.Parallel()
	type step struct{ file, decision, severity string }
	steps := []step{
		{"firing.json", "opened", "warning"},
		{"escalated.json", "escalated", "critical"},
		{"resolved.json", "recovering", "critical"},
		{"grafana.json", "opened", "error"},
	}
	r := rig.Start(t, "")
	for _, s := range steps {
		fingerprint := wantDecision(t, r.PostBody(rig.ReadFile(t, "examples/webhooks/"+s.file)), s.decision)
		if got := r.Incident(fingerprint).Severity; got != s.severity {
			t.Errorf("after %s the severity is %s, want %s", s.file, got, s.severity)
		}
	}

	shipped, err := os.ReadDir("../../examples/webhooks")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range shipped {
		if !slices.ContainsFunc(steps, func(s step) bool { return s.file == file.Name() }) {
			t.Errorf("%s is shipped and not tested", file.Name())
		}
	}
}

func TestExampleAlertmanagerConfiguration(t *testing.T) {
	t.Parallel()
	const shippedURL = "http://127.0.0.1:9797/webhook"
	config := rig.ReadFile(t, "examples/alertmanager.yml")
	if !strings.Contains(config, shippedURL) {
		t.Fatalf("the example does not send to %s", shippedURL)
	}
	r := rig.Start(t, "")
	alertmanager := rig.StartAlertmanager(t, strings.ReplaceAll(config, shippedURL, r.WebhookURL()))

	alert := diskFull("critical", "a")
	alert.StartsAt = alert.StartsAt.Add(-time.Minute) // An old alert skips group_wait.
	alertmanager.Send(alert)
	r.WaitLog("[CRITICAL] DiskFull (db)")
}

func TestTheFieldsOfVersion1AreReportedAsTooCoarseForTwoJobs(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, "fingerprint: {version: 1}")
	for _, job := range []string{"api", "worker"} {
		r.PostBody(`{"alerts": [{"labels": {"alertname": "Down", "namespace": "shop", "job": "` + job + `"}}]}`)
	}
	r.WaitLog("may be too coarse")
}
