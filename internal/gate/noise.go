package gate

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/incident"
)

// noise is what this replica has counted and not yet added to the store, so
// that a webhook pays for no write of its own.
type noise struct {
	mu        sync.Mutex
	pending   hygiene.Tally
	tooFine   []hygiene.TooFine // as last logged
	rehearsed rehearsedFlood
}

func (n *noise) count(r *rules, g *group, outcome *incident.Outcome, now time.Time) {
	counts := hygiene.Counts{Heard: 1}
	switch outcome.Decision {
	case incident.DecisionOpened, incident.DecisionEscalated:
		counts.Passed = 1
	case incident.DecisionSuppressed, incident.DecisionHeld:
		if outcome.HeardRecently && slices.ContainsFunc(g.alerts, func(a incident.Alert) bool { return !a.Resolved }) {
			counts.Suppressed = 1
		}
	default:
	}

	labels := g.alerts[0].Labels
	var fields []fingerprint.Value
	if outcome.NewFingerprint {
		counts.Minted = 1
		identity := r.schemeOf(g.fingerprint).Explain(labels)
		if fields = identity.Fields; identity.Missing != "" {
			fields = nil
			for _, name := range slices.Sorted(maps.Keys(labels)) {
				fields = append(fields, fingerprint.Value{Name: string(name), Value: string(labels[name])})
			}
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.pending.Heard == 0 {
		n.pending.Start = now
	}
	n.pending.Count(hygiene.RuleOf(labels), string(outcome.Decision), counts, fields)
}

func (n *noise) notified() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pending.Notifications++
}

// flush gives the counts up if the store fails: counting them twice could trip
// the canary.
func (g *Gate) flush(ctx context.Context) error {
	g.noise.mu.Lock()
	pending := g.noise.pending
	g.noise.pending = hygiene.Tally{}
	g.noise.mu.Unlock()
	if pending.Heard+pending.Notifications == 0 {
		return nil
	}
	if g.rehearsal {
		g.noise.rehearsed.add(g.Config().Hygiene.Canary, &pending)
		return nil
	}
	// What has piled up over a long outage would pass for a flood.
	if canary := g.Config().Hygiene.Canary; canary != nil && g.now().Sub(pending.Start) <= max(canary.Window, 2*ReviewInterval) {
		if err := floodSeries(canary).add(ctx, g.View.Store, &pending, g.now()); err != nil {
			return err
		}
	}
	return noiseSeries.add(ctx, g.View.Store, &pending, g.now())
}

// Review adds this replica's counts to those of all, and acts on what they show.
func (g *Gate) Review(ctx context.Context) error {
	for _, chore := range [...]func(context.Context) error{g.flush, g.tendCanary, g.checkKeys, g.checkDropRoom} {
		if err := chore(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gate) findTooFine(ctx context.Context) ([]hygiene.TooFine, error) {
	_, window, err := noiseSeries.read(ctx, g.View.Store, int(hygiene.TooFineWindow/noiseSeries.width), g.now())
	if err != nil {
		return nil, err
	}
	return g.Config().Hygiene.TooFine(window), nil
}

// checkKeys logs each rule once for as long as its key stays too fine.
func (g *Gate) checkKeys(ctx context.Context) error {
	if g.rehearsal {
		return nil
	}
	found, err := g.findTooFine(ctx)
	if err != nil {
		return err
	}
	g.noise.mu.Lock()
	defer g.noise.mu.Unlock()
	for _, finding := range found {
		if !slices.ContainsFunc(g.noise.tooFine, func(old hygiene.TooFine) bool { return old.Rule == finding.Rule }) {
			g.logger.Warn("The fingerprint is too fine for a rule: its alerts hardly ever share one",
				"rule", finding.Rule, "new_fingerprints", finding.Fingerprints, "varying_field", finding.Field)
		}
	}
	g.noise.tooFine = found
	g.metrics.tooFine.Set(float64(len(found)))
	return nil
}

// Noise is what all replicas have heard in the last day.
type Noise struct {
	Step    time.Duration
	Steps   []*hygiene.Tally // oldest first
	Day     *hygiene.Tally
	TooFine []hygiene.TooFine
	Flood   *hygiene.Flood // nil without a canary
}

// Noise includes this replica's latest counts. Those of others lag by a second.
func (g *Gate) Noise(ctx context.Context) (Noise, error) {
	n := Noise{Step: noiseSeries.width}
	err := g.flush(ctx)
	if err == nil {
		n.Steps, n.Day, err = noiseSeries.read(ctx, g.View.Store, noiseSeries.slots, g.now())
	}
	if err == nil {
		n.TooFine, err = g.findTooFine(ctx)
	}
	if err == nil {
		n.Flood, err = g.judgeFlood(ctx, g.Config().Hygiene.Canary)
	}
	return n, err
}
