package webhook

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
)

func TestFactsAppearOnlyWhenTheyApply(t *testing.T) {
	incident := notification.Alert{Folded: notification.Folded{Fingerprint: "fp1:a", Rule: "Down", Scope: "db", Recovering: true}}
	for field, c := range map[string]struct {
		n     notification.Notification
		value string
	}{
		"storm":             {notification.Notification{StormSize: 2, Alerts: []notification.Alert{incident}}, `{"size":2,"firing":0,"recovering":1,"left":0,"closed":0,"unknown":1}`},
		"incident":          {notification.Notification{StormSize: 1, Alerts: []notification.Alert{incident}}, `{"fingerprint":"fp1:a","rule":"Down","scope":"db","recovering":true}`},
		"cause":             {notification.Notification{Cause: notification.Cause{Fingerprint: "fp1:z", Rule: "ZoneDown"}}, `{"fingerprint":"fp1:z","rule":"ZoneDown","destinations":[]}`},
		"storm_width":       {notification.Notification{Width: "9 incidents"}, `"9 incidents"`},
		"spread_from":       {notification.Notification{SpreadFrom: 3}, "3"},
		"flap_wait_seconds": {notification.Notification{FlapWait: time.Minute}, "60"},
		"missing_heartbeat": {notification.Notification{MissingHeartbeat: "prometheus"}, `"prometheus"`},
	} {
		encode := func(n notification.Notification) string {
			encoded, err := destination.Encode(newBody(n, message.Message{}))
			if err != nil {
				t.Fatal(err)
			}
			return string(encoded)
		}
		if got := encode(c.n); !strings.Contains(got, `"`+field+`":`+c.value) {
			t.Errorf("want %s to be %s in %s", field, c.value, got)
		}
		if got := encode(notification.Notification{Alerts: []notification.Alert{{}}}); strings.Contains(got, `"`+field+`"`) {
			t.Errorf("want no %s in %s", field, got)
		}
	}
}
