package configtest

import (
	"context"
	"fmt"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/offline/replay"
)

// action is what a person does to the incident of the alert with these labels.
type action struct {
	incident.Action
	labels model.LabelSet
	line   int
}

// readAction returns nil if the entry has no verb. A second verb is left to be refused as an unknown key.
func readAction(b *strictyaml.Block) (a *action, problem string) {
	for _, verb := range []incident.Verb{incident.Acknowledge, incident.Snooze, incident.Unacknowledge} {
		labels := readLabels(b.Get(string(verb)))
		if labels == nil {
			continue
		}
		a = &action{Action: incident.Action{Verb: verb, By: b.Get("by").Text("")}, labels: labels, line: b.Line}
		if verb == incident.Snooze {
			if a.For = b.Get("for").Duration(0); a.For == 0 {
				problem = "a snooze needs a length, such as for: 1h"
			}
		}
		break
	}
	return a, problem
}

func (a *action) play(ctx context.Context, machine *replay.Machine, at offset) error {
	if err := machine.Advance(ctx, at.time()); err != nil {
		return err
	}
	e := machine.Engine
	outcome, err := e.Gate.Act(ctx, e.Rules.Load().Scheme.Of(a.labels), a.Action)
	if err != nil {
		return err
	}
	if outcome.Result == incident.NothingToDo {
		return fmt.Errorf("line %d has nothing to %s: at %s, no incident with those labels is open or held", a.line, a.Verb, at)
	}
	return e.Storms.RunOnce(ctx)
}
