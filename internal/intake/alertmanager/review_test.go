package alertmanager

import (
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/server/engine"
	"github.com/alertgate/alertgate/internal/state/ledger"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/receiver"
)

func BenchmarkReviewOf100000SteadyIncidents(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	cfg, err := config.Parse([]byte(onlyA), "test.yml", b.TempDir())
	must(err)
	plan, err := NewPlan(cfg)
	must(err)
	w, logger := &world{Store: memory.New()}, slog.New(slog.DiscardHandler)
	g := engine.New(engine.Options{Config: cfg, Store: w, Now: time.Now, Logger: logger})

	payload, listed := receiver.Payload{ExternalURL: "http://a"}, alertSet{}
	for i := range 100_000 {
		labels := model.LabelSet{"alertname": model.LabelValue(strconv.Itoa(i))}
		payload.Alerts = append(payload.Alerts, receiver.Alert{Labels: labels})
		listed[members.AlertOf(labels, plan.severityLabel)] = members.Unmuted
	}
	_, err = g.Gate.Ingest(b.Context(), &payload)
	must(err)

	p := New(Options{Rules: g.Rules, Stores: g.Stores, Heartbeats: g.Heartbeats, Logger: logger})
	review := func() {
		latest := snapshot{began: time.Now(), alerts: listed}
		must(p.review(b.Context(), plan, &ledger.Reviewer{Ledger: p.opts.Stores.Ledger}, []members.Listing{plan.clusters[0].listing(latest, latest)}))
	}
	review() // records who listed each
	w.writes.Store(0)
	for b.Loop() {
		review()
	}
	b.ReportMetric(float64(w.writes.Load())/float64(b.N), "writes/op")
}
