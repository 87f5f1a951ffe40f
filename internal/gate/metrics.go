package gate

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/receiver"
)

type metrics struct {
	hygieneMetrics
	firing, resolved, invalid, truncated, outages prometheus.Counter

	decisions     map[incident.Decision]prometheus.Counter
	notifications *prometheus.CounterVec
	losses        *prometheus.CounterVec
}

func newMetrics(reg prometheus.Registerer, g *Gate) *metrics {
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
		hygieneMetrics: newHygieneMetrics(with),
		firing:         alerts.WithLabelValues("firing"),
		resolved:       alerts.WithLabelValues("resolved"),
		invalid:        alerts.WithLabelValues("invalid"),
		truncated: with.NewCounter(prometheus.CounterOpts{
			Name: "alertgate_alerts_truncated_total",
			Help: "Alerts that the sender left out of its bodies because of max_alerts.",
		}),
		outages: with.NewCounter(prometheus.CounterOpts{
			Name: "alertgate_store_outages_total",
			Help: "Times that this replica fell back on its journal.",
		}),
		decisions: map[incident.Decision]prometheus.Counter{},
		notifications: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_notifications_total",
			Help: "Notifications decided on, by a webhook or a timer.",
		}, []string{"destination", "kind"}),
		losses: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_losses_total",
			Help: "Notifications given up, incidents left open at a destination that can no longer be reached, and damaged records.",
		}, []string{"destination", "kind"}),
	}
	for _, decision := range incident.Decisions {
		m.decisions[decision] = decisions.WithLabelValues(string(decision))
	}
	m.losses.WithLabelValues("", string(incident.Unreadable))
	if reg != nil {
		reg.MustRegister(stockCollector{g})
		registerState(with, g)
	}
	return m
}

func registerState(with promauto.Factory, g *Gate) {
	gauge := func(name, help string, value func() float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	gauge("alertgate_store_up", "Whether this replica is working from the store, not from its journal.",
		func() float64 { return oneIf(g.StoreUp()) })
	gauge("alertgate_fingerprint_fields_mismatch", "Whether the configured fields are ignored, because their version has others in the store.",
		func() float64 {
			r := g.rules.Load()
			return oneIf(r.scheme != r.config.Scheme)
		})
	gauge("alertgate_fingerprint_draining_versions", "Other fingerprint versions that still have active incidents.",
		func() float64 { return float64(len(g.rules.Load().draining)) })
	gauge("alertgate_newer_records", "Incidents lately met in the store that only a newer release can read. They run from the journal.",
		func() float64 { return float64(g.Ledger.CountNewer()) })
	if g.journal == nil {
		return
	}
	gauge("alertgate_journal_incidents", "Incidents in the journal, which the store has yet to take over.",
		func() float64 { return float64(g.journal.Len()) })
	gauge("alertgate_journal_bytes", "Size of the records in the journal.", func() float64 {
		bytes, _ := g.journal.Usage()
		return float64(bytes)
	})
	gauge("alertgate_journal_unsaved_bytes", "Size of what the journal holds in memory alone, for lack of room on disk.", func() float64 {
		_, unsaved := g.journal.Usage()
		return float64(unsaved)
	})
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// addDestination creates its series at zero, so that increase() sees the first event.
func (m *metrics) addDestination(name string) {
	for _, kind := range []notification.Kind{notification.Open, notification.Escalate, notification.Remind, notification.Close, notification.Notice} {
		m.notifications.WithLabelValues(name, kind.String())
	}
	m.losses.WithLabelValues(name, string(incident.GivenUp))
	m.losses.WithLabelValues(name, string(incident.Orphaned))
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

// report counts what a commit decided, and logs what needs a person.
func (g *Gate) report(change *ledger.Change) {
	for i := range change.Steps {
		for _, queued := range change.Steps[i].Queued {
			g.metrics.notifications.WithLabelValues(queued.Destination, queued.Kind.String()).Inc()
			g.noise.notified()
		}
		if tag := change.Steps[i].DroppedAs; tag != "" {
			g.metrics.drops.WithLabelValues(tag).Inc()
		}
		if change.Steps[i].Flagged {
			g.metrics.flagged.Inc()
		}
		for _, loss := range change.Steps[i].Losses {
			g.metrics.losses.WithLabelValues(loss.Destination, string(loss.Kind)).Inc()
			if change.Steps[i].Deleted {
				continue // evictions come at the rate of the junk that causes them
			}
			g.logger.Error("A destination is left misinformed", "kind", string(loss.Kind), "destination", loss.Destination,
				"fingerprint", change.Incident.Fingerprint, "key", loss.Key, "detail", loss.Detail)
		}
	}
}
