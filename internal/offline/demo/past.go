package demo

import (
	"math/rand/v2"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
)

const week = 7 * 24 * time.Hour

// habit is how a made-up rule behaved before the demo began.
type habit struct {
	rule, team, service model.LabelValue
	lastWeek, before    int           // episodes in each week
	fromHour, hours     int           // the local time of day at which they begin
	lasts               time.Duration // at most, and at least half of it
	answered, chatOnly  bool
	returns             int // in each episode, each a page saved
}

var habits = []habit{
	{rule: "BackupLagging", team: "storage", service: "orders-db", lastWeek: 19, before: 8, fromHour: 1, hours: 3, lasts: 4 * time.Minute},
	{rule: "ProbeFailed", team: "edge", service: "gateway", lastWeek: 11, before: 13, hours: 24, lasts: 100 * time.Second, returns: 1},
	{rule: "CardDeclinesHigh", team: "payments", service: "billing", lastWeek: 5, before: 3, fromHour: 9, hours: 10, lasts: time.Hour, answered: true},
	{rule: "ReplicaDown", team: "storage", service: "orders-db", lastWeek: 2, before: 4, hours: 24, lasts: 2 * time.Hour, answered: true},
	{rule: "CacheMissesHigh", team: "edge", service: "search", lastWeek: 14, before: 12, fromHour: 11, hours: 8, lasts: 30 * time.Minute, chatOnly: true},
}

// pastEpisodes makes up the two weeks before now: one to review, and one to compare it with.
func pastEpisodes(now time.Time) (episodes []incident.Episode) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // the same past at each run
	for _, h := range habits {
		for i := range h.lastWeek + h.before {
			end := now
			if i >= h.lastWeek {
				end = now.Add(-week)
			}
			e := h.episode(h.beginning(end, random), h.lasts/2+time.Duration(random.Int64N(int64(h.lasts/2))))
			e.ID = uint64(len(episodes) + 1)
			episodes = append(episodes, e)
		}
	}
	return episodes
}

// beginning picks a time in the habit's hours that leaves the whole episode in the six days
// before end. It is then in the same week whether that is counted in hours or in dates.
func (h *habit) beginning(end time.Time, random *rand.Rand) time.Time {
	for {
		at := end.Add(-h.lasts - time.Duration(random.Int64N(int64(week-24*time.Hour-h.lasts-time.Hour))))
		if at.Hour() >= h.fromHour && at.Hour() < h.fromHour+h.hours {
			return at
		}
	}
}

func (h *habit) episode(began time.Time, lasted time.Duration) incident.Episode {
	ended := began.Add(lasted)
	e := incident.Episode{
		Labels: members.LabelsOf(model.LabelSet{incident.RuleLabel: h.rule, "alertname": h.rule, "team": h.team, "service": h.service, "env": "production"}),
		Began:  began, Cleared: ended, Ended: ended,
		Destinations: []incident.Reached{{Name: "chat", Notified: began}},
		Counts:       []incident.Count{{Kind: incident.Post, At: began}},
	}
	if !h.chatOnly {
		e.Counts = append(e.Counts, incident.Count{Kind: incident.Page, At: began, Destination: len(e.Destinations)})
		e.Destinations = append(e.Destinations, incident.Reached{Name: "pager", Notified: began, Paged: true})
	}
	if h.answered {
		e.Destinations[len(e.Destinations)-1].Acknowledged = began.Add(lasted / 10)
	}
	for range h.returns {
		e.Counts = append(e.Counts, incident.Count{Kind: incident.Saved, At: began.Add(lasted / 2), Destination: len(e.Destinations) - 1})
	}
	return e
}
