package engine

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// decided counts what commits decide, whichever part caused them. Its labels come
// from the configuration, never from alerts.
type decided struct {
	notifications, losses, drops *prometheus.CounterVec
	flagged                      prometheus.Counter
	logger                       *slog.Logger
}

func newDecided(with promauto.Factory, logger *slog.Logger) *decided {
	return &decided{
		notifications: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_notifications_total",
			Help: "Notifications decided on, by a webhook or a timer.",
		}, []string{"destination", "kind"}),
		losses: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_losses_total",
			Help: "Notifications given up, incidents left open at a destination that can no longer be reached, and damaged records.",
		}, []string{"destination", "kind"}),
		drops: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_drops_total",
			Help: "Payloads that had alerts dropped, once for each fingerprint.",
		}, []string{"tag"}),
		flagged: with.NewCounter(prometheus.CounterOpts{Name: "alertgate_audit_flags_total", Help: "Incidents flagged for coming back too often."}),
		logger:  logger,
	}
}

// addSeries creates the series at zero, so that increase() sees the first event.
func (m *decided) addSeries(r *inforce.Rules) {
	m.losses.WithLabelValues("", string(incident.Unreadable))
	for name := range r.Env.Destinations {
		for _, kind := range []notification.Kind{notification.Open, notification.Escalate, notification.Remind, notification.Close, notification.Notice, notification.Acknowledge} {
			m.notifications.WithLabelValues(name, kind.String())
		}
		m.losses.WithLabelValues(name, string(incident.GivenUp))
		m.losses.WithLabelValues(name, string(incident.Orphaned))
	}
	for _, rule := range r.Config.Hygiene.Drops {
		m.drops.WithLabelValues(rule.Tag)
	}
}

// report counts what a commit decided, and logs what needs a person.
func (m *decided) report(change *ledger.Change) {
	for i := range change.Steps {
		for _, queued := range change.Steps[i].Queued {
			m.notifications.WithLabelValues(queued.Destination, queued.Kind.String()).Inc()
		}
		if tag := change.Steps[i].DroppedAs; tag != "" {
			m.drops.WithLabelValues(tag).Inc()
		}
		if change.Steps[i].Flagged {
			m.flagged.Inc()
		}
		for _, loss := range change.Steps[i].Losses {
			m.losses.WithLabelValues(loss.Destination, string(loss.Kind)).Inc()
			if change.Steps[i].Deleted {
				continue // evictions come at the rate of the junk that causes them
			}
			m.logger.Error("A destination is left misinformed", "kind", string(loss.Kind), "destination", loss.Destination,
				"fingerprint", change.Incident.Fingerprint, "key", loss.Key, "detail", loss.Detail)
		}
	}
}
