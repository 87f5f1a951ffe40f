package firstseen

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/inforce"
)

// metrics take their labels from the configuration, never from alerts.
type metrics struct {
	firstSeen, repeats, unrecorded, evictions *prometheus.CounterVec
}

func newMetrics(with promauto.Factory) metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return metrics{
		firstSeen:  counter("alertgate_first_seen_total", "Signatures seen for the first time in their window.", "kind"),
		repeats:    counter("alertgate_first_seen_repeats_total", "Sightings of a known signature.", "kind"),
		unrecorded: counter("alertgate_first_seen_unrecorded_total", "Sightings that could not be recorded, and notified nobody.", "kind", "reason"),
		evictions:  counter("alertgate_first_seen_evictions_total", "Entries removed early to stay within max_entries.", "kind"),
	}
}

// addKinds creates their series at zero, or increase() would miss the first sighting.
func (m *metrics) addKinds(r *inforce.Rules) {
	for _, kind := range r.Config.Hygiene.Kinds {
		m.firstSeen.WithLabelValues(kind.Name)
		m.repeats.WithLabelValues(kind.Name)
		m.evictions.WithLabelValues(kind.Name)
		m.unrecorded.WithLabelValues(kind.Name, string(StoreUnavailable))
		m.unrecorded.WithLabelValues(kind.Name, string(RegistryFull))
	}
}

func (m *metrics) sighted(kind string, answer Sighting) {
	switch {
	case answer.First:
		m.firstSeen.WithLabelValues(kind).Inc()
	case answer.Unrecorded != "":
		m.unrecorded.WithLabelValues(kind, string(answer.Unrecorded)).Inc()
	default:
		m.repeats.WithLabelValues(kind).Inc()
	}
}
