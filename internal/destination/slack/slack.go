// Package slack delivers to Slack, as a bot or through an incoming webhook.
package slack

import (
	"strings"

	"github.com/alertgate/alertgate/internal/destination"
	"github.com/alertgate/alertgate/internal/strictyaml"
)

const defaultAPIURL = "https://slack.com/api/"

// Read reads the keys under slack.
func Read(b *strictyaml.Block) destination.Provider {
	token, url := b.Secret("token", nil), b.Secret("webhook_url", strictyaml.CheckHTTPURL)
	mention, channel, apiURL := b.Get("mention").Text(""), b.Get("channel"), b.Get("api_url")
	switch {
	case token.IsSet() == url.IsSet():
		b.Errorf("needs exactly one of token (a bot) and webhook_url (an incoming webhook), or its _file twin")
	case token.IsSet():
		return bot{Token: token, Mention: mention, Channel: channel.Name(""), APIURL: strings.TrimRight(apiURL.HTTPURL(defaultAPIURL), "/")}
	default:
		for _, botOnly := range []strictyaml.Value{channel, apiURL} {
			if botOnly.Present() {
				botOnly.Errorf("has no effect on an incoming webhook, whose URL fixes where it posts; remove it, or use a bot token")
			}
		}
	}
	return webhook{URL: url, Mention: mention}
}
