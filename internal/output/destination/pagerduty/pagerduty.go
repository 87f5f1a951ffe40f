// Package pagerduty delivers through PagerDuty's Events API, v2 or v1, and polls its REST API.
package pagerduty

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
)

const (
	eventsHost = "https://events.pagerduty.com"
	pathV2     = "/v2/enqueue"
	pathV1     = "/generic/2010-04-15/create_event.json"
)

type settings struct {
	// RoutingKey is the service_key if v1 is set.
	RoutingKey strictyaml.Secret
	v1         bool
	severity   severityRule
	URL        string
	polling    polling
	takeOver   bool
	templates  []destination.Template
	// place is that of the key when the config was read, or empty if it could not be.
	place string
}

// Read reads the keys under pagerduty.
func Read(b *strictyaml.Block) destination.Provider {
	s := readEventsAPI(b)
	s.polling = readPolling(b, s.URL)
	s.takeOver = b.Get("take_over").Boolean()
	severity := b.Get(severityKey)
	if s.severity = readSeverity(severity); s.severity.templated {
		s.templates = append(s.templates, destination.Template{Name: severityKey, At: severity})
	}
	if s.v1 && s.severity != (severityRule{}) {
		severity.Warnf("only shows among the details, since events with a service_key have no severity; use a routing_key, or remove this")
	}
	for _, key := range []string{"source", "class", "component", "group"} {
		if v := b.Get(key); v.Present() {
			s.templates = append(s.templates, destination.Template{Name: key, At: v})
		}
	}
	details := b.Get("details").Block()
	for _, key := range details.Keys {
		s.templates = append(s.templates, destination.Template{Name: detailPrefix + key, At: details.Get(key)})
	}
	address, _ := s.Address() // an unreadable file has had its warning
	s.place = address.Place
	return s
}

// readEventsAPI reads the key, whose name chooses the version, and the address.
func readEventsAPI(b *strictyaml.Block) (s settings) {
	var routingKey, serviceKey strictyaml.Secret
	clean := b.Cleanly(func() { routingKey, serviceKey = b.Secret("routing_key", nil), b.Secret("service_key", nil) })
	if clean && routingKey.IsSet() == serviceKey.IsSet() {
		b.Errorf("needs exactly one of routing_key (Events API v2) and service_key (v1), or its _file twin")
	}
	url := b.Get("url")
	if !serviceKey.IsSet() {
		return settings{RoutingKey: routingKey, URL: url.HTTPURL(eventsHost + pathV2)}
	}
	s = settings{RoutingKey: serviceKey, v1: true, URL: url.HTTPURL(eventsHost + pathV1)}
	if strings.HasSuffix(strings.TrimRight(s.URL, "/"), pathV2) {
		url.Errorf("is an address of Events API v2, which refuses events with a service_key; give that destination a url that ends in %s", pathV1)
	}
	return s
}

func (s settings) Templates() []destination.Template { return s.templates }

// sameKeyAs reads no file, since it is asked of every pair of destinations.
func (s settings) sameKeyAs(other settings) bool {
	return s.place != "" && s.place == other.place || s.RoutingKey.IsSet() && s.RoutingKey == other.RoutingKey
}

func (s settings) Warnings(use destination.Use) (warnings []string) {
	if use.EscalatesByUpdate {
		warnings = append(warnings, fmt.Sprintf("with escalation: update, a rise in severity wakes nobody if the PagerDuty incident is acknowledged or its service has no severity-based urgency; remove it, or set escalation: wake on %q, to page anew", use.Name))
	}
	if s.polling.token.IsSet() && s.place != "" {
		if token, err := destination.SoleAddress("pagerduty", s.polling.token); err == nil && token.Place == s.place {
			warnings = append(warnings, fmt.Sprintf("the api_token of %q is its routing key, which the REST API refuses; create a read-only API access key", use.Name))
		}
	}
	for _, earlier := range slices.Backward(use.Earlier) {
		if other, ok := earlier.Provider.(settings); ok && s.sameKeyAs(other) {
			return append(warnings, fmt.Sprintf("%q has the same routing key as %q, so either can resolve the other's PagerDuty incidents; use one destination for each key", use.Name, earlier.Name))
		}
	}
	return warnings
}

func (s settings) Traits() notification.Traits {
	return notification.Traits{
		Shows:  notification.Listed,
		Medium: notification.Pager, Keyed: true, Unordered: true, LimitsTriggers: true, TakesOver: s.takeOver,
		PollInterval: s.polling.interval, RepageAfter: s.polling.repageAfter, ConfirmAfter: s.polling.confirmAfter,
	}
}

func (settings) DefaultRateLimit() destination.RateLimit {
	return destination.RateLimit{PerMinute: 100, Burst: 20}
}
func (settings) Markup() *message.Markup { return message.PlainText }
func (settings) UsesHTTP() bool          { return true }

func (s settings) NewSender(t destination.Tools) destination.Sender { return &sender{s, t} }

type sender struct {
	settings
	destination.Tools
}

// PagerDuty answers 400 to a bad key as well as to a bad event.
var namesRoutingKey = regexp.MustCompile(`(?i)(routing|integration|service)[ _]key`)

// Send resolves n.Key for a Close, acknowledges it for an Acknowledge, and otherwise triggers it.
func (s *sender) Send(ctx context.Context, n notification.Notification) (destination.Result, error) {
	if n.Kind == notification.Refresh {
		return destination.Result{Skipped: true}, nil
	}
	key, err := destination.ReadSecret(s.RoutingKey)
	if err != nil {
		return destination.Result{}, err
	}
	var e event
	switch n.Kind {
	case notification.Close:
		e.Action = "resolve"
	case notification.Acknowledge:
		e.Action = "acknowledge"
	default:
		e = s.trigger(n)
	}
	e.RoutingKey, e.DedupKey = key, n.Key

	request := destination.Request{URL: s.URL, Body: e, Secret: key}
	if s.v1 {
		request.Body = e.v1()
	}
	resp, err := s.Post(ctx, request)
	switch {
	case err != nil:
		return destination.Result{}, err
	case accepted(resp):
		return destination.Result{}, nil
	case resp.Status == http.StatusForbidden && s.v1:
		return destination.Result{}, resp.Failure(destination.RateLimited)
	case resp.Status == http.StatusBadRequest && namesRoutingKey.Match(resp.Body):
		return destination.Result{}, resp.Failure(destination.Credential)
	}
	return destination.Result{}, resp.Failure(resp.Reason())
}

// accepted tells PagerDuty's success from any other 2xx, such as a proxy's sign-in
// page. A relay that speaks the Events API may answer 202 and give no status.
func accepted(resp *destination.Response) bool {
	var answer struct {
		Status string `json:"status"`
	}
	err := json.Unmarshal(resp.Body, &answer)
	if answer.Status != "" {
		return resp.OK() && answer.Status == "success"
	}
	return resp.Status == http.StatusAccepted && (err == nil || len(bytes.TrimSpace(resp.Body)) == 0)
}

// Address depends on the key alone, which leads to one service through any host and either version.
func (s settings) Address() (destination.Address, error) {
	return destination.SoleAddress("pagerduty", s.RoutingKey)
}
