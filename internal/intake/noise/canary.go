package noise

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/intake/own"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

var canaryLabels = model.LabelSet{model.AlertNameLabel: notification.FloodCanary, "service": "alertgate"}

var canaryIdentity = config.OwnScheme.Explain(canaryLabels)

// judgeFlood names the noisiest rules only for a flood or if asked to, since
// adding up the rules is most of its cost.
func (m *Monitor) judgeFlood(ctx context.Context, canary *hygiene.Canary, nameRules bool) (*hygiene.Flood, error) {
	if canary == nil {
		return nil, nil
	}
	slots, err := m.flood.read(ctx, floodWidth(canary), floodSlots, m.now())
	if err != nil {
		return nil, err
	}
	var totals hygiene.Tally
	for _, t := range slots {
		totals.Passed, totals.Suppressed = totals.Passed+t.Passed, totals.Suppressed+t.Suppressed
	}
	flood := canary.Judge(&totals)
	if flood.Tripped || nameRules {
		flood = canary.Judge(sum(slots))
	}
	return &flood, nil
}

// tendCanary keeps the canary's own incident firing for as long as the flood
// lasts. Every replica does, and the lifecycle makes one incident of that.
func (m *Monitor) tendCanary(ctx context.Context) error {
	cfg := m.rules.Config()
	canary := cfg.Hygiene.Canary
	flood, err := m.judgeFlood(ctx, canary, false)
	if err != nil {
		return err
	}
	if m.flooded.Store(flood != nil && flood.Tripped); m.flooded.Load() {
		m.tripped.Set(1)
	} else {
		m.tripped.Set(0)
	}
	if canary == nil {
		return nil // an incident that is left expires, since nobody can say that the flood is over
	}

	current, err := m.stores.Ledger.Read(ctx, ledger.Lookup{Fingerprint: canaryIdentity.Fingerprint})
	if err != nil {
		return err
	}
	// Its figures are renewed only now and then, since each time edits a message.
	firing, fresh := current[0].Firing() > 0, m.now().Sub(current[0].HeardAt) < canary.Window/10
	if flood.Tripped == firing && (fresh || !firing) {
		return nil
	}
	_, err = m.stores.Ledger.Apply(ctx, own.Op(canaryIdentity, canaryAlert(cfg, flood)))
	return err
}

func canaryAlert(cfg *config.Config, flood *hygiene.Flood) members.Alert {
	canary := cfg.Hygiene.Canary
	rules := make([]string, len(flood.Noisiest))
	for i, r := range flood.Noisiest {
		rules[i] = fmt.Sprintf("%s (%d)", r.Rule, r.Count)
	}
	alert := &receiver.Alert{
		Resolved: !flood.Tripped,
		Labels:   canaryLabels.Merge(model.LabelSet{cfg.Router.SeverityLabel(): model.LabelValue(routing.Warning.String())}),
		Annotations: model.LabelSet{
			"summary": "A flood of alerts is being suppressed",
			"description": model.LabelValue(fmt.Sprintf("In the last %s, %d were suppressed and %d passed. The noisiest rules: %s.",
				model.Duration(canary.Window), flood.Suppressed, flood.Passed, strings.Join(rules, ", "))),
		},
	}

	// The window already smooths the signal, so little is added to it.
	policy := routing.DefaultPolicy()
	policy.MaxResolveAfter = 0
	policy.MaxHold, policy.ResolveAfter, policy.StaleAfter = 0, (canary.Window / 10).Truncate(time.Millisecond), max(canary.Window, time.Minute)
	var targets []routing.Target
	for _, name := range canary.Destinations {
		targets = append(targets, routing.Target{Destination: name, Policy: policy})
	}
	return own.Alert(cfg, alert, routing.Warning, targets)
}
