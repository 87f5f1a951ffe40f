package demo

import (
	"context"
	"encoding/json"
	"html"
	"io"
	"net"
	"net/http"
	"regexp"
	"time"
)

// leadingEmoji is a code that Slack would draw, and a terminal would not.
var leadingEmoji = regexp.MustCompile(`^:\w+: `)

// notification is what the pager or the chat was sent.
type notification struct {
	destination, kind, title string
}

// inbox stands in for PagerDuty and Slack on loopback. The review would count nothing that is sent to a log.
type inbox struct {
	server   http.Server
	url      string
	received chan notification
}

func openInbox(ctx context.Context) (*inbox, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	in := &inbox{url: "http://" + listener.Addr().String(), received: make(chan notification, 64)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /pager", in.page)
	mux.HandleFunc("POST /chat", in.post)
	in.server.Handler, in.server.ReadHeaderTimeout = mux, 10*time.Second
	go func() { _ = in.server.Serve(listener) }() // if it fails, a scene runs out of patience
	return in, nil
}

func (in *inbox) close() error { return in.server.Close() }

func (in *inbox) page(w http.ResponseWriter, r *http.Request) {
	var event struct {
		Action  string `json:"event_action"`
		Payload struct{ Summary string }
	}
	if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	in.keep(notification{"pager", event.Action, event.Payload.Summary})
	w.WriteHeader(http.StatusAccepted)
}

func (in *inbox) post(w http.ResponseWriter, r *http.Request) {
	var message struct{ Text string }
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	in.keep(notification{"chat", "post", html.UnescapeString(leadingEmoji.ReplaceAllString(message.Text, ""))})
	_, _ = io.WriteString(w, "ok")
}

func (in *inbox) keep(n notification) {
	select {
	case in.received <- n:
	default: // the scenes are over, and nobody reads on
	}
}
