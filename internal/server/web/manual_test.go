package web

import (
	"strings"
	"testing"
)

func TestResendingWhatHasClearedIsAConflict(t *testing.T) {
	s := newSite(t, "")
	path := "/api/v1/incidents/" + s.post("firing", "db", "a")
	s.post("resolved", "db", "a")
	s.expectReply(path+"/resend", "", 409, "recovering")
}

func TestClosingAndResendingByHand(t *testing.T) {
	s := newSite(t, "")
	path := "/api/v1/incidents/" + s.post("firing", "db", "a")
	s.expectReply(path+"/resend", "", 200, `"state":"open"`, "as someone asked")
	s.expectReply(path+"/close", "", 200, `"state":"closed"`, `"members":[]`)
	s.expectReply(path+"/close", "", 200, `"state":"closed"`)
	s.expectReply(path+"/resend", "", 409, "nothing to send")
	for _, unknown := range []string{"fp1:000000000000000000000000/close", "fp1:000000000000000000000000/resend", "settings/close"} {
		s.expectReply("/api/v1/incidents/"+unknown, "", 404, "no incident")
	}
}

func TestAcknowledgingAndSnoozing(t *testing.T) {
	s := newSite(t, "route: {destinations: [log], ack_timeout: 2h}\ndestinations: [{name: log, log: {}}]")
	path := "/api/v1/incidents/" + s.post("firing", "db", "a")
	s.expectReply(path+"/acknowledge", "\ufeff"+`{"by": "Ada", "id": 1}`, 200,
		`"acknowledged":{"by":"Ada","at":"2026-01-01T00:00:01Z","via":"api","until":"2026-01-01T02:00:01Z","covers":["log"]}`)
	s.expectReply(path+"/snooze", `{"for": "1h", "severity": "info"}`, 409, "more severe than info")
	s.expectReply(path+"/acknowledge", `{"severity": "bad"}`, 400, "the level that you saw")
	s.expectReply("/api/v1/explain", `{"labels": {"alertname": "DiskFull", "service": "db"}}`, 200, "Acknowledged by Ada through the API", `"ack_timeout":"2h"`)
	s.expectReply(path+"/snooze", `{"for": "1d", "via": "web"}`, 200, `"via":"web","until":"2026-01-02T00:00:01Z","snoozed":true`)
	s.expectReply(path+"/unacknowledge", "", 200, "taken back")
	s.expectReply(path+"/acknowledge", `{"by": "Ada", "id": 1}`, 200)
	if ack := get[incidentJSON](s, path).Acknowledged; !ack.At.IsZero() {
		t.Errorf("a repeated id acknowledged again: %+v", ack)
	}
	if _, metrics := s.call("GET", "/metrics", ""); !strings.Contains(metrics, `alertgate_actions_total{verb="acknowledge",via="api"} 1`) {
		t.Error("the acknowledgement was not counted once")
	}

	for _, body := range []string{"", `{"for": "0s"}`, `{"for": "-1h"}`, `{"for": 60}`} {
		s.expectReply(path+"/snooze", body, 400, "needs a length")
	}
	s.expectReply(path+"/acknowledge", `{"for": "1h"}`, 400, "goes with snooze")
	s.expectReply(path+"/acknowledge", "by=Ada", 400, "JSON")
	s.expectReply(path+"/close", `{"by": "Grace", "severity": "warnig"}`, 400, "severity")
	s.expectReply(path+"/resend", "no JSON", 400, "want no body")
	s.expectReply(path+"/resend", "", 200, `"state":"open"`)
	s.expectReply(path+"/close", `{"by": "Grace"}`, 200, "Grace")
	s.expectReply(path+"/acknowledge", "", 409, "nothing to acknowledge")
}
