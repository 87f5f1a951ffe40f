package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
)

const (
	maxGroups    = 15
	maxSurvivors = 5
)

// stormCensus is what takes a look at each of a storm's incidents.
type stormCensus struct {
	Firing   int       `json:"firing"`
	Unclosed int       `json:"unclosed"`
	ByRule   tallyJSON `json:"by_rule"`
	ByScope  tallyJSON `json:"by_scope"`
	// Survivors have left the page that was asked for.
	Survivors     []memberJSON `json:"survivors,omitempty"`
	MoreSurvivors int          `json:"more_survivors,omitzero"`
}

type tallyJSON struct {
	Groups []groupJSON `json:"groups"`
	More   int         `json:"more,omitzero"`
}

type groupJSON struct {
	Name      string `json:"name"`
	Incidents int    `json:"incidents"`
	Firing    int    `json:"firing"`
}

func (m memberJSON) fires() bool { return m.EndsAt.IsZero() && !m.Incident.Recovering && !m.Muted }

// addWholeStorm widens the description of a storm page to its storm.
func (s *server) addWholeStorm(ctx context.Context, page *incident.Incident, full *incidentJSON) error {
	storm, err := s.readStorm(ctx, page, incident.Needs{All: true})
	if err != nil {
		return err
	}
	all, err := s.incidentsOf(ctx, storm)
	if err != nil {
		return err
	}
	headers, err := s.readEach(ctx, slices.Collect(maps.Keys(all)), incident.Needs{})
	if err != nil {
		return err
	}
	members := make([]memberJSON, 0, len(headers))
	for _, inc := range headers {
		members = append(members, asItIsNow(all[inc.Fingerprint], inc))
		if lane := inc.Lane(destinationOf(page)); lane != nil && lane.Fold.Storm == page.Fingerprint {
			full.Lanes[0].WaitsFor = max(full.Lanes[0].WaitsFor, lane.WaitsFor)
		}
	}
	slices.SortFunc(members, func(a, b memberJSON) int {
		return cmp.Or(cmp.Compare(oneIf(b.fires()), oneIf(a.fires())), a.StartsAt.Compare(b.StartsAt),
			cmp.Compare(a.Incident.Rule, b.Incident.Rule), cmp.Compare(a.Incident.Scope, b.Incident.Scope), cmp.Compare(a.Incident.Fingerprint, b.Incident.Fingerprint))
	})

	full.Members, full.Cleared = []memberJSON{}, []memberJSON{}
	for _, m := range members {
		full.add(m)
	}
	whole := storm.describe()
	whole.stormCensus, whole.Incidents = takeCensus(page, members), len(members)
	whole.word(whole.ByRule.names())
	whole.Headline += fmt.Sprintf(". Firing now: %d.", whole.Firing)
	scopes := slices.DeleteFunc(whole.ByScope.names(), func(scope string) bool { return scope == "" })
	full.Places, full.MorePlaces = nil, max(len(scopes)-maxPlaces, 0)+whole.ByScope.More
	full.Places = append(full.Places, scopes[:min(len(scopes), maxPlaces)]...)
	full.WholeStorm = whole
	full.Closing = fmt.Sprintf("The storm's page at %s is closed, and every incident in that page, at every destination. The storm's other incidents stay as they are. "+
		"This is not a silence: an alert that still fires comes back after its next repeat.", destinationOf(page))
	return nil
}

// incidentsOf has each incident once, however many pages it is in.
func (s *server) incidentsOf(ctx context.Context, storm wholeStorm) (map[fingerprint.Fingerprint]memberJSON, error) {
	env, all := s.Engine.Rules.Env(), map[fingerprint.Fingerprint]memberJSON{}
	for _, page := range storm.pages {
		for _, a := range page.Members(env) {
			known, found := all[a.Folded.Fingerprint]
			if ofThisEpisode := a.Firing() || !a.HeardAt.Before(page.Since); ofThisEpisode && (!found || a.Firing() && !known.EndsAt.IsZero()) {
				all[a.Folded.Fingerprint] = memberOf(a)
			}
		}
	}
	for chunk := range slices.Chunk(storm.alone, summarizedAtOnce) {
		withMembers, err := s.readForList(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for _, inc := range withMembers {
			if _, found := all[inc.Fingerprint]; !found && !inc.FirstSeen.IsZero() {
				m := memberOf(inc.AsMember(env))
				m.Incident.Alone = true
				all[inc.Fingerprint] = m
			}
		}
	}
	return all, nil
}

// asItIsNow goes by the incident's own record, since a page hears no more of one that has left it.
func asItIsNow(m memberJSON, inc *incident.Incident) memberJSON {
	switch ended := !m.EndsAt.IsZero(); {
	case ended && inc.Since.After(m.EndsAt): // a later episode is no part of this storm
	case inc.State() == incident.StateClosed && !inc.Fires():
		m.EndsAt = cmp.Or(inc.EndedAt, m.EndsAt, inc.HeardAt, m.LastHeard)
	default:
		m.EndsAt, m.Muted, m.Incident.Recovering = time.Time{}, inc.Muted(), !inc.Fires()
	}
	return m
}

func takeCensus(page *incident.Incident, members []memberJSON) *stormCensus {
	census := &stormCensus{
		ByRule:  tally(members, func(f foldedJSON) string { return f.Rule }),
		ByScope: tally(members, func(f foldedJSON) string { return f.Scope }),
	}
	for _, m := range members {
		census.Firing, census.Unclosed = census.Firing+oneIf(m.fires()), census.Unclosed+oneIf(m.EndsAt.IsZero())
		switch folded, found := page.FindFolded(m.Incident.Fingerprint); {
		case !found || !folded.State.Departed() || folded.HeardAt.Before(page.Since):
		case len(census.Survivors) < maxSurvivors:
			census.Survivors = append(census.Survivors, m)
		default:
			census.MoreSurvivors++
		}
	}
	return census
}

// tally puts first the groups in which most fire.
func tally(members []memberJSON, nameOf func(foldedJSON) string) tallyJSON {
	byName := map[string]groupJSON{}
	for _, m := range members {
		name := nameOf(m.Incident)
		byName[name] = groupJSON{name, byName[name].Incidents + 1, byName[name].Firing + oneIf(m.fires())}
	}
	groups := slices.AppendSeq([]groupJSON{}, maps.Values(byName))
	slices.SortFunc(groups, func(a, b groupJSON) int {
		return cmp.Or(cmp.Compare(b.Firing, a.Firing), cmp.Compare(b.Incidents, a.Incidents), cmp.Compare(a.Name, b.Name))
	})
	return tallyJSON{groups[:min(len(groups), maxGroups)], max(len(groups)-maxGroups, 0)}
}

func (t tallyJSON) names() (names []string) {
	for _, group := range t.Groups {
		names = append(names, group.Name)
	}
	return names
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
