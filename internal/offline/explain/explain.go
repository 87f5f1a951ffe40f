package explain

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/internal/server/engine"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/intake/gate"
	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/routing"
)

// Explainer explains alerts, and changes nothing.
type Explainer struct {
	Engine *engine.Engine
	// ExternalURL is where messages link to their incident's page. It may be empty.
	ExternalURL string
	// Logger is told of templates that fail.
	Logger *slog.Logger
}

// Explain says what would happen if the alert fired now.
func (x Explainer) Explain(ctx context.Context, alert Alert) (*Explanation, error) {
	trial, err := Try(ctx, x.Engine, alert)
	if err != nil {
		return nil, err
	}
	cfg, labels := trial.Config, alert.Labels
	e := &Explanation{
		Labels: labels, Fingerprint: trial.Identity.Fingerprint, Fields: fieldsOf(trial.Identity.Fields), Hashed: trial.Identity.Hashed,
		FingerprintReason: fingerprintReason(&trial),
		Severity:          cfg.Router.Severity(labels), SeverityReason: severityReason(cfg.Router, labels),
		Drop: dropOf(&trial, labels), StateKnown: trial.StateKnown, OnJournal: trial.OnJournal,
		FirstSeen: []Event{}, Routes: []Route{}, Reasons: []string{}, Notifications: []Notification{},
	}
	if trial.Identity.Missing != "" {
		e.hashedLabels = labels.Clone()
		delete(e.hashedLabels, cfg.Router.SeverityLabel())
	}
	var routed bool
	payloads := alert.payloads(cfg)
	for _, payload := range payloads {
		sources, goesOn := heartbeat.SourcesOf(cfg, payload.Receiver, labels)
		e.BeatOf, routed = append(e.BeatOf, sources...), routed || goesOn
	}
	slices.Sort(e.BeatOf)
	e.BeatOf = slices.Compact(e.BeatOf)
	if !routed {
		e.Drop, e.Decision = nil, incident.DecisionIgnored
		for _, source := range e.BeatOf {
			e.Reasons = append(e.Reasons, fmt.Sprintf("Not sent: this is a beat of the heartbeat %s, and no incident. People are told when it stops.", source))
		}
		return e, nil
	}
	if e.Muted = alert.Muted || trial.Muted; e.Muted { // no webhook would come
		trial.Verdicts, trial.Entries, trial.Folded, trial.Notifications = []gate.Verdict{{Decision: incident.DecisionSuppressed}}, nil, nil, nil
		e.Reasons = append(e.Reasons, "Not sent: Alertmanager has this alert silenced, inhibited or muted. Its routes apply once that ends.")
	}
	e.addDecision(&trial)
	if e.Drop == nil {
		events, routed := cfg.Hygiene.Classify(labels, alert.Annotations)
		for _, event := range events {
			e.addEvent(event, trial.Verdicts)
		}
		if routed {
			for _, payload := range payloads {
				via := members.ViaOf(payload, cfg.Router)
				e.addRoutes(cfg.Router.TraceVia(via, labels, e.Severity))
				e.addOverrides(cfg.Router, via)
			}
			if len(payloads) > 1 && cfg.Router.ByReceiver() {
				e.Reasons = append(e.Reasons, fmt.Sprintf("This assumes that each of its receivers sends to alertgate: %s.", strings.Join(alert.Receivers, ", ")))
			}
			if len(e.Routes) == 0 {
				e.Reasons = append(e.Reasons, "The built-in heartbeat discards this alert, unless a route names it in its matchers.")
			}
			if len(alert.Receivers) == 0 && cfg.Router.ByReceiver() {
				e.Reasons = append(e.Reasons, "No receiver was given, so the routes that name receivers were passed over.")
			}
		}
	}
	for _, n := range trial.Notifications {
		// A lane can outlive its destination, and nothing is sent there.
		if i := slices.IndexFunc(cfg.Destinations, func(d config.Destination) bool { return d.Name == n.Destination }); i >= 0 {
			worded, err := x.render(&cfg.Destinations[i], n)
			if err != nil {
				return nil, err
			}
			e.Notifications = append(e.Notifications, worded)
		}
	}
	return e, nil
}

