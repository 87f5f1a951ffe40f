package gate

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/hygiene"
)

// hygieneMetrics take their labels from the configuration, never from alerts.
type hygieneMetrics struct {
	firstSeen, repeats, unrecorded, evictions, drops *prometheus.CounterVec

	flagged         prometheus.Counter
	canary, tooFine prometheus.Gauge
}

func newHygieneMetrics(with promauto.Factory) hygieneMetrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return hygieneMetrics{
		firstSeen:  counter("alertgate_first_seen_total", "Signatures seen for the first time in their window.", "kind"),
		repeats:    counter("alertgate_first_seen_repeats_total", "Sightings of a known signature.", "kind"),
		unrecorded: counter("alertgate_first_seen_unrecorded_total", "Sightings that could not be recorded, and notified nobody.", "kind", "reason"),
		evictions:  counter("alertgate_first_seen_evictions_total", "Entries removed early to stay within max_entries.", "kind"),
		drops:      counter("alertgate_drops_total", "Payloads that had alerts dropped, once for each fingerprint.", "tag"),
		flagged:    counter("alertgate_audit_flags_total", "Incidents flagged for coming back too often.").WithLabelValues(),
		canary:     with.NewGauge(prometheus.GaugeOpts{Name: "alertgate_canary_tripped", Help: "Whether the flood canary is tripped."}),
		tooFine: with.NewGauge(prometheus.GaugeOpts{
			Name: "alertgate_too_fine_rules",
			Help: "Alerting rules that minted too many fingerprints in the last hour. /api/v1/stats names them.",
		}),
	}
}

// addRules creates their series at zero, or increase() would miss the first sighting.
func (m *hygieneMetrics) addRules(rules *hygiene.Rules) {
	for _, kind := range rules.Kinds {
		m.firstSeen.WithLabelValues(kind.Name)
		m.repeats.WithLabelValues(kind.Name)
		m.evictions.WithLabelValues(kind.Name)
		m.unrecorded.WithLabelValues(kind.Name, string(StoreUnavailable))
		m.unrecorded.WithLabelValues(kind.Name, string(RegistryFull))
	}
	for _, rule := range rules.Drops {
		m.drops.WithLabelValues(rule.Tag)
	}
}

func (m *hygieneMetrics) sighted(kind string, answer Sighting) {
	switch {
	case answer.First:
		m.firstSeen.WithLabelValues(kind).Inc()
	case answer.Unrecorded != "":
		m.unrecorded.WithLabelValues(kind, string(answer.Unrecorded)).Inc()
	default:
		m.repeats.WithLabelValues(kind).Inc()
	}
}
