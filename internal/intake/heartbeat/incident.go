package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/intake/own"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/outage"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

const (
	alertName  = notification.HeartbeatMissing
	timeLayout = "2006-01-02 15:04:05 UTC"
)

func identityOf(name incident.BeatSource) fingerprint.Identity {
	return own.Identity(alertName, string(name))
}

// FingerprintOf returns that of the incident which a source is while it is missing.
func FingerprintOf(name incident.BeatSource) fingerprint.Fingerprint {
	return identityOf(name).Fingerprint
}

// refireEvery keeps a missing source's incident from going stale.
func refireEvery(h *config.Heartbeat) time.Duration {
	return max(min(h.StaleAfter/4, 5*time.Minute), Interval)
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
		told[name] = s
		ops = append(ops, own.Op(identityOf(name), s.alert(name, h, cfg)))
	}
	if len(ops) == 0 {
		return nil
	}
	if _, err := m.stores.Apply(ctx, ops); err != nil && !errors.Is(err, outage.ErrNotSaved) {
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
func (s *source) alert(name incident.BeatSource, h *config.Heartbeat, cfg *config.Config) members.Alert {
	a := &receiver.Alert{Resolved: !s.missing(), StartsAt: s.MissingSince, Labels: labelsOf(s.Heartbeat, s.Labels, s.Firing, cfg)}
	if s.missing() {
		summary := "No heartbeat from %s: its alerts may not be reaching you"
		if !s.silent() {
			summary = "The heartbeat of %s keeps stopping: its alerts may not be reaching you"
		}
		a.Annotations = model.LabelSet{
			"summary":     model.LabelValue(fmt.Sprintf(summary, name)),
			"description": model.LabelValue(s.describe(h)),
		}
	}
	var targets []routing.Target
	if h != nil {
		targets = h.Targets(cfg.Router, a.Labels)
	}
	return own.Alert(cfg, a, s.Firing, targets)
}

func labelsOf(heartbeat string, by model.LabelSet, severity routing.Severity, cfg *config.Config) model.LabelSet {
	return by.Merge(model.LabelSet{
		model.AlertNameLabel: alertName, config.HeartbeatLabel: model.LabelValue(heartbeat),
		cfg.Router.SeverityLabel(): model.LabelValue(severity.String()),
	})
}

func (s *source) describe(h *config.Heartbeat) string {
	text := fmt.Sprintf("The alert %s should always fire.", h.Matchers.String())
	if !s.LastBeat.IsZero() {
		text += " The last beat came at " + s.LastBeat.UTC().Format(timeLayout) + "."
	}
	switch {
	case s.resolved():
		text += " It was resolved at " + s.ResolvedAt.UTC().Format(timeLayout) + ", so Alertmanager was working: check that Prometheus runs, evaluates its rules and reaches Alertmanager."
	case s.unsteady():
		text += " It has come and gone since " + s.UnsteadySince.UTC().Format(timeLayout) + ": check whether Prometheus keeps restarting."
	default:
		text += fmt.Sprintf(" None has come for %s, and no resolve either: check Alertmanager, its route to alertgate and its silences, and then Prometheus.", model.Duration(h.MissingFor))
	}
	return text + " Until beats are back for good, incidents from this source stay open. If it is gone, close this incident in alertgate."
}
