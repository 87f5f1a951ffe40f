package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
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

func TestTheDefaultStepKeepsAlertsApart(t *testing.T) {
	const start = 1767225600
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		step, err := strconv.Atoi(r.FormValue("step"))
		if err != nil {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		var series []string
		for name, begins := range map[string]int{"First": 5, "Second": 55} {
			seen := start + (begins+step-1)/step*step
			series = append(series, fmt.Sprintf(`{"metric": {"alertname": %q}, "values": [[%d, "1"], [%d, "1"]]}`, name, seen, seen+step))
		}
		fmt.Fprintf(w, `{"status": "success", "data": {"resultType": "matrix", "result": [%s]}}`, strings.Join(series, ","))
	}))
	defer server.Close()
	var stdout, stderr strings.Builder
	run(t.Context(), []string{"replay", "--prometheus.url", server.URL, "--prometheus.start", "2026-01-01", "--prometheus.end", "2026-01-01T01:00:00Z"}, &stdout, &stderr)
	if want := "Read 4 alerts in 4 webhooks, from 2026-01-01T00:00:15Z"; !strings.HasPrefix(stdout.String(), want) {
		t.Errorf("want %q, got:\n%s%s", want, &stdout, &stderr)
	}
}

func TestAWatchdogThatFiresWhenTheRangeEndsIsNotMissed(t *testing.T) {
	const start, minutes = 1767225600, 60
	series := func(name string, from, to int) string {
		var values []string
		for minute := from; minute <= to; minute++ {
			values = append(values, fmt.Sprintf(`[%d, "1"]`, start+60*minute))
		}
		return fmt.Sprintf(`{"metric": {"alertname": %q}, "values": [%s]}`, name, strings.Join(values, ","))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/query_range" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		// Down clears so late that it closes after the range.
		fmt.Fprintf(w, `{"status": "success", "data": {"resultType": "matrix", "result": [%s, %s]}}`, series("Watchdog", 0, minutes), series("Down", 5, minutes-2))
	}))
	defer server.Close()
	alertmanager := filepath.Join(t.TempDir(), "alertmanager.yml")
	const text = "route: {receiver: a}\nreceivers: [{name: a, pagerduty_configs: [{routing_key: k, url: 'http://127.0.0.1:9'}]}]"
	if err := os.WriteFile(alertmanager, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}

	type counts struct{ Opened, Resolved, Expired int }
	for _, flags := range [][]string{nil, {"--alertmanager.config", alertmanager}} {
		var stdout, stderr strings.Builder
		run(t.Context(), append([]string{
			"replay", "--output", "json", "--prometheus.step", "1m", "--prometheus.url", server.URL, "--prometheus.start", "2026-01-01", "--prometheus.end", "2026-01-01T01:00:00Z",
		}, flags...), &stdout, &stderr)
		var got counts
		if err := json.Unmarshal([]byte(stdout.String()), &got); err != nil || got != (counts{Opened: 1, Resolved: 1}) {
			t.Errorf("with %q, got %+v and %v:\n%s%s", flags, got, err, &stdout, &stderr)
		}
	}
}
