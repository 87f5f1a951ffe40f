// Package console is the log destination.
package console

import (
	"context"
	"log/slog"
	"strings"

	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/message"
	"github.com/alertgate/alertgate/internal/notification"
)

const maxTextBytes = 2000

// Sender is the provider.Sender that writes to alertgate's own log.
type Sender struct {
	Logger   *slog.Logger
	Renderer *message.Renderer
}

// Send writes one line at level info.
func (s *Sender) Send(ctx context.Context, n notification.Notification) (provider.Result, error) {
	if n.Kind == notification.Refresh {
		return provider.Result{Skipped: true}, nil
	}
	m := s.Renderer.Render(n)
	attrs := []slog.Attr{
		slog.String("destination", n.Destination),
		slog.String("kind", n.Kind.String()),
		slog.String("fingerprint", string(n.Fingerprint)),
		slog.String("severity", n.Severity.String()),
		slog.Int("firing", message.CountFiring(n)),
		slog.String("title", m.Title),
		slog.String("text", message.Line(strings.ReplaceAll(m.Text, "\n", " | "), maxTextBytes)),
	}
	if n.Kind == notification.Close {
		attrs = append(attrs, slog.String("ending", n.Ending.String()))
	}
	s.Logger.LogAttrs(ctx, slog.LevelInfo, "Notification", attrs...)
	return provider.Result{}, nil
}

// Address is the same for every log destination.
func (*Sender) Address() (provider.Address, error) {
	hash := provider.Hash("log")
	return provider.Address{Place: hash, Quota: hash}, nil
}

// Disconnect has nothing to close.
func (*Sender) Disconnect() {}
