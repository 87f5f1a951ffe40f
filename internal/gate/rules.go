package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
)

// rules is an immutable snapshot, so that one payload sees one configuration.
type rules struct {
	config *config.Config
	states map[string]DestinationState

	settings settings
	scheme   *fingerprint.Scheme // the configured one, unless the store contradicts it
	draining []*fingerprint.Scheme

	dropsFull bool
	inOutage  bool
	outageEnd time.Time

	env, provisional *incident.Env // derived from the rest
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
func (g *Gate) Configure(ctx context.Context, cfg *config.Config, states map[string]DestinationState) error {
	g.configuring.Lock()
	defer g.configuring.Unlock()
	s, err := g.register(ctx, cfg)
	if err != nil {
		// An outage is no reason to refuse a reload. SyncVersions has the last word.
		s = g.rules.Load().known()
	}
	if s.contradicts(cfg.Scheme) {
		return s.contradiction(cfg.Scheme)
	}
	g.change(func(r *rules) {
		others := slices.DeleteFunc(append(slices.Clone(r.draining), r.scheme), func(other *fingerprint.Scheme) bool {
			return other.Version() == cfg.Scheme.Version()
		})
		r.config, r.states, r.settings, r.scheme, r.draining = cfg, states, s, cfg.Scheme, others
	})
	g.needReconciling()
	return nil
}

// DestinationState returns the state last observed.
func (g *Gate) DestinationState(name string) DestinationState { return g.rules.Load().states[name] }

// Observe takes the latest state of the destinations.
func (g *Gate) Observe(states map[string]DestinationState) {
	old := g.rules.Load().states
	if maps.Equal(old, states) {
		return
	}
	g.change(func(r *rules) { r.states = states })
	if !maps.EqualFunc(old, states, func(a, b DestinationState) bool { return a.Place == b.Place }) {
		g.needReconciling()
	}
}

// known returns the settings as last read, with the fields now in use.
func (r *rules) known() settings {
	s := settings{Versions: map[int]definition{r.scheme.Version(): {r.scheme.Fields(), r.config.Router.SeverityLabel()}}, Retention: r.settings.Retention}
	maps.Copy(s.Versions, r.settings.Versions)
	return s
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
		Replay:       g.rehearsal,
		MaxMembers:   r.config.Limits.MaxMembers,
		Hygiene:      r.config.Hygiene,
		DropsFull:    r.dropsFull,
		InOutage:     r.inOutage,
		OutageEnd:    r.outageEnd,
	}
	for _, d := range r.config.Destinations {
		traits := d.Provider.Traits()
		traits.Edits = traits.Edits && !g.rehearsal
		r.env.Destinations[d.Name] = incident.Destination{
			Place:         r.states[d.Name].Place,
			FailingSince:  r.states[d.Name].FailingSince,
			Traits:        traits,
			Escalation:    d.Escalation,
			Fallback:      d.Fallback,
			FallbackAfter: d.FallbackAfter,
		}
		g.metrics.addDestination(d.Name)
	}
	g.metrics.addRules(&r.config.Hygiene)
	provisional := *r.env
	provisional.OnJournal, r.provisional = true, &provisional
	if g.journal != nil {
		g.journal.SetLimit(r.config.Limits.MaxJournalBytes)
	}
	g.rules.Store(&r)
}
