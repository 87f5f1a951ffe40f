package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// expectReply posts a body, and wants each of the texts in the reply.
func (s *site) expectReply(path, body string, status int, texts ...string) {
	s.Helper()
	code, reply := s.call(http.MethodPost, path, body)
	for _, text := range texts {
		if code != status || !strings.Contains(reply, text) {
			s.Errorf("POST %s %s: %d %s\nwant %d with %s", path, body, code, reply, status, text)
		}
	}
}

const (
	explainPath   = "/api/v1/explain"
	explainConfig = `
route: {destinations: [chat]}
destinations: [{name: chat, log: {}}]
drop: [{tag: JUNK, matchers: ['junk="yes"'], permanent: true}]
first_seen:
  - {kind: error, matchers: ['alertname="AppError"'], fields: [{name: type, from: [type]}], window: forever, max_entries: 1, destinations: [chat]}
`
	diskAlert  = `{"labels": {"alertname": "DiskFull", "service": "db", "instance": "a"}}`
	errorAlert = `{"labels": {"alertname": "AppError", "type": "Timeout"}}`
	junkAlert  = `{"labels": {"alertname": "Spam", "junk": "yes"}}`
)

func TestExplainingChangesNothing(t *testing.T) {
	s := newSite(t, explainConfig)
	state := func() (all string) {
		for _, path := range []string{"/metrics", "/api/v1/stats", "/api/v1/incidents", "/api/v1/drops", "/api/v1/first-seen/error"} {
			_, body := s.call(http.MethodGet, path, "")
			all += body
		}
		return all
	}
	before := state()
	s.expectReply(explainPath, diskAlert, 200, `"hashed":"DiskFull|db|||"`, `"decision":"opened"`, `"destination":"chat"`, `"cooldown":"1h"`)
	s.expectReply(explainPath, errorAlert, 200, `"first":true`, `"routes":[]`, `"kind":"notice"`)
	s.expectReply(explainPath, junkAlert, 200, `"decision":"dropped"`, `"tag":"JUNK"`, "a drop rule applies", `"notifications":[]`)
	if err := s.engine.Noise.RunOnce(t.Context()); err != nil {
		t.Fatal(err)
	}
	if after := state(); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestExplainingMindsTheState(t *testing.T) {
	s := newSite(t, explainConfig)
	s.expectReply("/webhook", `{"alerts": [`+diskAlert+","+errorAlert+","+junkAlert+`]}`, 200, "opened")
	s.expectReply(explainPath, diskAlert, 200, `"state":"open"`, `"decision":"suppressed"`, "already open", `"notifications":[]`)
	s.expectReply(explainPath, errorAlert, 200, `"first":false`, "first seen at 2026-01-01T00:00:00Z")
	s.expectReply(explainPath, `{"labels": {"alertname": "AppError", "type": "Other"}}`, 200, `"first":false`, "registry is full")
	s.expectReply(explainPath, `{"labels": {"alertname": "Spam"}}`, 200, `"drop":{"tag":"JUNK","permanent":true}`)
}

func TestAnExplainedMessageLinksToItsIncident(t *testing.T) {
	s := newSite(t, explainConfig)
	s.expectReply(explainPath, diskAlert, 200, `"https://gate.example/incidents/fp2:`)
}

func TestExplainingNeedsLabels(t *testing.T) {
	s := newSite(t, "")
	s.expectReply(explainPath, `{"alertname": "DiskFull"}`, 400, "needs labels")
	s.expectReply(explainPath, `{"labels": []}`, 400, "want a JSON object")
}

func TestExplainTakesAReceiver(t *testing.T) {
	s := newSite(t, `
route: {destinations: [other], routes: [{receivers: [db], destinations: [chat]}]}
destinations: [{name: chat, webhook: {url: "http://127.0.0.1:1"}}, {name: other, webhook: {url: "http://127.0.0.1:1"}}]
`)
	s.expectReply(explainPath, `{"labels": {"alertname": "A"}, "receiver": "db"}`, 200, `"receivers":["db"]`, `"destination":"chat"`)
	s.expectReply(explainPath, `{"labels": {"alertname": "A"}}`, 200, `"destination":"other"`, "No receiver was given")
}

func TestExplainMindsWhatAlertmanagerSaysOfAnAlert(t *testing.T) {
	s := newSite(t, `
route: {destinations: [chat], routes: [{receivers: [db], destinations: [pager]}]}
destinations: [{name: chat, log: {}}, {name: pager, log: {}}]
`)
	pasted := func(state string) string {
		return fmt.Sprintf(`{"text": %q}`, `{"labels": {"alertname": "A"}, "receivers": [{"name": "all"}, {"name": "db"}], "status": {"state": "`+state+`"}}`)
	}
	s.expectReply(explainPath, pasted("active"), 200, "Opened at chat", "Opened at pager", `"destination":"pager"`, `"destination":"chat"`)
	s.expectReply(explainPath, pasted("suppressed"), 200, `"muted":true`, `"decision":"suppressed"`, `"notifications":[]`, `"destinations":["pager"]`)
}
