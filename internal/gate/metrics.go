package gate

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/receiver"
)

type metrics struct {
	firing, resolved, invalid, truncated prometheus.Counter

	decisions map[incident.Decision]prometheus.Counter
}

func newMetrics(reg prometheus.Registerer) *metrics {
	with := promauto.With(reg)
	alerts := with.NewCounterVec(prometheus.CounterOpts{
		Name: "alertgate_alerts_received_total",
		Help: "Alerts in webhook bodies.",
	}, []string{"status"})
	decisions := with.NewCounterVec(prometheus.CounterOpts{
		Name: "alertgate_decisions_total",
		Help: "Answers to webhooks, one for each fingerprint in a body.",
	}, []string{"decision"})
	m := &metrics{
		firing:   alerts.WithLabelValues("firing"),
		resolved: alerts.WithLabelValues("resolved"),
		invalid:  alerts.WithLabelValues("invalid"),
		truncated: with.NewCounter(prometheus.CounterOpts{
			Name: "alertgate_alerts_truncated_total",
			Help: "Alerts that the sender left out of its bodies because of max_alerts.",
		}),
		decisions: map[incident.Decision]prometheus.Counter{},
	}
	for _, decision := range incident.Decisions {
		m.decisions[decision] = decisions.WithLabelValues(string(decision))
	}
	return m
}

func (m *metrics) received(payload *receiver.Payload) {
	resolved := 0
	for i := range payload.Alerts {
		if payload.Alerts[i].Resolved {
			resolved++
		}
	}
	m.firing.Add(float64(len(payload.Alerts) - resolved))
	m.resolved.Add(float64(resolved))
	m.invalid.Add(float64(len(payload.Invalid)))
	m.truncated.Add(float64(max(payload.Truncated, 0)))
}
