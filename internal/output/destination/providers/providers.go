// Package providers is the one list of providers.
package providers

import (
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/destination/log"
	"github.com/alertgate/alertgate/internal/output/destination/pagerduty"
	"github.com/alertgate/alertgate/internal/output/destination/slack"
	"github.com/alertgate/alertgate/internal/output/destination/webhook"
)

// All has each provider's key in a destination, and the reader of what is under
// it. A reader returns a Provider even if it has reported a mistake.
var All = []struct {
	Key  string
	Read func(*strictyaml.Block) destination.Provider
	// Excludes has, for a key of a destination, the other keys that it then does not
	// take from destination_defaults. A key stands for its _file twin too.
	Excludes map[string][]string
}{
	{"pagerduty", pagerduty.Read, map[string][]string{"routing_key": {"service_key"}, "service_key": {"routing_key", "severity"}}},
	{"slack", slack.Read, map[string][]string{"token": {"webhook_url"}, "webhook_url": {"token", "api_url", "app_token", "signing_secret"}}},
	{"webhook", webhook.Read, nil},
	{"log", log.Read, nil},
}
