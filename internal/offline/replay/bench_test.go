package replay_test

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/offline/replay"
)

// writeMillion writes a month of webhooks with one alert each. A thousand alerts
// fire at a time. Some flap, and the others are replaced by new fingerprints.
func writeMillion(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "million.jsonl")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	var slots [1300]struct {
		generation int
		since      time.Time
	}
	for i := range 1_000_000 {
		at, n := epoch.Add(time.Duration(i)*2600*time.Millisecond), random.IntN(len(slots))
		if random.IntN(3) == 0 {
			n %= 10
		}
		slot, status := &slots[n], "firing"
		if slot.since.IsZero() {
			slot.since = at
		} else if random.IntN(3) == 0 {
			status = "resolved"
		}
		fmt.Fprintf(w, `{"at":%q,"body":{"receiver":"gate","externalURL":"http://am.example","alerts":[{"status":%q,"startsAt":%q,`+
			`"labels":{"alertname":"Rule%d","severity":"critical","namespace":"shop","service":"s%d-%d","env":"production"},`+
			`"annotations":{"summary":"Too many requests are failing"},"generatorURL":"http://prometheus.example/graph?g0.expr=errors"}]}}`+"\n",
			at.Format(time.RFC3339Nano), status, slot.since.Format(time.RFC3339), n%100, n, slot.generation)
		if status == "resolved" {
			if slot.since = (time.Time{}); n%2 == 0 {
				slot.generation++
			}
		}
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	return path
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func BenchmarkAMillionAlerts(b *testing.B) {
	files := history.Files([]string{writeMillion(b)}, history.NewConsole(b.Output()))
	plain := parse(b, "")
	for _, c := range []struct {
		name          string
		cfg, baseline *config.Config
	}{
		{"plain", plain, nil},
		{"canary", parse(b, "canary: {destinations: [chat]}"), nil},
		{"against", parse(b, "route: {destinations: [pager], cooldown: 2h}"), plain},
	} {
		b.Run(c.name, func(b *testing.B) {
			var peak int64
			source := func(ctx context.Context) iter.Seq2[history.Entry, error] {
				return func(yield func(history.Entry, error) bool) {
					read, atStart := 0, liveBytes()
					for entry, err := range files(ctx) {
						if read++; read%100_000 == 0 {
							peak = max(peak, liveBytes()-atStart)
						}
						if !yield(entry, err) {
							return
						}
					}
				}
			}
			var report *replay.Report
			for b.Loop() {
				report = run(b, source, c.cfg, c.baseline)
			}
			b.ReportMetric(float64(peak)/1e6, "live-MB")
			b.ReportMetric(float64(report.Opened), "opened")
		})
	}
}
