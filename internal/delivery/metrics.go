package delivery

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/destination"
	"github.com/alertgate/alertgate/internal/notification"
)

// Metrics may be shared by several dispatchers.
type Metrics struct {
	deliveries *prometheus.CounterVec
	failures   *prometheus.CounterVec
	requests   *prometheus.HistogramVec
	delays     *prometheus.HistogramVec
}

// NewMetrics registers the metrics.
func NewMetrics(reg prometheus.Registerer) *Metrics {
	with := promauto.With(reg)
	return &Metrics{
		deliveries: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_deliveries_total",
			Help: "Notifications that a destination accepted.",
		}, []string{"destination", "kind"}),
		failures: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_delivery_failures_total",
			Help: "Attempts at delivery that failed.",
		}, []string{"destination", "reason"}),
		requests: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "alertgate_delivery_attempt_duration_seconds",
			Help:    "Time taken by one attempt at delivery, successful or not.",
			Buckets: []float64{.01, .05, .1, .25, .5, 1, 2.5, 5, 10},
		}, []string{"destination"}),
		delays: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "alertgate_delivery_delay_seconds",
			Help:    "Time from deciding on a notification to its delivery, with pacing and retries.",
			Buckets: []float64{.025, .1, .5, 1, 5, 15, 60, 300, 1800},
		}, []string{"destination"}),
	}
}

// add creates a destination's series at zero, so that increase() sees the first event.
func (m *Metrics) add(name string) {
	for kind := notification.Open; kind <= notification.Notice; kind++ {
		m.deliveries.WithLabelValues(name, kind.String())
	}
	for _, reason := range destination.Reasons {
		m.failures.WithLabelValues(name, string(reason))
	}
	m.requests.WithLabelValues(name)
	m.delays.WithLabelValues(name)
}

func (m *Metrics) delivered(n notification.Notification, took, delay time.Duration) {
	m.deliveries.WithLabelValues(n.Destination, n.Kind.String()).Inc()
	m.requests.WithLabelValues(n.Destination).Observe(took.Seconds())
	m.delays.WithLabelValues(n.Destination).Observe(delay.Seconds())
}

func (m *Metrics) failed(n notification.Notification, took time.Duration, reason destination.Reason) {
	m.failures.WithLabelValues(n.Destination, string(reason)).Inc()
	m.requests.WithLabelValues(n.Destination).Observe(took.Seconds())
}
