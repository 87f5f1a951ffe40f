package receiver_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/alertgate/alertgate/receiver"
)

func TestAnAlertWithoutStatusIsResolvedOnceItHasEnded(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)
	for _, tc := range []struct {
		payloadStatus, status, endsAt string
		resolved                      bool
	}{
		{"", "", "2026-01-31T08:59:59Z", true},
		{"", "", "2026-01-31T10:00:00+01:00", true},
		{"firing", "", "2026-01-31T08:59:59Z", true},
		{"resolved", "", "2026-01-31T09:00:01Z", true},
		{"", "", "2026-01-31T09:00:01Z", false},
		{"", "firing", "2026-01-31T08:59:59Z", false},
		{"", "", "0001-01-01T00:00:00Z", false},
		{"", "", "1970-01-01T00:00:00Z", false},
		{"", "", "", false},
	} {
		body := fmt.Appendf(nil, `{"status":%q,"alerts":[{"labels":{"a":"b"},"status":%q,"endsAt":%q}]}`, tc.payloadStatus, tc.status, tc.endsAt)
		payload, err := receiver.Decode(body)
		if err != nil {
			t.Fatal(err)
		}
		if payload.ResolveExpired(now); payload.Alerts[0].Resolved != tc.resolved {
			t.Errorf("%s: resolved is %t", body, !tc.resolved)
		}
	}
}
