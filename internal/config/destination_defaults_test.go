package config_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/output/destination"
)

func TestADestinationsOwnKeyWinsOverTheDefaults(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "key"), "shared")
	cfg, err := config.Parse([]byte(`
destination_defaults:
  pagerduty: {routing_key_file: key, api_token: rest, timeout: 3s, severity: critical, title: shared}
  slack: {token: xoxb-1, api_url: "http://127.0.0.1", channel: "#a"}
destinations:
  - {name: bare, pagerduty: }
  - {name: twin, pagerduty: {routing_key: own, api_token_file: null}, timeout: 5s}
  - {name: old, pagerduty: {service_key: old, title: own}}
  - {name: bot, slack: {}}
  - {name: hook, slack: {webhook_url: "http://127.0.0.1/hook"}}
route: {destinations: [bare, twin, old, bot, hook]}
`), "c.yml", dir)
	if err != nil {
		t.Fatal(err)
	}
	assertEqual(t, nil, cfg.Warnings)
	for i, want := range []struct {
		key, title    string
		timeout, poll time.Duration
	}{
		{"shared", "shared", 3 * time.Second, 30 * time.Second},
		{"own", "shared", 5 * time.Second, 0},
		{"old", "own", 3 * time.Second, 30 * time.Second},
	} {
		d := cfg.Destinations[i]
		address, _ := d.Provider.Address()
		assertEqual(t, []any{destination.Hash("pagerduty", want.key), want.title, want.timeout, want.poll},
			[]any{address.Place, d.Title, d.Timeout, d.Traits().PollInterval})
	}
	bot, hook := cfg.Destinations[3], cfg.Destinations[4]
	assertEqual(t, []any{true, false, 10 * time.Second}, []any{bot.Traits().Edits, hook.Traits().Edits, bot.Timeout})
}
