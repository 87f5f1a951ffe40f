package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// BenchmarkIdleDestinations counts what a replica asks of Redis while nothing happens.
func BenchmarkIdleDestinations(b *testing.B) {
	const idleFor = 10 * time.Second
	for _, destinations := range []int{2, 1000} {
		b.Run(strconv.Itoa(destinations), func(b *testing.B) {
			redis := startRedis(b)
			_, replicas := gate{redis: redis, teams: destinations - 1}.start(b, 1)
			r := replicas[0]
			time.Sleep(5 * time.Second)
			before := redisInfo(b, redis, "Stats", "total_commands_processed")
			time.Sleep(idleFor)
			rate := (redisInfo(b, redis, "Stats", "total_commands_processed") - before) / idleFor.Seconds()

			config, err := os.ReadFile(filepath.Join(r.Dir, "alertgate.yml"))
			start := time.Now()
			if err != nil || !r.Reload(string(config)) {
				b.Fatal("the reload failed: ", err)
			}
			report(b, map[string]float64{"commands/s": rate, "reload-ms": millisSince(start), "resident-MB": resident(r) / 1e6})
		})
	}
}

// BenchmarkPageOnASlowLink has 1,000 idle destinations, and 50 ms to Redis.
func BenchmarkPageOnASlowLink(b *testing.B) {
	p := newProbe()
	_, replicas := gate{redis: startRedis(b), teams: 1000, delay: 50 * time.Millisecond, onEvent: p.see}.start(b, 1)
	var millis []float64
	for range 10 {
		millis = append(millis, p.page(b, replicas[0]))
		time.Sleep(300 * time.Millisecond)
	}
	report(b, map[string]float64{"p50-ms": quantile(millis, 0.5), "max-ms": slices.Max(millis)})
}

// BenchmarkDeliveriesOnASlowLink has 200 ms to Redis. It counts from before the webhook is sent.
func BenchmarkDeliveriesOnASlowLink(b *testing.B) {
	const incidents = 1000
	var delivered atomic.Int64
	g := gate{redis: startRedis(b), noStorms: true, delay: 200 * time.Millisecond, onEvent: func([]byte) { delivered.Add(1) }}
	t, _ := g.start(b, 1)
	body, start := t.request(incidents), time.Now()
	body.fill(scattered(endless), 0)
	mustSend(b, mustDial(b, t), body)
	for delivered.Load() < incidents {
		time.Sleep(10 * time.Millisecond)
	}
	report(b, map[string]float64{"deliveries/s": incidents / time.Since(start).Seconds()})
}

// BenchmarkHugeBody pages other incidents while one body of nearly the largest size opens as many as it can.
func BenchmarkHugeBody(b *testing.B) {
	const incidents = 220_000
	p := newProbe()
	t, replicas := gate{redis: startRedis(b), onEvent: p.see}.start(b, 1)
	r, alerts := replicas[0], make([]rig.Alert, incidents)
	for i := range alerts {
		alerts[i] = rig.Firing("Bulk", "critical", rig.Labels{"cluster": "eu-1", "service": fmt.Sprint("service-", i)})
	}
	text, err := json.Marshal(map[string][]rig.Alert{"alerts": alerts})
	if err != nil {
		b.Fatal(err)
	}
	body, conn, done := t.post(string(text)), mustDial(b, t), make(chan error, 1)
	idle, start := resident(r), time.Now()
	go func() { done <- conn.send(body) }()
	var longest, peak float64
	for len(done) == 0 {
		longest, peak = max(longest, p.page(b, r)), max(peak, resident(r))
		time.Sleep(100 * time.Millisecond)
	}
	if err := <-done; err != nil {
		b.Fatal(err)
	}
	size := float64(len(body.bytes))
	report(b, map[string]float64{
		"body-MiB": size / (1 << 20), "body-s": time.Since(start).Seconds(), "other-max-ms": longest, "x-memory": (peak - idle) / size,
	})
}

// BenchmarkAMillionIncidents pages new incidents once a million are open.
func BenchmarkAMillionIncidents(b *testing.B) {
	const incidents = 1_000_000
	// A rewrite of the append-only file forks, which is Redis's cost and not ours.
	p, redis := newProbe(), servers.Redis(b, "--appendonly", "no")
	_, r := gate{redis: redis, noStorms: true, onEvent: p.see}.open(b, 1, scattered(incidents), incidents/alertsPerWebhook)
	millis := make([]float64, 500)
	for i := range millis {
		millis[i] = p.page(b, r)
		time.Sleep(10 * time.Millisecond)
	}
	report(b, map[string]float64{
		"p50-ms": quantile(millis, 0.5), "p99-ms": quantile(millis, 0.99),
		"resident-MB": resident(r) / 1e6, "redis-MB": usedMemory(b, redis) / 1e6,
	})
}

// probe times single pages amid other work.
type probe struct {
	sent    int
	arrived chan struct{}
}

const probeRule = "Probe"

func newProbe() *probe { return &probe{arrived: make(chan struct{}, 1)} }

func (p *probe) see(event []byte) {
	if bytes.Contains(event, []byte(probeRule)) {
		p.arrived <- struct{}{}
	}
}

// page returns the milliseconds from a webhook to its page. Each has a cluster of its own, and so joins no storm.
func (p *probe) page(b *testing.B, r *rig.Replica) float64 {
	p.sent++
	start := time.Now()
	r.Post(rig.Firing(probeRule, "critical", rig.Labels{"cluster": fmt.Sprint("probe-", p.sent)}))
	select {
	case <-p.arrived:
	case <-time.After(time.Minute):
		b.Fatal("no page within a minute")
	}
	return millisSince(start)
}

func millisSince(start time.Time) float64 { return time.Since(start).Seconds() * 1000 }

func resident(r *rig.Replica) float64 { return r.Metric("process_resident_memory_bytes") }
