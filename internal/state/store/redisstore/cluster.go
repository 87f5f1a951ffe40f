package redisstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const clusterInterval = 500 * time.Millisecond

func newCluster(nodes []string, options redis.UniversalOptions) *redis.ClusterClient {
	options.Addrs = nodes
	// The cluster client retries by itself. It reloads the topology with no deadline,
	// asking node after node, so only this timeout gets it past a frozen one.
	options.MaxRetries, options.ReadTimeout = -1, exchangeTimeout
	cluster := options.Cluster()
	// Every command has its keys in one slot, so none needs COMMAND's routing tips.
	cluster.DisableRoutingPolicies = true
	return redis.NewClusterClient(cluster)
}

// explain adds the remedy to an error that only a Cluster node gives to a client
// that is not set up for a Cluster.
func (s *Store) explain(err error) error {
	if err == nil || s.servers.cluster {
		return err
	}
	_, moved := redis.IsMovedError(err)
	if moved || redis.IsClusterDownError(err) || errors.Is(err, errClusterReplica) || strings.Contains(err.Error(), "not allowed in cluster mode") {
		return fmt.Errorf("the server is a Redis Cluster node; list it under addresses in place of url, and set cluster: true: %w", err)
	}
	return err
}

// followCluster keeps the topology fresh. A frozen primary sends no redirect,
// which is what the client would otherwise wait for. It looks at once, since
// a replacement shows only as a change from an earlier look.
func followCluster(ctx context.Context, cluster *redis.ClusterClient, servers *serverWatch) {
	for running := true; running; running = pause(ctx, clusterInterval) {
		var mu sync.Mutex
		var primaries []string
		// It reloads the topology first. If that fails, so do the callers.
		_ = cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
			mu.Lock()
			defer mu.Unlock()
			primaries = append(primaries, node.Options().Addr)
			return nil
		})
		slices.Sort(primaries)
		servers.followPrimaries(primaries)
	}
}
