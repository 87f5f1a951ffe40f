package heartbeat

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/receiver"
)

const (
	alertName  = "HeartbeatMissing"
	timeLayout = "2006-01-02 15:04:05 UTC"
)

// The default fields never change, so neither does the fingerprint of a source.
var scheme = config.Default().Scheme

func identityOf(name incident.BeatSource) fingerprint.Identity {
	return scheme.Explain(model.LabelSet{model.AlertNameLabel: alertName, "scope_id": model.LabelValue(name)})
}

// FingerprintOf returns that of the incident which a source is while it is missing.
func FingerprintOf(name incident.BeatSource) fingerprint.Fingerprint {
	return identityOf(name).Fingerprint
}

// refireEvery keeps a missing source's incident from going stale.
func refireEvery(h *config.Heartbeat) time.Duration {
	return max(min(h.Targets[0].Policy.StaleAfter/4, 5*time.Minute), Interval)
}

// tell fires and resolves the incidents that are due, and then records that it has.
// Replicas may do so twice, and the lifecycle makes one incident of that.
func (m *Monitor) tell(ctx context.Context) error {
	cfg, now, sources := m.rules.Config(), m.now(), m.known.Load().Sources
	var ops []ledger.Op
	told := map[incident.BeatSource]source{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		s := sources[name]
		h := s.configured(cfg.Heartbeats)
		if at := s.tellAt(h, now); at.IsZero() || at.After(now) || s.missing() && h == nil {
			continue
		}
		identity := identityOf(name)
		told[name] = s
		ops = append(ops, ledger.Op{Fingerprint: identity.Fingerprint, Event: incident.Alerts{
			Alerts: []incident.Alert{s.alert(name, h, cfg)},
			Fields: func() []fingerprint.Value { return identity.Fields },
		}})
	}
	if len(ops) == 0 {
		return nil
	}
	if _, err := m.stores.Apply(ctx, ops); err != nil {
		return err
	}
	return m.update(ctx, func(st *state) {
		for name, was := range told {
			s, known := st.Sources[name]
			switch {
			case !known:
				continue
			case was.missing():
				// If a beat has come meanwhile, this has the incident resolved once more.
				s.Firing, s.FiredAt = was.Firing, now
			case s.FiredAt.Equal(was.FiredAt):
				s.Firing, s.FiredAt = 0, time.Time{}
			default: // another replica has fired it meanwhile, perhaps before this resolve
				s.FiredAt = time.Time{}
			}
			st.Sources[name] = s
		}
	})
}

// alert fires if the source is missing, and resolves otherwise. Only then may h be nil.
func (s *source) alert(name incident.BeatSource, h *config.Heartbeat, cfg *config.Config) incident.Alert {
	a := &receiver.Alert{
		Resolved: !s.missing(), StartsAt: s.MissingSince,
		Labels: s.Labels.Merge(model.LabelSet{
			model.AlertNameLabel: alertName, "heartbeat": model.LabelValue(s.Heartbeat),
			cfg.Router.SeverityLabel(): model.LabelValue(s.Firing.String()),
		}),
	}
	if s.missing() {
		a.Annotations = model.LabelSet{
			"summary":     model.LabelValue(fmt.Sprintf("No heartbeat from %s: its alerts may not be reaching you", name)),
			"description": model.LabelValue(s.describe(h)),
		}
	}
	alert := incident.NewAlert(a, "", cfg.Router)
	alert.Level, alert.Targets = s.Firing, nil
	if h != nil {
		alert.Targets = h.Targets
	}
	return alert
}

func (s *source) describe(h *config.Heartbeat) string {
	text := fmt.Sprintf("The alert %s should always fire, and has not been heard firing for %s.", h.Matchers.String(), model.Duration(h.MissingFor))
	if !s.LastBeat.IsZero() {
		text += " The last beat came at " + s.LastBeat.UTC().Format(timeLayout) + "."
	}
	if s.ResolvedAt.IsZero() {
		text += " No resolve came either: check Alertmanager, its route to alertgate and its silences, and then Prometheus."
	} else {
		text += " It was resolved at " + s.ResolvedAt.UTC().Format(timeLayout) + ", so Alertmanager was working: check that Prometheus runs, evaluates its rules and reaches Alertmanager."
	}
	return text + " Until beats return, incidents from this source stay open. If it is gone for good, close this incident in alertgate."
}
