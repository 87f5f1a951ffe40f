package gate

import (
	"context"
	"maps"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
)

const defaultMaxMembers = 20_000

// rules is an immutable snapshot, so that one payload sees one configuration.
type rules struct {
	config *config.Config
	scheme *fingerprint.Scheme
	states map[string]DestinationState

	env *incident.Env // derived from the rest
}

// DestinationState is what only a destination's sender can know of it.
type DestinationState struct {
	Place        string
	FailingSince time.Time
	Error        string
}

// Config returns the configuration in force.
func (g *Gate) Config() *config.Config { return g.rules.Load().config }

// Configure puts a new configuration in force, unless it returns an error.
func (g *Gate) Configure(_ context.Context, cfg *config.Config, states map[string]DestinationState) error {
	g.change(func(r *rules) { r.config, r.scheme, r.states = cfg, cfg.Scheme, states })
	g.reconcileSoon()
	return nil
}

// Observe takes the latest state of the destinations.
func (g *Gate) Observe(states map[string]DestinationState) {
	old := g.rules.Load().states
	if maps.Equal(old, states) {
		return
	}
	g.change(func(r *rules) { r.states = states })
	if !maps.EqualFunc(old, states, func(a, b DestinationState) bool { return a.Place == b.Place }) {
		g.reconcileSoon()
	}
}

func (g *Gate) env() *incident.Env { return g.rules.Load().env }

func (g *Gate) change(edit func(*rules)) {
	g.changing.Lock()
	defer g.changing.Unlock()
	r := *g.rules.Load()
	edit(&r)
	r.env = &incident.Env{
		Router:       r.config.Router,
		Destinations: make(map[string]incident.Destination, len(r.config.Destinations)),
		Retention:    r.config.Store.Retention,
		MaxMembers:   defaultMaxMembers,
	}
	for _, d := range r.config.Destinations {
		r.env.Destinations[d.Name] = incident.Destination{
			Place:        r.states[d.Name].Place,
			FailingSince: r.states[d.Name].FailingSince,
			Keyed:        d.PagerDuty != nil,
			Edits:        d.Slack != nil && d.Slack.Token.IsSet(),
			Escalation:   d.Escalation,
		}
		g.metrics.addDestination(d.Name)
	}
	g.rules.Store(&r)
}
