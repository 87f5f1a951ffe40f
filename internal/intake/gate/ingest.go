package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
)

// Verdict is what became of the alerts that a payload held for one fingerprint.
type Verdict struct {
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
	Decision    incident.Decision       `json:"decision"`
	Alerts      int                     `json:"alerts"`
	// FirstSeen is nil if only resolves have been heard.
	FirstSeen *time.Time `json:"first_seen"`
	// CanonicalID is given for a first-seen rule.
	CanonicalID string `json:"canonical_id,omitzero"`
}

// Ingest applies a payload. Once it returns nil, all that was decided is
// stored. After an error the payload may be sent again.
func (g *Gate) Ingest(ctx context.Context, payload *receiver.Payload) ([]Verdict, error) {
	r := g.opts.Rules.Load()
	payload.ResolveExpired(g.opts.Now())
	g.metrics.received(payload)

	// Beats go first: a beat's resolve must hold what the same payload resolves.
	taken := g.opts.Heartbeats.Take(ctx, r.Config, payload)
	via := members.ViaOf(payload, r.Config.Router)
	alerts := make([]members.Alert, len(taken.Routed))
	for i := range alerts {
		alerts[i] = members.NewAlertVia(via, &taken.Routed[i], payload.ExternalURL, r.Config.Router)
	}
	alerts, events := g.classify(ctx, r, alerts)
	older := g.opts.Versions.OlderIncidents(ctx, r, alerts)
	batch := groupAlerts(r, alerts, older)
	g.handOver(ctx, r, payload.GroupKey, batch.groups)
	verdicts := make([]Verdict, 0, len(batch.groups))
	var failed error
	// A failure does not stop the rest: a full journal, for one, still pages.
	for turn := range slices.Chunk(batch.groups, ledger.MaxTurn) {
		answers, err := g.applyTurn(ctx, r, turn)
		verdicts, failed = append(verdicts, answers...), cmp.Or(failed, err)
	}
	for turn := range slices.Chunk(otherResolves(r, alerts, older), ledger.MaxTurn) {
		_, err := g.opts.Stores.Apply(context.WithoutCancel(ctx), opsOf(r, turn))
		failed = cmp.Or(failed, err)
	}
	if alarm := g.opts.Strays.Check(r.Config, via.Receiver, alerts); alarm != nil {
		_, err := g.opts.Stores.Apply(context.WithoutCancel(ctx), alarm)
		failed = cmp.Or(failed, err)
	}
	if failed != nil {
		return nil, failed
	}
	g.endIncidentsOf(ctx, r, taken.New)
	// Last, so that no page waits for a notice.
	verdicts = append(verdicts, g.sightAll(ctx, r, events)...)
	for _, fp := range slices.Sorted(maps.Keys(taken.Beats)) {
		verdicts = append(verdicts, Verdict{Fingerprint: fp, Decision: incident.DecisionIgnored, Alerts: taken.Beats[fp]})
	}
	for _, verdict := range verdicts {
		g.metrics.decisions[verdict.Decision].Inc()
	}
	return verdicts, nil
}

// endIncidentsOf resolves what beats opened before a heartbeat took them. After a failure that expires.
func (g *Gate) endIncidentsOf(ctx context.Context, r *inforce.Rules, beats []receiver.Alert) {
	if len(beats) == 0 || !g.opts.Stores.StoreUp() {
		return
	}
	alerts := make([]members.Alert, len(beats))
	for i := range beats {
		beats[i].Resolved, beats[i].EndsAt = true, g.opts.Now()
		alerts[i] = members.NewAlert(&beats[i], "", r.Config.Router)
		alerts[i].Untracked = true
	}
	batch := groupAlerts(r, alerts, g.opts.Versions.OlderIncidents(ctx, r, alerts))
	_, _ = g.opts.Stores.Ledger.Apply(ctx, opsOf(r, batch.groups)...)
}

