package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestALiveRunRecordedAndReplayedGivesTheSameNotifications(t *testing.T) {
	t.Parallel()
	hook, dir := fake.NewWebhook(t), t.TempDir()
	configFile, recordings := filepath.Join(dir, "alertgate.yml"), filepath.Join(dir, "recordings")
	text := fmt.Sprintf(`
route: {destinations: [hook], cooldown: 1h, max_hold: 1s, resolve_after: 1s}
destinations: [{name: hook, webhook: {url: %q}}]
drop: [{tag: JUNK, matchers: ['alertname="Junk"']}]
first_seen: [{kind: error, matchers: ['alertname="AppError"'], fields: [{name: type, from: [type]}], window: 1h, destinations: [hook]}]
`, hook.URL)
	if err := os.WriteFile(configFile, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	gate := rig.Start(t, text, "--record.dir", recordings)
	await := func(n int) fake.WebhookState {
		return hook.Wait(t, fmt.Sprint(n, " deliveries"), func(s fake.WebhookState) bool { return len(s.Deliveries) >= n })
	}

	warning, critical := rig.Firing("Down", "warning", nil), rig.Firing("Down", "critical", nil)
	gate.Post(warning, rig.Firing("Junk", "critical", nil))
	await(1)
	gate.Post(warning, critical)
	await(2)
	for range 2 {
		gate.Post(rig.Firing("AppError", "error", rig.Labels{"type": "timeout"}))
	}
	await(3)
	if status, err := rig.Offer(t.Context(), gate.URL+"/webhook"); err != nil || status != http.StatusBadRequest {
		t.Fatalf("a webhook with no alerts got %d, %v", status, err)
	}
	gate.Post(warning.Resolved(), critical.Resolved())
	await(4)
	gate.WaitDelivered()
	gate.Stop()
	gate.Start() // and with it another series of files
	again := rig.Firing("Down", "critical", nil)
	wantDecision(t, gate.Post(again), "held")
	await(5)
	gate.Post(again.Resolved())
	await(6)
	gate.Stop()

	var live []string
	for _, d := range hook.State().Deliveries {
		live = append(live, fmt.Sprint(d.Kind, " ", d.Fingerprint, " ", d.Severity))
	}
	if diff := cmp.Diff(live, replayed(t, configFile, recordings)); diff != "" {
		t.Errorf("-live +replayed:\n%s", diff)
	}

	out, err := exec.CommandContext(t.Context(), rig.Binary(t), "replay", "--config.file", configFile, "--output", "json", recordings).Output()
	var report replay.Report
	if err != nil || json.Unmarshal(out, &report) != nil {
		t.Fatalf("replay: %v\n%s", err, out)
	}
	want := replay.Counts{Opened: 2, Escalated: 1, Resolved: 2, Notices: 1, Held: 1, LongestHoldSeconds: 1}
	if report.Counts != want || report.Webhooks != 7 || len(hook.State().Deliveries) != len(live) {
		t.Errorf("replay printed %s\nwant %+v of 7 webhooks, and nothing sent", out, want)
	}
}

func replayed(t *testing.T, configFile, recordings string) (notifications []string) {
	t.Helper()
	cfg, err := config.Load(configFile)
	if err != nil {
		t.Fatal(err)
	}
	machine := replay.NewMachine(cfg, func(_ time.Time, change *ledger.Change) {
		for _, step := range change.Steps {
			for _, q := range step.Queued {
				notifications = append(notifications, fmt.Sprint(q.Kind, " ", change.Incident.Fingerprint, " ", q.Severity))
			}
		}
	})
	for entry, err := range history.Files([]string{recordings}, history.NewConsole(t.Output()))(t.Context()) {
		if err == nil {
			_, err = machine.Feed(t.Context(), entry.At, &entry.Payload)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := machine.Finish(t.Context()); err != nil {
		t.Fatal(err)
	}
	return notifications
}
