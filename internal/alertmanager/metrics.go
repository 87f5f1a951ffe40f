package alertmanager

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const peerLabel = "alertmanager"

// result is how the poll of one peer went.
type result string

const (
	resultOK       result = "ok"
	resultStarting result = "starting"
	resultFailed   result = "failed"
)

type metrics struct {
	polls       *prometheus.CounterVec
	lastSuccess *prometheus.GaugeVec
}

func newMetrics(reg prometheus.Registerer) metrics {
	return metrics{
		polls: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_alertmanager_polls_total",
			Help: "Polls of an Alertmanager. One that is starting has answered, but has not been up for min_uptime.",
		}, []string{peerLabel, "result"}),
		lastSuccess: promauto.With(reg).NewGaugeVec(prometheus.GaugeOpts{
			Name: "alertgate_alertmanager_last_success_timestamp_seconds",
			Help: "When an Alertmanager last answered a poll, or 0.",
		}, []string{peerLabel}),
	}
}

// follow drops the series of peers that are gone, and creates the others at zero.
func (m metrics) follow(old, plan *Plan) {
	names := plan.peerNames()
	for _, name := range old.peerNames() {
		if !slices.Contains(names, name) {
			m.polls.DeletePartialMatch(prometheus.Labels{peerLabel: name})
			m.lastSuccess.DeleteLabelValues(name)
		}
	}
	for _, name := range names {
		m.lastSuccess.WithLabelValues(name)
		for _, r := range []result{resultOK, resultStarting, resultFailed} {
			m.polls.WithLabelValues(name, string(r))
		}
	}
}

func (m metrics) observe(p peer, r result) {
	m.polls.WithLabelValues(p.name, string(r)).Inc()
	if r != resultFailed {
		m.lastSuccess.WithLabelValues(p.name).SetToCurrentTime()
	}
}

func (p *Plan) peerNames() []string {
	var names []string
	for _, c := range p.clusters {
		for _, peer := range c.peers {
			names = append(names, peer.name)
		}
	}
	return names
}
