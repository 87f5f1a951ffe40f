package web

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/intake/gate"
	"github.com/alertgate/alertgate/receiver"
)

// An alert costs far more than its text, so a body holds no more of them than
// Alertmanager, whose shortest takes over minAlertBytes, could have fitted in.
const (
	minAlertBytes    = 160
	alertsAlwaysFine = 1000
)

type webhookReply struct {
	Incidents []gate.Verdict     `json:"incidents"`
	Invalid   []receiver.Invalid `json:"invalid"`
}

func (s *server) webhook(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	reply, refused := withBody(s, w, r, func(body []byte) (webhookReply, *refusal) { return s.ingest(r, body) })
	if refused != nil {
		s.refuseWebhook(w, r, refused, start)
		return
	}
	replyJSON(w, http.StatusOK, reply)
	s.webhooks.observe(http.StatusOK, time.Since(start))
}

// refuseWebhook logs the cause, since Alertmanager logs the status alone.
func (s *server) refuseWebhook(w http.ResponseWriter, r *http.Request, refused *refusal, start time.Time) {
	s.Logger.Warn("Refused a webhook", "status", refused.status, "cause", refused.cause, "from", r.RemoteAddr)
	refused.reply(w)
	s.webhooks.observe(refused.status, time.Since(start))
}

func (s *server) ingest(r *http.Request, body []byte) (webhookReply, *refusal) {
	payload, err := receiver.Decode(body)
	if errors.Is(err, receiver.ErrTooManyAlerts) {
		return webhookReply{}, &refusal{http.StatusRequestEntityTooLarge, err.Error()}
	} else if err != nil {
		return webhookReply{}, &refusal{http.StatusBadRequest, err.Error()}
	}
	if most := max(s.Engine.Rules.Config().Limits.MaxBodyBytes/minAlertBytes, alertsAlwaysFine); int64(len(payload.Alerts)) > most {
		return webhookReply{}, &refusal{
			http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the body has %d alerts, and limits.max_body_bytes allows for %d", len(payload.Alerts), most),
		}
	}
	if len(payload.Invalid) > 0 {
		s.Logger.Warn("Skipped invalid alerts", "count", len(payload.Invalid), "cause", payload.Invalid[0].Reason, "from", r.RemoteAddr)
	}
	verdicts, err := s.Engine.Gate.Ingest(r.Context(), &payload)
	if err != nil {
		return webhookReply{}, &refusal{http.StatusServiceUnavailable, err.Error()}
	}
	if s.Record != nil {
		s.Record(body)
	}
	return webhookReply{Incidents: verdicts, Invalid: append([]receiver.Invalid{}, payload.Invalid...)}, nil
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
		http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden,
		http.StatusRequestEntityTooLarge, http.StatusServiceUnavailable,
	} {
		m.requests[status] = requests.WithLabelValues(strconv.Itoa(status))
	}
	return m
}

func (m webhookMetrics) observe(status int, took time.Duration) {
	m.requests[status].Inc()
	m.duration.Observe(took.Seconds())
}
