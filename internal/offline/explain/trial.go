package explain

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/alertgate/alertgate/internal/intake/gate"
	"github.com/alertgate/alertgate/internal/server/engine"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
)

// Trial is what would become of a firing alert.
type Trial struct {
	Config *config.Config
	// Identity is under an older version if the alert is still a member there.
	Identity fingerprint.Identity
	Draining bool
	// StateKnown is false if the store could not tell. The rest is then empty, unless OnJournal.
	StateKnown bool
	// OnJournal says that the rest is what this replica would do without the store.
	OnJournal bool

	Verdicts []gate.Verdict
	// DroppedAs is the tag of a drop rule, or of a permanent drop, that applied.
	DroppedAs string
	// Before is the incident as it stands. It is nil if a first-seen rule took the alert.
	Before *incident.Incident
	// Entries are those of the timeline that would account for the decision.
	Entries       []incident.TimelineEntry
	Notifications []notification.Notification
	// Folded are the destinations at which a storm would take the opening.
	Folded []string
	// Muted says that Alertmanager was last seen to have the alert silenced or inhibited.
	Muted bool
}

// Alert is one to try.
type Alert struct {
	// Receivers are those of Alertmanager that it comes through. There may be none.
	Receivers           []string
	Labels, Annotations model.LabelSet
	// Muted says that Alertmanager has it silenced or inhibited.
	Muted bool
}

// payloads has a webhook for each receiver. It cannot know how Alertmanager groups the alert, so it goes by the labels
// that keep incidents and channels apart.
func (a Alert) payloads(cfg *config.Config) (all []*receiver.Payload) {
	group := a.Labels.Clone()
	maps.DeleteFunc(group, func(name model.LabelName, _ model.LabelValue) bool {
		choosesChannel := func(d config.Destination) bool { return slices.Contains(d.Apart().Labels, string(name)) }
		return name != model.AlertNameLabel && !cfg.Scheme.Reads(name) && !slices.ContainsFunc(cfg.Destinations, choosesChannel)
	})
	names := a.Receivers
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		all = append(all, &receiver.Payload{Receiver: name, GroupLabels: group, Alerts: []receiver.Alert{{Labels: a.Labels, Annotations: a.Annotations}}})
	}
	return all
}

// Try runs a firing alert through Ingest, on an engine whose writes stay in memory.
func Try(ctx context.Context, live *engine.Engine, alert Alert) (Trial, error) {
	view := newOverlay(live.View.Store)
	e := live.Trial(view)
	r := e.Rules.Load()
	unknown := Trial{Config: r.Config, Identity: r.Scheme.Explain(alert.Labels)}
	// What the journal has yet to hand over is newer than the store.
	if live.Stores.StoreUp() && !live.Stores.InScratch(unknown.Identity.Fingerprint) {
		trial, err := try(ctx, e, e.View, unknown, alert.payloads(r.Config))
		if !view.failed && !errors.Is(err, wire.ErrNewer) {
			trial.StateKnown = true
			return trial, err
		}
	}
	if ctx.Err() != nil || live.Stores.Scratch == nil {
		return unknown, ctx.Err()
	}
	e, err := live.OutageTrial(ctx, unknown.Identity.Fingerprint)
	if err != nil {
		return unknown, err
	}
	unknown.OnJournal = true
	return try(ctx, e, e.Stores.Scratch, unknown, alert.payloads(r.Config))
}

func try(ctx context.Context, e *engine.Engine, incidents *ledger.Ledger, trial Trial, payloads []*receiver.Payload) (Trial, error) {
	r, alert := e.Rules.Load(), &payloads[0].Alerts[0]
	lookups := []ledger.Lookup{{Fingerprint: r.Scheme.Of(alert.Labels)}}
	for _, scheme := range r.Draining {
		lookups = append(lookups, ledger.Lookup{Fingerprint: scheme.Of(alert.Labels)})
	}
	before, err := incidents.Read(ctx, lookups...)
	if err != nil {
		return trial, err
	}
	member, fires := firingMember(before, r.Env, alert.Labels)
	if trial.Muted = member.Muted; !fires {
		alert.StartsAt = e.Now() // a new start, which the audit counts
	}
	var changes []*ledger.Change
	e.Watch(func(change *ledger.Change) { changes = append(changes, change) })
	for _, payload := range payloads {
		payload.Alerts[0].StartsAt = alert.StartsAt
		verdicts, err := e.Gate.Ingest(ctx, payload)
		if err != nil {
			return trial, err
		}
		if len(trial.Verdicts) == 0 || len(verdicts) > 0 && weight(verdicts[0].Decision) > weight(trial.Verdicts[0].Decision) {
			trial.Verdicts = verdicts
		}
	}

	ingested := slices.Clone(changes)
	// An opening that may be folded is queued only once it has been counted.
	if err := e.Storms.RunOnce(ctx); err != nil {
		return trial, err
	}

	latest := map[fingerprint.Fingerprint]*incident.Incident{}
	for _, change := range ingested {
		latest[change.Incident.Fingerprint] = change.Incident
	}
	for _, change := range changes {
		if fp := change.Incident.Fingerprint; latest[fp] != nil { // not a storm, or another incident in it
			latest[fp] = change.Incident
			trial.addSent(change, r.Env)
		}
	}
	for _, change := range ingested {
		after, outcome := latest[change.Incident.Fingerprint], change.Steps[0].Outcome
		i := slices.IndexFunc(before, func(inc *incident.Incident) bool { return inc.Fingerprint == after.Fingerprint })
		if i < 0 {
			continue // a first-seen entry
		}
		trial.Before = before[i]
		scheme := r.SchemeOf(after.Fingerprint)
		trial.Identity, trial.Draining = scheme.Explain(alert.Labels), scheme != r.Scheme
		trial.DroppedAs, trial.Entries = outcome.DroppedAs, entriesAdded(trial.Before, after, trial.Verdicts[0].Decision)
		break
	}
	return trial, nil
}

// weight chooses among the decisions for several receivers the one that tells people most.
func weight(decision incident.Decision) int {
	return slices.Index([]incident.Decision{incident.DecisionSuppressed, incident.DecisionHeld, incident.DecisionReminded, incident.DecisionEscalated, incident.DecisionOpened}, decision)
}

func (t *Trial) addSent(change *ledger.Change, env *incident.Env) {
	for i := range change.Steps {
		t.Folded = append(t.Folded, change.Steps[i].Folded...)
		for _, queued := range change.Steps[i].Queued {
			t.Notifications = append(t.Notifications, change.Incident.Wording(queued, env))
		}
	}
}

func firingMember(incidents []*incident.Incident, env *incident.Env, labels model.LabelSet) (notification.Alert, bool) {
	severity := env.Router.SeverityLabel()
	id := members.IDOf(labels, severity)
	for _, inc := range incidents {
		for _, m := range inc.Members(env) {
			if m.Firing() && members.IDOf(m.Labels, severity) == id {
				// A silence of the warning says nothing of the critical.
				m.Muted = m.Muted && m.Labels[severity] == labels[severity]
				return m, true
			}
		}
	}
	return notification.Alert{}, false
}

// entriesAdded returns what a step added to the timeline. A hold that goes on, or an
// immediate repeat, adds none of its own, so the earlier one stands in.
func entriesAdded(before, after *incident.Incident, decision incident.Decision) []incident.TimelineEntry {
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
