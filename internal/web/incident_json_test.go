package web

import (
	"fmt"
	"testing"
)

func TestAListQuotesTheLeadingAlertWhateverTheSize(t *testing.T) {
	s := newSite(t, "")
	post := func(status, host, severity string) {
		s.expectReply("/webhook", fmt.Sprintf(`{"alerts": [{"status": %q, "annotations": {"description": "%[2]s is full"},
			"labels": {"alertname": "DiskFull", "service": "db", "instance": %[2]q, "severity": %[3]q}}]}`, status, host, severity), 200)
	}
	listed := func(want string) {
		t.Helper()
		if got := get[struct{ Incidents []struct{ Summary string } }](s, "/api/v1/incidents").Incidents[0].Summary; got != want {
			t.Errorf("the list says %q, want %q", got, want)
		}
	}
	post("firing", "k-1", "warning")
	listed("k-1 is full")
	post("firing", "k-9", "critical")
	listed("k-9 is full (+1 more)")
	for i := range 30 {
		post("firing", fmt.Sprint("m-", i), "warning")
	}
	listed("k-9 is full")
	post("resolved", "k-9", "critical")
	listed("")
	post("firing", "k-1", "warning")
	listed("k-1 is full")
}