func fieldsOf(values []fingerprint.Value) []Field {
	fields := make([]Field, len(values))
	for i, value := range values {
		fields[i] = Field(value)
	}
	return fields
}

func fingerprintReason(trial *Trial) string {
	var reasons []string
	if trial.Draining {
		reasons = append(reasons, fmt.Sprintf("The alert stays with the incident that it joined under version %d.", trial.Identity.Fingerprint.Version()))
	}
	if name := trial.Identity.Missing; name != "" {
		reasons = append(reasons, fmt.Sprintf("The required field %s has no value, so all labels but the severity are hashed.", name))
	}
	return strings.Join(reasons, " ")
}

func severityReason(router *routing.Router, labels model.LabelSet) string {
	name, level := router.SeverityLabel(), router.Severity(labels)
	value, given := labels[name]
	switch named, _ := routing.ParseSeverity(string(value)); {
	case !given:
		return fmt.Sprintf("There is no %s label, so the default applies.", name)
	case named == level:
		return fmt.Sprintf("The %s label says so.", name)
	case level == router.Severity(nil):
		return fmt.Sprintf("%s=%q stands for no other level, and %s is the default.", name, value, level)
	}
	return fmt.Sprintf("%s=%q is an alias of %s.", name, value, level)
}

func dropOf(trial *Trial, labels model.LabelSet) *Drop {
	rule := trial.Config.Hygiene.DropRuleFor(labels)
	switch {
	case trial.DroppedAs != "" && (rule == nil || rule.Tag != trial.DroppedAs):
		return &Drop{Tag: trial.DroppedAs, Permanent: true}
	case rule != nil:
		return &Drop{Tag: rule.Tag, Matchers: rule.Matchers.String(), Permanent: rule.Permanent}
	}
	return nil
}

func (e *Explanation) addDecision(trial *Trial) {
	switch {
	case trial.OnJournal:
		e.Reasons = append(e.Reasons, "The store is unavailable, or has yet to catch up after an outage. This is what this replica would do from its own journal; another may differ.")
	case !trial.StateKnown:
		e.Reasons = append(e.Reasons, "The decision is not known: the store is unavailable, and there is no journal. The webhook would be refused, and Alertmanager would send it again.")
		return
	}
	if trial.StateKnown && trial.Before != nil && !trial.Before.FirstSeen.IsZero() {
		e.State, e.Acknowledged = trial.Before.State(), message.AcknowledgedOf(trial.Before.LatestAnswer())
		if sentence := e.Acknowledged.Sentence(); sentence != "" {
			e.Reasons = append(e.Reasons, sentence)
		}
	}
	e.Decision = trial.Verdicts[0].Decision // the incident's comes before those of first-seen rules
	for _, entry := range trial.Entries {
		// A storm takes back the opening, and a second receiver's webhook reads as a repeat.
		repeat := entry.Destination == "" && entry.Event() == string(incident.DecisionSuppressed) && e.Decision == incident.DecisionOpened
		if !repeat && !slices.Contains(trial.Folded, entry.Destination) {
			e.Reasons = append(e.Reasons, entry.Reason())
		}
	}
	if e.Folded = trial.Folded; len(e.Folded) > 0 {
		e.Reasons = append(e.Reasons, fmt.Sprintf("At %s it would be folded into a storm. If it stays the storm's only incident, it goes out as itself after gather.", strings.Join(e.Folded, " and ")))
	}
	if e.Drop != nil && len(e.Reasons) == 0 { // what was only ever dropped has no timeline
		e.Reasons = append(e.Reasons, fmt.Sprintf("Not sent: a drop rule applies, tagged %s.", e.Drop.Tag))
	}
}

