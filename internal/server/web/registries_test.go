package web

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
)

const hygieneRules = `
drop: [{tag: NOISE, matchers: 'instance="noisy"', permanent: true}]
first_seen: [{kind: error, fields: [{name: scope, from: service}]}]
audit: {reentries: 1}
canary: {}
`

// fill gives each registry entries for the scopes s0 to s4.
func (s *site) fill() {
	s.Helper()
	for i := range 5 {
		labels := fmt.Sprintf(`"labels": {"alertname": "Flaps", "service": "s%d"}`, i)
		s.post("firing", fmt.Sprint("s", i), "noisy")
		s.call("POST", "/api/v1/first-seen/error", "{"+labels+"}")
		for range 2 {
			s.now = s.now.Add(time.Minute)
			s.call("POST", "/webhook", fmt.Sprintf(`{"alerts": [{%s, "startsAt": %q}]}`, labels, s.now.Format(time.RFC3339)))
		}
	}
}

type anyEntry struct {
	Fingerprint, Signature string
	Fields                 model.LabelSet
}

func (s *site) scopesIn(path, filter string) string {
	s.Helper()
	var scopes []string
	for cursor := ""; ; {
		list := get[entryList[anyEntry]](s, path+"?limit=2&"+url.Values{"filter": {filter}, "cursor": {cursor}}.Encode())
		for _, entry := range list.Entries {
			scopes = append(scopes, string(entry.Fields["scope"]))
		}
		if cursor = list.Next; cursor == "" {
			return strings.Join(scopes, " ")
		}
	}
}

func TestRegistriesArePagedFilteredAndDeletedFrom(t *testing.T) {
	s := newSite(t, hygieneRules)
	s.fill()
	for _, path := range []string{"/api/v1/drops", "/api/v1/audits", "/api/v1/first-seen/error"} {
		for filter, want := range map[string]string{"": "s4 s3 s2 s1 s0", `scope=~"s[013]"`: "s3 s1 s0", `service="s2"`: "s2", `a="b"`: ""} {
			if got := s.scopesIn(path, filter); got != want {
				t.Errorf("%s with %s: got %q, want %q", path, filter, got, want)
			}
		}
		newest := get[entryList[anyEntry]](s, path).Entries[0]
		for _, want := range []int{204, 404} {
			if status, body := s.call("DELETE", path+"/"+newest.Fingerprint+newest.Signature, ""); status != want {
				t.Errorf("DELETE from %s: got %d %s, want %d", path, status, body, want)
			}
		}
		if got := s.scopesIn(path, ""); got != "s3 s2 s1 s0" {
			t.Errorf("%s after DELETE: got %q", path, got)
		}
	}
	for path, filter := range map[string]string{"/api/v1/drops": `tag="NOISE"`, "/api/v1/audits": `tag="INFRA_AUDIT_REQUIRED"`} {
		if got := s.scopesIn(path, filter); got != "s3 s2 s1 s0" {
			t.Errorf("%s with %s: got %q", path, filter, got)
		}
	}
}

func TestStatsCountRegistriesAndDecisions(t *testing.T) {
	s := newSite(t, hygieneRules)
	s.fill()
	stats := get[statsJSON](s, "/api/v1/stats")
	if r := stats.Registries; r.Drops != 5 || r.Audits != 5 || r.FirstSeen["error"] != 5 {
		t.Errorf("registries %+v", r)
	}
	if stats.Noise.Decisions["dropped"] != 5 || stats.Canary == nil || stats.Canary.Tripped {
		t.Errorf("decisions %v, canary %+v", stats.Noise.Decisions, stats.Canary)
	}
}

func TestFirstSeenTakesWhatTheWebhookTakes(t *testing.T) {
	const path = "/api/v1/first-seen/error"
	s := newSite(t, hygieneRules)
	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"POST", path, "\ufeff" + `{"id": 12345678901234567890, "labels": {"service": 500, "retry": true}}` + "\r\n", 200, `"first":true`},
		{"POST", path, `{"id": null, "Labels": {"service": "500"}, "annotations": null}`, 200, `"canonical_id":"12345678901234567890"`},
		{"POST", path, `{"labels": {"service": false, "a": null, "b": [1], "c": ""}}`, 200, `"first":true`},
		{"GET", path, "", 200, `"labels":{"service":"false"}`},
		{"POST", path, `{"labels": {"other": "a"}}`, 400, "fields"},
		{"POST", path, `{"labels": ["a"]}`, 400, "objects"},
		{"POST", path, ``, 400, "JSON"},
		{"POST", path, `{"id": "` + strings.Repeat("x", 257) + `"}`, 400, "256"},
		{"POST", path + "s", `{}`, 404, "no such kind"},
		{"GET", path + "s", "", 404, "no such kind"},
		{"GET", path + "?filter=oops", "", 400, "filter"},
		{"GET", "/api/v1/drops?cursor=x", "", 400, "cursor"},
		{"DELETE", "/api/v1/drops/settings", "", 404, "no such entry"},
		{"DELETE", path + "/" + strings.Repeat("x", 5000), "", 404, "no such entry"},
	} {
		if status, body := s.call(c.method, c.path, c.body); status != c.status || !strings.Contains(body, c.says) {
			t.Errorf("%s %.60s %.60s: got %d %.300s, want %d with %s", c.method, c.path, c.body, status, body, c.status, c.says)
		}
	}
}

func TestTheIngestTokenOnlyReportsEvents(t *testing.T) {
	s := newSite(t, hygieneRules+"auth: {ingest_token: in, admin_token: ad}")
	for route, forSenders := range map[string]bool{
		"POST /api/v1/first-seen/error": true, "GET /api/v1/first-seen/error": false, "DELETE /api/v1/first-seen/error/a": false,
		"GET /api/v1/drops": false, "DELETE /api/v1/drops/a": false, "GET /api/v1/audits": false, "DELETE /api/v1/audits/a": false,
		"GET /api/v1/stats": false,
	} {
		for token, admitted := range map[string]bool{"": false, "in": forSenders, "ad": true} {
			if status := s.ask(route, "Authorization", "Bearer "+token).Code; (status != 401) != admitted {
				t.Errorf("%s with token %q: got %d", route, token, status)
			}
		}
	}
}
