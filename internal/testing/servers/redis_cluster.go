package servers

import (
	"strconv"
	"testing"
)

const (
	clusterSlots     = 16384
	clusterPrimaries = 3
)

// Cluster is a Redis Cluster of three primaries, which fails over after a second of silence.
type Cluster struct {
	// Addresses are those of the first Primaries.
	Addresses []string
	// Primaries are the nodes that began as such.
	Primaries []*RedisServer

	t       testing.TB
	setup   RedisSetup
	busPort string // of the first primary
}

// RedisCluster starts a cluster with no replicas, and waits until it serves every slot.
func RedisCluster(t testing.TB) *Cluster {
	t.Helper()
	return RedisSetup{}.Cluster(t)
}

// Cluster is [RedisCluster] with this setup.
func (s RedisSetup) Cluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, setup: s}
	for i := range clusterPrimaries {
		node := c.join()
		first, past := i*clusterSlots/clusterPrimaries, (i+1)*clusterSlots/clusterPrimaries
		must(t, node.Client.ClusterAddSlotsRange(t.Context(), first, past-1).Err())
		c.Primaries = append(c.Primaries, node)
	}
	for _, node := range c.Primaries {
		node.WaitReady(func() error { return node.reports("cluster_state:ok", "cluster", "info") })
	}
	c.Addresses = addresses(c.Primaries)
	return c
}

func (c *Cluster) join() *RedisServer {
	c.t.Helper()
	busPort := strconv.Itoa(FreePort(c.t))
	node := c.setup.Server(c.t, "--cluster-enabled", "yes", "--cluster-port", busPort,
		"--cluster-node-timeout", "1000", "--cluster-replica-validity-factor", "0")
	if len(c.Primaries) == 0 {
		c.busPort = busPort
	} else {
		must(c.t, node.Client.Do(c.t.Context(), "cluster", "meet", loopback, c.Primaries[0].port, c.busPort).Err())
	}
	return node
}

// AddReplica gives primary a replica, and waits until that could take over.
func (c *Cluster) AddReplica(primary *RedisServer) *RedisServer {
	c.t.Helper()
	id, err := primary.Client.Do(c.t.Context(), "cluster", "myid").Text()
	must(c.t, err)
	replica := c.join()
	replica.WaitReady(func() error { return replica.Client.ClusterReplicate(c.t.Context(), id).Err() })
	primary.WaitReplicated(1)
	for _, node := range c.Primaries {
		node.WaitReady(func() error { return node.reports(replica.Addr, "cluster", "replicas", id) })
	}
	return replica
}
