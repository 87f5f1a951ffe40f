package web

import (
	"maps"
	"net/http"
	"time"

	"github.com/alertgate/alertgate/internal/intake/noise"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
)

const maxRulesListed = 20

type statsJSON struct {
	Incidents    map[incident.State]int `json:"incidents"`
	WithLosses   int                    `json:"incidents_with_losses"`
	Destinations []destinationJSON      `json:"destinations"`
	Registries   registriesJSON         `json:"registries"`
	Canary       *hygiene.Flood         `json:"canary"`
	TooFine      []hygiene.TooFine      `json:"too_fine"`
	TooCoarse    []hygiene.TooCoarse    `json:"too_coarse"`
	Noise        noiseJSON              `json:"noise"`
	warned
}

type registriesJSON struct {
	Drops     int            `json:"drops"`
	Audits    int            `json:"audits"`
	FirstSeen map[string]int `json:"first_seen"`
	// A registry that is off may still have entries from before.
	DropsOn  bool `json:"drops_on"`
	AuditsOn bool `json:"audits_on"`
}

// noiseJSON covers the last day.
type noiseJSON struct {
	Decisions   map[string]int `json:"decisions"`
	Rules       []ruleJSON     `json:"rules"`
	StepSeconds float64        `json:"step_seconds"`
	Steps       []stepJSON     `json:"steps"`
}

type ruleJSON struct {
	Rule   string `json:"rule"`
	Heard  int    `json:"heard"`
	Passed int    `json:"passed"`
	// FirstSeenKind is given if a first-seen rule has taken its alerts.
	FirstSeenKind string `json:"first_seen_kind,omitzero"`
}

type stepJSON struct {
	Start         time.Time `json:"start"`
	Heard         int       `json:"heard"`
	Passed        int       `json:"passed"`
	Notifications int       `json:"notifications"`
}

func (s *server) stats(w http.ResponseWriter, r *http.Request) {
	totals, err := s.Engine.Totals(r.Context())
	var heard noise.Stats
	if err == nil {
		heard, err = s.Engine.Noise.Stats(r.Context())
	}
	if err != nil {
		replyUnavailable(w, err)
		return
	}
	rules := &s.Engine.Rules.Config().Hygiene
	stats := statsJSON{
		Incidents: totals.Incidents, WithLosses: totals.WithLosses, Registries: registriesJSON{totals.Drops, totals.Audits, totals.Sightings, len(rules.Drops) > 0, rules.Audit != nil},
		Canary: heard.Flood, TooFine: heard.TooFine, TooCoarse: heard.TooCoarse, Noise: describeNoise(heard),
	}
	for _, d := range s.Engine.Rules.Config().Destinations {
		described, err := s.describeDestination(r.Context(), d.Name, totals)
		if err != nil {
			replyUnavailable(w, err)
			return
		}
		stats.Destinations = append(stats.Destinations, described)
	}
	stats.warned = warnOfUnknown(r.URL.Query(), nil)
	replyJSON(w, http.StatusOK, stats)
}

func describeNoise(heard noise.Stats) noiseJSON {
	n := noiseJSON{Decisions: map[string]int{}, Rules: []ruleJSON{}, StepSeconds: heard.Step.Seconds()}
	maps.Copy(n.Decisions, heard.Day.Decisions)
	rules := heard.Day.Noisiest()
	for _, name := range rules[:min(len(rules), maxRulesListed)] {
		rule := heard.Day.Rules[name]
		n.Rules = append(n.Rules, ruleJSON{name, rule.Heard, rule.Passed, rule.Kind})
	}
	for _, step := range heard.Steps {
		n.Steps = append(n.Steps, stepJSON{step.Start, step.Heard, step.Passed, step.Notifications})
	}
	return n
}
