package history

import (
	"fmt"
	"testing"
)

func TestAnAlertWithoutStatusIsJudgedAtTheTimeOfItsLine(t *testing.T) {
	t.Parallel()
	for at, resolved := range map[string]bool{"2020-01-31T08:59:00Z": false, "2020-01-31T09:01:00Z": true} {
		entry, err := decodeLine(fmt.Appendf(nil, `{"at":%q,"body":{"alerts":[{"labels":{"a":"b"},"endsAt":"2020-01-31T09:00:00Z"}]}}`, at))
		if err != nil {
			t.Fatal(err)
		}
		if got := entry.Payload.Alerts[0].Resolved; got != resolved {
			t.Errorf("at %s: resolved is %t", at, got)
		}
	}
}
