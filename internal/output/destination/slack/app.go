package slack

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/output/destination"
)

// Interactive is a destination.Provider whose messages may have controls.
type Interactive interface {
	// App reports false if they have none.
	App() (App, bool)
}

// App is a destination's Slack app: how to reach it, and how its clicks arrive.
type App struct {
	APIURL string // has no trailing slash
	Token  strictyaml.Secret
	// AppToken is set for Socket Mode, and SigningSecret for requests from Slack.
	AppToken, SigningSecret strictyaml.Secret
}

func (a App) takesClicks() bool { return a.AppToken.IsSet() || a.SigningSecret.IsSet() }

// readClickSecrets only warns of a secret of the wrong kind, since paging works without it.
func readClickSecrets(b *strictyaml.Block) App {
	a := App{AppToken: b.Secret("app_token", nil), SigningSecret: b.Secret("signing_secret", nil)}
	if token, err := a.AppToken.Read(); err == nil && !strings.HasPrefix(token, "xapp-") {
		b.Warnf("app_token does not begin with xapp-, so Socket Mode cannot connect; use an app-level token with the scope connections:write")
	}
	if secret, err := a.SigningSecret.Read(); err == nil && (strings.HasPrefix(secret, "xapp-") || strings.HasPrefix(secret, "xox")) {
		b.Warnf("signing_secret holds a token, so every click would be refused; use the Signing Secret from the app's Basic Information")
	}
	return a
}

// SocketURL asks for the address of one Socket Mode connection. It is a secret.
func (a App) SocketURL(ctx context.Context, c *destination.Client, appToken string) (string, error) {
	opened, err := callAPI(ctx, c, a.APIURL+"/apps.connections.open", appToken, struct{}{})
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(opened.URL, "wss://") && (!strings.HasPrefix(opened.URL, "ws://") || !strings.HasPrefix(a.APIURL, "http://")) {
		return "", errors.New("apps.connections.open gave no wss address")
	}
	return opened.URL, nil
}

type response struct {
	Text string `json:"text"`
	Type string `json:"response_type"`
	// Without an explicit false, the reply may overwrite the incident's message.
	ReplaceOriginal bool `json:"replace_original"`
}

type ephemeral struct {
	Channel string `json:"channel"`
	User    string `json:"user"`
	Text    string `json:"text"`
}

// Tell shows text to whoever clicked, and to nobody else. It tries the click's
// response_url first, which works outside the bot's channels too.
func (a App) Tell(ctx context.Context, c *destination.Client, click Click, text string) error {
	text = toEntities.Replace(text)
	if a.trusts(click.responseURL) {
		resp, err := c.Post(ctx, destination.Request{URL: click.responseURL, Body: response{Text: text, Type: "ephemeral"}})
		if err == nil && resp.OK() {
			return nil
		}
	}
	token, err := destination.ReadSecret(a.Token)
	if err != nil {
		return err
	}
	_, err = callAPI(ctx, c, a.APIURL+"/chat.postEphemeral", token, ephemeral{Channel: click.channel, User: click.userID, Text: text})
	return err
}

var responseHosts = []string{"hooks.slack.com", "hooks.slack-gov.com"}

// trusts keeps a payload from sending our requests to a host of its choice.
func (a App) trusts(responseURL string) bool {
	u, err := url.Parse(responseURL)
	if err != nil || u.User != nil {
		return false
	}
	api, err := url.Parse(a.APIURL)
	return u.Scheme == "https" && slices.Contains(responseHosts, u.Host) || err == nil && u.Scheme == api.Scheme && u.Host == api.Host
}
