package bench

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

var serviceNumber = regexp.MustCompile(`service-(\d+)`)

// BenchmarkTimeToPage goes from before a webhook is written to the arrival of
// its request at PagerDuty, at 100 new incidents a second.
func BenchmarkTimeToPage(b *testing.B) {
	const incidents, gap = 1000, 10 * time.Millisecond
	for _, name := range []string{"redis", "embedded"} {
		b.Run(name, func(b *testing.B) {
			var arrivals sync.Map
			g := gate{noStorms: true, onEvent: func(body []byte) {
				n, _ := strconv.Atoi(string(serviceNumber.FindSubmatch(body)[1]))
				arrivals.LoadOrStore(n, time.Now())
			}}
			if name == "redis" {
				g.redis = startRedis(b)
			}
			t, replicas := g.start(b, 1)
			conn, r := mustDial(b, t), t.request(alertsPerWebhook)

			// Counting from when each was due keeps a stall from hiding the webhooks behind it.
			due, start := make([]time.Time, incidents), time.Now()
			for n := range due {
				due[n] = start.Add(time.Duration(n) * gap)
				time.Sleep(time.Until(due[n]))
				r.fill(groups(endless), n)
				mustSend(b, conn, r)
			}
			waitDelivered(replicas[0])
			millis := make([]float64, incidents)
			for n := range millis {
				at, _ := arrivals.Load(n)
				millis[n] = at.(time.Time).Sub(due[n]).Seconds() * 1000
			}
			report(b, map[string]float64{"p50-ms": quantile(millis, 0.5), "p99-ms": quantile(millis, 0.99)})
		})
	}
}

// BenchmarkTenTimesTheIncidents compares 100,000 open incidents with 10,000.
// Both take repeats for the same 10,000, so that as many need a write.
func BenchmarkTenTimesTheIncidents(b *testing.B) {
	const few, many, idleFor = 10_000, 100_000, 30 * time.Second
	small, smallReplica := gate{redis: startRedis(b), noStorms: true}.open(b, 1, groups(few), few)
	large, largeReplica := gate{redis: startRedis(b), noStorms: true}.open(b, 1, groups(many), many)
	large.load = small.load
	race(b, small, large)
	resident := largeReplica.Metric("process_resident_memory_bytes")

	cpu := func(r *rig.Replica) float64 { return r.Metric("process_cpu_seconds_total") }
	time.Sleep(5 * time.Second)
	smallBefore, largeBefore := cpu(smallReplica), cpu(largeReplica)
	time.Sleep(idleFor)
	report(b, map[string]float64{
		"10k-webhooks/s": small.rate(), "100k-webhooks/s": large.rate(), "100k-resident-MB": resident / 1e6,
		"10k-idle-cpu-%":  100 * (cpu(smallReplica) - smallBefore) / idleFor.Seconds(),
		"100k-idle-cpu-%": 100 * (cpu(largeReplica) - largeBefore) / idleFor.Seconds(),
	})
}

// BenchmarkRedisMemory measures open incidents that have been delivered and repeated.
func BenchmarkRedisMemory(b *testing.B) {
	const incidents = 10_000
	for _, members := range []int{1, alertsPerWebhook} {
		b.Run(fmt.Sprint(members, " members"), func(b *testing.B) {
			redis, load, webhooks := startRedis(b), groups(incidents), incidents
			if members == 1 {
				load, webhooks = scattered(incidents), incidents/alertsPerWebhook
			}
			before := usedMemory(b, redis)
			c, _ := gate{redis: redis, noStorms: true}.open(b, 1, load, webhooks)
			c.preload(b, 2*webhooks)
			report(b, map[string]float64{"bytes/incident": (usedMemory(b, redis) - before) / incidents})
		})
	}
}

func usedMemory(b *testing.B, redis *servers.RedisServer) float64 {
	return redisInfo(b, redis, "Memory", "used_memory")
}

func redisInfo(b *testing.B, redis *servers.RedisServer, section, item string) float64 {
	value, err := strconv.ParseFloat(redis.Client.InfoMap(b.Context(), section).Item(section, item), 64)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

// BenchmarkTenTimesTheBody compares bodies of 10,000 and 1,000 new members of one incident.
func BenchmarkTenTimesTheBody(b *testing.B) {
	t, replicas := gate{redis: startRedis(b), noStorms: true}.start(b, 1)
	conn, r := mustDial(b, t), replicas[0]
	millis, bytes := map[int][]float64{}, map[int][]float64{}
	for n := range 2 * 3 * *rounds {
		alerts := []int{1000, 10_000}[n%2]
		body := t.request(alerts)
		body.fill(groups(endless), n)
		allocated, start := r.Metric("go_memstats_alloc_bytes_total"), time.Now()
		mustSend(b, conn, body)
		millis[alerts] = append(millis[alerts], time.Since(start).Seconds()*1000)
		waitDelivered(r)
		bytes[alerts] = append(bytes[alerts], r.Metric("go_memstats_alloc_bytes_total")-allocated)
	}
	report(b, map[string]float64{
		"10k-ms": quantile(millis[10_000], 0.5), "x-time": quantile(millis[10_000], 0.5) / quantile(millis[1000], 0.5),
		"x-allocated": quantile(bytes[10_000], 0.5) / quantile(bytes[1000], 0.5),
	})
}

func mustDial(b *testing.B, t target) *connection {
	conn, err := dial(t.addresses[0])
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = conn.Close() })
	return conn
}

func mustSend(b *testing.B, conn *connection, r *request) {
	if err := conn.send(r); err != nil {
		b.Fatal(err)
	}
}
