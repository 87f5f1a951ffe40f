package storm

import (
	"context"
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// blame finds the causes that fire behind some openings.
func (c *carrier) blame(ctx context.Context, openings []incident.CountOpening) error {
	found := map[members.CauseKey]incident.Cause{}
	for _, o := range openings {
		for _, key := range o.Causes {
			cause, known := found[key]
			if !known {
				var err error
				if cause, err = c.findCause(ctx, key); err != nil {
					return err
				}
			}
			if found[key] = cause; cause.Fingerprint != "" {
				o.Blame(cause)
				break
			}
		}
	}
	return nil
}

func (c *carrier) findCause(ctx context.Context, key members.CauseKey) (cause incident.Cause, err error) {
	entries, err := c.ledger.Store.Range(ctx, ledger.FindCauses(key))
	if err != nil {
		return cause, err
	}
	candidates, err := c.ledger.ReadEntries(ctx, slices.Concat(entries...), incident.Needs{})
	for i := 0; i < len(candidates) && cause.Fingerprint == ""; i++ {
		cause = candidates[i].AsCause(key)
	}
	return cause, err
}

// readCauses shows the storm pages that ask after their cause how that stands.
func (c *carrier) readCauses(ctx context.Context, incidents []*incident.Incident) error {
	var reads []incident.CauseRead
	var lookups []ledger.Lookup
	for _, inc := range incidents {
		if cause := inc.CauseToRead(); cause != "" {
			reads, lookups = append(reads, incident.CauseRead{Storm: inc.Fingerprint}), append(lookups, ledger.Lookup{Fingerprint: cause})
		}
	}
	causes, err := c.ledger.Read(ctx, lookups...)
	if err != nil {
		return err
	}
	for i := range reads {
		reads[i].Cause = causes[i]
	}
	_, err = apply(ctx, c.ledger, reads, func(r incident.CauseRead) fingerprint.Fingerprint { return r.Storm })
	return err
}
