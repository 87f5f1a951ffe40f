package alertmanager

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/receiver"
)

var ruleUID = model.LabelSet{"__alert_rule_uid__": "u1"}

// runGrafana starts with a firing alert that Grafana has listed for over min_uptime.
func runGrafana(t *testing.T, test func(*world)) {
	run(t, onlyA, func(w *world) {
		w.change("a", func(f *fake) { f.started, f.hidden = time.Time{}, ruleUID })
		w.fire("http://a", "a")
		w.after(10, "open")
		test(w)
	})
}

func TestGrafanasAlertIsMutedAndClearsAfterMinUptime(t *testing.T) {
	runGrafana(t, func(w *world) {
		w.list("a", "critical", "suppressed")
		w.after(1, "open muted")
		w.list("a", "critical", "")
		w.after(6, "open muted")
		w.after(1, "recovering")
	})
}

func TestARestartOfGrafanaClosesNothing(t *testing.T) {
	for name, before := range map[string]func(*world){
		"between two polls": func(*world) {},
		"with ours":         func(w *world) { w.start(onlyA) },
		"after an outage": func(w *world) {
			w.after(2, "open")
			w.change("a", func(f *fake) { f.down = true })
			w.after(10, "open")
			w.change("a", func(f *fake) { f.down = false })
		},
		"just after a webhook": func(w *world) {
			w.webhook("http://a", "critical", true)
			w.after(4, "recovering")
			w.fire("http://a")
		},
	} {
		t.Run(name, func(t *testing.T) {
			runGrafana(t, func(w *world) {
				w.list("a", "critical", "")
				before(w)
				w.after(5, "open")
				w.list("a", "critical", "active")
				w.after(5, "open")
			})
		})
	}
}

func TestHiddenLabelsThatAWebhookHasStillMatch(t *testing.T) {
	run(t, onlyA, func(w *world) {
		w.change("a", func(f *fake) { f.hidden = ruleUID })
		w.list("a", "critical", "suppressed")
		verdicts, err := w.engine.Gate.Ingest(w.Context(), &receiver.Payload{Alerts: []receiver.Alert{{Labels: diskFull("critical").Merge(ruleUID)}}})
		w.must(err)
		w.fp = verdicts[0].Fingerprint
		w.after(1, "open muted")
	})
}
