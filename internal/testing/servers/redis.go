package servers

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

const loopback = "127.0.0.1"

// RedisServer is a Redis of one test's own.
type RedisServer struct {
	*Process
	Addr string // host:port
	Port string
	URL  string
	// Client is the default user's.
	Client *redis.Client

	t         testing.TB
	program   string
	args      []string
	readyLine string
}

// Redis starts a server and waits until it is ready. What it has acknowledged
// survives Kill. extraArgs, such as "--maxmemory", "2mb", win over the defaults.
// ALERTGATE_TEST_REDIS_SERVER names another program to run, such as valkey-server.
func Redis(t testing.TB, extraArgs ...string) *RedisServer {
	t.Helper()
	return RedisSetup{Args: extraArgs}.Server(t)
}

// RedisSetup is what all the servers of a deployment have in common.
type RedisSetup struct {
	// Args go to the servers that hold data, and win over the defaults.
	Args []string
	// SentinelConfig is more lines for each Sentinel's file.
	SentinelConfig []string
	// Password, if set, is the default user's, on Sentinels too.
	Password string
	// TLS, if set, is demanded on every connection, from both ends.
	TLS *Certificate
}

// Certificate is self-signed, for 127.0.0.1, and serves both ends of a connection.
type Certificate struct {
	CertFile, KeyFile string
	// Config is for a client that presents and trusts it.
	Config *tls.Config
}

// Server is [Redis] with this setup.
func (s RedisSetup) Server(t testing.TB, extraArgs ...string) *RedisServer {
	t.Helper()
	r := s.prepare(t)
	r.args = append(r.args, "--save", "",
		// The log is written before each reply, which is enough while the machine stays
		// up. A rewrite would fork a child that outlives Kill.
		"--appendonly", "yes", "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0",
		"--repl-diskless-sync-delay", "0", "--masterauth", s.Password,
		// Late in a long chaos run, a full copy for each failover would take too long.
		"--repl-backlog-size", "128mb", "--rdbcompression", "no")
	r.args = slices.Concat(r.args, extraArgs, s.Args)
	r.Start()
	return r
}

// prepare sets up what servers and Sentinels share, and starts nothing.
func (s RedisSetup) prepare(t testing.TB) *RedisServer {
	t.Helper()
	names := []string{"redis-server", "valkey-server"}
	if program := os.Getenv("ALERTGATE_TEST_REDIS_SERVER"); program != "" {
		names = []string{program}
	}
	r := &RedisServer{t: t, program: Find(t, names...), Port: strconv.Itoa(FreePort(t)), readyLine: "Ready to accept connections"}
	r.Addr = loopback + ":" + r.Port
	r.URL = "redis://" + r.Addr + "/0"
	r.args = []string{"--bind", loopback, "--dir", t.TempDir(), "--requirepass", s.Password}
	options := &redis.Options{Addr: r.Addr, Password: s.Password, Protocol: 2, MaxRetries: 1, DialerRetries: 1, ReadTimeout: 2 * time.Second}
	if c := s.TLS; c != nil {
		r.URL, options.TLSConfig = "rediss://"+r.Addr+"/0", c.Config
		r.args = append(r.args, "--port", "0", "--tls-port", r.Port, "--tls-replication", "yes", "--tls-cluster", "yes",
			"--tls-cert-file", c.CertFile, "--tls-key-file", c.KeyFile, "--tls-ca-cert-file", c.CertFile)
	} else {
		r.args = append(r.args, "--port", r.Port)
	}
	r.Client = redis.NewClient(options)
	t.Cleanup(func() { r.Client.Close() })
	return r
}

// Start runs the server again after Kill, on the same port and data.
func (r *RedisServer) Start() {
	r.t.Helper()
	r.Process = Start(r.t, exec.Command(r.program, r.args...))
	// Unlike PING, the log needs no password or certificate, and is this process's own.
	r.WaitReady(func() error {
		if !strings.Contains(r.Log(), r.readyLine) {
			return errors.New("it has not logged that it accepts connections")
		}
		return nil
	})
}

// Reports returns an error unless the reply to a command holds want.
func (r *RedisServer) Reports(want string, command ...any) error {
	reply, err := r.Client.Do(r.t.Context(), command...).Result()
	if err == nil && !strings.Contains(fmt.Sprint(reply), want) {
		err = fmt.Errorf("%s answers %v without %q: %v", r.Addr, command, want, reply)
	}
	return err
}

// WaitReplicated waits until n replicas have all that this primary holds now.
func (r *RedisServer) WaitReplicated(n int) {
	r.t.Helper()
	target := -1
	r.WaitReady(func() error {
		info, err := r.Client.InfoMap(r.t.Context(), "replication").Result()
		if err != nil {
			return err
		}
		state := info["Replication"]
		if target < 0 {
			target, _ = strconv.Atoi(state["master_repl_offset"])
		}
		for i := range n {
			_, rest, online := strings.Cut(state["slave"+strconv.Itoa(i)], "state=online,offset=")
			text, _, _ := strings.Cut(rest, ",")
			if offset, _ := strconv.Atoi(text); !online || offset < target {
				return fmt.Errorf("replica %d has not reached offset %d: %v", i, target, state)
			}
		}
		return nil
	})
}
