package heartbeat

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/config/inforce"
)

const pingSent, pingFailed, pingWithheld = "sent", "failed", "withheld"

type metrics struct {
	pings   *prometheus.CounterVec
	refused prometheus.Counter
}

func newMetrics(reg prometheus.Registerer) *metrics {
	with := promauto.With(reg)
	return &metrics{
		pings: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_heartbeat_pings_total",
			Help: "Pings to ping_url: sent, failed, or withheld because a destination is failing.",
		}, []string{"heartbeat", "result"}),
		refused: with.NewCounter(prometheus.CounterOpts{
			Name: "alertgate_heartbeat_refused_total",
			Help: "Times that a new source was not watched, because there are too many.",
		}),
	}
}

// addSeries creates the series at zero, so that increase() sees the first event.
func (m *metrics) addSeries(r *inforce.Rules) {
	for i := range r.Config.Heartbeats {
		if h := &r.Config.Heartbeats[i]; h.PingURL.IsSet() {
			for _, result := range []string{pingSent, pingFailed, pingWithheld} {
				m.pings.WithLabelValues(h.Name, result)
			}
		}
	}
}

var (
	sourcesDesc = prometheus.NewDesc("alertgate_heartbeat_sources",
		"Sources that are watched. Every replica reports the same.", []string{"heartbeat"}, nil)
	missingDesc = prometheus.NewDesc("alertgate_heartbeat_missing_sources",
		"Sources that are missing.", []string{"heartbeat"}, nil)
)

// sourcesCollector reports what was last read. Without the store its series are absent.
type sourcesCollector struct{ *Monitor }

func (sourcesCollector) Describe(out chan<- *prometheus.Desc) {
	out <- sourcesDesc
	out <- missingDesc
}

func (c sourcesCollector) Collect(out chan<- prometheus.Metric) {
	if !c.listening.Load() {
		return
	}
	watched, missing := map[string]float64{}, map[string]float64{}
	for _, s := range c.known.Load().Sources {
		if !s.forgotten() {
			watched[s.Heartbeat]++
		}
		if s.missing() {
			missing[s.Heartbeat]++
		}
	}
	heartbeats := c.rules.Config().Heartbeats
	for i := range heartbeats {
		name := heartbeats[i].Name
		if heartbeats[i].BuiltIn && watched[name] == 0 {
			continue // nobody asked for it, so it is no fault that it has no source
		}
		out <- prometheus.MustNewConstMetric(sourcesDesc, prometheus.GaugeValue, watched[name], name)
		out <- prometheus.MustNewConstMetric(missingDesc, prometheus.GaugeValue, missing[name], name)
	}
}
