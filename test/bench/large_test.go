package bench

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/ledger/ledgertest"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/receiver"
)

// BenchmarkLargeIncident reports the bytes loaded from the store for an incident of 20,000 members.
func BenchmarkLargeIncident(b *testing.B) {
	const size = 20000
	c, now, fp := ledgertest.NewCluster("chat"), time.Now(), ledgertest.Fingerprint("fleet")
	c.Env.MaxMembers = size
	c.Env.Destinations["chat"] = incident.Destination{Traits: notification.Traits{Edits: true, Shows: notification.Listed}}
	meter := &ledgertest.Meter{Store: c.Store}
	l := ledger.New(ledger.Options{
		Store: meter, Env: func() *incident.Env { return c.Env }, Now: func() time.Time { return now }, Logger: slog.New(slog.DiscardHandler),
	})
	check := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	alerts, listing := make([]*receiver.Alert, size), members.Listing{Source: 1, Alerts: map[members.AlertID]members.Presence{}}
	for i := range alerts {
		host := model.LabelValue(fmt.Sprintf("host-%05d ", i))
		text := model.LabelValue(strings.Repeat(string(host), 45))
		alerts[i] = &receiver.Alert{
			Labels:      model.LabelSet{"alertname": "fleet", "severity": "warning", "instance": host, "path": text[:300]},
			Annotations: model.LabelSet{"summary": text, "description": text}, StartsAt: now,
		}
		listing.Alerts[members.AlertOf(alerts[i].Labels, "severity")] = members.Unmuted
	}
	deliver := func(kind notification.Kind) {
		outcome, err := l.ApplyOne(b.Context(), fp, incident.Claim{Destination: "chat", Owner: ticket.Owner(kind) + 1})
		if check(nil, err); outcome.Job == nil || outcome.Job.Kind != kind {
			b.Fatalf("claimed %+v, want %s", outcome.Job, kind)
		}
		check(l.ReadFor(b.Context(), fp, outcome.Job))
		check(l.ApplyOne(b.Context(), fp, incident.Delivered{Job: outcome.Job, Receipt: "posted"}))
	}
	reviewer := &ledger.Reviewer{Ledger: l}
	poll := func() {
		now = now.Add(30 * time.Second)
		listing.Began, listing.CompleteSince = now, now
		check(nil, reviewer.Review(b.Context(), []store.Index{ledger.Active(1)}, []members.Listing{listing}, func() error { return nil }))
	}
	measure := func(unit string, work func()) {
		meter.Bytes.Store(0)
		work()
		b.ReportMetric(float64(meter.Bytes.Load()), unit)
	}

	check(l.Apply(b.Context(), c.Webhook("fleet", alerts...)))
	measure("B/whole", func() { check(l.ReadWhole(b.Context(), fp)) })
	measure("B/first-poll", poll)
	measure("B/second-poll", poll)
	measure("B/quiet-poll", poll)
	listing.Alerts[members.AlertOf(alerts[0].Labels, "severity")] = members.Muted
	measure("B/muting-poll", poll)
	measure("B/page", func() { deliver(notification.Open) })
	alerts[1].Resolved = true
	check(l.Apply(b.Context(), c.Webhook("fleet", alerts[1])))
	now = now.Add(time.Minute)
	check(l.ApplyOne(b.Context(), fp, incident.Tick{}))
	measure("B/edit", func() { deliver(notification.Refresh) })
}
