package web

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// ask sends an empty webhook body to a route such as "GET /metrics". Headers come as name, value.
func (s *site) ask(route string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request, reply := localRequest(method, path, strings.NewReader(`{"alerts": []}`)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	s.ServeHTTP(reply, request)
	return reply
}

func basic(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

func TestTokensOpenTheirRoutes(t *testing.T) {
	const both = "ingest_token: in, admin_token: ad"
	for _, c := range []struct {
		auth, header string
		webhook, api int
	}{
		{both, "", 401, 401},
		{both, "Bearer ", 401, 401},
		{both, "Bearer i", 401, 401},
		{both, "Token ad", 401, 401},
		{both, basic("ad:"), 401, 401},
		{both, "Bearer in", 200, 401},
		{both, basic(":in"), 200, 401},
		{both, "bearer  ad", 200, 200},
		{both, basic("anyone:ad"), 200, 200},
		{"admin_token: ad", "", 401, 401},
		{"admin_token: ad", "Bearer ad", 200, 200},
		{"ingest_token: in", "", 401, 401},
		{"ingest_token: in", "Bearer in", 200, 401},
	} {
		s := newSite(t, "auth: {"+c.auth+"}")
		for route, want := range map[string]int{
			"POST /webhook": c.webhook, "GET /api/v1/incidents": c.api, "GET /metrics": 200, "GET /-/healthy": 200, "HEAD /-/ready": 200,
		} {
			reply := s.ask(route, "Authorization", c.header)
			if challenged := strings.HasPrefix(reply.Header().Get("WWW-Authenticate"), "Basic "); reply.Code != want || challenged != (want == 401) {
				t.Errorf("%s with %q under {%s}: got %d %v, want %d", route, c.header, c.auth, reply.Code, reply.Header(), want)
			}
		}
		if series := fmt.Sprintf(`alertgate_webhook_requests_total{code="%d"} 1`, c.webhook); !strings.Contains(s.ask("GET /metrics").Body.String(), series) {
			t.Errorf("%q under {%s}: the metrics lack %s", c.header, c.auth, series)
		}
	}
}

func TestATokenFileRotatesAndFailsClosed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	s := newSite(t, fmt.Sprintf("auth: {ingest_token_file: %q, admin_token: ad}", file))
	expect := func(statuses map[string]int) {
		t.Helper()
		for token, want := range statuses {
			if reply := s.ask("POST /webhook", "Authorization", "Bearer "+token); reply.Code != want || strings.Contains(reply.Body.String(), file) {
				t.Errorf("token %q: got %d %s, want %d", token, reply.Code, reply.Body, want)
			}
		}
	}
	write := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect(map[string]int{"": 503, "old": 503, "ad": 200})
	write("old\r\n")
	expect(map[string]int{"old": 200, "new": 401})
	write("\n")
	expect(map[string]int{"": 503, "old": 503})
	write("new")
	expect(map[string]int{"old": 401, "new": 200})
}

func TestABrowserCannotWriteFromAnotherSite(t *testing.T) {
	for _, yaml := range []string{"", "auth: {admin_token: ad}"} {
		s := newSite(t, yaml)
		for _, c := range []struct {
			route, header, value string
			want                 int
		}{
			{"POST /webhook", "Sec-Fetch-Site", "cross-site", http.StatusForbidden},
			{"POST /webhook", "Origin", "https://other.example", http.StatusForbidden},
			{"POST /webhook", "Sec-Fetch-Site", "same-origin", http.StatusOK},
			{"GET /api/v1/incidents", "Sec-Fetch-Site", "cross-site", http.StatusOK},
		} {
			if got := s.ask(c.route, "Authorization", "Bearer ad", c.header, c.value).Code; got != c.want {
				t.Errorf("%+v under %q: got %d", c, yaml, got)
			}
		}
	}
}

// askFrom is ask for a client's address, and the host that it asks for.
func (s *site) askFrom(client, host, route string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request, reply := httptest.NewRequest(method, path, strings.NewReader(`{"alerts": []}`)), httptest.NewRecorder()
	request.RemoteAddr, request.Host = client, host
	s.ServeHTTP(reply, request)
	return reply
}

func (s *site) serveWith(opts Options) {
	opts.Engine, opts.Registry, opts.Logger = s.engine, prometheus.NewRegistry(), slog.New(slog.DiscardHandler)
	s.Handler = New(opts)
}

func TestWithoutAuthAdminsAreLocal(t *testing.T) {
	const local, external = "127.0.0.1:1", "https://Gate.Example:8443/prefix"
	s := newSite(t, "")
	for _, c := range []struct {
		client, host, externalURL string
		want                      int
	}{
		{local, "localhost", "", 200},
		{local, "LocalHost.:9797", "", 200},
		{local, "192.0.2.1:9797", "", 200},
		{"127.8.8.8:1", "127.0.0.1", "", 200},
		{"[::1]:1", "[::1]", "", 200},
		{"[::ffff:127.0.0.1]:1", "[::ffff:127.0.0.1]:9797", "", 200},
		{local, "gate.example", external, 200},
		{local, "GATE.example.:80", external, 200},
		{local, "gate.example", "http://gate.example.", 200},
		{local, "xn--bcher-kva.example", "http://Bücher.example", 200},
		{local, "", "", 403},
		{local, ".", "", 403},
		{local, "gate.example", "", 403},
		{local, "other.gate.example", external, 403},
		{local, "localhost.other.example", external, 403},
		{local, "127.0.0.1.other.example:9797", external, 403},
		{"192.0.2.1:1", "localhost", external, 403},
		{"192.0.2.1:1", "gate.example", external, 403},
		{"[::ffff:192.0.2.1]:1", "127.0.0.1", external, 403},
		{"[fe80::1%eth0]:1", "[::1]", external, 403},
		{"", "localhost", external, 403},
	} {
		s.serveWith(Options{ExternalURL: c.externalURL})
		reply := s.askFrom(c.client, c.host, "GET /api/v1/incidents")
		if remedy := strings.Contains(reply.Body.String(), "auth: {open: true}"); reply.Code != c.want || remedy != (c.want == 403) {
			t.Errorf("%+v: got %d %s", c, reply.Code, reply.Body)
		}
	}
}

func TestWithoutAuthAStrangerSendsAlertsAndNoMore(t *testing.T) {
	s := newSite(t, "")
	for route, refused := range map[string]bool{
		"GET /": true, "GET /debug/pprof/heap": true, "POST /-/reload": true, "GET /api/v1/first-seen/a": true, "POST /api/v1/incidents/a/close": true,
		"POST /webhook": false, "POST /api/v1/first-seen/a": false, "POST /slack/actions": false, "GET /metrics": false, "GET /-/healthy": false, "GET /-/ready": false,
	} {
		if reply := s.askFrom("192.0.2.1:1", "other.example", route); strings.Contains(reply.Body.String(), accessRemedy) != refused || (reply.Code == 403) != refused {
			t.Errorf("%s: got %d %s", route, reply.Code, reply.Body)
		}
	}
}

func TestOpenAuthOrTheServersOwnCheckAdmitsAStranger(t *testing.T) {
	for _, c := range []struct {
		yaml          string
		authenticated bool
		want          int
	}{
		{"auth: {open: true}", false, 200},
		{"auth: {open: false}", false, 403},
		{"", true, 200},
		{"auth: {admin_token: ad}", true, 401},
	} {
		s := newSite(t, c.yaml)
		s.serveWith(Options{Authenticated: func(*http.Request) bool { return c.authenticated }})
		if got := s.askFrom("192.0.2.1:1", "other.example", "GET /api/v1/incidents").Code; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
