package web

import (
	"fmt"
	"strings"
	"testing"
)

func TestAListQuotesTheLeadingAlertWhateverTheSize(t *testing.T) {
	for size, want := range map[int][2]string{
		2:   {"k-9 is full (+3 more)", "k-1 is full (+2 more)"},
		30:  {"k-9 is full (+31 more)", "k-1 is full (+30 more)"},
		600: {"k-9 is full (and others)", "k-1 is full (and others)"}, // only a sample is read
	} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			s := newSite(t, "")
			alert := func(status, host, severity string) string {
				return fmt.Sprintf(`{"status": %q, "annotations": {"description": "%[2]s is full"},
					"labels": {"alertname": "DiskFull", "service": "db", "instance": %[2]q, "severity": %[3]q}}`, status, host, severity)
			}
			listedAfter := func(want string, alerts ...string) {
				t.Helper()
				s.expectReply("/webhook", `{"alerts": [`+strings.Join(alerts, ",")+`]}`, 200)
				got := get[struct {
					Incidents []struct{ Summary, Headline string }
				}](s, "/api/v1/incidents").Incidents[0]
				if lead, _, _ := strings.Cut(want, " ("); got.Headline != want || got.Summary != lead {
					t.Errorf("the list says %q, want %q and %q", got, lead, want)
				}
			}
			listedAfter("k-1 is full", alert("firing", "k-1", "error"))
			alerts := []string{alert("firing", "k-1", "error"), alert("firing", "k-9", "critical")}
			for i := range size {
				alerts = append(alerts, alert("firing", fmt.Sprint("m-", i), "warning"))
			}
			listedAfter(want[0], alerts...)
			listedAfter(want[1], alert("resolved", "k-9", "critical"))
			listedAfter(want[1], alert("firing", "m-1", "warning"))
		})
	}
}
