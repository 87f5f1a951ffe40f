// Package pagerduty delivers through PagerDuty's Events API v2, and polls its REST API.
package pagerduty

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

const defaultURL = "https://events.pagerduty.com/v2/enqueue"

type settings struct {
	RoutingKey strictyaml.Secret
	URL        string
	polling    polling
	takeOver   bool
	templates  []destination.Template
	// place is that of the key when the config was read, or empty if it could not be.
	place string
}

// detailPrefix starts the names of the templates under details.
const detailPrefix = "details."

// Read reads the keys under pagerduty.
func Read(b *strictyaml.Block) destination.Provider {
	s := settings{RoutingKey: b.RequiredSecret("routing_key", nil), URL: b.Get("url").HTTPURL(defaultURL)}
	s.polling = readPolling(b, s.URL)
	s.takeOver = b.Get("take_over").Boolean()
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
		e = trigger(n, s.Renderer.Render(n))
	}
	e.RoutingKey, e.DedupKey = key, n.Key

	resp, err := s.Post(ctx, destination.Request{URL: s.URL, Body: e, Secret: key})
	switch {
	case err != nil:
		return destination.Result{}, err
	case accepted(resp):
		return destination.Result{}, nil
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

// Address depends on the routing key alone, which leads to one service through any host.
func (s settings) Address() (destination.Address, error) {
	return destination.SoleAddress("pagerduty", s.RoutingKey)
}

const (
	maxSummaryBytes = 1024
	maxSourceBytes  = 255
	clientName      = "alertgate"
)

type event struct {
	RoutingKey string   `json:"routing_key"`
	Action     string   `json:"event_action"`
	DedupKey   string   `json:"dedup_key"`
	Payload    *payload `json:"payload,omitempty"`
	Client     string   `json:"client,omitempty"`
	Links      []link   `json:"links,omitempty"`
}

type payload struct {
	Summary   string           `json:"summary"`
	Source    string           `json:"source"`
	Severity  routing.Severity `json:"severity"`
	Timestamp time.Time        `json:"timestamp,omitzero"`
	Class     string           `json:"class,omitempty"`
	Component string           `json:"component,omitempty"`
	Group     string           `json:"group,omitempty"`
	Details   details          `json:"custom_details,omitempty"`
}

// details stays under PagerDuty's 512 KB through the limits of message.Message.
// Its values are text, a count or a set of labels.
type details map[string]any

// newDetails lets the destination's own details replace alertgate's, but only add to a storm's text.
func newDetails(n notification.Notification, m message.Message) details {
	d := details{"firing": m.Firing}
	for name, text := range map[string]string{"text": m.Text, "fingerprint": string(n.Fingerprint)} {
		if text != "" {
			d[name] = text
		}
	}
	for name, set := range map[string]map[string]string{"labels": m.Labels, "annotations": m.Annotations} {
		if len(set) > 0 {
			d[name] = set
		}
	}
	for name, text := range m.Values {
		if key, ok := strings.CutPrefix(name, detailPrefix); ok {
			if key == "text" && n.StormSize > 0 {
				text = m.Text + "\n" + text
			}
			d[key] = text
		}
	}
	return d
}

type link struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

// placeLabels say where a problem is, the most precise first.
var placeLabels = []string{"instance", "pod", "node", "host", "hostname", "service", "app", "job", "namespace", "cluster"}

// source names the affected system. An unfamiliar label keeps its name, without which its value may mean nothing.
func source(shared map[string]string) string {
	for _, name := range placeLabels {
		if place := message.Line(shared[name], maxSourceBytes); place != "" {
			return place
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		if name != "alertname" && name != "severity" && !slices.Contains(placeLabels, name) && shared[name] != "" {
			return message.Line(name+"="+shared[name], maxSourceBytes)
		}
	}
	return clientName
}

func trigger(n notification.Notification, m message.Message) event {
	p := &payload{Summary: m.Title, Source: clientName, Severity: cmp.Or(n.Severity, routing.Error)}
	if n.Kind == notification.Notice {
		// A phone shows the summary only, and a notice is all in its note.
		p.Summary += " " + n.Note
	}
	p.Summary = message.Line(p.Summary, maxSummaryBytes)
	e := event{Action: "trigger", Payload: p}
	if n.Plain {
		return e
	}

	value := func(name string) string { return message.Line(m.Values[name], maxSourceBytes) }
	p.Source = cmp.Or(value("source"), source(m.Labels))
	p.Timestamp = n.Since.UTC()
	p.Class = cmp.Or(value("class"), message.Line(m.Labels["alertname"], maxSourceBytes))
	p.Component, p.Group = value("component"), value("group")
	p.Details = newDetails(n, m)
	e.Client = clientName
	for _, l := range m.Links {
		e.Links = append(e.Links, link{Href: l.URL, Text: l.Label})
	}
	return e
}
