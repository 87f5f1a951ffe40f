package pagerduty_test

import (
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/testing/fake"
)

func TestPollingThatCannotWorkIsWarnedOf(t *testing.T) {
	for keys, want := range map[string]string{
		"api_token: rest":                          "",
		"repage_after: 5m":                         "has no effect without a REST key",
		"api_token: " + fake.RoutingKey:            "is its routing key",
		"api_token: rest, url: 'http://127.0.0.1'": "set api_url",
	} {
		text := "destinations: [{name: p, escalation: reopen, pagerduty: {routing_key: " + fake.RoutingKey + ", " + keys + "}}]\nroute: {destinations: [p]}\n"
		cfg, err := config.Parse([]byte(text), "c.yml", t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(cfg.Warnings, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: warned %q, want %q", keys, got, want)
		}
	}
}
