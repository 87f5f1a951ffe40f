package servers

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// RedisServer is a Redis of one test's own.
type RedisServer struct {
	*Process
	Addr string // host:port
	URL  string

	t       testing.TB
	program string
	args    []string
}

// Redis starts a server and waits until it is ready. What it has acknowledged
// survives Kill. extraArgs, such as "--maxmemory", "2mb", win over the defaults.
// ALERTGATE_TEST_REDIS_SERVER names another program to run, such as valkey-server.
func Redis(t testing.TB, extraArgs ...string) *RedisServer {
	t.Helper()
	names := []string{"redis-server", "valkey-server"}
	if program := os.Getenv("ALERTGATE_TEST_REDIS_SERVER"); program != "" {
		names = []string{program}
	}
	r := &RedisServer{t: t, program: Find(t, names...)}
	port := strconv.Itoa(FreePort(t))
	r.Addr = "127.0.0.1:" + port
	r.URL = "redis://" + r.Addr + "/0"
	r.args = append([]string{
		"--bind", "127.0.0.1", "--port", port, "--dir", t.TempDir(), "--save", "",
		// The log is written before each reply, which is enough while the machine stays
		// up. A rewrite would fork a child that outlives Kill.
		"--appendonly", "yes", "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0",
	}, extraArgs...)
	r.Start()
	return r
}

// Start runs the server again after Kill, on the same port and data.
func (r *RedisServer) Start() {
	r.t.Helper()
	r.Process = Start(r.t, exec.Command(r.program, r.args...))
	// Unlike PING, the log needs no password or certificate, and is this process's own.
	r.WaitReady(func() error {
		if !strings.Contains(r.Log(), "Ready to accept connections") {
			return errors.New("it has not logged that it accepts connections")
		}
		return nil
	})
}
