package gate

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

// Stock is what the store holds now, for all replicas.
type Stock struct {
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

// Stock counts index entries, so its cost does not grow with the store.
func (g *Gate) Stock(ctx context.Context) (Stock, error) {
	cfg := g.Config()
	indexes := []store.Index{ledger.Losses, ledger.Drops, ledger.Audits}
	for _, state := range incident.States {
		indexes = append(indexes, ledger.InState(state))
	}
	for _, kind := range cfg.Hygiene.Kinds {
		indexes = append(indexes, ledger.Seen(kind.Name))
	}
	var queries []store.Query
	for _, d := range cfg.Destinations {
		indexes = append(indexes, ledger.Backlog(d.Name))
		queries = append(queries, store.Query{Index: ledger.Backlog(d.Name), Max: store.MaxScore, Limit: 1})
	}
	counts, err := g.View.Store.Count(ctx, indexes)
	if err != nil {
		return Stock{}, err
	}
	oldest, err := g.View.Store.Range(ctx, queries)
	if err != nil {
		return Stock{}, err
	}

	size := func(index store.Index) int { return counts[slices.Index(indexes, index)] }
	stock := Stock{
		WithLosses: size(ledger.Losses), Drops: size(ledger.Drops), Audits: size(ledger.Audits),
		Incidents: map[incident.State]int{}, Sightings: map[string]int{}, Outboxes: map[string]Backlog{},
	}
	for _, state := range incident.States {
		stock.Incidents[state] = size(ledger.InState(state))
	}
	for _, kind := range cfg.Hygiene.Kinds {
		stock.Sightings[kind.Name] = size(ledger.Seen(kind.Name))
	}
	for i, d := range cfg.Destinations {
		backlog := Backlog{Lanes: size(ledger.Backlog(d.Name))}
		if len(oldest[i]) > 0 {
			backlog.Oldest = ledger.TimeOf(oldest[i][0].Score)
		}
		stock.Outboxes[d.Name] = backlog
	}
	return stock, nil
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

// stockCollector reads the store at each scrape. Without the store its series
// are absent, and the other metrics are still served.
type stockCollector struct{ *Gate }

func (stockCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{incidentsDesc, withLossesDesc, outboxDepthDesc, outboxAgeDesc, failingDesc} {
		out <- desc
	}
}

func (c stockCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for name, d := range c.env().Destinations {
		gauge(failingDesc, oneIf(!d.FailingSince.IsZero()), name)
	}
	if !c.StoreUp() {
		return
	}

	stock, err := c.Stock(context.Background())
	if err != nil {
		return
	}
	gauge(withLossesDesc, float64(stock.WithLosses))
	for state, count := range stock.Incidents {
		gauge(incidentsDesc, float64(count), string(state))
	}
	for name, backlog := range stock.Outboxes {
		var age time.Duration
		if backlog.Lanes > 0 && !backlog.Oldest.IsZero() {
			age = max(c.now().Sub(backlog.Oldest), 0)
		}
		gauge(outboxDepthDesc, float64(backlog.Lanes), name)
		gauge(outboxAgeDesc, age.Seconds(), name)
	}
}
