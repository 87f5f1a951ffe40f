package web

import "testing"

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
