package message_test

import (
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
)

func TestHistoryRoundsUpAndSaysOnlyWhatIsKnown(t *testing.T) {
	note := notification.Remark{Text: "Rotate\nthe logs", By: "Ada", At: time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)}
	for want, h := range map[string]notification.History{
		"": {},
		"Fired 13 times before in 14 days, and usually cleared within 3 minutes.":              {Episodes: 13, Span: 313 * time.Hour, ClearsWithin: 3 * time.Minute},
		"Fired once before in 61 minutes, and cleared within 1 hour.":                          {Episodes: 1, Span: time.Hour + time.Second, ClearsWithin: time.Hour},
		"Fired 2 times before in 1 minute. Note by Ada, 2026-03-01 03:00 UTC: Rotate the logs": {Episodes: 2, Note: note},
	} {
		if got := message.History(h); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
