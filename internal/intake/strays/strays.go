// Package strays raises UnknownReceiver for a critical that pages nobody because no
// route names its receiver. The incident is all the state that replicas share: it is
// fired with each such webhook, and ended when the firing alerts are routed anew.
package strays

import (
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/intake/own"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

const (
	// MaxIncidents is how many receivers a replica gives an incident each. The rest share one.
	MaxIncidents = 20
	forgetAfter  = 24 * time.Hour
)

// Watcher is safe for concurrent use.
type Watcher struct {
	now     func() time.Time
	logger  *slog.Logger
	counter prometheus.Counter

	mu      sync.Mutex
	heardAt map[string]time.Time // of the receivers that have an incident of their own
}

// New returns a Watcher.
func New(now func() time.Time, logger *slog.Logger, reg prometheus.Registerer) *Watcher {
	return &Watcher{now: now, logger: logger, heardAt: map[string]time.Time{}, counter: promauto.With(reg).NewCounter(prometheus.CounterOpts{
		Name: "alertgate_unknown_receiver_alerts_total",
		Help: "Firing criticals that reached no pager, because no route names their receiver.",
	})}
}

// Check returns the event that raises the alarm, if a receiver's alerts call for it.
func (w *Watcher) Check(cfg *config.Config, name string, alerts []members.Alert) []ledger.Op {
	if !cfg.LacksReceiver(name) {
		return nil
	}
	strays := 0
	for i := range alerts {
		if a := &alerts[i]; !a.Resolved && !a.Untracked && cfg.Strays(name, a.Labels) {
			strays++
		}
	}
	if strays == 0 {
		return nil
	}
	w.counter.Add(float64(strays))
	w.logger.Error("Critical alerts reached no pager, because no route names their receiver; add it to a route's receivers", "receiver", name, "alerts", strays)

	alert := &receiver.Alert{
		Labels: model.LabelSet{
			model.AlertNameLabel: notification.UnknownReceiver, notification.ReceiverLabel: model.LabelValue(name),
			cfg.Router.SeverityLabel(): model.LabelValue(routing.Critical.String()),
		},
		Annotations: model.LabelSet{
			"summary": model.LabelValue(fmt.Sprintf("Critical alerts from the receiver %s are paging nobody", name)),
			"description": model.LabelValue(fmt.Sprintf("No route in alertgate names this receiver of Alertmanager, and the root route has no pager. "+
				"Tell its team now: their alerts are on alertgate's page. Then add a route with receivers: [%q] and their destinations, and reload. "+
				"That sends them what still fires, and resolves this.", name)),
		},
	}
	identity := own.Identity(notification.UnknownReceiver, w.subjectOf(cfg, name))
	return []ledger.Op{own.Op(identity, own.Alert(cfg, alert, routing.Critical, cfg.UnknownReceiverTargets(alert.Labels)))}
}

// subjectOf is empty for the incident that receivers share.
func (w *Watcher) subjectOf(cfg *config.Config, name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.now()
	maps.DeleteFunc(w.heardAt, func(other string, at time.Time) bool { return now.Sub(at) > forgetAfter || !cfg.LacksReceiver(other) })
	if _, known := w.heardAt[name]; !known && len(w.heardAt) >= MaxIncidents {
		return ""
	}
	w.heardAt[name] = now
	return name
}