func (g *Gate) applyTurn(ctx context.Context, r *inforce.Rules, groups []group) ([]Verdict, error) {
	ctx = context.WithoutCancel(ctx) // a sender that has given up waiting still gets its page
	outcomes, err := g.opts.Stores.Apply(ctx, opsOf(r, groups))
	if err != nil {
		return nil, err
	}
	verdicts, opened, dropListed := make([]Verdict, len(groups)), 0, false
	for i, group := range groups {
		outcome := &outcomes[i]
		verdicts[i] = Verdict{Fingerprint: group.fingerprint, Decision: outcome.Decision, Alerts: len(group.alerts)}
		if !outcome.FirstSeen.IsZero() {
			verdicts[i].FirstSeen = new(outcome.FirstSeen)
		}
		if outcome.Decision == incident.DecisionOpened || outcome.Decision == incident.DecisionEscalated {
			opened++
		}
		dropListed = dropListed || outcome.DropListed
		g.opts.Noise.Count(r, group.fingerprint, group.alerts, outcome)
	}
	if dropListed && g.opts.Stores.StoreUp() {
		_ = g.opts.Noise.CheckDropRoom(ctx) // its loop checks too
	}
	g.opts.Storms.KeepUp(ctx, opened)
	return verdicts, nil
}

// batch groups a payload's alerts by fingerprint, in the order that they came.
type batch struct {
	groups []group
	index  map[fingerprint.Fingerprint]int
}

type group struct {
	fingerprint fingerprint.Fingerprint
	alerts      []members.Alert
	grouped     bool
	inherits    []incident.Inheritance
}

func groupAlerts(r *inforce.Rules, alerts []members.Alert, older [][]fingerprint.Fingerprint) *batch {
	b := &batch{}
	for i, alert := range alerts {
		var old []fingerprint.Fingerprint
		if older != nil {
			old = older[i]
		}
		for _, fp := range old {
			b.add(fp, alert, len(alerts)-i)
		}
		// A rollout or an outage can have left the member in both.
		if len(old) == 0 || alert.Resolved {
			b.add(r.Scheme.Of(alert.Labels), alert, len(alerts)-i)
		}
	}
	return b
}

// otherResolves gives each resolve to the other fingerprint versions too. Its firing may
// be under one of them, in a store that is away or at a replica that is cut off.
func otherResolves(r *inforce.Rules, alerts []members.Alert, older [][]fingerprint.Fingerprint) []group {
	var b batch
	for _, scheme := range r.OtherSchemes() {
		for i, alert := range alerts {
			if !alert.Resolved {
				continue
			}
			if fp := scheme.Of(alert.Labels); older == nil || !slices.Contains(older[i], fp) {
				b.add(fp, alert, 1)
			}
		}
	}
	return b.groups
}

// add is told how many alerts are left, since most payloads are a single group.
func (b *batch) add(fp fingerprint.Fingerprint, alert members.Alert, left int) {
	if len(b.groups) == 0 {
		b.groups = []group{{fingerprint: fp, alerts: make([]members.Alert, 0, left)}}
	}
	i := 0
	if fp != b.groups[0].fingerprint {
		if b.index == nil {
			b.index = map[fingerprint.Fingerprint]int{}
			b.groups[0].alerts = slices.Clone(b.groups[0].alerts) // gives back the room for the rest
		}
		if i = b.index[fp]; i == 0 {
			i = len(b.groups)
			b.index[fp], b.groups = i, append(b.groups, group{fingerprint: fp})
		}
	}
	b.groups[i].alerts = append(b.groups[i].alerts, alert)
}

func opsOf(r *inforce.Rules, groups []group) []ledger.Op {
	ops := make([]ledger.Op, len(groups))
	for i, group := range groups {
		fields := func() []fingerprint.Value {
			return r.SchemeOf(group.fingerprint).Explain(group.alerts[0].Labels).Fields
		}
		ops[i] = ledger.Op{Fingerprint: group.fingerprint, Event: incident.Alerts{Alerts: group.alerts, Fields: fields, Grouped: group.grouped, Inherits: group.inherits}}
	}
	return ops
}

type metrics struct {
	firing, resolved, invalid, truncated prometheus.Counter

	decisions map[incident.Decision]prometheus.Counter
}

func newMetrics(reg prometheus.Registerer) *metrics {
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
		firing:   alerts.WithLabelValues("firing"),
		resolved: alerts.WithLabelValues("resolved"),
		invalid:  alerts.WithLabelValues("invalid"),
		truncated: with.NewCounter(prometheus.CounterOpts{
			Name: "alertgate_alerts_truncated_total",
			Help: "Alerts that the sender left out of its bodies because of max_alerts.",
		}),
		decisions: map[incident.Decision]prometheus.Counter{},
	}
	for _, decision := range incident.Decisions {
		m.decisions[decision] = decisions.WithLabelValues(string(decision))
	}
	return m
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
