package message

import (
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

func TestWhatIsOverIsWordedAsOver(t *testing.T) {
	const subject = "DiskFull (eu west) on 0: Nearly full"
	const cleared = "Already over: it cleared before this could be sent."
	for name, c := range map[string]struct {
		kind                  notification.Kind
		over                  notification.Ending
		plain                 bool
		template, title, text string
	}{
		"opening":    {kind: notification.Open, over: notification.Resolved, title: "[OVER, WAS CRITICAL] " + subject, text: cleared + "\nBegan "},
		"escalation": {kind: notification.Escalate, over: notification.Resolved, title: "[OVER, WAS CRITICAL] " + subject, text: cleared},
		"reminder":   {kind: notification.Remind, over: notification.Resolved, title: "[OVER, WAS CRITICAL] " + subject, text: cleared},
		"plain":      {kind: notification.Open, over: notification.Resolved, plain: true, title: "[OVER, WAS CRITICAL] " + subject, text: cleared},
		"template":   {kind: notification.Open, over: notification.Resolved, template: "Disk {{ .Status }}", title: "[OVER, WAS CRITICAL] Disk resolved", text: cleared},
		"expired":    {kind: notification.Open, over: notification.Expired, title: "[EXPIRED, WAS CRITICAL] " + subject, text: "Expired before"},
		"by hand":    {kind: notification.Open, over: notification.ClosedByHand, title: "[CLOSED, WAS CRITICAL] " + subject, text: "Closed by hand before"},
	} {
		n := opening(1)
		n.Kind, n.Over, n.Plain, n.Previous, n.Alerts[0].EndsAt = c.kind, c.over, c.plain, routing.Warning, began
		r, _ := renderer(t, c.template, "")
		if m := r.Render(n); m.Title != c.title || !strings.HasPrefix(m.Text, c.text) {
			t.Errorf("%s: got %q and %q, want %q and %q…", name, m.Title, m.Text, c.title, c.text)
		}
	}
}

func TestATemplateSaysFiringWhileAHeartbeatHoldsTheIncidentOpen(t *testing.T) {
	n := opening(1)
	n.Kind, n.MissingHeartbeat, n.Alerts[0].EndsAt = notification.Refresh, "prometheus", began
	r, _ := renderer(t, "[{{ .Status | toUpper }}:{{ len .Alerts.Firing }}]", "")
	if got := r.Render(n).Title; !strings.Contains(got, "[FIRING:1]") {
		t.Errorf("title %q", got)
	}
}
