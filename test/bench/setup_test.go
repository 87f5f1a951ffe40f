// Package bench measures the built binary against a bare receiver and a real
// Alertmanager, on loopback. Run it with make bench.
package bench

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

var (
	rounds = flag.Int("bench.rounds", 5, "turns for each contender; the median counts")
	turn   = flag.Duration("bench.turn", 2*time.Second, "length of a turn")
)

func TestMain(m *testing.M) {
	if listen := os.Getenv(bareListen); listen != "" {
		log.Fatal(serveBare(listen, os.Getenv(bareRedis)))
	}
	rig.Main(m)
}

func startRedis(b *testing.B) *servers.RedisServer {
	return servers.Redis(b, "--appendonly", "yes", "--appendfsync", "everysec")
}

// gate describes an alertgate that pages one PagerDuty.
type gate struct {
	redis *servers.RedisServer // nil for the embedded store
	paced bool                 // by PagerDuty's default rate limit
	// noStorms lets every incident page. The load is all of one cluster, so with the
	// starter's settings only two would.
	noStorms   bool
	staleAfter string
	delay      time.Duration // of a round trip to Redis
	teams      int           // further destinations, each with a route and a template, which get nothing
	onEvent    func(body []byte)
}

func (g gate) config(b *testing.B) string {
	pager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); g.onEvent != nil {
			g.onEvent(body)
		}
		w.WriteHeader(http.StatusAccepted)
		_, _ = io.WriteString(w, `{"status":"success"}`)
	}))
	b.Cleanup(pager.Close)

	var routes, teams strings.Builder
	for n := range g.teams {
		fmt.Fprintf(&routes, "{matchers: [team=t%d], destinations: [t%[1]d]}, ", n)
		fmt.Fprintf(&teams, "- {name: t%d, webhook: {url: %q}, title: '%[1]d {{ .CommonLabels.team }}'}\n", n, pager.URL)
	}
	quiet := "max_resolve_after: 1h, news_after: 5m, spread: {factor: 5, min_members: 10, settle: 5m}"
	if !g.noStorms {
		quiet += ", storm: {after: 2, window: 5m, gather: 30s, by: [cluster]}"
	}
	config := fmt.Sprintf("route: {destinations: [pager], routes: [%s], %s, stale_after: %s}\ndestinations:\n%s", &routes, quiet, g.staleAfter, &teams)
	config += fmt.Sprintf("- name: pager\n  pagerduty: {routing_key: %s, url: %q}\n", fake.RoutingKey, pager.URL)
	if !g.paced {
		config += "  rate_limit: {per_minute: 6000000, burst: 100000}\n"
	}
	if g.redis != nil {
		config += fmt.Sprintf("store: {redis: {url: %q}}\n", "redis://"+delayed(b, g.redis.Addr, g.delay))
	}
	return config
}

// start fails the benchmark if a replica falls back on its journal, which is
// not what is being measured.
func (g gate) start(b *testing.B, count int) (target, []*rig.Replica) {
	config, t := g.config(b), target{path: "/webhook"}
	replicas := make([]*rig.Replica, count)
	for i := range replicas {
		r := rig.Start(b, config)
		b.Cleanup(func() {
			if r.Metric("alertgate_store_outages_total") > 0 {
				b.Error("a replica had an outage of its store")
			}
		})
		replicas[i], t.addresses = r, append(t.addresses, strings.TrimPrefix(r.URL, "http://"))
	}
	return t, replicas
}

// open returns a contender whose first webhooks have been sent and delivered.
func (g gate) open(b *testing.B, replicas int, load workload, webhooks int) (*contender, *rig.Replica) {
	t, started := g.start(b, replicas)
	c := (&contender{target: t, load: load}).preload(b, webhooks)
	waitDelivered(started[0])
	return c, started[0]
}

// waitDelivered is more patient than the rig, and disturbs less.
func waitDelivered(r *rig.Replica) {
	for time.Sleep(100 * time.Millisecond); r.Metric("alertgate_outbox_depth") > 0; {
		time.Sleep(100 * time.Millisecond)
	}
}

func bare(b *testing.B, load workload, webhooks int) *contender {
	return (&contender{target: startBare(b), load: load}).preload(b, webhooks)
}

// Alertmanager only takes the alerts in: it has no receiver to notify.
func alertmanager(b *testing.B, load workload, webhooks int) *contender {
	am := rig.StartAlertmanager(b, "global: {resolve_timeout: 1h}\nroute: {receiver: none, group_by: [alertname, service]}\nreceivers: [{name: none}]\n")
	t := target{addresses: []string{strings.TrimPrefix(am.URL, "http://")}, path: "/api/v2/alerts", api: true}
	return (&contender{target: t, load: load}).preload(b, webhooks)
}

// report replaces the time of the whole benchmark, which means nothing, with named figures.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}

func versus(b *testing.B, ours, bare *contender) {
	race(b, ours, bare)
	reportRatio(b, ours, bare)
}

func reportRatio(b *testing.B, ours, bare *contender) {
	report(b, map[string]float64{"webhooks/s": ours.rate(), "bare/s": bare.rate(), "x-bare": ours.rate() / bare.rate()})
}
