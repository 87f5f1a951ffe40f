// Package webhook delivers alertgate's own JSON to any HTTP endpoint.
package webhook

import (
	"context"
	"net/http"

	"github.com/alertgate/alertgate/internal/destination"
	"github.com/alertgate/alertgate/internal/message"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/strictyaml"
)

type settings struct{ URL strictyaml.Secret }

// Read reads the keys under webhook.
func Read(b *strictyaml.Block) destination.Provider {
	return settings{URL: b.RequiredSecret("url", strictyaml.CheckHTTPURL)}
}

func (settings) Traits() notification.Traits {
	return notification.Traits{}
}

func (settings) DefaultRateLimit() destination.RateLimit { return destination.RateLimit{} }
func (settings) Markup() *message.Markup                 { return message.PlainText }
func (settings) UsesHTTP() bool                          { return true }
func (settings) Warnings(destination.Use) []string       { return nil }

func (s settings) NewSender(t destination.Tools) destination.Sender { return &sender{s, t} }

type sender struct {
	settings
	destination.Tools
}

// Send posts n, and takes any 2xx for a delivery.
func (s *sender) Send(ctx context.Context, n notification.Notification) (destination.Result, error) {
	if n.Kind == notification.Refresh {
		return destination.Result{Skipped: true}, nil
	}
	url, err := destination.ReadSecret(s.URL)
	if err != nil {
		return destination.Result{}, err
	}
	b := newBody(n, s.Renderer.Render(n))
	resp, err := s.Post(ctx, destination.Request{URL: url, Header: http.Header{"Idempotency-Key": {idempotencyKey(n)}}, Body: b})
	if err != nil {
		return destination.Result{}, err
	}
	if !resp.OK() {
		return destination.Result{}, resp.Failure(resp.Reason())
	}
	return destination.Result{}, nil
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
func (s settings) Address() (destination.Address, error) {
	return destination.SoleAddress("webhook", s.URL)
}
