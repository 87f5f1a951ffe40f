package web

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/server/engine"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/state/store/memory"
)

// site is the handler on a memory store, with a clock that the test moves.
type site struct {
	*testing.T
	http.Handler
	engine *engine.Engine
	now    time.Time
}

func newSite(t *testing.T, yaml string) *site {
	t.Helper()
	cfg, err := config.Parse([]byte(yaml), "test.yml", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := &site{T: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	registry, logger := prometheus.NewRegistry(), slog.New(slog.DiscardHandler)
	s.engine = engine.New(engine.Options{Config: cfg, Store: memory.New(), Now: func() time.Time { return s.now }, Logger: logger, Registerer: registry})
	s.Handler = New(Options{Engine: s.engine, Registry: registry, Logger: logger, ExternalURL: "https://gate.example", Ready: func() bool { return true }})
	return s
}

// localRequest comes from this machine, so it needs no auth.
func localRequest(method, path string, body io.Reader) *http.Request {
	request := httptest.NewRequest(method, path, body)
	request.RemoteAddr, request.Host = "127.0.0.1:1234", "localhost:9797"
	return request
}

func (s *site) call(method, path, body string) (int, string) {
	reply := httptest.NewRecorder()
	s.ServeHTTP(reply, localRequest(method, path, strings.NewReader(body)))
	return reply.Code, reply.Body.String()
}

func get[T any](s *site, path string) (value T) {
	s.Helper()
	status, body := s.call(http.MethodGet, path, "")
	if err := json.Unmarshal([]byte(body), &value); status != http.StatusOK || err != nil {
		s.Fatalf("GET %s: %d %s (%v)", path, status, body, err)
	}
	return value
}

// post sends one alert, and returns its fingerprint.
func (s *site) post(status, service, instance string) string {
	s.Helper()
	s.now = s.now.Add(time.Second)
	code, body := s.call(http.MethodPost, "/webhook", fmt.Sprintf(
		`{"alerts": [{"status": %q, "labels": {"alertname": "DiskFull", "service": %q, "instance": %q}}]}`, status, service, instance))
	var reply webhookReply
	if err := json.Unmarshal([]byte(body), &reply); code != http.StatusOK || err != nil {
		s.Fatalf("POST /webhook: %d %s", code, body)
	}
	return string(reply.Incidents[0].Fingerprint)
}

func TestRepliesNameTheirCause(t *testing.T) {
	s := newSite(t, "limits: {max_body_bytes: 200}")
	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"POST", "/webhook", `{"alerts": []}`, 200, `{"incidents":[],"invalid":[]}`},
		{"POST", "/webhook", `{"alerts": [{}, {"labels": {"a": "b"}}]}`, 200, `"invalid":[{"index":0`},
		{"POST", "/webhook", `{oops`, 400, "JSON"},
		{"POST", "/webhook", `{}`, 400, "alerts"},
		{"POST", "/webhook", strings.Repeat(" ", 201), 413, "max_body_bytes"},
		{"GET", "/webhook", "", 405, ""},
		{"GET", "/api/v1/incidents?state=firing", "", 400, "recovering"},
		{"GET", "/api/v1/incidents?folded=no", "", 400, "folded"},
		{"GET", "/api/v1/report", "", 200, `"incidents":1,`},
		{"GET", "/api/v1/report?filter=a%3Dc", "", 200, `"rows":[]`},
		{"GET", "/api/v1/report?by=a&format=csv", "", 200, "saved\nb,1,0,0,0,0,0,,,0\n"},
		{"GET", "/api/v1/report?format=xml", "", 400, "format"},
		{"GET", "/api/v1/report?tz=Mars", "", 400, "tz"},
		{"GET", "/api/v1/incidents?limit=0", "", 400, "limit"},
		{"GET", "/api/v1/incidents?cursor=x", "", 400, "cursor"},
		{"GET", "/api/v1/incidents?filter=oops", "", 400, "filter"},
		{"GET", "/api/v1/incidents/fp1:000000000000000000000000", "", 404, "no incident"},
		{"GET", "/api/v1/incidents/versions", "", 404, "no incident"},
		{"POST", "/-/reload", "", 403, "--web.enable-lifecycle"},
		{"HEAD", "/-/ready", "", 200, ""},
		{"GET", "/metrics", "", 200, `alertgate_incidents{state="open"} 1`},
		{"GET", "/metrics", "", 200, `alertgate_outbox_depth{destination="log"} 1`},
		{"GET", "/metrics", "", 200, `alertgate_decisions_total{decision="held"} 0`},
	} {
		if status, body := s.call(c.method, c.path, c.body); status != c.status || !strings.Contains(body, c.says) {
			t.Errorf("%s %s: got %d %.200s, want %d with %s", c.method, c.path, status, body, c.status, c.says)
		}
	}
}

func TestIncidentsArePagedNewestFirstAndFiltered(t *testing.T) {
	s := newSite(t, "")
	for i := range 7 {
		s.post("firing", fmt.Sprint("s", i), "a")
	}
	s.post("firing", "s1", "b")
	s.post("resolved", "s5", "a")
	s.post("resolved", "never-fired", "a")

	for query, want := range map[string]string{
		"":                      "s6 s5 s4 s3 s2 s1 s0",
		"state=recovering":      "s5",
		"state=open,held":       "s6 s4 s3 s2 s1 s0",
		`filter=instance="b"`:   "s1",
		`filter=scope=~"s[02]"`: "s2 s0",
		"losses=true":           "",
	} {
		name, value, _ := strings.Cut(query, "=")
		var got []string
		for cursor := ""; ; {
			list := get[incidentList](s, "/api/v1/incidents?limit=2&"+url.Values{name: {value}, "cursor": {cursor}}.Encode())
			for _, inc := range list.Incidents {
				got = append(got, string(inc.Fields["scope"]))
			}
			if cursor = list.Next; cursor == "" {
				break
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", query, got, want)
		}
	}
}

func TestAnIncidentShowsMembersLanesAndTimeline(t *testing.T) {
	s := newSite(t, "")
	fp := s.post("firing", "checkout", "a")
	s.post("firing", "checkout", "b")
	s.post("resolved", "checkout", "a")

	inc := get[incidentJSON](s, "/api/v1/incidents/"+fp)
	if len(inc.Members) != 1 || inc.Members[0].Labels["instance"] != "b" || len(inc.Cleared) != 1 {
		t.Errorf("members %v, cleared %v", inc.Members, inc.Cleared)
	}
	if len(inc.Lanes) != 1 || inc.Lanes[0].State != "open" || !slices.Equal(inc.Lanes[0].Pending, []string{"open"}) {
		t.Errorf("lanes %+v", inc.Lanes)
	}
	var events []string
	for _, entry := range inc.Timeline {
		events = append(events, entry.Event)
	}
	if !slices.Equal(events, []string{"opened", "suppressed", "suppressed"}) || !strings.Contains(inc.Timeline[2].Reason, "others still fire") {
		t.Errorf("timeline %+v", inc.Timeline)
	}
}
