package fake

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	// SlackAppToken opens Socket Mode connections. A token that begins with it is another of the same app.
	SlackAppToken = "xapp-1-not-a-real-token"
	// SlackTicket is in the address of each of them.
	SlackTicket = "not-a-real-ticket"

	receiptDeadline = 3 * time.Second
)

// socketMode is guarded by the Server's lock.
type socketMode struct {
	url     string
	limit   int
	tickets map[string]bool // each opens one connection
	open    []*slackSocket
	sent    map[string]time.Time // by envelope
}

type slackSocket struct {
	*websocket.Conn
	frozen atomic.Bool
}

func (s *Slack) startSockets(t testing.TB) {
	server := httptest.NewServer(http.HandlerFunc(s.serveSocket))
	s.sockets = socketMode{url: "ws" + strings.TrimPrefix(server.URL, "http"), limit: 10, tickets: map[string]bool{}, sent: map[string]time.Time{}}
	t.Cleanup(func() {
		server.Close()
		s.DropSockets()
	})
}

func (s *Slack) openConnection(header http.Header) reply {
	if !strings.HasPrefix(header.Get("Authorization"), "Bearer "+SlackAppToken) {
		return s.refuse("invalid_auth", apiError("invalid_auth"))
	}
	ticket := fmt.Sprint(SlackTicket, len(s.sockets.tickets))
	s.sockets.tickets[ticket] = true
	return jsonReply(http.StatusOK, map[string]any{"ok": true, "url": s.sockets.url + "/link/?ticket=" + ticket})
}

func (s *Slack) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, ctx := &slackSocket{}, r.Context()
	var err error
	answersPings := func(context.Context, []byte) bool { return !socket.frozen.Load() }
	if socket.Conn, err = websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: answersPings}); err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	admitted := false
	s.update(func() {
		switch ticket := r.URL.Query().Get("ticket"); {
		case !s.sockets.tickets[ticket]:
			s.broken = append(s.broken, "a socket's address is unknown, or used twice")
		case len(s.sockets.open) >= s.sockets.limit:
			s.state.SocketsRefused++
			_ = wsjson.Write(ctx, socket.Conn, map[string]string{"type": "disconnect", "reason": "too_many_websockets"})
		default:
			s.sockets.tickets[ticket], s.sockets.open, admitted = false, append(s.sockets.open, socket), true
			s.state.Hellos++
			s.state.Sockets++
			_ = wsjson.Write(ctx, socket.Conn, map[string]any{"type": "hello", "num_connections": len(s.sockets.open), "connection_info": map[string]string{"app_id": "A0"}})
		}
	})
	if !admitted {
		return
	}
	defer s.update(func() {
		s.sockets.open = slices.DeleteFunc(s.sockets.open, func(other *slackSocket) bool { return other == socket })
		s.state.Sockets--
	})
	for {
		var receipt struct {
			ID string `json:"envelope_id"`
		}
		if wsjson.Read(ctx, socket.Conn, &receipt) != nil {
			return
		}
		s.update(func() {
			if time.Since(s.sockets.sent[receipt.ID]) > receiptDeadline {
				s.broken = append(s.broken, "an envelope is unknown, or acknowledged late")
			}
			s.state.Receipts++
		})
	}
}

// Deliver sends the click over the oldest connection: Slack may choose any.
func (s *Slack) Deliver(t testing.TB, c Click) {
	t.Helper()
	s.update(func() {
		if len(s.sockets.open) == 0 {
			t.Fatal("no Socket Mode connection is open")
		}
		id := fmt.Sprint("e", len(s.sockets.sent))
		s.sockets.sent[id] = time.Now()
		envelope := map[string]any{"type": "interactive", "envelope_id": id, "accepts_response_payload": false, "payload": json.RawMessage(c)}
		if err := wsjson.Write(t.Context(), s.sockets.open[0].Conn, envelope); err != nil {
			t.Fatal(err)
		}
	})
}

func (s *Slack) eachSocket(do func(*slackSocket)) {
	var open []*slackSocket
	s.update(func() { open = slices.Clone(s.sockets.open) })
	for _, socket := range open {
		do(socket)
	}
}

// Disconnect announces the end of each connection, with a reason such as "warning". They stay open.
func (s *Slack) Disconnect(reason string) {
	s.eachSocket(func(socket *slackSocket) {
		_ = wsjson.Write(context.Background(), socket.Conn, map[string]string{"type": "disconnect", "reason": reason})
	})
}

// DropSockets cuts the connections with no warning.
func (s *Slack) DropSockets() { s.eachSocket(func(socket *slackSocket) { _ = socket.CloseNow() }) }

// FreezeSockets leaves the connections open, but they answer no more pings.
func (s *Slack) FreezeSockets() {
	s.eachSocket(func(socket *slackSocket) { socket.frozen.Store(true) })
}

// LimitSockets sets how many connections may be open before too_many_websockets. It is 10 at first.
func (s *Slack) LimitSockets(limit int) { s.update(func() { s.sockets.limit = limit }) }
