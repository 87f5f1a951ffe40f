package web

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/server/engine"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/state/store/redisstore"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// BenchmarkPageOnRedis times the page's requests with 100,000 open incidents,
// one of which has 20,000 members.
func BenchmarkPageOnRedis(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	cfg, err := config.Parse(nil, "test.yml", b.TempDir())
	must(err)
	redis, err := redisstore.New(redisstore.Options{URL: servers.Redis(b, "--appendonly", "no").URL})
	must(err)
	defer redis.Close()
	registry, logger := prometheus.NewRegistry(), slog.New(slog.DiscardHandler)
	g := engine.New(engine.Options{Config: cfg, Store: redis, Now: time.Now, Logger: logger, Registerer: registry})
	handler := New(Options{Engine: g, Registry: registry, Logger: logger})
	call := func(method, path, body string) []byte {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, localRequest(method, path, strings.NewReader(body)))
		if reply.Code != http.StatusOK {
			b.Fatalf("%s %s: %d %s", method, path, reply.Code, reply.Body)
		}
		return reply.Body.Bytes()
	}
	fire := func(n int, label string) (last webhookReply) {
		alerts := make([]string, 1000)
		for first := 0; first < n; first += len(alerts) {
			for i := range alerts {
				alerts[i] = fmt.Sprintf(`{"labels": {"alertname": "DiskFull", "env": "production", "team": "storage", %q: "n-%d"},
					"annotations": {"summary": "The disk is almost full"}}`, label, first+i)
			}
			must(json.Unmarshal(call(http.MethodPost, "/webhook", `{"alerts": [`+strings.Join(alerts, ",")+`]}`), &last))
		}
		return last
	}
	storm := fire(20_000, "instance").Incidents[0].Fingerprint
	fire(100_000, "service")

	for _, c := range []struct {
		name, path string
		toTheEnd   bool
	}{
		{"list", "incidents?limit=50", false},
		{"stats", "stats?", false},
		{"common word", "incidents?limit=50&q=disk", false},
		{"absent word", "incidents?limit=50&q=nowhere", true},
		{"absent label", "incidents?limit=50&filter=team=nobody", true},
		{"20000 members", "incidents/" + string(storm) + "?max_members=20", false},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				for cursor, more := "", true; more; more = c.toTheEnd && cursor != "" {
					var page struct{ Next string }
					must(json.Unmarshal(call(http.MethodGet, "/api/v1/"+c.path+"&cursor="+cursor, ""), &page))
					cursor = page.Next
				}
			}
		})
	}
}
