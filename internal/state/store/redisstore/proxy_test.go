package redisstore

import (
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/storetest"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// proxy stands for a name that can be pointed at another server, and for a bad network.
type proxy struct {
	url    string
	target atomic.Pointer[servers.RedisServer]
	// keepsConnections hides a change of target from the client.
	keepsConnections atomic.Bool
	// losses is how many more times a commit's reply is replaced by a hang-up.
	losses atomic.Int32
}

func newProxy(t *testing.T, target *servers.RedisServer) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &proxy{url: "redis://" + listener.Addr().String()}
	p.target.Store(target)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(conn)
		}
	}()
	return p
}

// relay moves to another target only if the proxy keeps its connections.
func (p *proxy) relay(conn net.Conn) {
	defer conn.Close()
	var target *servers.RedisServer
	var server net.Conn
	for buffer := make([]byte, 64<<10); ; {
		n, err := conn.Read(buffer)
		if err != nil {
			return
		}
		if next := p.target.Load(); target == nil || next != target && p.keepsConnections.Load() {
			if server, err = net.Dial("tcp", next.Addr); err != nil {
				return
			}
			defer server.Close()
			target = next
			go p.relayReplies(conn, server)
		}
		_, _ = server.Write(buffer[:n])
	}
}

func (p *proxy) relayReplies(conn, server net.Conn) {
	defer conn.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := server.Read(buffer)
		if err != nil || (strings.HasPrefix(string(buffer[:n]), "*1\r\n:") && p.losses.Add(-1) >= 0) {
			return
		}
		_, _ = conn.Write(buffer[:n])
	}
}

func TestACommitWhoseReplyIsLostHasOneEffect(t *testing.T) {
	t.Parallel()
	for name, losses := range map[string]int32{"the client tries again": 1, "the caller tries again": 2} {
		t.Run(name, func(t *testing.T) {
			server := servers.Redis(t)
			p := newProxy(t, server)
			s := open(t, Options{URL: p.url})
			p.losses.Store(losses)
			write := enqueue("a", 1)
			if _, err := s.Commit(t.Context(), []store.Write{write}); (err != nil) != (losses == 2) {
				t.Fatalf("got error %v after %d lost replies", err, losses)
			}
			storetest.MustCommit(t, s, write)
			storetest.WantIndex(t, s, "due", store.Entry{Key: "a", Score: 1})
			wantLosses(t, s, 0)
			calls := server.Client.InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_hset")
			if !strings.HasPrefix(calls, "calls=1,") || p.losses.Load() > 0 {
				t.Errorf("HSET has %s, with %d replies left to lose", calls, p.losses.Load())
			}
		})
	}
}

func TestFollowsANameToTheNewPrimaryAndNeverReadsFromAReplica(t *testing.T) {
	t.Parallel()
	old, successor := servers.Redis(t), servers.Redis(t)
	p := newProxy(t, old)
	s := open(t, Options{URL: p.url})
	storetest.MustCommit(t, s, enqueue("a", 1))

	host, port, _ := net.SplitHostPort(successor.Addr)
	check(t, old.Client.Do(t.Context(), "replicaof", host, port).Err())
	if err := commitInTime(t, s, []store.Write{enqueue("b", 2)}); err == nil {
		t.Fatal("a replica took a commit")
	}
	if _, err := s.Load(t.Context(), []store.Read{{Key: "a"}}); !errors.Is(err, errReplica) {
		t.Fatalf("a load from a replica: got error %v", err)
	}
	p.target.Store(successor)
	storetest.MustCommit(t, s, enqueue("b", 2))
	storetest.WantIndex(t, s, "due", store.Entry{Key: "b", Score: 2})
}
