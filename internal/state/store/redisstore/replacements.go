package redisstore

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

var (
	errReplica        = errors.New("the server is a replica, not the primary")
	errClusterReplica = errors.New("the node is a replica")
)

// serverWatch counts the times that a primary was replaced. A client whose own
// writes all survived learns from this that those of others may not have.
type serverWatch struct {
	// cluster says that several servers are in use at a time.
	cluster      bool
	replacements atomic.Uint64

	mu        sync.Mutex
	runID     string
	primaries []string // of a cluster
}

// greet inspects a new connection.
func (w *serverWatch) greet(ctx context.Context, conn *redis.Conn) error {
	if w.cluster {
		return nil // its replicas are asked for the topology, and redirect the rest
	}
	info := redis.NewInfoCmd(ctx, "info")
	if err := conn.Process(ctx, info); err != nil && !isRefusal(err) {
		return err
	}
	if info.Item("Replication", "role") == "slave" {
		if info.Item("Cluster", "cluster_enabled") == "1" {
			return errClusterReplica
		}
		return errReplica
	}
	w.meet(info.Item("Server", "run_id"))
	return nil
}

// meet takes the run id of a server, which is empty if it refuses INFO.
func (w *serverWatch) meet(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if id == "" {
		return
	}
	if w.runID != "" && id != w.runID {
		w.replacements.Add(1)
	}
	w.runID = id
}

// followPrimaries takes a cluster's primaries, sorted, or none if they are unknown.
// A promoted replica may be reached over a connection that is not new.
func (w *serverWatch) followPrimaries(primaries []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(primaries) == 0 {
		return
	}
	if w.primaries != nil && !slices.Equal(primaries, w.primaries) {
		w.replacements.Add(1)
	}
	w.primaries = primaries
}
