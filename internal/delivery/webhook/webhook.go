// Package webhook delivers alertgate's own JSON to any HTTP endpoint.
package webhook

import (
	"context"
	"net/http"

	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/message"
	"github.com/alertgate/alertgate/internal/notification"
)

// Sender is the provider.Sender for one endpoint.
type Sender struct {
	URL      provider.Secret
	Client   *provider.Client
	Renderer *message.Renderer
}

// Send posts n, and takes any 2xx for a delivery.
func (s *Sender) Send(ctx context.Context, n notification.Notification) (provider.Result, error) {
	if n.Kind == notification.Refresh {
		return provider.Result{Skipped: true}, nil
	}
	url, err := s.URL.Read()
	if err != nil {
		return provider.Result{}, err
	}
	b := newBody(n, s.Renderer.Render(n))
	resp, err := s.Client.Post(ctx, provider.Request{URL: url, Header: http.Header{"Idempotency-Key": {idempotencyKey(n)}}, Body: b})
	if err != nil {
		return provider.Result{}, err
	}
	if !resp.OK() {
		return provider.Result{}, resp.Failure(resp.Reason())
	}
	return provider.Result{}, nil
}

// idempotencyKey differs for the plain form, or an endpoint that remembers its
// answers would repeat the refusal of the full one.
func idempotencyKey(n notification.Notification) string {
	if n.Plain {
		return n.ID + "-plain"
	}
	return n.ID
}

// Address depends on the URL alone.
func (s *Sender) Address() (provider.Address, error) { return s.URL.SoleAddress("webhook") }

// Disconnect implements provider.Sender.
func (s *Sender) Disconnect() { s.Client.Disconnect() }
