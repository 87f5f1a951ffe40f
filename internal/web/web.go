// Package web is alertgate's HTTP interface.
package web

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/alertgate/alertgate/internal/gate"
)

// Options configures the handler.
type Options struct {
	Gate     *gate.Gate
	Registry *prometheus.Registry
	Logger   *slog.Logger
	// Ready is false while the process is stopping.
	Ready func() bool
	// Reload is nil unless reloading over HTTP is allowed.
	Reload func(context.Context) error
}

type server struct {
	Options
	webhooks webhookMetrics
}

// New returns the handler of every route.
func New(opts Options) http.Handler {
	s := &server{Options: opts, webhooks: newWebhookMetrics(opts.Registry)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /webhook", s.webhook)
	mux.HandleFunc("GET /api/v1/incidents", s.listIncidents)
	mux.HandleFunc("GET /api/v1/incidents/{fingerprint}", s.getIncident)
	mux.HandleFunc("POST /-/reload", s.reload)

	mux.Handle("GET /metrics", promhttp.HandlerFor(opts.Registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /-/healthy", func(w http.ResponseWriter, _ *http.Request) { replyText(w, http.StatusOK, "Healthy.") })
	mux.HandleFunc("GET /-/ready", s.ready)
	return mux
}

func (s *server) ready(w http.ResponseWriter, _ *http.Request) {
	if s.Ready() {
		replyText(w, http.StatusOK, "Ready.")
	} else {
		replyText(w, http.StatusServiceUnavailable, "Stopping.")
	}
}

func (s *server) reload(w http.ResponseWriter, r *http.Request) {
	if s.Reload == nil {
		replyText(w, http.StatusForbidden, "Reloading over HTTP needs --web.enable-lifecycle. SIGHUP always works.")
	} else if err := s.Reload(r.Context()); err != nil {
		replyText(w, http.StatusInternalServerError, "The old configuration stays in force:\n"+err.Error())
	} else {
		replyText(w, http.StatusOK, "Reloaded.")
	}
}

// A reply that cannot be written has nobody left to be reported to.

func replyText(w http.ResponseWriter, status int, text string) {
	begin(w, status, "text/plain; charset=utf-8")
	_, _ = fmt.Fprintln(w, text)
}

func replyJSON[T any](w http.ResponseWriter, status int, body T) {
	begin(w, status, "application/json")
	_ = json.NewEncoder(w).Encode(body)
}

type errorReply struct {
	Error string `json:"error"`
}

func replyError(w http.ResponseWriter, status int, cause string) {
	replyJSON(w, status, errorReply{cause})
}

// replyUnavailable answers trouble on our side. It is never 429 or another
// 4xx, which Alertmanager would not retry.
func replyUnavailable(w http.ResponseWriter, err error) {
	replyError(w, http.StatusServiceUnavailable, err.Error())
}

func begin(w http.ResponseWriter, status int, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
}
