package storm

import (
	"cmp"
	"context"
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// carrier carries the messages between the records of one ledger.
type carrier struct {
	ledger  *ledger.Ledger
	waiting *queue
}

// read takes of a large incident only the members that its openings need.
func (c *carrier) read(ctx context.Context, batch []ledger.Lookup) ([]*incident.Incident, error) {
	lookups := slices.Clone(batch)
	for i := range lookups {
		if lookups[i].Large {
			lookups[i].Needs = incident.Needs{}
		}
	}
	incidents, err := c.ledger.Read(ctx, lookups...)
	for i := 0; err == nil && i < len(batch); i++ {
		if batch[i].All && batch[i].Large {
			lookups[i].Needs, _ = incidents[i].FoldNeeds()
			incidents[i], err = c.ledger.ReadEnough(ctx, lookups[i], (*incident.Incident).FoldNeeds)
		}
	}
	return incidents, err
}

func (c *carrier) fold(ctx context.Context, batch []ledger.Lookup) error {
	incidents, err := c.read(ctx, batch)
	if err != nil {
		return err
	}
	var reports []incident.Report
	var openings []incident.CountOpening
	for i, inc := range incidents {
		reports = append(reports, inc.Reports(c.ledger.Env())...)
		// If its members were not read, the change that needs them is still to be noticed.
		if batch[i].All {
			openings = append(openings, inc.Openings(c.ledger.Env())...)
			absent, err := c.callRoll(ctx, inc)
			if err != nil {
				return err
			}
			reports = append(reports, absent...)
		}
	}
	if err := cmp.Or(c.readCauses(ctx, incidents), c.blame(ctx, openings)); err != nil {
		return err
	}
	answers, err := c.report(ctx, reports)
	if err != nil {
		return err
	}
	admissions, err := c.admit(ctx, openings)
	if err != nil {
		return err
	}
	_, err = apply(ctx, c.ledger, append(answers, admissions...), func(a incident.Answered) fingerprint.Fingerprint { return a.Report.Incident })
	return err
}

// callRoll has incidents report to their storm. It returns reports in the name of those that know nothing of it.
func (c *carrier) callRoll(ctx context.Context, storm *incident.Incident) (reports []incident.Report, err error) {
	now := c.ledger.Now()
	asks := storm.RollCall(c.ledger.Env(), now)
	outcomes, err := apply(ctx, c.ledger, asks, func(a incident.AskForReport) fingerprint.Fingerprint { return a.Incident })
	if err != nil {
		return nil, err
	}
	for i, ask := range asks {
		if report, absent := ask.Absent(&outcomes[i], now); absent && !c.ledger.Env().CutOff { // a scratch store lacks most incidents
			reports = append(reports, report)
		}
	}
	return reports, nil
}

func (c *carrier) report(ctx context.Context, reports []incident.Report) ([]incident.Answered, error) {
	outcomes, err := apply(ctx, c.ledger, reports, func(r incident.Report) fingerprint.Fingerprint { return r.Storm })
	if err != nil {
		return nil, err
	}
	answers := make([]incident.Answered, len(reports))
	for i := range reports {
		answers[i] = incident.Answered{Report: reports[i], Answer: outcomes[i].Answer}
	}
	return answers, nil
}

// admit counts openings, and offers storms those that are too many.
func (c *carrier) admit(ctx context.Context, openings []incident.CountOpening) (settled []incident.Answered, err error) {
	for attempt := 1; len(openings) > 0; attempt++ {
		counted, err := apply(ctx, c.ledger, openings, func(o incident.CountOpening) fingerprint.Fingerprint { return o.Counter })
		if err != nil {
			return nil, err
		}
		var offered []incident.CountOpening
		var admissions []incident.Report
		for i, o := range openings {
			if admission := counted[i].Admission; admission.Storm == "" {
				settled = append(settled, incident.Answered{Report: admission, Answer: incident.NotInStorm})
			} else {
				o.RefusedBy = admission.Storm
				offered, admissions = append(offered, o), append(admissions, admission)
			}
		}
		answers, err := c.report(ctx, admissions)
		if err != nil {
			return nil, err
		}
		openings = nil
		for i, answer := range answers {
			if answer.Answer == incident.Refused && attempt < maxCounts {
				openings = append(openings, offered[i])
			} else {
				settled = append(settled, answer)
			}
		}
	}
	return settled, nil
}

func apply[E incident.Event](ctx context.Context, l *ledger.Ledger, events []E, record func(E) fingerprint.Fingerprint) ([]incident.Outcome, error) {
	ops := make([]ledger.Op, len(events))
	for i, event := range events {
		ops[i] = ledger.Op{Fingerprint: record(event), Event: event}
	}
	return l.Apply(ctx, ops...)
}
