package engine_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/record/format1"
	"github.com/alertgate/alertgate/internal/state/store/embedded"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

var writeFormat = flag.Bool("write-format", false, "write the files of the current stored format into testdata")

const formatConfig = baseConfig + errorKind + dropRules

// onFiles starts a replica on the store and the journal in dir.
func onFiles(c *cluster, dir string) (r *replica, stop func()) {
	main, err := embedded.Open(filepath.Join(dir, "store.db"))
	c.must(err)
	disk, err := journal.OpenFolder(dir)
	c.must(err)
	if _, err := os.Stat(filepath.Join(dir, "journal.db")); err == nil {
		old, err := embedded.Open(filepath.Join(dir, "journal.db"))
		c.must(err)
		j, err := journal.Open(disk, slog.New(slog.DiscardHandler))
		c.must(err)
		c.must(errors.Join(format1.TakeOver(c.t.Context(), j, old, slog.New(slog.DiscardHandler)), old.Close()))
	}
	r = &replica{cluster: c, link: faulty.New(main, 1), disk: disk}
	r.revive(formatConfig)
	return r, func() { c.must(errors.Join(main.Close(), r.journal.Close())) }
}

// writeFormatFiles leaves an open incident, a drop, a first-seen entry and, in
// the journal, an undelivered page. The folder must not exist yet.
func writeFormatFiles(t *testing.T, to string) {
	c, dir := newCluster(t), t.TempDir()
	c.must(os.Mkdir(to, 0o755))
	r, stop := onFiles(c, dir)
	r.opened()
	r.fire(c.named("Banned", "instance", "banned"))
	r.see("first", "timeout after 30 s")
	c.pass(time.Second)
	c.stopStore()
	r.fire(c.named("Journaled"))
	stop()

	files, err := os.ReadDir(dir)
	c.must(err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		c.must(err)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err = w.Write(data)
		c.must(err)
		c.must(w.Close())
		c.must(os.WriteFile(filepath.Join(to, file.Name()+".gz"), packed.Bytes(), 0o644))
	}
}

// The files of a released format are never written again. Each release that raises
// wire.Format adds its own with -write-format.
func TestWhatEveryFormatStoredStillOpens(t *testing.T) {
	if *writeFormat {
		writeFormatFiles(t, fmt.Sprint("testdata/format", wire.Format))
	}
	for format := 1; format <= wire.Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			c, dir, from := newCluster(t), t.TempDir(), fmt.Sprint("testdata/format", format)
			files, err := os.ReadDir(from)
			c.must(err)
			for _, file := range files {
				name := strings.TrimSuffix(file.Name(), ".gz")
				c.must(os.WriteFile(filepath.Join(dir, name), unpack(t, filepath.Join(from, name)), 0o600))
			}
			a := c.alert("a", "warning")
			c.now = c.now.Add(time.Minute)
			r, stop := onFiles(c, dir)
			defer stop()

			c.expect(settleTime+time.Second, "pager open warning", "chat open warning")
			fp := r.decides(a, incident.DecisionSuppressed)
			equal(t, "member", r.stored(fp).Members(r.Rules.Env())[0].Labels.String(), a.Labels.String())
			equal(t, "first entry of the timeline", r.stored(fp).Timeline()[0].Event(), "opened")
			r.decides(c.named("Banned"), incident.DecisionDropped)
			equal(t, "canonical id", r.see("second", "timeout after 45 s").CanonicalID, "first")
			r.resolve(a)
			c.expectClosing()
		})
	}
}
