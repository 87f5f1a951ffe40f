package servers

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
)

const (
	patience     = 30 * time.Second
	pollInterval = 10 * time.Millisecond
	shownLogSize = 32 << 10
)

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
	deadline := time.After(patience)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-p.exited:
			p.t.Fatalf("%s ended before it was ready: %v", p.name, p.cmd.ProcessState)
		case <-deadline:
			p.t.Fatalf("%s is not ready after %v: %v", p.name, patience, err)
		case <-time.After(pollInterval):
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
}

// Thaw undoes Freeze.
func (p *Process) Thaw() {
	p.t.Helper()
	p.Signal(syscall.SIGCONT)
}
