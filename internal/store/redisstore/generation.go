package redisstore

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

var (
	errReplica        = errors.New("the server is a replica, not the primary")
	errClusterReplica = errors.New("the node is a replica")
)

// generations counts the server processes that new connections have led to.
type generations struct {
	// cluster says that several servers are in use at a time.
	cluster bool
	count   atomic.Uint64

	mu    sync.Mutex
	known map[string]bool // by run id
}

// Generation changes when the store finds itself talking to another server
// process, as after a failover or a restart. Writes from just before then may
// have been acknowledged, and lost.
func (s *Store) Generation() uint64 { return s.generations.count.Load() }

// greet inspects a new connection. Where INFO is refused, each one may be to another server.
func (g *generations) greet(ctx context.Context, conn *redis.Conn) error {
	info := redis.NewInfoCmd(ctx, "info")
	if err := conn.Process(ctx, info); err != nil && !isRefusal(err) {
		return err
	}
	if info.Item("Replication", "role") == "slave" && !g.cluster { // a cluster's replicas are asked for the topology, and redirect the rest
		if info.Item("Cluster", "cluster_enabled") == "1" {
			return errClusterReplica
		}
		return errReplica
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if id := info.Item("Server", "run_id"); id == "" || !g.known[id] {
		if g.count.Add(1); !g.cluster || g.known == nil {
			g.known = map[string]bool{}
		}
		g.known[id] = true
	}
	return nil
}
