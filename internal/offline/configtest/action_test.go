package configtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPeopleAct(t *testing.T) {
	const fires = header + "  until: 3h\n  alerts:\n  - {at: 0s, fire: &a {alertname: A}}\n"
	for tests, mistake := range map[string]string{
		`  - {at: 5m, acknowledge: *a, by: Ada}
  - {at: 10m, unacknowledge: *a}
  - {at: 20m, snooze: *a, for: 1h}
  notifications:
  - {at: 0s, destination: log, kind: open}
  - {at: 5m, destination: log, kind: acknowledge, text: Acknowledged by Ada}
  - {at: 10m, destination: log, kind: remind}
  - {at: 20m, destination: log, kind: acknowledge, text: "Snoozed through the API until 2000-01-01 01:20"}
  - {at: 80m, destination: log, kind: remind}
`: "",
		"  - {at: 5m, acknowledge: {alertname: B}}":  "nothing to acknowledge",
		"  - {at: 5m, snooze: *a}":                   "needs a length",
		"  - {acknowledge: *a}":                      "needs at",
		"  - {at: 5m, acknowledge: *a, resolve: *a}": "resolve",
	} {
		dir := t.TempDir()
		for name, content := range map[string]string{"c.yml": "destinations: [{name: log, log: {}}]\nroute: {destinations: [log]}\n", "t.yml": fires + tests} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		err := Run(t.Context(), filepath.Join(dir, "t.yml"), t.Output())
		if (err == nil) != (mistake == "") || err != nil && !strings.Contains(err.Error(), mistake) {
			t.Errorf("%s\ngot %v, want %q", tests, err, mistake)
		}
	}
}
