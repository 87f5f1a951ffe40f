package web

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

const (
	proxyAuth = "proxy: {user_header: x-user, trusted_networks: [127.0.0.0/8, 'fe80::/10']}"
	everyRole = "auth: {ingest_token: in, read_token: re, admin_token: ad, " + proxyAuth + "}"
)

func TestEveryRouteAdmitsOnlyItsRoles(t *testing.T) {
	const incident = "/api/v1/incidents/{fingerprint}"
	want := map[string]string{}
	for who, patterns := range map[string][]string{
		"stranger ingest reader person admin": {
			"POST /slack/actions", "POST /api/v1/alerts", "POST /api/v2/alerts", "GET /ui/{file...}", "GET /metrics", "GET /-/healthy", "GET /-/ready",
		},
		"ingest admin": {"POST /webhook", "POST /api/v1/first-seen/{kind}"},
		"reader person admin": {
			"GET /api/v1/incidents", "GET " + incident, "POST /api/v1/explain", "GET /api/v1/heartbeats", "GET /api/v1/report", "GET /api/v1/stats",
			"GET /api/v1/first-seen/{kind}", "GET /api/v1/drops", "GET /api/v1/audits",
			"GET /{$}", "GET /incidents/{fingerprint}", "GET /noise", "GET /review", "GET /hygiene", "GET /heartbeats", "GET /explain",
		},
		"person admin": {
			"POST " + incident + "/acknowledge", "POST " + incident + "/snooze", "POST " + incident + "/unacknowledge",
			"POST " + incident + "/close", "POST " + incident + "/resend", "POST " + incident + "/note",
		},
		"admin": {
			"DELETE " + incident + "/losses", "DELETE /api/v1/first-seen/{kind}/{signature}", "DELETE /api/v1/drops/{fingerprint}",
			"DELETE /api/v1/audits/{fingerprint}", "GET /debug/pprof/", "GET /debug/pprof/profile", "POST /-/reload",
		},
	} {
		for _, pattern := range patterns {
			want[pattern] = who
		}
	}
	callers := []struct {
		name, header, value string
		refusal             int
	}{
		{"stranger", "Authorization", "Bearer other", 401},
		{"ingest", "Authorization", "Bearer in", 401},
		{"reader", "Authorization", "Bearer re", 403},
		{"person", "X-User", "ada@example.com", 403},
		{"admin", "Authorization", "Bearer ad", 0},
	}
	s := &server{Options: Options{Engine: newSite(t, everyRole).engine, Logger: slog.New(slog.DiscardHandler)}}
	for _, route := range s.routes() {
		method, _, _ := strings.Cut(route.pattern, " ")
		var admitted []string
		for _, c := range callers {
			request := localRequest(method, "/", nil)
			request.Header.Set(c.header, c.value)
			if refused := s.admit(request, route.needs); refused == nil {
				admitted = append(admitted, c.name)
			} else if refused.status != c.refusal {
				t.Errorf("%s refuses the %s with %d, want %d", route.pattern, c.name, refused.status, c.refusal)
			}
			// Another site has the cookie sent, and the proxy then adds the header.
			for _, from := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}, {"Origin", "null"}} {
				foreign := request.Clone(t.Context())
				foreign.Header.Set(from[0], from[1])
				if method != http.MethodGet && s.admit(foreign, route.needs) == nil {
					t.Errorf("%s admits the %s with %v", route.pattern, c.name, from)
				}
			}
		}
		if got := strings.Join(admitted, " "); got != want[route.pattern] {
			t.Errorf("%s admits %q, want %q", route.pattern, got, want[route.pattern])
		}
	}
}

func TestOnlyATrustedProxyNamesAPerson(t *testing.T) {
	s := newSite(t, everyRole)
	for _, c := range []struct {
		client string
		names  []string
		want   int
	}{
		{"127.0.0.1:1", []string{"ada"}, 200},
		{"[::ffff:127.0.0.1]:1", []string{"ada"}, 200},
		{"[fe80::1%eth0]:1", []string{"ada"}, 200},
		{"192.0.2.1:1", []string{"ada"}, 401},
		{"", []string{"ada"}, 401},
		{"127.0.0.1:1", nil, 401},
		{"127.0.0.1:1", []string{" "}, 401},
		{"127.0.0.1:1", []string{"grace", "ada"}, 401},
	} {
		request, reply := localRequest(http.MethodGet, "/api/v1/incidents", nil), httptest.NewRecorder()
		request.RemoteAddr, request.Header = c.client, http.Header{"X-User": c.names, "X-Forwarded-For": {"127.0.0.1"}}
		if s.ServeHTTP(reply, request); reply.Code != c.want {
			t.Errorf("%+v: got %d", c, reply.Code)
		}
	}
}

func TestTheProxysNameIsRecorded(t *testing.T) {
	s := newSite(t, "auth: {"+proxyAuth+"}")
	path := "/api/v1/incidents/" + s.post("firing", "db", "a")
	request, reply := localRequest(http.MethodPost, path+"/acknowledge", strings.NewReader(`{"by": "Grace", "via": "web"}`)), httptest.NewRecorder()
	request.Header.Set("X-User", "ada@example.com")
	request.Header.Set("Origin", "https://gate.example") // the proxy has rewritten Host
	request.SetBasicAuth("grace", "the proxy's own password")
	if s.ServeHTTP(reply, request); !strings.Contains(reply.Body.String(), `"by":"ada@example.com"`) || strings.Contains(reply.Body.String(), "Grace") {
		t.Errorf("got %d %s", reply.Code, reply.Body)
	}
}

func TestLettingPeopleInStopsNoAlertAndTrustsNoLocalClient(t *testing.T) {
	for _, auth := range []string{"read_token: re", proxyAuth} {
		s := newSite(t, "auth: {"+auth+"}")
		got := []int{s.ask("POST /webhook").Code, s.ask("GET /api/v1/incidents").Code, s.ask("GET /debug/pprof/").Code}
		if !slices.Equal(got, []int{200, 401, 401}) {
			t.Errorf("{%s}: got %v", auth, got)
		}
	}
}
