package redisstore

import (
	"context"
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

// followCluster keeps the topology fresh. A frozen primary sends no redirect,
// which is what the client would otherwise wait for.
func followCluster(ctx context.Context, cluster *redis.ClusterClient) {
	for pause(ctx, clusterInterval) {
		cluster.ReloadState(ctx)
	}
}
