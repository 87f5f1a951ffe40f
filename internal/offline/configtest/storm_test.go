package configtest

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAStormCanBeExpected(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"c.yml": "destinations: [{name: log, log: {}}]\nroute: {destinations: [log], storm: {after: 1, by: [cluster]}}\n",
		"t.yml": header + `  until: 1m
  alerts:
  - {at: 0s, fire: {alertname: A, cluster: eu}}
  - {at: 1s, fire: {alertname: B, cluster: eu}}
  - {at: 2s, fire: {alertname: C, cluster: eu}}
  notifications:
  - {at: 0s, destination: log, kind: open, labels: {alertname: A}}
  - {at: 31s, destination: log, kind: open, labels: {alertname: C}, text: "Storm of 2 errors: B, C in cluster=eu"}
`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := Run(t.Context(), filepath.Join(dir, "t.yml"), t.Output()); err != nil {
		t.Error(err)
	}
}
