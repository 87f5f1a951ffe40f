package gate

import (
	"context"

	"github.com/alertgate/alertgate/internal/config/inforce"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// classify applies the drop and first-seen rules. It returns the alerts that go on
// to their incidents, dropped ones included, since that is where they are listed.
func (g *Gate) classify(ctx context.Context, r *inforce.Rules, alerts []members.Alert) (routed []members.Alert, events []incident.Sighted) {
	rules := &r.Config.Hygiene
	if len(rules.Drops)+len(rules.Kinds) == 0 {
		return alerts, nil
	}
	signed, continues := make([][]hygiene.Signed, len(alerts)), make([]bool, len(alerts))
	for i := range alerts {
		a := &alerts[i]
		if a.Drop, continues[i] = rules.DropRuleFor(a.Labels), true; a.Drop == nil {
			signed[i], continues[i] = rules.Classify(a.Labels, a.Annotations)
		}
		a.Untracked = a.Drop != nil || !continues[i]
		if a.Resolved {
			signed[i], continues[i] = nil, true
		}
	}

	dropped := g.droppedForGood(ctx, r, alerts, signed)
	positions := map[fingerprint.Fingerprint]int{}
	for i, a := range alerts {
		if len(dropped) > 0 && dropped[r.Scheme.Of(a.Labels)] {
			signed[i], continues[i] = nil, true
		}
		if continues[i] {
			routed = append(routed, a)
		}
		for _, s := range signed[i] {
			key := incident.SightingKey(s.Kind.Name, s.Signature)
			if at, seen := positions[key]; seen {
				events[at].Others++
				continue
			}
			positions[key] = len(events)
			events = append(events, incident.Sighted{Signed: s, Alert: a, ID: a.Labels.Fingerprint().String()})
		}
	}
	return routed, events
}

// droppedForGood finds the fingerprints under a permanent drop among those that
// first-seen rules would otherwise take.
func (g *Gate) droppedForGood(ctx context.Context, r *inforce.Rules, alerts []members.Alert, signed [][]hygiene.Signed) map[fingerprint.Fingerprint]bool {
	if !g.opts.Stores.StoreUp() {
		return nil
	}
	dropped := map[fingerprint.Fingerprint]bool{}
	var lookups []ledger.Lookup
	for i, a := range alerts {
		permanent := a.Drop != nil && a.Drop.Permanent && !a.Resolved
		if !permanent && len(signed[i]) == 0 {
			continue
		}
		fp := r.Scheme.Of(a.Labels)
		if _, asked := dropped[fp]; !asked && !permanent {
			lookups = append(lookups, ledger.Lookup{Fingerprint: fp})
		}
		dropped[fp] = dropped[fp] || permanent && !r.DropsFull
	}
	incidents, _ := g.opts.Stores.Ledger.Read(ctx, lookups...) // without the store, first-seen rules are quiet anyway
	for _, inc := range incidents {
		dropped[inc.Fingerprint] = dropped[inc.Fingerprint] || inc.Drop.Permanent
	}
	return dropped
}

// sightAll records a payload's events, and answers for each as for an incident.
func (g *Gate) sightAll(ctx context.Context, r *inforce.Rules, events []incident.Sighted) []Verdict {
	var verdicts []Verdict
	for i := range r.Config.Hygiene.Kinds {
		kind := &r.Config.Hygiene.Kinds[i]
		var sighted []incident.Sighted
		for _, e := range events {
			if e.Kind == kind {
				sighted = append(sighted, e)
			}
		}
		if len(sighted) == 0 {
			continue
		}
		for j, answer := range g.opts.FirstSeen.SightAll(ctx, kind, sighted) {
			verdict := Verdict{
				Fingerprint: incident.SightingKey(kind.Name, answer.Signature), Decision: incident.DecisionSuppressed,
				Alerts: 1 + sighted[j].Others, FirstSeen: answer.FirstSeen, CanonicalID: answer.CanonicalID,
			}
			if answer.First {
				verdict.Decision = incident.DecisionOpened
			} else if answer.Unrecorded != "" {
				verdict.Decision = incident.DecisionIgnored
			}
			if sighted[j].Alert.Untracked { // or it has been counted with its incident
				g.opts.Noise.CountSighting(&sighted[j], verdict.Decision, answer.HeardRecently)
			}
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts
}
