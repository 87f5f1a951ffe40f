package web

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/gate"
	"github.com/alertgate/alertgate/receiver"
)

const maxPooledBodyBytes = 1 << 20

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

type webhookReply struct {
	Incidents []gate.Verdict     `json:"incidents"`
	Invalid   []receiver.Invalid `json:"invalid"`
}

// refusal is a request that is not served, and why.
type refusal struct {
	status int
	cause  string
}

func (s *server) webhook(w http.ResponseWriter, r *http.Request) {
	start, status := time.Now(), http.StatusOK
	if reply, refused := s.ingest(w, r); refused == nil {
		replyJSON(w, status, reply)
	} else {
		// Alertmanager logs the status alone.
		s.Logger.Warn("Refused a webhook", "status", refused.status, "cause", refused.cause, "from", r.RemoteAddr)
		status = refused.status
		replyError(w, status, refused.cause)
	}
	s.webhooks.observe(status, time.Since(start))
}

func (s *server) ingest(w http.ResponseWriter, r *http.Request) (webhookReply, *refusal) {
	body := bodies.Get().(*bytes.Buffer)
	defer func() {
		if body.Reset(); body.Cap() <= maxPooledBodyBytes {
			bodies.Put(body)
		}
	}()
	if refused := s.readBody(w, r, body); refused != nil {
		return webhookReply{}, refused
	}
	payload, err := receiver.Decode(body.Bytes())
	if err != nil {
		return webhookReply{}, &refusal{http.StatusBadRequest, err.Error()}
	}
	if len(payload.Invalid) > 0 {
		s.Logger.Warn("Skipped invalid alerts", "count", len(payload.Invalid), "cause", payload.Invalid[0].Reason, "from", r.RemoteAddr)
	}
	verdicts, err := s.Gate.Ingest(r.Context(), &payload)
	if err != nil {
		return webhookReply{}, &refusal{http.StatusServiceUnavailable, err.Error()}
	}
	return webhookReply{Incidents: verdicts, Invalid: append([]receiver.Invalid{}, payload.Invalid...)}, nil
}

func (s *server) readBody(w http.ResponseWriter, r *http.Request, body *bytes.Buffer) *refusal {
	limit := s.Gate.Config().Limits.MaxBodyBytes
	tooLarge := func() *refusal {
		return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over limits.max_body_bytes (%d)", limit)}
	}
	if r.ContentLength > limit {
		return tooLarge()
	}
	body.Grow(int(r.ContentLength) + bytes.MinRead)
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge()
	} else if err != nil {
		return &refusal{http.StatusServiceUnavailable, "the body did not arrive whole: " + err.Error()}
	}
	return nil
}

type webhookMetrics struct {
	requests map[int]prometheus.Counter
	duration prometheus.Observer
}

func newWebhookMetrics(reg prometheus.Registerer) webhookMetrics {
	requests := promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
		Name: "alertgate_webhook_requests_total",
		Help: "Webhooks answered, by status.",
	}, []string{"code"})
	m := webhookMetrics{
		requests: map[int]prometheus.Counter{},
		duration: promauto.With(reg).NewHistogram(prometheus.HistogramOpts{
			Name:    "alertgate_webhook_duration_seconds",
			Help:    "Time taken to answer a webhook.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .1, .5, 2.5, 10},
		}),
	}
	for _, status := range []int{
		http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized, http.StatusRequestEntityTooLarge, http.StatusServiceUnavailable,
	} {
		m.requests[status] = requests.WithLabelValues(strconv.Itoa(status))
	}
	return m
}

func (m webhookMetrics) observe(status int, took time.Duration) {
	m.requests[status].Inc()
	m.duration.Observe(took.Seconds())
}
