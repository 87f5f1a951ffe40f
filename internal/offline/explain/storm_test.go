package explain

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
)

func TestAnOpeningIsShownUnlessAStormWouldTakeIt(t *testing.T) {
	cfg, err := config.Parse([]byte(`
destinations: [{name: log, log: {}}]
route: {destinations: [log], max_resolve_after: 1h, news_after: 5m, spread: {}, storm: {after: 1, by: [cluster]}}
`), "c.yml", ".")
	if err != nil {
		t.Fatal(err)
	}
	machine := replay.NewMachine(cfg, func(time.Time, *ledger.Change) {})
	first := &receiver.Payload{Alerts: []receiver.Alert{{Labels: model.LabelSet{"alertname": "A", "cluster": "eu"}}}}
	if _, err := machine.Feed(t.Context(), time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC), first); err != nil {
		t.Fatal(err)
	}
	x := Explainer{Engine: machine.Engine, Logger: slog.New(slog.DiscardHandler)}
	// The second turn in us shows that a trial counts no opening.
	for _, cluster := range []model.LabelValue{"us", "us", "eu"} {
		e, err := x.Explain(t.Context(), Alert{Labels: model.LabelSet{"alertname": "B", "cluster": cluster}})
		if err != nil {
			t.Fatal(err)
		}
		sent, folded, say := 1, 0, "[ERROR] B"
		if cluster == "eu" {
			sent, folded, say = 0, 1, "would be folded into a storm"
		}
		text := e.String()
		if len(e.Notifications) != sent || len(e.Folded) != folded || !strings.Contains(text, say) {
			t.Errorf("in %s, want %d notifications and %q:\n%s", cluster, sent, say, text)
		}
		if strings.Contains(text, "Opened at") != (sent == 1) || strings.Contains(text, "Not sent") {
			t.Errorf("in %s, the reasons disagree:\n%s", cluster, text)
		}
		for _, want := range []string{"max_resolve_after: 1h, news_after: 5m", "spread: {factor: 5, min_members: 10, settle: 5m}", "storm: {after: 1, window: 5m, gather: 30s, by: [cluster]}"} {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in:\n%s", want, text)
			}
		}
	}
}
