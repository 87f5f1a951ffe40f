package report

import (
	"cmp"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// tally adds up rows for one query.
type tally struct {
	Query
	config            *config.Config
	current, previous *period
	groups            map[string]*group
	habits            map[ruleAt]*habit
	seen              map[uint64]bool
	identities        map[alert]identity

	pagers, unpolled map[string]bool
	// paged says that a selected episode paged, and unwatched that one did where its answer cannot be seen.
	paged, unwatched bool
}

// alert is one of a row's.
type alert struct {
	shared, own members.Labels
	inStorm     bool
}

// identity is what a query makes of an alert.
type identity struct {
	key      string
	rule     rule
	selected bool
	storm    bool // it is a storm itself
}

func newTally(q Query, cfg *config.Config) *tally {
	t := &tally{
		Query: q, config: cfg, current: newPeriod(q.Since, q.Until, q.Zone), previous: newPeriod(q.previousSince(), q.Since, q.Zone),
		groups: map[string]*group{}, habits: map[ruleAt]*habit{}, seen: map[uint64]bool{}, identities: map[alert]identity{},
		pagers: map[string]bool{}, unpolled: map[string]bool{},
	}
	for _, d := range cfg.Destinations {
		if traits := d.Traits(); traits.Medium == notification.Pager {
			if t.pagers[d.Name] = true; traits.PollInterval == 0 {
				t.unpolled[d.Name] = true
			}
		}
	}
	return t
}

func (t *tally) identify(a alert) identity {
	id, known := t.identities[a]
	if !known {
		set := t.labelsOf(a)
		id = identity{key: string(set[t.By]), rule: ruleOf(set), selected: t.Filter.Matches(set), storm: set[incident.RuleLabel] == incident.StormRule}
		t.identities[a] = id
	}
	return id
}

// labelsOf lets a fingerprint's field win over a label of its name. An episode has its fields among its shared labels.
func (t *tally) labelsOf(a alert) model.LabelSet {
	if !a.inStorm {
		return a.own.Set().Merge(a.shared.Set())
	}
	set := a.shared.Set().Merge(a.own.Set())
	for _, f := range t.config.Scheme.Explain(set).Fields {
		if f.Value != "" && f.Name != incident.RuleLabel {
			set[model.LabelName(f.Name)] = model.LabelValue(f.Value)
		}
	}
	return set
}

// alertsOf returns some of a row's alerts or, for none, what all of them share.
func (t *tally) alertsOf(e *incident.Episode, about incident.Subjects) (ids []identity) {
	for i, own := range e.Alerts {
		if about.Has(i) {
			ids = append(ids, t.identify(alert{e.Labels, own, e.Storm}))
		}
	}
	if len(ids) == 0 {
		return []identity{t.identify(alert{e.Labels, "", e.Storm})}
	}
	return ids
}

const everyAlert = ^incident.Subjects(0)

// keysOf returns the rows of the report that some alerts count in, each once.
func (t *tally) keysOf(alerts []identity, destination string) (keys []string) {
	for _, id := range alerts {
		if t.By == byDestination {
			id.key = destination
		}
		if id.selected && !slices.Contains(keys, id.key) {
			keys = append(keys, id.key)
		}
	}
	return keys
}

func entry[K comparable, T any](m map[K]*T, key K) *T {
	if m[key] == nil {
		m[key] = new(T)
	}
	return m[key]
}

func (t *tally) add(e *incident.Episode) {
	if t.seen[e.ID] {
		return
	}
	t.seen[e.ID] = true
	for _, c := range e.Counts {
		t.addCount(e, c)
	}
	if t.current.holds(e.Began) {
		t.addEpisode(e, t.current)
	} else if t.previous.holds(e.Began) {
		t.addEpisode(e, t.previous)
	}
}

func (t *tally) addCount(e *incident.Episode, c incident.Count) {
	d, alerts := &e.Destinations[c.Destination], t.alertsOf(e, c.About)
	// A positional row does not say which destinations are pagers, nor which pages were added.
	if c.Kind == incident.SavedAnywhere && (d.Paged || t.pagers[d.Name]) {
		c.Kind = incident.Saved
	}
	c.Added, c.At = c.Added || alerts[0].storm, c.At.In(t.Zone)

	keys := t.keysOf(alerts, d.Name)
	if len(keys) == 0 || c.Kind == incident.SavedAnywhere {
		return
	}
	t.previous.count(c)
	if t.current.count(c); t.current.holds(c.At) {
		for _, key := range keys {
			entry(t.groups, key).count(c)
		}
	}
}

// addEpisode shows each key only the destinations that its alerts went to.
func (t *tally) addEpisode(e *incident.Episode, p *period) {
	keys := t.keysOf(t.alertsOf(e, everyAlert), "")
	byKey := map[string][]incident.Reached{}
	if t.By != byDestination {
		for _, key := range keys {
			byKey[key] = nil
		}
	}
	var selected []incident.Reached
	for i, d := range e.Destinations {
		alerts := t.alertsOf(e, cmp.Or(d.About, everyAlert))
		own, unwatched := t.keysOf(alerts, d.Name), d.Unwatched || t.unpolled[d.Name]
		if d.Paged && !e.Storm && p == t.current {
			noteHabits(t.habits, e, i, alerts, unwatched)
		}
		if len(own) > 0 {
			selected = append(selected, d)
			t.paged, t.unwatched = t.paged || d.Paged, t.unwatched || d.Paged && unwatched
		}
		for _, key := range own {
			byKey[key] = append(byKey[key], d)
		}
	}
	if len(keys) == 0 {
		return
	}
	if p.total.episode(e, selected); p == t.current {
		for key, at := range byKey {
			entry(t.groups, key).episode(e, at)
		}
	}
}

func (t *tally) report() *Report {
	r := &Report{
		Period: t.current.finish(), Previous: t.previous.finish(), By: string(t.By), Zone: t.Zone.String(),
		Rows: make([]Row, 0, len(t.groups)), Advice: advise(t.habits),
		AcknowledgementsSeen: !t.unwatched && (t.paged || len(t.unpolled) == 0),
	}
	for key, g := range t.groups {
		r.Rows = append(r.Rows, g.row(key))
	}
	slices.SortFunc(r.Rows, func(a, b Row) int { return cmp.Or(b.Pages-a.Pages, b.Incidents-a.Incidents, cmp.Compare(a.Key, b.Key)) })
	return r
}
