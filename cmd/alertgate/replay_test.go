package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Thanos and Mimir answer queries, often behind a token, and have no status page.
func TestReplayFromAQueryFrontend(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer s3cret":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/prefix/api/v1/rules":
			_, _ = w.Write([]byte(`{"status": "success", "data": {"groups": []}}`))
		case r.URL.Path != "/prefix/api/v1/query_range" || r.FormValue("query") != `ALERTS{alertstate="firing",team=~"a|b"}`:
			w.WriteHeader(http.StatusNotFound)
		default:
			_, _ = w.Write([]byte(`{"status": "success", "data": {"resultType": "matrix", "result": [
				{"metric": {"alertname": "Down"}, "values": [[1767225660, "1"]]}]}}`))
		}
	}))
	defer server.Close()
	token := filepath.Join(t.TempDir(), "http.yml")
	if err := os.WriteFile(token, []byte("authorization: {credentials: s3cret}"), 0o600); err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		flags          []string
		stdout, stderr string
	}{
		{nil, "", "client error: 401"},
		{[]string{"--prometheus.http-config.file", token}, "\nDown ", "warning: no external labels were added"},
		{[]string{"--prometheus.http-config.file", token, "--prometheus.external-label", "rule_id=Added"}, "\nAdded ", ""},
	} {
		var stdout, stderr strings.Builder
		run(t.Context(), append([]string{
			"replay", "--prometheus.url", server.URL + "/prefix/", "--prometheus.selector", `{team=~"a|b"}`,
			"--prometheus.start", "2026-01-01", "--prometheus.end", "2026-01-01T01:00:00Z",
		}, c.flags...), &stdout, &stderr)
		if !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) || c.stderr == "" && stderr.Len() > 0 {
			t.Errorf("with %q, want %q and %q; got:\n%s%s", c.flags, c.stdout, c.stderr, &stdout, &stderr)
		}
	}
}
