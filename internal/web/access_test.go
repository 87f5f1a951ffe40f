package web

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// ask sends an empty webhook body to a route such as "GET /metrics". Headers come as name, value.
func (s *site) ask(route string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request, reply := httptest.NewRequest(method, path, strings.NewReader(`{"alerts": []}`)), httptest.NewRecorder()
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
