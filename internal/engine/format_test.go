package engine_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/embedded"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/internal/wire"
)

var writeFormat = flag.Bool("write-format", false, "write the files of the current stored format into testdata")

const formatConfig = baseConfig + errorKind + dropRules

// onFiles starts a replica on the store and the journal in dir.
func onFiles(c *cluster, dir string) (r *replica, stop func()) {
	open := func(name string) store.Store {
		s, err := embedded.Open(filepath.Join(dir, name))
		c.must(err)
		return s
	}
	main, journal := open("store.db"), open("journal.db")
	r = &replica{cluster: c, link: faulty.New(main, 1), disk: journal}
	c.replicas = append(c.replicas, r)
	r.restart(formatConfig)
	return r, func() {
		c.must(main.Close())
		c.must(journal.Close())
	}
}

// writeFormatFiles leaves an open incident, a drop, a first-seen entry and, in
// the journal, an undelivered page.
func writeFormatFiles(t *testing.T, to string) {
	c, dir := newCluster(t), t.TempDir()
	r, stop := onFiles(c, dir)
	r.opened()
	r.fire(c.named("Banned", "instance", "banned"))
	r.see("first", "timeout after 30 s")
	c.pass(time.Second)
	c.stopStore()
	r.fire(c.named("Journaled"))
	stop()

	c.must(os.MkdirAll(to, 0o755))
	for _, name := range []string{"store.db", "journal.db"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		c.must(err)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err = w.Write(data)
		c.must(err)
		c.must(w.Close())
		c.must(os.WriteFile(filepath.Join(to, name+".gz"), packed.Bytes(), 0o644))
	}
}

// The files of a released format are never written again. A change to what is
// stored raises wire.Format, and adds its own with -write-format.
func TestWhatEveryFormatStoredStillOpens(t *testing.T) {
	if *writeFormat {
		writeFormatFiles(t, fmt.Sprint("testdata/format", wire.Format))
	}
	for format := 1; format <= wire.Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			c, dir := newCluster(t), t.TempDir()
			for _, name := range []string{"store.db", "journal.db"} {
				packed, err := os.ReadFile(fmt.Sprintf("testdata/format%d/%s.gz", format, name))
				c.must(err)
				unpacking, err := gzip.NewReader(bytes.NewReader(packed))
				c.must(err)
				data, err := io.ReadAll(unpacking)
				c.must(err)
				c.must(os.WriteFile(filepath.Join(dir, name), data, 0o600))
			}
			a := c.alert("a", "warning")
			c.now = c.now.Add(time.Minute)
			r, stop := onFiles(c, dir)
			defer stop()

			c.expect(time.Second, "pager open warning", "chat open warning")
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
