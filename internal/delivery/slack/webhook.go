package slack

import (
	"context"

	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/message"
)

// Webhook is the provider.Sender for an incoming webhook, which can only post.
type Webhook struct {
	URL      provider.Secret
	Mention  string // Slack markup
	Client   *provider.Client
	Renderer *message.Renderer
}

// Send posts n as a message of its own.
func (w *Webhook) Send(ctx context.Context, n incident.Notification) (provider.Result, error) {
	if n.Kind == incident.Refresh {
		return provider.Result{Skipped: true}, nil
	}
	url, err := w.URL.Read()
	if err != nil {
		return provider.Result{}, err
	}
	var mention string
	if n.Kind == incident.Open || n.Kind == incident.Escalate {
		mention = w.Mention
	}
	resp, err := w.Client.Post(ctx, provider.Request{URL: url, Body: compose(w.Renderer, n).request(mention)})
	if err != nil {
		return provider.Result{}, err
	}
	_, err = readAnswer(resp)
	return provider.Result{}, err
}

// Address depends on the URL alone.
func (w *Webhook) Address() (provider.Address, error) { return w.URL.SoleAddress("slack-webhook") }
