// Package own makes the events of the alerts that alertgate raises itself.
package own

import (
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// Identity returns that of a rule's incident for one subject. No configuration changes it.
func Identity(rule, subject string) fingerprint.Identity {
	return config.OwnScheme.Explain(model.LabelSet{model.AlertNameLabel: model.LabelValue(rule), "scope_id": model.LabelValue(subject)})
}

// Alert returns an alert whose level and targets are given, and not the routes'.
func Alert(cfg *config.Config, a *receiver.Alert, level routing.Severity, targets []routing.Target) members.Alert {
	alert := members.NewAlert(a, "", cfg.Router)
	alert.Level, alert.Targets = level, targets
	return alert
}

// Op fires or resolves an alert in its incident. Replicas may all do so, and make one incident.
func Op(identity fingerprint.Identity, alert members.Alert) ledger.Op {
	return ledger.Op{Fingerprint: identity.Fingerprint, Event: incident.Alerts{
		Alerts: []members.Alert{alert},
		Fields: func() []fingerprint.Value { return identity.Fields },
	}}
}
