package web

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestRoutesAnswerWithAndWithoutThePrefix(t *testing.T) {
	for _, prefix := range []string{"/ops/gate", "ops/gate/", "/api"} {
		s := newSite(t, "")
		s.Handler = alsoUnder(prefix, s.Handler.(*http.ServeMux))
		under := "/" + strings.Trim(prefix, "/")
		for path, want := range map[string]int{
			"/": 200, "/api/v1/stats": 200, "/-/ready": 200, "/ui/main.js": 200, "/incidents/fp1:0": 200,
			"/webhook": 405, "/nothing": 404, "/ui/index.html": 404, "/ui/views": 404,
		} {
			for _, path := range []string{path, under + path} {
				if got, _ := s.call(http.MethodGet, path, ""); got != want {
					t.Errorf("with prefix %q, GET %s: %d, want %d", prefix, path, got, want)
				}
			}
		}
		if status, body := s.call(http.MethodGet, under, ""); status != http.StatusFound || !strings.Contains(body, `"`+under+`/"`) {
			t.Errorf("GET %s: %d %s, want a redirect that adds the slash", under, status, body)
		}
	}
}

func TestPageForbidsAllButItsOwnFiles(t *testing.T) {
	reply := httptest.NewRecorder()
	newSite(t, "").ServeHTTP(reply, localRequest(http.MethodGet, "/", nil))
	if policy := reply.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("Content-Security-Policy: %s", policy)
	}
}

func TestWordsFindIncidents(t *testing.T) {
	s := newSite(t, "")
	fp := s.post("firing", "checkout", "Köln-1")
	s.post("firing", "checkout", "paris-1")
	s.post("firing", "search", "paris-2")
	for query, want := range map[string]int{
		"q=diskfull": 2, "q=KÖLN": 1, "q=check+paris": 1, "q=köln+paris": 0, "q=instance": 0, "q=+": 2, "q=" + fp[4:14]: 1,
		"q=paris&filter=" + url.QueryEscape("service=search"): 1,
	} {
		if got := get[incidentList](s, "/api/v1/incidents?"+query).Incidents; len(got) != want {
			t.Errorf("%s finds %d, want %d", query, len(got), want)
		}
	}
}

func TestMembersCanBeBoundedAndSearched(t *testing.T) {
	s := newSite(t, "")
	for _, instance := range []string{"a-1", "a-2", "b-1", "b-2"} {
		s.post("firing", "checkout", instance)
	}
	path := "/api/v1/incidents/" + s.post("resolved", "checkout", "b-2")
	for query, want := range map[string][3]int{
		"": {3, 1, 0}, "max_members=2": {2, 0, 2}, "max_members=0": {0, 0, 4}, "q=B-": {1, 1, 0}, "q=b-&max_members=1": {1, 0, 1},
	} {
		full := get[incidentJSON](s, path+"?"+query)
		if got := [3]int{len(full.Members), len(full.Cleared), full.Omitted}; got != want || full.Firing != 3 {
			t.Errorf("%q: members, cleared and omitted are %v, want %v; %d firing", query, got, want, full.Firing)
		}
	}
	if status, _ := s.call(http.MethodGet, path+"?max_members=-1", ""); status != http.StatusBadRequest {
		t.Errorf("max_members=-1: %d", status)
	}
}
