// Package pagerduty delivers through PagerDuty's Events API v2.
package pagerduty

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"regexp"

	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/message"
	"github.com/alertgate/alertgate/internal/notification"
)

// Sender is the provider.Sender for one routing key.
type Sender struct {
	URL        string
	RoutingKey provider.Secret
	Client     *provider.Client
	Renderer   *message.Renderer
}

// PagerDuty answers 400 to a bad key as well as to a bad event.
var namesRoutingKey = regexp.MustCompile(`(?i)(routing|integration|service)[ _]key`)

// Send resolves n.Key for a Close, and otherwise triggers it.
func (s *Sender) Send(ctx context.Context, n notification.Notification) (provider.Result, error) {
	if n.Kind == notification.Refresh {
		return provider.Result{Skipped: true}, nil
	}
	key, err := s.RoutingKey.Read()
	if err != nil {
		return provider.Result{}, err
	}
	e := event{Action: "resolve"}
	if n.Kind != notification.Close {
		e = trigger(n, s.Renderer.Render(n))
	}
	e.RoutingKey, e.DedupKey = key, n.Key

	resp, err := s.Client.Post(ctx, provider.Request{URL: s.URL, Body: e, Secret: key})
	switch {
	case err != nil:
		return provider.Result{}, err
	case accepted(resp):
		return provider.Result{}, nil
	case resp.Status == http.StatusBadRequest && namesRoutingKey.Match(resp.Body):
		return provider.Result{}, resp.Failure(provider.Credential)
	}
	return provider.Result{}, resp.Failure(resp.Reason())
}

// accepted tells PagerDuty's success from any other 2xx, such as a proxy's sign-in
// page. A relay that speaks the Events API may answer 202 and give no status.
func accepted(resp *provider.Response) bool {
	var answer struct {
		Status string `json:"status"`
	}
	err := json.Unmarshal(resp.Body, &answer)
	if answer.Status != "" {
		return resp.OK() && answer.Status == "success"
	}
	return resp.Status == http.StatusAccepted && (err == nil || len(bytes.TrimSpace(resp.Body)) == 0)
}

// Address depends on the routing key alone, which leads to one service through any host.
func (s *Sender) Address() (provider.Address, error) { return s.RoutingKey.SoleAddress("pagerduty") }

// Disconnect implements provider.Sender.
func (s *Sender) Disconnect() { s.Client.Disconnect() }
