package slackclicks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/output/message"
)

const (
	// Slack warns about 10 seconds before it ends a connection.
	lingerAfterWarning = 15 * time.Second
	maxReasonBytes     = 100
)

var (
	errRefresh = errors.New("a new connection was asked for")
	errSilent  = errors.New("the connection has gone silent")
)

// frame is what Slack sends over a connection.
type frame struct {
	Type       string          `json:"type"`
	Reason     string          `json:"reason"`
	EnvelopeID string          `json:"envelope_id"`
	Payload    json.RawMessage `json:"payload"`
	// Connection comes with a hello.
	Connection struct {
		AppID string `json:"app_id"`
	} `json:"connection_info"`
}

type receipt struct {
	EnvelopeID string `json:"envelope_id"`
}

// serve makes one connection, and returns why it ended. It calls warn if Slack announces that.
func (s *socket) serve(ctx context.Context, from source, warn func(error)) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	silence := s.receiver.timing.silence
	watchdog := time.AfterFunc(silence, func() { end(errSilent) })
	defer watchdog.Stop()
	heard := func() { watchdog.Reset(silence) }

	conn, err := s.dial(ctx, from, heard)
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxPayloadBytes)
	go ping(ctx, conn, silence/3)

	for greeted := false; ; {
		_, data, err := conn.Read(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
		heard()
		var f frame
		if json.Unmarshal(data, &f) != nil {
			s.receiver.count(refused)
			continue
		}
		switch {
		case f.Type == "hello" && !greeted:
			greeted = true
			s.appID.Store(&f.Connection.AppID)
			s.open.Add(1)
			defer s.open.Add(-1)
			s.receiver.opts.Logger.Info("Connected to Slack by Socket Mode", "destination", from.destination.Name)
		case f.Type == "disconnect" && (f.Reason == "warning" || f.Reason == "refresh_requested"):
			warn(errRefresh)
			time.AfterFunc(lingerAfterWarning, func() { end(errRefresh) })
		case f.Type == "disconnect":
			return fmt.Errorf("ended by Slack: %s", message.Line(f.Reason, maxReasonBytes))
		case f.EnvelopeID != "":
			if err := s.answer(ctx, conn, f); err != nil {
				return err
			}
		}
	}
}

// answer sends no receipt for a click that was not taken, so that Slack shows the person an error.
func (s *socket) answer(ctx context.Context, conn *websocket.Conn, f frame) error {
	if f.Type == "interactive" {
		if err := s.receiver.take(f.Payload, s.sourcesOfApp()); err != nil {
			s.receiver.opts.Logger.Warn("A click in Slack was not taken", "err", err)
			return nil
		}
	}
	return wsjson.Write(ctx, conn, receipt{f.EnvelopeID})
}

// dial uses the proxy and TLS settings of http_config, and none of its credentials.
func (s *socket) dial(ctx context.Context, from source, heard func()) (*websocket.Conn, error) {
	address, err := from.SocketURL(ctx, from.client, s.token)
	if err != nil {
		return nil, err
	}
	settings := commoncfg.HTTPClientConfig{TLSConfig: from.destination.HTTP.TLSConfig, ProxyConfig: from.destination.HTTP.ProxyConfig}
	client, err := commoncfg.NewClientFromConfig(settings, from.destination.Name, commoncfg.WithKeepAlivesDisabled())
	if err != nil {
		return nil, fmt.Errorf("http_config: %w", err)
	}
	conn, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{ //nolint:bodyclose // the library closes it
		HTTPClient:     client,
		OnPingReceived: func(context.Context, []byte) bool { heard(); return true },
		OnPongReceived: func(context.Context, []byte) { heard() },
	})
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err // the address is a secret
	}
	return conn, err
}

// ping keeps a live connection from being silent, however seldom Slack pings.
func ping(ctx context.Context, conn *websocket.Conn, every time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
			if conn.Ping(ctx) != nil {
				return
			}
		}
	}
}
