package engine

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

// Totals are what the store holds now, for all replicas.
type Totals struct {
	Incidents  map[incident.State]int
	WithLosses int
	Outboxes   map[string]Backlog

	Drops, Audits int
	Sightings     map[string]int // by kind
}

// Backlog is what waits for one destination.
type Backlog struct {
	Lanes  int
	Oldest time.Time // zero if there are none
}

// Totals counts index entries, so its cost does not grow with the store.
func (e *Engine) Totals(ctx context.Context) (Totals, error) {
	cfg := e.Rules.Config()
	indexes := []store.Index{ledger.Losses, ledger.Drops, ledger.Audits}
	for _, state := range incident.States {
		indexes = append(indexes, ledger.InState(state))
	}
	for _, kind := range cfg.Hygiene.Kinds {
		indexes = append(indexes, ledger.Seen(kind.Name))
	}
	waiting, err := e.View.Waiting(ctx)
	if err != nil {
		return Totals{}, err
	}
	var queries []store.Query
	for _, name := range waiting {
		indexes = append(indexes, ledger.Backlog(name))
		queries = append(queries, store.Query{Index: ledger.Backlog(name), Max: store.MaxScore, Limit: 1})
	}
	counts, err := e.View.Store.Count(ctx, indexes)
	if err != nil {
		return Totals{}, err
	}
	oldest, err := e.View.Store.Range(ctx, queries)
	if err != nil {
		return Totals{}, err
	}

	size := func(index store.Index) int { return counts[slices.Index(indexes, index)] }
	totals := Totals{
		WithLosses: size(ledger.Losses), Drops: size(ledger.Drops), Audits: size(ledger.Audits),
		Incidents: map[incident.State]int{}, Sightings: map[string]int{}, Outboxes: map[string]Backlog{},
	}
	for _, state := range incident.States {
		totals.Incidents[state] = size(ledger.InState(state))
	}
	for _, kind := range cfg.Hygiene.Kinds {
		totals.Sightings[kind.Name] = size(ledger.Seen(kind.Name))
	}
	for _, d := range cfg.Destinations {
		var backlog Backlog
		if i, listed := slices.BinarySearch(waiting, d.Name); listed && len(oldest[i]) > 0 {
			backlog = Backlog{size(ledger.Backlog(d.Name)), ledger.TimeOf(oldest[i][0].Score)}
		}
		totals.Outboxes[d.Name] = backlog
	}
	return totals, nil
}

var (
	incidentsDesc = prometheus.NewDesc("alertgate_incidents",
		"Incidents in the store. Every replica reports the same.", []string{"state"}, nil)
	withLossesDesc = prometheus.NewDesc("alertgate_incidents_with_losses",
		"Incidents in the store with a notification given up or a key orphaned.", nil, nil)
	outboxDepthDesc = prometheus.NewDesc("alertgate_outbox_depth",
		"Incidents with something to deliver.", []string{"destination"}, nil)
	outboxAgeDesc = prometheus.NewDesc("alertgate_outbox_oldest_age_seconds",
		"Age of the oldest undelivered notification.", []string{"destination"}, nil)
	failingDesc = prometheus.NewDesc("alertgate_destination_failing",
		"Whether this replica's latest attempt at a destination failed.", []string{"destination"}, nil)
)

// totalsCollector reads the store at each scrape. Without the store its series
// are absent, and the other metrics are still served.
type totalsCollector struct{ *Engine }

func (totalsCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{incidentsDesc, withLossesDesc, outboxDepthDesc, outboxAgeDesc, failingDesc} {
		out <- desc
	}
}

func (c totalsCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for name, d := range c.Rules.Env().Destinations {
		failing := 1.0
		if d.FailingSince.IsZero() {
			failing = 0
		}
		gauge(failingDesc, failing, name)
	}
	if !c.Stores.StoreUp() {
		return
	}

	totals, err := c.Totals(context.Background())
	if err != nil {
		return
	}
	gauge(withLossesDesc, float64(totals.WithLosses))
	for state, count := range totals.Incidents {
		gauge(incidentsDesc, float64(count), string(state))
	}
	for name, backlog := range totals.Outboxes {
		var age time.Duration
		if backlog.Lanes > 0 && !backlog.Oldest.IsZero() {
			age = max(c.Now().Sub(backlog.Oldest), 0)
		}
		gauge(outboxDepthDesc, float64(backlog.Lanes), name)
		gauge(outboxAgeDesc, age.Seconds(), name)
	}
}
