package history_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/client_golang/api"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// startPrometheus serves ALERTS that were sampled every 15 seconds, in each pair of minutes given.
func startPrometheus(t *testing.T, series map[string][][2]int) string {
	promtool, prometheus, dir := servers.Find(t, "promtool"), servers.Find(t, "prometheus"), t.TempDir()
	var samples strings.Builder
	for labels, spans := range series {
		for _, span := range spans {
			for second := span[0] * 60; second < span[1]*60; second += 15 {
				fmt.Fprintf(&samples, "ALERTS{%s} 1 %d\n", labels, epoch.Unix()+int64(second))
			}
		}
	}
	data := filepath.Join(dir, "data")
	backfill := exec.CommandContext(t.Context(), promtool, "tsdb", "create-blocks-from", "openmetrics", write(t, dir, "samples", samples.String()+"# EOF\n"), data)
	if out, err := backfill.CombinedOutput(); err != nil {
		t.Fatalf("backfill: %v\n%s", err, out)
	}
	write(t, dir, "rules.yml", `groups: [{name: slow, interval: 15m, rules: [{alert: Slow.ly, expr: "vector(0) > 1"}]}]`)
	address := fmt.Sprint("127.0.0.1:", servers.FreePort(t))
	servers.Start(t, exec.CommandContext(t.Context(), prometheus,
		"--config.file", write(t, dir, "prometheus.yml", "{global: {external_labels: {cluster: eu, replica: a}}, rule_files: [rules.yml]}"),
		"--storage.tsdb.path", data, "--web.listen-address", address,
		"--query.lookback-delta", "14500ms", // a backfill has no markers for the end of a series
	)).WaitReady(servers.HTTPReady("http://" + address + "/-/ready"))
	return "http://" + address
}

func TestARealPrometheus(t *testing.T) {
	client, err := api.NewClient(api.Config{Address: startPrometheus(t, map[string][][2]int{
		`alertname="Long",alertstate="pending"`:             {{0, 10}},
		`alertname="Long",alertstate="firing"`:              {{10, 200}},
		`alertname="Never",alertstate="pending"`:            {{0, 50}},
		`alertname="Flap",alertstate="firing",cluster="us"`: {{20, 24}, {48, 49}}, // on the edges of chunks
		`alertname="Slow.ly",alertstate="firing"`:           {{300, 301}, {315, 316}, {330, 331}, {360, 361}},
	})})
	if err != nil {
		t.Fatal(err)
	}
	// 14,401 steps, which no single query may ask for.
	whole := history.Prometheus{Clients: []api.Client{client}, Start: epoch, End: epoch.Add(4 * time.Hour), Step: time.Second, RepeatInterval: 90 * time.Minute}
	expect := func(p history.Prometheus, want ...string) {
		t.Helper()
		var stderr strings.Builder
		var got []string
		for entry, err := range p.Source(history.NewConsole(&stderr))(t.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			for _, a := range entry.Payload.Alerts {
				got = append(got, fmt.Sprint(entry.At.Sub(epoch).Minutes(), " ", a.Labels, " from ", a.StartsAt.Sub(epoch).Minutes(), map[bool]string{true: " ends"}[a.Resolved]))
			}
		}
		if said, _, _ := strings.Cut(stderr.String(), " from "); said != "" {
			got = append(got, said)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}

	const long, flap = `{alertname="Long", cluster="eu", replica="a"}`, `{alertname="Flap", cluster="us", replica="a"}`
	expect(whole,
		"10 "+long+" from 10",
		"20 "+flap+" from 20", "24 "+flap+" from 20 ends", "48 "+flap+" from 48", "49 "+flap+" from 48 ends",
		"100 "+long+" from 10", "190 "+long+" from 10", "200 "+long+" from 10 ends")

	part := whole
	part.Start, part.End, part.Step = epoch.Add(15*time.Minute), epoch.Add(time.Hour), time.Minute
	part.Selector = labels.Matchers{{Type: labels.MatchEqual, Name: "alertname", Value: "Long"}}
	part.ExternalLabels = model.LabelSet{"cluster": "asia", "replica": ""}
	expect(part, `15 {alertname="Long", cluster="asia"} from 15`)

	slow := part
	slow.Start, slow.End, slow.Selector = epoch.Add(290*time.Minute), epoch.Add(400*time.Minute), nil
	const slowly = `{alertname="Slow.ly", cluster="asia"}`
	expect(slow, "300 "+slowly+" from 300", "346 "+slowly+" from 300 ends", "360 "+slowly+" from 360", "376 "+slowly+" from 360 ends")

	part.Selector[0].Value = "Never"
	expect(part, `warning: Prometheus has no ALERTS{alertstate="firing",alertname="Never"}`)
}

func TestAPartialAnswerAndUnknownIntervalsAreWarnedOf(t *testing.T) {
	for _, partial := range []bool{false, true} {
		mux := http.NewServeMux()
		mux.HandleFunc("/api/v1/query_range", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"status":"success","isPartial":%t,"data":{"resultType":"matrix","result":[]}}`, partial)
		})
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		client, err := api.NewClient(api.Config{Address: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		var stderr strings.Builder
		p := history.Prometheus{Clients: []api.Client{client}, Start: epoch, End: epoch.Add(time.Hour), Step: time.Minute}
		for _, err := range p.Source(history.NewConsole(&stderr))(t.Context()) {
			t.Fatalf("got an entry, or %v", err)
		}
		said := stderr.String()
		if strings.Contains(said, "isPartial") != partial || !strings.Contains(said, "intervals are not known") || strings.Contains(said, "Reading history") {
			t.Errorf("with isPartial %t it said %q", partial, said)
		}
	}
}
