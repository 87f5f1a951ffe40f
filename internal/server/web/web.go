// Package web is alertgate's HTTP interface.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/intake/follow"
	"github.com/alertgate/alertgate/internal/intake/slackclicks"
	"github.com/alertgate/alertgate/internal/server/engine"
)

// Options configures the handler.
type Options struct {
	// PollHealth tells how the polling of a destination goes. It may be nil.
	PollHealth func(ctx context.Context, destination string) (follow.Health, error)
	// SocketHealth tells how a destination's Socket Mode connection is. It may be nil.
	SocketHealth func(destination string) slackclicks.Health

	Engine   *engine.Engine
	Registry *prometheus.Registry
	Logger   *slog.Logger
	// Ready is false while the process is stopping.
	Ready func() bool
	// Reload is nil unless reloading over HTTP is allowed.
	Reload func(context.Context) error
	// Record, if not nil, is shown each accepted webhook. It must not block, nor keep body.
	Record func(body []byte)
	// SlackActions takes Slack's clicks, and checks their signature. It may be nil.
	SlackActions http.Handler
	// Authenticated reports whether the server has checked a request's password or
	// client certificate already. It may be nil.
	Authenticated func(*http.Request) bool
	// ExternalURL is where people reach alertgate. Explained messages link to it,
	// and its host is served without auth.
	ExternalURL string
	// RoutePrefix is a path under which every route is served as well.
	RoutePrefix string
}

type server struct {
	Options
	webhooks webhookMetrics
	origins  http.CrossOriginProtection
	inflight atomic.Int64 // bytes of the bodies being handled
	decoded  *memoryBudget

	warnedOfMisdirection sync.Once
}

type route struct {
	pattern string
	needs   right
	handle  http.HandlerFunc
}

const webhookPattern = "POST /webhook"

func (s *server) routes() []route {
	return []route{
		{webhookPattern, send, s.webhook},
		{"GET /api/v1/incidents", read, s.listIncidents},
		{"GET /api/v1/incidents/{fingerprint}", read, s.getIncident},
		{"POST /api/v1/incidents/{fingerprint}/close", respond, s.act(incident.Close)},
		{"POST /api/v1/incidents/{fingerprint}/resend", respond, s.act(incident.Resend)},
		{"POST /api/v1/incidents/{fingerprint}/acknowledge", respond, s.act(incident.Acknowledge)},
		{"POST /api/v1/incidents/{fingerprint}/snooze", respond, s.act(incident.Snooze)},
		{"POST /api/v1/incidents/{fingerprint}/unacknowledge", respond, s.act(incident.Unacknowledge)},
		{"POST /api/v1/incidents/{fingerprint}/note", respond, s.addNote},
		{"DELETE /api/v1/incidents/{fingerprint}/losses", administer, s.dismissLosses},
		{"POST /api/v1/explain", read, s.explain},
		{"GET /api/v1/heartbeats", read, s.listHeartbeats},
		{"GET /api/v1/report", read, s.report},
		{"GET /api/v1/stats", read, s.stats},
		{"POST /api/v1/first-seen/{kind}", send, s.sight},
		{"GET /api/v1/first-seen/{kind}", read, s.listSightings},
		{"DELETE /api/v1/first-seen/{kind}/{signature}", administer, s.deleteSighting},
		{"GET /api/v1/drops", read, s.listDrops},
		{"DELETE /api/v1/drops/{fingerprint}", administer, s.deleteFrom(incident.Drops)},
		{"GET /api/v1/audits", read, s.listAudits},
		{"DELETE /api/v1/audits/{fingerprint}", administer, s.deleteFrom(incident.Audits)},
		{"GET /debug/pprof/", administer, pprof.Index},
		{"GET /debug/pprof/profile", administer, pprof.Profile},
		{"POST /-/reload", administer, s.reload},
		{"POST /slack/actions", public, cmp.Or(s.SlackActions, http.NotFoundHandler()).ServeHTTP},
		{"POST /api/v1/alerts", public, s.misdirected},
		{"POST /api/v2/alerts", public, s.misdirected},

		{"GET /{$}", read, s.servePage("incidents", "./")},
		{"GET /incidents/{fingerprint}", read, s.servePage("incident", "../")},
		{"GET /noise", read, s.servePage("noise", "./")},
		{"GET /review", read, s.servePage("review", "./")},
		{"GET /hygiene", read, s.servePage("hygiene", "./")},
		{"GET /heartbeats", read, s.servePage("heartbeats", "./")},
		{"GET /explain", read, s.servePage("explain", "./")},
		{"GET /ui/{file...}", public, serveAsset},

		{"GET /metrics", public, promhttp.HandlerFor(s.Registry, promhttp.HandlerOpts{}).ServeHTTP},
		{"GET /-/healthy", public, healthy},
		{"GET /-/ready", public, s.ready},
	}
}

// New returns the handler of every route.
func New(opts Options) http.Handler {
	s := &server{Options: opts, decoded: newMemoryBudget(), webhooks: newWebhookMetrics(opts.Registry)}
	s.trustOwnOrigin()
	mux := http.NewServeMux()
	for _, route := range s.routes() {
		mux.HandleFunc(route.pattern, s.guarded(route))
		if !strings.HasSuffix(route.pattern, "/") && !strings.HasSuffix(route.pattern, "{$}") && !strings.HasSuffix(route.pattern, "...}") {
			mux.HandleFunc(route.pattern+"/{$}", dropSlash)
		}
	}
	return alsoUnder(opts.RoutePrefix, mux)
}

func (s *server) guarded(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		switch refused := s.admit(r, route.needs); {
		case refused == nil:
			route.handle(w, r)
		case route.pattern == webhookPattern:
			s.refuseWebhook(w, r, refused, start)
		default:
			refused.reply(w)
		}
	}
}

func healthy(w http.ResponseWriter, _ *http.Request) { replyText(w, http.StatusOK, "Healthy.") }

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

// refusal is a request that is not served, and why.
type refusal struct {
	status int
	cause  string
}

func (r *refusal) reply(w http.ResponseWriter) {
	if r.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="alertgate", charset="UTF-8"`) // a browser then asks for the token
	}
	replyError(w, r.status, r.cause)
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
