package slack

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
)

// webhook is an incoming webhook, which can only post.
type webhook struct {
	style
	channelSetting // may be empty; of Slack's webhooks, only legacy ones heed it
	URL            strictyaml.Secret
	Mention        string // Slack markup
}

func (webhook) Traits() notification.Traits {
	return notification.Traits{Medium: notification.Chat, Feed: true, Shows: notification.Listed}
}

func (webhook) DefaultRateLimit() destination.RateLimit {
	return destination.RateLimit{PerMinute: 60, Burst: 5}
}
func (webhook) UsesHTTP() bool                    { return true }
func (webhook) Warnings(destination.Use) []string { return nil }

func (w webhook) NewSender(t destination.Tools) destination.Sender { return &webhookSender{w, t} }

type webhookSender struct {
	webhook
	destination.Tools
}

// Send posts n as a message of its own.
func (w *webhookSender) Send(ctx context.Context, n notification.Notification) (destination.Result, error) {
	if n.Kind == notification.Refresh {
		return destination.Result{Skipped: true}, nil
	}
	address, err := destination.ReadSecret(w.URL)
	if err != nil {
		return destination.Result{}, err
	}
	var mention string
	if n.Kind == notification.Open || n.Kind == notification.Escalate {
		mention = w.Mention
	}
	r := layOut(w.compose(w.Renderer, n), mention, address)
	var opened bool
	if r.Channel, opened = strings.CutPrefix(string(n.Receipt), channelReceipt); !opened || w.template == nil {
		r.Channel = w.render(w.Renderer, n)
	}
	resp, err := w.Post(ctx, destination.Request{URL: address, Body: r})
	if err != nil {
		return destination.Result{}, err
	}
	if !resp.OK() || !saysPosted(resp.Body) {
		return destination.Result{}, w.failure(resp, r.Channel)
	}
	if w.template == nil || opened || n.Kind == notification.Notice {
		return destination.Result{}, nil
	}
	return destination.Result{Receipt: notification.Receipt(channelReceipt + r.Channel)}, nil
}

// channelReceipt begins a receipt. The rest is what a templated channel gave, which is empty for the webhook's own.
const channelReceipt = "channel:"

// layOut uses blocks only for Slack itself. Mattermost and others ignore them.
func layOut(c content, mention, address string) request {
	if u, err := url.Parse(address); err == nil {
		if host := "." + strings.ToLower(u.Hostname()); strings.HasSuffix(host, ".slack.com") || strings.HasSuffix(host, ".slack-gov.com") {
			return c.request(mention)
		}
	}
	return c.flat(mention)
}

func (w *webhookSender) failure(resp *destination.Response, channel string) *destination.Failure {
	a := readAnswer(resp)
	failure := a.failure(resp)
	// Other services have no common word for a channel that is missing or closed.
	if a.reason() == "" && (resp.Status == http.StatusNotFound || resp.Status == http.StatusForbidden) {
		a.Error = "channel_not_found"
	}
	w.blame(a, channel, failure)
	return failure
}

// saysPosted judges the body of a 2xx. Slack says "ok". Services that copy its
// webhooks say nothing, a word of their own, or a JSON object, which counts
// unless it reports an error. Other text is an error or a proxy's page.
func saysPosted(body []byte) bool {
	switch strings.ToLower(strings.Trim(string(body), "\" \t\r\n")) {
	case "", "ok", "1", "true", "success", "accepted":
		return true
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil || fields == nil {
		return false
	}
	for name, raw := range fields {
		if reportsError(strings.ToLower(name), strings.ToLower(string(raw))) {
			return false
		}
	}
	return true
}

// reportsError takes a field's value as JSON.
func reportsError(name, value string) bool {
	switch name {
	case "ok", "success":
		return value != "true"
	case "error", "errors", "errcode":
		return !slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, value)
	case "status", "result":
		return value == `"error"` || strings.HasPrefix(value, `"fail`)
	}
	return false
}

// Address has a Place for each channel, and one Quota for the URL.
func (w webhook) Address() (destination.Address, error) {
	address, err := destination.SoleAddress("slack-webhook", w.URL)
	if err == nil && w.Channel != "" {
		address.Place = destination.Hash(address.Place, w.Channel)
	}
	return address, err
}
