package gate

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/receiver"
)

// Trial is what would become of a firing alert.
type Trial struct {
	Config *config.Config
	// Identity is under an older version if the alert is still a member there.
	Identity fingerprint.Identity
	Draining bool
	// StateKnown is false if the store could not tell. The rest is then empty.
	StateKnown bool

	Verdicts []Verdict
	// DroppedAs is the tag of a drop rule, or of a permanent drop, that applied.
	DroppedAs string
	// Before is the incident as it stands. It is nil if a first-seen rule took the alert.
	Before *incident.Incident
	// Entries are those of the timeline that would account for the decision.
	Entries       []incident.TimelineEntry
	Notifications []notification.Notification
}

// Try runs a firing alert through Ingest, on a copy of the gate whose writes and
// metrics go nowhere.
func (g *Gate) Try(ctx context.Context, labels, annotations model.LabelSet) (Trial, error) {
	r := g.rules.Load()
	blind := Trial{Config: r.config, Identity: r.scheme.Explain(labels)}
	// What the journal has yet to hand over is newer than the store.
	if !g.StoreUp() || g.journal != nil && g.journal.Has(string(blind.Identity.Fingerprint)) {
		return blind, nil
	}
	view, now := &snapshot{base: g.View.Store, records: map[string]store.Record{}}, g.now()
	twin := New(Options{
		Config: r.config, Store: view, Now: func() time.Time { return now }, Logger: slog.New(slog.DiscardHandler), Rehearsal: g.rehearsal,
	})
	twin.rules.Store(r)

	trial, err := twin.try(ctx, blind, receiver.Alert{Labels: labels, Annotations: annotations})
	if view.failed || errors.Is(err, wire.ErrNewer) {
		return blind, ctx.Err()
	}
	return trial, err
}

func (g *Gate) try(ctx context.Context, trial Trial, alert receiver.Alert) (Trial, error) {
	r := g.rules.Load()
	firing, err := g.isFiring(ctx, r, alert.Labels)
	if err != nil {
		return trial, err
	}
	if !firing {
		alert.StartsAt = g.now() // a new start, which the audit counts
	}
	var changes []*ledger.Change
	g.Ledger.Watch(func(change *ledger.Change) { changes = append(changes, change) })
	if trial.Verdicts, err = g.Ingest(ctx, &receiver.Payload{Alerts: []receiver.Alert{alert}}); err != nil {
		return trial, err
	}

	for _, change := range changes {
		after, outcome := change.Incident, change.Steps[0].Outcome
		for _, queued := range outcome.Queued {
			trial.Notifications = append(trial.Notifications, after.Notification(&incident.Job{Destination: queued.Destination, Item: queued.Item}, r.env))
		}
		if _, _, isEvent := incident.SplitSightingKey(after.Fingerprint); isEvent || trial.Before != nil {
			continue
		}
		if trial.Before, err = g.Ledger.ReadWhole(ctx, after.Fingerprint); err != nil {
			return trial, err
		}
		scheme := r.schemeOf(after.Fingerprint)
		trial.Identity, trial.Draining = scheme.Explain(alert.Labels), scheme != r.scheme
		trial.DroppedAs, trial.Entries = outcome.DroppedAs, grounds(trial.Before, after, outcome.Decision)
	}
	trial.StateKnown = true
	return trial, nil
}

func (g *Gate) isFiring(ctx context.Context, r *rules, labels model.LabelSet) (bool, error) {
	severity := r.config.Router.SeverityLabel()
	member := incident.MemberOf(labels, severity)
	lookups := []ledger.Lookup{{Fingerprint: r.scheme.Of(labels)}}
	for _, scheme := range r.draining {
		lookups = append(lookups, ledger.Lookup{Fingerprint: scheme.Of(labels)})
	}
	incidents, err := g.Ledger.Read(ctx, lookups...)
	return slices.ContainsFunc(incidents, func(inc *incident.Incident) bool {
		return slices.ContainsFunc(inc.Members(r.env), func(m notification.Alert) bool {
			return m.Firing() && incident.MemberOf(m.Labels, severity) == member
		})
	}), err
}

// grounds returns the entries that a step added. A hold that goes on, or an
// immediate repeat, adds none of its own, so the earlier one stands in.
func grounds(before, after *incident.Incident, decision incident.Decision) []incident.TimelineEntry {
	old := before.Timeline()
	added := slices.DeleteFunc(after.Timeline(), func(e incident.TimelineEntry) bool { return slices.Contains(old, e) })
	accounts := func(e incident.TimelineEntry) bool { return e.Event() == string(decision) }
	if !slices.ContainsFunc(added, accounts) {
		for _, e := range slices.Backward(old) {
			if accounts(e) {
				return append(added, e)
			}
		}
	}
	return added
}
