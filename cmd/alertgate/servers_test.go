package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// reluctantPrometheus has one team's alert. It refuses its first two queries, and any of over ten minutes.
func reluctantPrometheus(t *testing.T, team string) string {
	const firesAt = 1767225660
	var queries atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("/api/v1/status/config", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status":"success","data":{"yaml":"{global: {external_labels: {team: %s}}, alerting: {alert_relabel_configs: [{action: labeldrop}]}}"}}`, team)
	})
	mux.HandleFunc("/api/v1/query_range", func(w http.ResponseWriter, r *http.Request) {
		start, _ := strconv.ParseFloat(r.FormValue("start"), 64)
		end, _ := strconv.ParseFloat(r.FormValue("end"), 64)
		w.Header().Set("Retry-After", "0")
		switch n := queries.Add(1); {
		case r.FormValue("query") != `ALERTS{alertstate="firing","k8s.pod.name"!="x"}`:
			w.WriteHeader(http.StatusNotFound)
		case n <= 2:
			w.WriteHeader([]int{http.StatusTooManyRequests, http.StatusBadGateway}[n-1])
		case end-start > 600:
			http.Error(w, `{"status":"error","errorType":"execution","error":"query processing would load too many samples into memory"}`, http.StatusUnprocessableEntity)
		default:
			var values []string
			for at := max(int(start), firesAt); at <= int(end); at += 15 {
				values = append(values, fmt.Sprintf(`[%d,"1"]`, at))
			}
			fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{"alertname":"Down"},"values":[%s]}]}}`, strings.Join(values, ","))
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestReplayFromRunningServers(t *testing.T) {
	const running = `
route: {receiver: a, group_by: [alertname], routes: [{receiver: b, matchers: [team=b]}, {receiver: c, matchers: [team=c]}]}
receivers:
  - {name: a, pagerduty_configs: [{routing_key: <secret>, description: '{{ template "ours" . }}'}]}
  - {name: b, pagerduty_configs: [{routing_key: <secret>, http_config: {tls_config: {ca_file: /absent/ca}}}]}
  - {name: c, pagerduty_configs: [{routing_key_file: /absent/key}]}
templates: [/absent/*.tmpl]
`
	alertmanager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"config":{"original":%q}}`, running)
	}))
	defer alertmanager.Close()
	args := []string{
		"replay", "-o", "json", "--alertmanager.url", alertmanager.URL, "--prometheus.selector", `{"k8s.pod.name"!="x"}`,
		"--prometheus.start", "2026-01-01", "--prometheus.end", "2026-01-01T01:00:00Z",
	}
	for _, team := range []string{"a", "b", "b", "c"} {
		args = append(args, "--prometheus.url", reluctantPrometheus(t, team))
	}
	var stdout, stderr strings.Builder
	run(t.Context(), args, &stdout, &stderr)
	var report struct {
		Pages        int
		Alertmanager struct{ Pages int }
	}
	if err := json.Unmarshal([]byte(stdout.String()), &report); err != nil || report.Pages != 3 || report.Alertmanager.Pages != 3 {
		t.Errorf("want a page for each team, got %+v (%v):\n%s", report, err, &stderr)
	}
	if said := stderr.String(); strings.Count(said, "has alert_relabel_configs") != 4 || strings.Contains(said, "stays") {
		t.Errorf("it said:\n%s", said)
	}
}