func (e *Explanation) addEvent(signed hygiene.Signed, verdicts []gate.Verdict) {
	kind := signed.Kind.Name
	event := Event{Kind: kind, Signature: signed.Signature, Fields: fieldsOf(signed.Fields)}
	for _, verdict := range verdicts {
		if verdict.Fingerprint != incident.SightingKey(kind, signed.Signature) {
			continue
		}
		if !e.StateKnown {
			e.Reasons = append(e.Reasons, fmt.Sprintf("Whether this %s is new is not known. Without the store, first-seen rules announce nothing.", kind))
			continue
		}
		event.First = new(verdict.Decision == incident.DecisionOpened)
		switch {
		case *event.First:
			e.Reasons = append(e.Reasons, fmt.Sprintf("This %s is new.", kind))
		case verdict.FirstSeen == nil:
			e.Reasons = append(e.Reasons, fmt.Sprintf("Not announced: this %s is new, but its registry is full.", kind))
		default:
			event.FirstSeen, event.CanonicalID = verdict.FirstSeen, verdict.CanonicalID
			e.Reasons = append(e.Reasons, fmt.Sprintf("Not announced: this %s was first seen at %s.", kind, verdict.FirstSeen.Format(time.RFC3339)))
		}
	}
	e.FirstSeen = append(e.FirstSeen, event)
}

func (e *Explanation) addRoutes(matches []routing.Match) {
	for _, m := range matches {
		if slices.ContainsFunc(e.Routes, func(r Route) bool { return r.Path == m.Path }) {
			continue
		}
		e.Routes = append(e.Routes, Route{
			Path: m.Path, Matchers: m.Matchers, MinSeverity: m.MinSeverity, Receivers: m.Receivers,
			Destinations: append([]string{}, m.Destinations...), Policy: policyOf(m.Policy),
		})
	}
}

func (e *Explanation) addOverrides(router *routing.Router, via routing.Via) {
	for _, t := range router.RouteVia(via, e.Labels, e.Severity) {
		listed := slices.ContainsFunc(e.Overrides, func(o Override) bool { return o.Destination == t.Destination })
		if paths := router.OverridesAt(t.Destination, e.Labels); len(paths) > 0 && !listed {
			e.Overrides = append(e.Overrides, Override{Destination: t.Destination, Paths: paths, Policy: policyOf(t.Policy)})
		}
	}
}

func policyOf(p routing.Policy) Policy {
	policy := Policy{
		Cooldown: model.Duration(p.Cooldown), MaxHold: model.Duration(p.MaxHold), ResolveAfter: model.Duration(p.ResolveAfter),
		RemindEvery: model.Duration(p.RemindEvery), StaleAfter: model.Duration(p.StaleAfter), Escalation: p.Escalation,
		MaxResolveAfter: model.Duration(p.MaxResolveAfter), NewsAfter: model.Duration(p.NewsAfter),
		Wait: model.Duration(p.Wait), AckTimeout: model.Duration(p.AckTimeout),
	}
	if s := p.Spread; s != (routing.Spread{}) {
		policy.Spread = &Spread{Factor: s.Factor, MinMembers: s.MinMembers, Settle: model.Duration(s.Settle)}
	}
	if s := p.Storm; s != (routing.Storm{}) {
		policy.Storm = &Storm{After: s.After, Window: model.Duration(s.Window), Gather: model.Duration(s.Gather), By: append(model.LabelNames{}, s.By.Names()...)}
	}
	return policy
}

func (x Explainer) render(d *config.Destination, n notification.Notification) (Notification, error) {
	renderer, err := d.NewRenderer(x.ExternalURL, x.Logger)
	if err != nil {
		return Notification{}, fmt.Errorf("destination %s: %w", d.Name, err)
	}
	m := renderer.Render(n)
	return Notification{Destination: d.Name, Kind: n.Kind.String(), Severity: n.Severity, Key: n.Key, Title: m.Title, Text: m.Text, Links: append([]message.Link{}, m.Links...)}, nil
}
