// Package webhook delivers alertgate's own JSON, or Alertmanager's, to any HTTP endpoint.
package webhook

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

// format is whose JSON is sent.
type format string

const (
	ownFormat          format = "alertgate"
	alertmanagerFormat format = "alertmanager"
)

type settings struct {
	URL    strictyaml.Secret
	Format format
}

// Read reads the keys under webhook.
func Read(b *strictyaml.Block) destination.Provider {
	return settings{
		URL:    b.RequiredSecret("url", strictyaml.CheckHTTPURL),
		Format: strictyaml.Choice(b.Get("format"), ownFormat, ownFormat, alertmanagerFormat),
	}
}

func (s settings) Traits() notification.Traits {
	if s.Format == alertmanagerFormat {
		return notification.Traits{}
	}
	return notification.Traits{Shows: maxAlerts}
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
	if n.Kind == notification.Refresh || s.Format == alertmanagerFormat && (n.Kind == notification.Acknowledge || goesOn(n)) {
		return destination.Result{Skipped: true}, nil
	}
	url, err := destination.ReadSecret(s.URL)
	if err != nil {
		return destination.Result{}, err
	}
	request := destination.Request{URL: url, Header: http.Header{"Idempotency-Key": {idempotencyKey(n)}}}
	if s.Format == alertmanagerFormat {
		request.Body = newAlertmanagerBody(n)
	} else {
		request.Body = newBody(n, s.Renderer.Render(n))
	}
	resp, err := s.Post(ctx, request)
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

const (
	formatVersion = 1

	maxAlerts      = 100
	maxAlertsBytes = 256 << 10
	maxTextBytes   = 2500
)

// body is public interface, described in docs/api-and-commands.md. Within a
// version, fields may be added but never changed.
type body struct {
	Version          int               `json:"version"`
	ID               string            `json:"id"`
	Kind             string            `json:"kind"`
	At               time.Time         `json:"at"`
	Destination      string            `json:"destination"`
	Key              string            `json:"key"`
	Fingerprint      string            `json:"fingerprint"`
	Fields           map[string]string `json:"fields"`
	Severity         routing.Severity  `json:"severity,omitempty"`
	PreviousSeverity routing.Severity  `json:"previous_severity,omitempty"`
	Ending           string            `json:"ending,omitempty"`
	Since            time.Time         `json:"since,omitzero"`
	Title            string            `json:"title"`
	Text             string            `json:"text"`
	Note             string            `json:"note,omitempty"`
	Links            map[string]string `json:"links"`
	Firing           int               `json:"firing"`
	Overflow         bool              `json:"overflow,omitempty"`
	Alerts           []alert           `json:"alerts"`
	OmittedAlerts    int               `json:"omitted_alerts"`

	Storm            message.StormCount `json:"storm,omitzero"`
	StormWidth       string             `json:"storm_width,omitempty"`
	Cause            cause              `json:"cause,omitzero"`
	SpreadFrom       int                `json:"spread_from,omitempty"`
	FlapWaitSeconds  float64            `json:"flap_wait_seconds,omitempty"`
	MissingHeartbeat string             `json:"missing_heartbeat,omitempty"`

	Acknowledged message.Acknowledged `json:"acknowledged,omitzero"`
}

type alert struct {
	Status       string            `json:"status"`
	Severity     routing.Severity  `json:"severity,omitempty"`
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"starts_at,omitzero"`
	EndsAt       time.Time         `json:"ends_at,omitzero"`
	GeneratorURL string            `json:"generator_url,omitempty"`
	Muted        bool              `json:"muted,omitempty"`
	New          bool              `json:"new,omitempty"`
	Incident     folded            `json:"incident,omitzero"`
}

// cause is the incident that a storm probably comes from.
type cause struct {
	Fingerprint  string   `json:"fingerprint"`
	Rule         string   `json:"rule"`
	Destinations []string `json:"destinations"`
}

func causeOf(c notification.Cause) cause {
	if c.Fingerprint == "" && c.Rule == "" {
		return cause{}
	}
	return cause{string(c.Fingerprint), message.Line(c.Rule, maxTextBytes), append([]string{}, c.Destinations...)}
}

// folded is an incident in a storm.
type folded struct {
	Fingerprint string              `json:"fingerprint"`
	Rule        string              `json:"rule"`
	Scope       string              `json:"scope"`
	Recovering  bool                `json:"recovering,omitempty"`
	Left        bool                `json:"left,omitempty"`
	Joined      []map[string]string `json:"joined,omitempty"`
}

func newBody(n notification.Notification, m message.Message) body {
	b := body{
		Version:          formatVersion,
		ID:               n.ID,
		Kind:             n.Kind.String(),
		At:               n.At.UTC(),
		Destination:      n.Destination,
		Key:              n.Key,
		Fingerprint:      string(n.Fingerprint),
		Fields:           message.Pairs(message.Fields(n)),
		Severity:         n.Severity,
		PreviousSeverity: message.EscalatedFrom(n),
		Ending:           n.Ending.String(),
		Since:            n.Since.UTC(),
		Title:            m.Title,
		Text:             m.Text,
		Note:             message.Line(n.Note, maxTextBytes),
		Links:            map[string]string{},
		Firing:           m.Firing,
		Overflow:         n.Overflow,
		Alerts:           []alert{},
		Storm:            message.CountStorm(n),
		StormWidth:       message.Line(n.Width, maxTextBytes),
		Cause:            causeOf(n.Cause),
		SpreadFrom:       n.SpreadFrom,
		FlapWaitSeconds:  n.FlapWait.Seconds(),
		MissingHeartbeat: message.Line(n.MissingHeartbeat, maxTextBytes),
		Acknowledged:     message.AcknowledgedOf(n.Acknowledged),
	}
	for _, l := range m.Links {
		b.Links[strings.ToLower(l.Label)] = l.URL
	}
	if !n.Plain {
		b.Alerts = firstAlerts(n.Alerts)
	}
	b.OmittedAlerts = notification.Count(n.Alerts) - len(b.Alerts)
	return b
}

// firstAlerts returns as many as the limits allow.
func firstAlerts(views []notification.Alert) []alert {
	alerts, size := []alert{}, 0
	for _, v := range views[:min(len(views), maxAlerts)] {
		a := alert{
			Status:       message.Status(v.Firing()),
			Severity:     v.Severity,
			Labels:       message.Pairs(v.Labels),
			Annotations:  message.Pairs(v.Annotations),
			StartsAt:     v.StartsAt.UTC(),
			EndsAt:       v.EndsAt.UTC(),
			GeneratorURL: message.Line(v.GeneratorURL, maxTextBytes),
			Muted:        v.Muted,
			New:          v.New,
			Incident: folded{
				Fingerprint: string(v.Folded.Fingerprint), Rule: message.Line(v.Folded.Rule, maxTextBytes), Scope: message.Line(v.Folded.Scope, maxTextBytes),
				Recovering: v.Folded.Recovering, Left: v.Folded.Left,
			},
		}
		for _, labels := range v.Joined {
			a.Incident.Joined = append(a.Incident.Joined, message.Pairs(labels))
		}
		encoded, err := destination.Encode(a)
		if size += len(encoded); err != nil || size > maxAlertsBytes {
			break
		}
		alerts = append(alerts, a)
	}
	return alerts
}
