package history_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/offline/history"
)

type recorder struct {
	*history.Recorder
	registry *prometheus.Registry
	log      strings.Builder
}

func newRecorder(dir string, maxBytes int64) *recorder {
	r := &recorder{registry: prometheus.NewRegistry()}
	r.Recorder = history.NewRecorder(dir, maxBytes, r.registry, slog.New(slog.NewTextHandler(&r.log, nil)))
	return r
}

// record waits until the body has been dealt with.
func (r *recorder) record(body string) {
	r.Record([]byte(body))
	time.Sleep(time.Second)
}

func (r *recorder) results() string {
	families, _ := r.registry.Gather()
	var results []string
	for _, m := range families[0].GetMetric() {
		results = append(results, fmt.Sprint(m.GetCounter().GetValue(), " ", m.GetLabel()[0].GetValue()))
	}
	return strings.Join(results, ", ")
}

func TestReplicasShareALiveDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "new")
		one, two := newRecorder(dir, 1<<20), newRecorder(dir, 1<<20)
		defer one.Stop(t.Context())
		defer two.Stop(t.Context())
		one.record("\ufeff" + strings.ReplaceAll(webhook("a"), " ", "\r\n\t"))
		two.record(webhook("b\nb"))
		one.record(webhook("c"))
		if names, said := read(t, dir); names != "ab\nbc" || said != "" {
			t.Errorf("read %q and said %q", names, said)
		}
		paths, _ := filepath.Glob(dir + "/*")
		for _, path := range append(paths, dir) {
			if info, err := os.Stat(path); err != nil || len(paths) != 2 || info.Mode().Perm()&0o077 != 0 {
				t.Errorf("want two private files, but %s of %q is not: %v", path, paths, err)
			}
		}
	})
}

func TestTheCapCoversEarlierRunsAndSparesOtherFiles(t *testing.T) {
	const maxBytes = 4000
	dir := t.TempDir()
	other := write(t, dir, "kept.jsonl", "")
	for _, name := range []string{"a", "b", "c"} {
		r := newRecorder(dir, maxBytes)
		for range 100 {
			r.Record([]byte(webhook(name)))
		}
		if r.Stop(t.Context()); r.results() != "0 dropped, 0 failed, 100 written" {
			t.Fatal(r.results())
		}
	}
	entries, _ := os.ReadDir(dir)
	var total int64
	for _, entry := range entries {
		info, _ := entry.Info()
		total += info.Size()
	}
	if names, _ := read(t, dir, other); total > maxBytes || total < maxBytes*3/4 || !strings.HasSuffix(names, "cccc") || strings.Contains(names, "a") {
		t.Errorf("%d bytes are left, with %q", total, names)
	}
}

func TestRecordingSaysOnceThatItFailsAndResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := write(t, t.TempDir(), "in-the-way", "")
		r := newRecorder(dir, 1<<20)
		r.record(webhook("a"))
		r.record(webhook("b"))
		for _, name := range []string{"c", "d"} {
			if err := os.RemoveAll(dir); err != nil {
				t.Fatal(err)
			}
			r.record(webhook(name))
			if names, said := read(t, dir); names != name {
				t.Errorf("read %q and said %q, want %q", names, said, name)
			}
		}
		r.Stop(t.Context())
		r.Record([]byte(webhook("late")))
		if r.results() != "1 dropped, 2 failed, 2 written" || strings.Count(r.log.String(), "\n") != 1 {
			t.Errorf("counted %s, and logged:\n%s", r.results(), r.log.String())
		}
	})
}
