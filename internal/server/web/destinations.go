package web

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/intake/follow"
	"github.com/alertgate/alertgate/internal/intake/slackclicks"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/server/engine"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

// maxLanesProbed is how many of the lanes that have waited longest are read for their errors.
const maxLanesProbed = 20

// briefRateLimit is how long a rate limit counts as ordinary pacing. It may be only an edit that waits.
const briefRateLimit = 2 * time.Minute

type destinationJSON struct {
	Name          string             `json:"name"`
	Waiting       int                `json:"waiting"`
	WaitingSince  time.Time          `json:"waiting_since,omitzero"`
	FailingSince  time.Time          `json:"failing_since,omitzero"`
	LastError     string             `json:"last_error,omitzero"`
	RefusingSince time.Time          `json:"refusing_since,omitzero"`
	LastRefusal   string             `json:"last_refusal,omitzero"`
	Polling       follow.Health      `json:"polling,omitzero"`
	Socket        slackclicks.Health `json:"socket,omitzero"`
}

func (s *server) describeDestination(ctx context.Context, name string, totals engine.Totals) (d destinationJSON, err error) {
	backlog, state := totals.Outboxes[name], s.Engine.Rules.Load().Destinations[name]
	d = destinationJSON{Name: name, Waiting: backlog.Lanes, WaitingSince: backlog.Oldest, FailingSince: state.FailingSince, LastError: state.Error}
	// With nothing waiting and nothing lost, another replica has delivered what this one saw refused.
	if backlog.Lanes > 0 || totals.WithLosses > 0 {
		d.RefusingSince, d.LastRefusal = state.RefusingSince, state.Refusal
	}
	if s.PollHealth != nil {
		if d.Polling, err = s.PollHealth(ctx, name); err != nil {
			d.Polling = follow.Health{Error: "unknown, because the store is unavailable"}
		}
	}
	if s.SocketHealth != nil {
		d.Socket = s.SocketHealth(name)
	}
	if backlog.Lanes == 0 {
		return d, nil
	}
	err = s.addStoredTrouble(ctx, &d)
	return d, err
}

// addStoredTrouble adds the failures that came before a restart, or at another replica.
func (s *server) addStoredTrouble(ctx context.Context, d *destinationJSON) error {
	oldest, err := s.Engine.View.Store.Range(ctx, []store.Query{{Index: ledger.Backlog(d.Name), Max: store.MaxScore, Limit: maxLanesProbed}})
	if err != nil {
		return err
	}
	waiting, err := s.Engine.View.ReadEntries(ctx, oldest[0], incident.Needs{})
	if err != nil {
		return err
	}
	for _, inc := range waiting {
		if lane := inc.Lane(d.Name); lane != nil && !lane.Desk.Trouble.Since.IsZero() {
			d.note(lane.Desk.Trouble, s.Engine.Now())
		}
	}
	return nil
}

func (d *destinationJSON) note(trouble ticket.Trouble, now time.Time) {
	since, cause := &d.FailingSince, &d.LastError
	if reason, _, _ := strings.Cut(trouble.Error, ":"); reason == string(destination.Content) {
		since, cause = &d.RefusingSince, &d.LastRefusal
	} else if reason == string(destination.RateLimited) && now.Sub(trouble.Since) < briefRateLimit {
		return
	}
	*since, *cause = when.Earliest(*since, trouble.Since), cmp.Or(*cause, trouble.Error)
}
