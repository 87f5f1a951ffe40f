// Package log is the log destination.
package log

import (
	"context"
	"log/slog"
	"strings"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
)

const maxTextBytes = 2000

type settings struct{ standsFor destination.Role }

// Read takes stands_for.
func Read(b *strictyaml.Block) destination.Provider {
	return settings{strictyaml.Choice(b.Get("stands_for"), "", destination.PagerDuty, destination.SlackBot, destination.SlackWebhook)}
}

func (s settings) Traits() notification.Traits {
	traits := notification.Traits{Feed: true, Shows: notification.Listed}
	switch s.standsFor {
	case destination.PagerDuty:
		traits.Medium = notification.Pager
	case destination.SlackBot, destination.SlackWebhook:
		traits.Medium, traits.Threads = notification.Chat, s.standsFor == destination.SlackBot
	}
	return traits
}

func (settings) DefaultRateLimit() destination.RateLimit { return destination.RateLimit{} }
func (settings) Markup() *message.Markup                 { return message.PlainText }
func (settings) UsesHTTP() bool                          { return false }
func (settings) Warnings(destination.Use) []string       { return nil }

func (s settings) NewSender(t destination.Tools) destination.Sender { return &sender{s, t} }

type sender struct {
	settings
	destination.Tools
}

// Send writes one line at level info.
func (s *sender) Send(ctx context.Context, n notification.Notification) (destination.Result, error) {
	if n.Kind == notification.Refresh {
		return destination.Result{Skipped: true}, nil
	}
	m := s.Renderer.Render(n)
	attrs := []slog.Attr{
		slog.String("destination", n.Destination),
		slog.String("kind", n.Kind.String()),
		slog.String("fingerprint", string(n.Fingerprint)),
		slog.String("severity", n.Severity.String()),
		slog.Int("firing", m.Firing),
		slog.String("title", m.Title),
		slog.String("text", message.Line(strings.ReplaceAll(m.Text, "\n", " | "), maxTextBytes)),
	}
	if n.Kind == notification.Close {
		attrs = append(attrs, slog.String("ending", n.Ending.String()))
	}
	if n.StormSize > 0 {
		attrs = append(attrs, slog.Int("storm_size", n.StormSize))
	}
	if n.SpreadFrom > 0 {
		attrs = append(attrs, slog.Int("spread_from", n.SpreadFrom))
	}
	if n.FlapWait > 0 {
		attrs = append(attrs, slog.Float64("flap_wait_seconds", n.FlapWait.Seconds()))
	}
	if n.MissingHeartbeat != "" {
		attrs = append(attrs, slog.String("missing_heartbeat", message.Line(n.MissingHeartbeat, maxTextBytes)))
	}
	if ack := message.AcknowledgedOf(n.Acknowledged); !ack.At.IsZero() {
		attrs = append(attrs, slog.String("acknowledged_by", ack.By), slog.Time("acknowledged_until", ack.Until))
	}
	s.Logger.LogAttrs(ctx, slog.LevelInfo, "Notification", attrs...)
	return destination.Result{}, nil
}

// Address is the same for every log destination.
func (settings) Address() (destination.Address, error) {
	hash := destination.Hash("log")
	return destination.Address{Place: hash, Quota: hash}, nil
}
