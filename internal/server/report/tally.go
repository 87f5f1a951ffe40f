package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
)

// tally adds up rows for one query.
type tally struct {
	Query
	current, previous *period
	groups            map[string]*group
	rules             map[string]*pagedEpisodes
	seen              map[uint64]bool
	labels            map[members.Labels]identity
}

// identity is what a query makes of a label set.
type identity struct {
	key, rule string
	selected  bool
}

func newTally(q Query) *tally {
	return &tally{
		Query: q, current: newPeriod(q.Since, q.Until, q.Zone), previous: newPeriod(q.Since.Add(-q.Until.Sub(q.Since)), q.Since, q.Zone),
		groups: map[string]*group{}, rules: map[string]*pagedEpisodes{}, seen: map[uint64]bool{}, labels: map[members.Labels]identity{},
	}
}

func (t *tally) identify(labels members.Labels) identity {
	id, known := t.labels[labels]
	if !known {
		set := labels.Set()
		id = identity{key: string(set[t.By]), rule: string(set[incident.RuleLabel]), selected: t.Filter.Matches(set)}
		t.labels[labels] = id
	}
	return id
}

func entry[T any](m map[string]*T, key string) *T {
	if m[key] == nil {
		m[key] = new(T)
	}
	return m[key]
}

func (t *tally) add(e *incident.Episode) {
	id := t.identify(e.Labels)
	if !id.selected || t.seen[e.ID] {
		return
	}
	t.seen[e.ID] = true
	t.current.add(e)
	t.previous.add(e)

	for _, c := range e.Counts {
		if !t.current.holds(c.At) {
			continue
		}
		key := id.key
		if t.By == byDestination {
			if key = e.Destinations[c.Destination].Name; c.Kind == incident.SavedToo {
				c.Kind = incident.Saved
			}
		}
		entry(t.groups, key).count(c.Kind, c.At.In(t.Zone))
	}
	if !t.current.holds(e.Began) {
		return
	}
	whole := overall(e)
	if whole.Paged {
		entry(t.rules, id.rule).add(e)
	}
	if t.By != byDestination {
		entry(t.groups, id.key).episode(e, whole)
		return
	}
	for _, d := range e.Destinations {
		entry(t.groups, d.Name).episode(e, d)
	}
}

func (t *tally) report() *Report {
	r := &Report{
		Period: t.current.finish(), Previous: t.previous.finish(), By: string(t.By), Zone: t.Zone.String(),
		Rows: make([]Row, 0, len(t.groups)), Advice: advise(t.rules),
	}
	for key, g := range t.groups {
		r.Rows = append(r.Rows, g.row(key))
	}
	slices.SortFunc(r.Rows, func(a, b Row) int { return cmp.Or(b.Pages-a.Pages, b.Incidents-a.Incidents, cmp.Compare(a.Key, b.Key)) })
	return r
}

// overall takes an episode's destinations as one.
func overall(e *incident.Episode) (all incident.Reached) {
	for _, d := range e.Destinations {
		if all.Notified.IsZero() || !d.Notified.IsZero() && d.Notified.Before(all.Notified) {
			all.Notified = d.Notified
		}
		all.Paged = all.Paged || d.Paged
	}
	return all
}

func clearedUnacknowledged(e *incident.Episode) bool {
	return !e.Ended.IsZero() && !e.CutShort && e.Acknowledged.IsZero()
}

// group is a Row in the making.
type group struct {
	Row
	toAcknowledge, toResolve []time.Duration
}

func (g *group) count(kind incident.CountKind, at time.Time) {
	switch kind {
	case incident.Page:
		if g.Pages++; AtNight(at) {
			g.NightPages++
		}
	case incident.Post:
		g.Posts++
	case incident.Saved:
		g.Saved++
	default:
	}
}

func (g *group) episode(e *incident.Episode, d incident.Reached) {
	g.Incidents++
	if d.Notified.IsZero() {
		return
	}
	if !e.Acknowledged.IsZero() {
		g.toAcknowledge = append(g.toAcknowledge, max(e.Acknowledged.Sub(d.Notified), 0))
	}
	if !e.Ended.IsZero() {
		g.toResolve = append(g.toResolve, max(e.Cleared.Sub(d.Notified), 0))
	}
	if d.Paged && !e.Acknowledged.IsZero() {
		g.Acknowledged++
	} else if d.Paged && clearedUnacknowledged(e) {
		g.ClearedUnacknowledged++
	}
}

func (g *group) row(key string) Row {
	g.Key, g.SecondsToAcknowledge, g.SecondsToResolve = key, medianSeconds(g.toAcknowledge), medianSeconds(g.toResolve)
	return g.Row
}

func medianSeconds(times []time.Duration) *int {
	if len(times) == 0 {
		return nil
	}
	slices.Sort(times)
	median := (times[(len(times)-1)/2] + times[len(times)/2]) / 2
	return new(int(median.Round(time.Second) / time.Second))
}

// period is a Period in the making.
type period struct {
	Period
	zone     *time.Location
	firstDay time.Time
	total    group
}

const day = 24 * time.Hour

// dateOf returns midnight in UTC, where all days are equally long.
func dateOf(t time.Time) time.Time {
	y, m, d := t.Date()
	return time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
}

func newPeriod(since, until time.Time, zone *time.Location) *period {
	p := &period{Period: Period{Since: since.UTC(), Until: until.UTC()}, zone: zone, firstDay: dateOf(since.In(zone))}
	for date, last := p.firstDay, dateOf(until.Add(-1).In(zone)); len(p.PagesByDay) == 0 || !date.After(last); date = date.Add(day) {
		p.PagesByDay = append(p.PagesByDay, Day{Date: date.Format(time.DateOnly)})
	}
	return p
}

func (p *period) holds(t time.Time) bool { return !t.Before(p.Since) && t.Before(p.Until) }

func (p *period) add(e *incident.Episode) {
	if p.holds(e.Began) {
		p.total.episode(e, overall(e))
	}
	for _, c := range e.Counts {
		if !p.holds(c.At) {
			continue
		}
		at := c.At.In(p.zone)
		if p.total.count(c.Kind, at); c.Kind != incident.Page {
			continue
		}
		p.PagesByHour[(at.Weekday()+6)%7][at.Hour()]++
		// Clocks that go back at midnight can put a page outside the dates of the two ends.
		d := &p.PagesByDay[min(max(int(dateOf(at).Sub(p.firstDay)/day), 0), len(p.PagesByDay)-1)]
		if d.Pages++; AtNight(at) {
			d.NightPages++
		}
	}
}

func (p *period) finish() Period {
	p.Total = p.total.row("")
	return p.Period
}
