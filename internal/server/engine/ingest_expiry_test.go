package engine_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/server/engine"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/receiver"
)

func TestAnAlertWithoutStatusEndsByTheGatesClock(t *testing.T) {
	t.Parallel()
	cfg, err := config.Parse([]byte("route: {resolve_after: 6m}"), "test.yml", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2020, 1, 31, 8, 59, 0, 0, time.UTC)
	g := engine.New(engine.Options{Config: cfg, Store: memory.New(), Now: func() time.Time { return now }, Logger: slog.New(slog.DiscardHandler)})
	for _, want := range []incident.State{incident.StateOpen, incident.StateRecovering} {
		payload, err := receiver.Decode([]byte(`{"alerts":[{"labels":{"alertname":"Down"},"endsAt":"2020-01-31T09:00:00Z"}]}`))
		if err != nil {
			t.Fatal(err)
		}
		verdicts, err := g.Gate.Ingest(t.Context(), &payload)
		if err != nil {
			t.Fatal(err)
		}
		inc, err := g.View.ReadWhole(t.Context(), verdicts[0].Fingerprint)
		if err != nil {
			t.Fatal(err)
		}
		if inc.State() != want {
			t.Errorf("at %s the incident is %s, want %s", now, inc.State(), want)
		}
		now = now.Add(2 * time.Minute)
	}
}
