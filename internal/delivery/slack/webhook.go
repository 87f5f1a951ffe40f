package slack

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/message"
	"github.com/alertgate/alertgate/internal/notification"
)

// Webhook is the provider.Sender for an incoming webhook, which can only post.
type Webhook struct {
	URL      provider.Secret
	Mention  string // Slack markup
	Client   *provider.Client
	Renderer *message.Renderer
}

// Send posts n as a message of its own.
func (w *Webhook) Send(ctx context.Context, n notification.Notification) (provider.Result, error) {
	if n.Kind == notification.Refresh {
		return provider.Result{Skipped: true}, nil
	}
	url, err := w.URL.Read()
	if err != nil {
		return provider.Result{}, err
	}
	var mention string
	if n.Kind == notification.Open || n.Kind == notification.Escalate {
		mention = w.Mention
	}
	resp, err := w.Client.Post(ctx, provider.Request{URL: url, Body: compose(w.Renderer, n).request(mention)})
	if err != nil {
		return provider.Result{}, err
	}
	if !resp.OK() || !saysPosted(resp.Body) {
		return provider.Result{}, readAnswer(resp).failure(resp)
	}
	return provider.Result{}, nil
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

// Address depends on the URL alone.
func (w *Webhook) Address() (provider.Address, error) { return w.URL.SoleAddress("slack-webhook") }

// Disconnect implements provider.Sender.
func (w *Webhook) Disconnect() { w.Client.Disconnect() }
