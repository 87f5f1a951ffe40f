package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/servers"
)

const configFile = "alertgate.yml"

// Replica is one alertgate. Its address, directory and store outlast a restart;
// its Process, with the log and the counters, does not.
type Replica struct {
	*servers.Process
	URL string // "http://127.0.0.1:port"
	Dir string // the working directory, with the configuration and the embedded store

	t     testing.TB
	flags []string
}

// Start runs alertgate and waits until it is ready. With config empty it gets no file.
func Start(t testing.TB, config string, flags ...string) *Replica {
	t.Helper()
	address := freeAddress(t)
	r := &Replica{URL: "http://" + address, Dir: t.TempDir(), t: t}
	r.flags = append([]string{"--web.listen-address", address}, flags...)
	if config != "" {
		r.WriteConfig(config)
		r.flags = append(r.flags, "--config.file", configFile)
	}
	r.Start()
	return r
}

// Start runs the replica again after Kill or Stop.
func (r *Replica) Start() {
	r.t.Helper()
	cmd := exec.Command(Binary(r.t), r.flags...)
	cmd.Dir = r.Dir
	// A developer's own settings could name a real pager.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ALERTGATE_") })
	process := servers.Start(r.t, cmd)
	r.t.Cleanup(func() {
		if strings.Contains(process.Log(), "WARNING: DATA RACE") {
			r.t.Error("alertgate has a data race; see its output")
		}
	})
	r.Process = process
	r.WaitReady(servers.HTTPReady(r.URL + "/-/ready"))
}

// Stop ends the replica gracefully, and fails the test unless it exits with 0.
func (r *Replica) Stop() {
	r.t.Helper()
	r.Signal(syscall.SIGTERM)
	if code := r.Wait(); code != 0 {
		r.t.Fatalf("alertgate exited with %d after SIGTERM", code)
	}
}

// WriteConfig replaces the file, for the next Start.
func (r *Replica) WriteConfig(config string) {
	r.t.Helper()
	writeFile(r.t, filepath.Join(r.Dir, configFile), config)
}

// Reload replaces the file, sends SIGHUP, and reports whether alertgate took it.
func (r *Replica) Reload(config string) bool {
	r.t.Helper()
	r.WriteConfig(config)
	before := len(r.Log())
	r.Signal(syscall.SIGHUP)
	r.Until("the reload is logged", func() bool {
		logged := r.Log()[before:]
		return strings.Contains(logged, "Reloaded the configuration") || strings.Contains(logged, "Reload failed")
	})
	return r.Metric("alertgate_config_last_reload_successful") == 1
}

// Until polls until holds is true. It fails the test if the replica exits first.
func (r *Replica) Until(what string, holds func() bool) {
	r.t.Helper()
	r.WaitReady(func() error {
		if !holds() {
			return fmt.Errorf("still waiting until %s", what)
		}
		return nil
	})
}

// WaitLog waits until the running process has printed text.
func (r *Replica) WaitLog(text string) {
	r.t.Helper()
	r.Until("the log has "+text, func() bool { return strings.Contains(r.Log(), text) })
}

func freeAddress(t testing.TB) string {
	t.Helper()
	return fmt.Sprintf("127.0.0.1:%d", servers.FreePort(t))
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
