// Package servers runs real servers for tests, on loopback, and stops them when
// the test ends.
package servers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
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
	missing := strings.Join(names, " or ")
	if os.Getenv("CI") != "" || os.Getenv("ALERTGATE_REQUIRE_SERVERS") != "" {
		t.Fatalf("%s is required and is not on PATH; `make test` installs it", missing)
	}
	announceSkip(missing)
	t.Skipf("%s is not on PATH; `make test` installs it", missing)
	return ""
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

var handedOut sync.Map

// FreePort returns a loopback port that is free now, and that this process has
// not been given before.
func FreePort(t testing.TB) int {
	t.Helper()
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatalf("find a free port: %v", err)
		}
		port := listener.Addr().(*net.TCPAddr).Port
		listener.Close()
		if _, taken := handedOut.LoadOrStore(port, true); !taken {
			return port
		}
	}
}
