package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/when"
)

// group is a Row in the making.
type group struct {
	Row
	toAcknowledge, toResolve []time.Duration
}

// count goes by the location of c.At.
func (g *group) count(c incident.Count) {
	switch c.Kind {
	case incident.Page:
		if g.Pages++; AtNight(c.At) {
			g.NightPages++
		}
		if c.Added {
			g.Saved--
		}
	case incident.Post:
		g.Posts++
	case incident.Saved:
		g.Saved++
	default:
	}
}

// episode counts one, as it was at some of its destinations.
func (g *group) episode(e *incident.Episode, at []incident.Reached) {
	if !e.Storm {
		g.Incidents++
	}
	d := overall(e, at)
	if d.Notified.IsZero() {
		return
	}
	if !d.Acknowledged.IsZero() {
		g.toAcknowledge = append(g.toAcknowledge, max(d.Acknowledged.Sub(d.Notified), 0))
	}
	if !e.Ended.IsZero() {
		g.toResolve = append(g.toResolve, max(d.Cleared.Sub(d.Notified), 0))
	}
	if d.Paged && !d.Acknowledged.IsZero() {
		g.Acknowledged++
	} else if d.Paged && clearedByItself(e) {
		g.ClearedUnacknowledged++
	}
}

// overall takes destinations as one. If some were paged, only their answers count.
func overall(e *incident.Episode, destinations []incident.Reached) (all incident.Reached) {
	all.Paged = slices.ContainsFunc(destinations, func(d incident.Reached) bool { return d.Paged })
	for _, d := range destinations {
		all.Notified, all.Cleared = when.Earliest(all.Notified, d.Notified), when.Latest(all.Cleared, cmp.Or(d.Cleared, e.Cleared))
		if d.Paged == all.Paged {
			all.Acknowledged = when.Earliest(all.Acknowledged, d.Acknowledged)
		}
	}
	return all
}

func clearedByItself(e *incident.Episode) bool { return !e.Ended.IsZero() && !e.CutShort }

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
	p := &period{Period: Period{Since: since.UTC(), Until: until.UTC()}, firstDay: dateOf(since.In(zone))}
	for date, last := p.firstDay, dateOf(until.Add(-1).In(zone)); len(p.PagesByDay) == 0 || !date.After(last); date = date.Add(day) {
		p.PagesByDay = append(p.PagesByDay, Day{Date: date.Format(time.DateOnly)})
	}
	return p
}

func (p *period) holds(t time.Time) bool { return !t.Before(p.Since) && t.Before(p.Until) }

// count needs c.At in the query's zone.
func (p *period) count(c incident.Count) {
	if !p.holds(c.At) {
		return
	}
	if p.total.count(c); c.Kind != incident.Page {
		return
	}
	p.PagesByHour[(c.At.Weekday()+6)%7][c.At.Hour()]++
	// Clocks that go back at midnight can put a page outside the dates of the two ends.
	d := &p.PagesByDay[min(max(int(dateOf(c.At).Sub(p.firstDay)/day), 0), len(p.PagesByDay)-1)]
	if d.Pages++; AtNight(c.At) {
		d.NightPages++
	}
}

func (p *period) finish() Period {
	p.Total = p.total.row("")
	return p.Period
}
