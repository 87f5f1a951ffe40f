package web

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/ticket"
)

func (s *site) total(path, search string) int {
	s.Helper()
	return *get[listSize](s, path+"?count=true&limit=1&search="+url.QueryEscape(search)).Total
}

func TestATitleFindsItsFirstSeenEntry(t *testing.T) {
	s := newSite(t, `
destinations: [{name: chat, log: {}}]
route: {destinations: [chat]}
first_seen: [{kind: error, matchers: ['alertname="AppError"'], fields: [{name: type, from: [type]}], destinations: [chat]}]`)
	for i, says := range []string{"user_id=42 not found", "List<String> is null", "'tis broken", `a=>b or c="d`, "map{k=v", "at x == y, (z!=1)"} {
		alert := fmt.Sprintf(`{"labels": {"alertname": "AppError", "type": "T%d"}, "annotations": {"summary": %q}}`, i, says)
		s.expectReply("/webhook", `{"alerts": [`+alert+`]}`, 200, "opened")
		if title := fmt.Sprintf("[NEW ERROR] T%d: %s", i, says); s.total("/api/v1/first-seen/error", title) != 1 {
			t.Errorf("%s does not find its entry", title)
		}
	}
	if s.total("/api/v1/first-seen/error", "user_id=42 not found") != 1 {
		t.Error("a message does not find its entry")
	}
}

func TestSearchesOfIncidentsAreCountedWhole(t *testing.T) {
	s := newSite(t, "")
	fp := s.post("firing", "db", "a")
	s.post("firing", "db", "gone")
	s.post("resolved", "db", "gone")
	s.post("firing", "web", "a")
	s.post("firing", "mail", "a")
	s.expectReply("/webhook", `{"alerts": [{"labels": {"alertname": "DiskFull", "service": "db", "instance": "b", "severity": "critical"}}]}`, 200)
	for search, want := range map[string]int{
		"diskfull": 3, "instance=a": 3, "diskfull service=db": 1, "instance=b severity=critical": 1,
		"instance=a severity=critical": 0, "instance=gone": 0, fp: 1, fp + ":critical": 1,
		"[STILL CRITICAL] Flapping, 1 new: DiskFull (db) on gone and 2 more (+2 more)": 1,
		"[CRITICAL] DiskFull (db) on instance=b":                                       1,
		"[FIRING:2] DiskFull (web)":                                                    1,
		"[CRITICAL] DiskFull (shop)":                                                   0,
	} {
		if got := s.total("/api/v1/incidents", search); got != want {
			t.Errorf("%s finds %d, want %d", search, got, want)
		}
	}
}

func TestARateLimitShowsOnceItHasLasted(t *testing.T) {
	trouble := ticket.Trouble{Since: time.Unix(1000, 0), Error: "rate_limited: HTTP 403"}
	for lasted, want := range map[time.Duration]string{time.Minute: "", briefRateLimit: trouble.Error} {
		var d destinationJSON
		if d.note(trouble, trouble.Since.Add(lasted)); d.LastError != want {
			t.Errorf("after %s the error is %q, want %q", lasted, d.LastError, want)
		}
	}
}
