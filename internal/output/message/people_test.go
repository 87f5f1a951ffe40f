package message

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/core/notification"
)

func TestPeopleAreNamedWhateverTheTemplate(t *testing.T) {
	r, err := Templates{Text: "{{ .Incident.Acknowledged.By }}!"}.NewRenderer(PlainText, "", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	n := sample(notification.Refresh)
	expect := func(title, text string) {
		t.Helper()
		if m := r.Render(n); !strings.HasPrefix(m.Title, title) || !strings.Contains(m.Text, text) {
			t.Errorf("got %q and %q, want %q and %q", m.Title, m.Text, title, text)
		}
	}
	n.Acknowledged.Acknowledgement = notification.Acknowledgement{By: "Ada\nL", Via: notification.ViaSlack, At: n.Since, Until: n.At}
	expect("[CRITICAL, ACKNOWLEDGED]", "Acknowledged by Ada L in Slack at 2026-01-01 00:00 UTC.\nAda L!")
	n.Acknowledged.Snoozed = true
	expect("[CRITICAL, SNOOZED]", "Snoozed by Ada L in Slack until 2026-01-01 01:00 UTC.")

	n.Alerts = append(n.Alerts, n.Alerts[0])
	n.Alerts[0].Muted, n.Alerts[0].Silence = true, notification.Silence{By: "Grace", Comment: "new disks", Until: n.At}
	expect("[CRITICAL, SNOOZED]", "1 of 2 alerts silenced by Grace")
	n.Alerts = n.Alerts[:1]
	expect("[CRITICAL, MUTED]", "Silenced by Grace until 2026-01-01 01:00 UTC: new disks")
}
