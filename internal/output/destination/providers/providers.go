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
}{
	{"pagerduty", pagerduty.Read},
	{"slack", slack.Read},
	{"webhook", webhook.Read},
	{"log", log.Read},
}
