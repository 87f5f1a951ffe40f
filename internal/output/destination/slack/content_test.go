package slack

import (
	"testing"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

func TestEachSeverityHasItsOwnIcon(t *testing.T) {
	for severity, want := range map[routing.Severity]string{
		routing.Critical: ":red_circle:",
		routing.Error:    ":large_orange_circle:",
		routing.Warning:  ":warning:",
		routing.Info:     ":large_blue_circle:",
	} {
		if got := icon(notification.Notification{Kind: notification.Open, Severity: severity}); got != want {
			t.Errorf("%s has %s, want %s", severity, got, want)
		}
	}
}
