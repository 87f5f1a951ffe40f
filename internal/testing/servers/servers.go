// Package servers runs real servers for tests, on loopback, and stops them when
// the test ends.
package servers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Find returns the path of the first named program that is installed. With none it
// skips the test, or fails it if CI or ALERTGATE_REQUIRE_SERVERS is set.
func Find(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, strings.Join(names, " or "))
	return ""
}

// Missing ends a test that lacks something: it fails in CI, and is skipped elsewhere.
func Missing(t testing.TB, missing string) {
	t.Helper()
	if os.Getenv("CI") != "" || os.Getenv("ALERTGATE_REQUIRE_SERVERS") != "" {
		t.Fatalf("%s is required and is not on PATH; `make test` installs it", missing)
	}
	announceSkip(missing)
	t.Skipf("%s is not on PATH; `make test` installs it", missing)
}

// FindAlertmanager is Find for Alertmanager, under Debian's name or its own.
func FindAlertmanager(t testing.TB) string {
	t.Helper()
	return Find(t, "prometheus-alertmanager", "alertmanager")
}

var announced sync.Map

// announceSkip writes to the terminal, once per program, because `go test ./...`
// drops all that a passing package prints. Without a terminal, skips show with -v.
func announceSkip(missing string) {
	if _, again := announced.LoadOrStore(missing, true); again {
		return
	}
	terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer terminal.Close()
	pkg := strings.TrimSuffix(filepath.Base(os.Args[0]), ".test")
	fmt.Fprintf(terminal, "SKIP\t%s: the tests that need %s; `make test` installs it and runs them\n", pkg, missing)
}

// The system hands out ports from 32768 up, to any listener or connection.
const firstPort, portCount = 20_000, 12_000

// FreePort returns a loopback port that stays the test's own until it ends, even
// while its server is down. Holding the UDP port of the same number keeps it from
// other tests, in any process.
func FreePort(t testing.TB) int {
	t.Helper()
	var err error
	for range 100 {
		port := firstPort + rand.IntN(portCount)
		address := net.JoinHostPort(loopback, strconv.Itoa(port))
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp", address); err != nil {
			continue
		}
		t.Cleanup(func() { claim.Close() })
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatalf("find a free port: %v", err)
	return 0
}

const (
	patience     = 30 * time.Second
	shownLogSize = 32 << 10
)

// The pause between polls grows, since a poll can cost its server more than the work that it waits for.
const firstPause, longestPause = 5 * time.Millisecond, 80 * time.Millisecond

// Process is a program that lives no longer than its test.
type Process struct {
	t       testing.TB
	name    string
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Start runs cmd and captures its output, which is shown if the test fails.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{
		t:       t,
		name:    filepath.Base(cmd.Path),
		cmd:     cmd,
		logPath: filepath.Join(t.TempDir(), "output.log"),
		exited:  make(chan struct{}),
	}
	log, err := os.Create(p.logPath)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = dieWithParent()

	started := make(chan error)
	go func() {
		// To the kernel the parent is this thread, so it must last as long as the child.
		runtime.LockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Wait reports the status.
		}
	}()
	if err := <-started; err != nil {
		t.Fatalf("start %s: %v", p.name, err)
	}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			output := p.Log()
			t.Logf("output of %s:\n%s", p.name, output[max(0, len(output)-shownLogSize):])
		}
	})
	return p
}

// Run runs cmd, which must succeed, and returns its output.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// Log returns all that the process has printed so far.
func (p *Process) Log() string {
	output, err := os.ReadFile(p.logPath)
	if err != nil {
		p.t.Errorf("read the output of %s: %v", p.name, err)
	}
	return string(output)
}

// WaitReady polls until ready returns nil. It fails the test if the process exits first.
func (p *Process) WaitReady(ready func() error) {
	p.t.Helper()
	deadline, pause := time.After(patience), firstPause
	for err := ready(); err != nil; err = ready() {
		select {
		case <-p.exited:
			p.t.Fatalf("%s ended before it was ready: %v", p.name, p.cmd.ProcessState)
		case <-deadline:
			p.t.Fatalf("%s is not ready after %v: %v", p.name, patience, err)
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		}
	}
}

// HTTPReady is a check for WaitReady that passes when url answers 200.
func HTTPReady(url string) func() error {
	client := &http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	return func() error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", url, response.Status)
		}
		return nil
	}
}

// Signal sends sig to the process, which must be running.
func (p *Process) Signal(sig os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Fatalf("signal %s: %v", p.name, err)
	}
}

// Wait returns the exit code once the process has ended; -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%s is still running after %v", p.name, patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the process as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}

// Freeze pauses the process: its sockets stay open, and nothing answers.
func (p *Process) Freeze() {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	// Its threads run on until each has taken the signal.
	if _, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil); err != nil {
		p.t.Fatalf("freeze %s: %v", p.name, err)
	}
}

// Thaw undoes Freeze.
func (p *Process) Thaw() {
	p.t.Helper()
	p.Signal(syscall.SIGCONT)
}
