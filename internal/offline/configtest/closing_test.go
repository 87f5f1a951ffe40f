package configtest

import (
	"os"
	"testing"
)

func TestAClosingAfterTheCooldownHasItsLabels(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"c.yml": `
route: {destinations: [log], cooldown: 1m, resolve_after: 6m, max_resolve_after: 0s, stale_after: 5h, remind_every: 0s}
destinations: [{name: log, log: {}}]`,
		"t.yml": header + `  alerts:
  - {at: 0s, fire: {alertname: Clears, host: a}}
  - {at: 0s, fire: {alertname: Expires, host: b}}
  - {at: 1h, resolve: {alertname: Clears, host: a}}
  notifications:
  - {at: 0s, destination: log, kind: open}
  - {at: 0s, destination: log, kind: open}
  - {at: 1h6m, destination: log, kind: close, labels: {host: a}, text: Clears}
  - {at: 5h6m10s, destination: log, kind: close, labels: {host: b}, text: Expires}
`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := Run(t.Context(), "t.yml", t.Output()); err != nil {
		t.Error(err)
	}
}
