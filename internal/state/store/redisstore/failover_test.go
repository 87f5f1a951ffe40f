package redisstore

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/storetest"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// commitInTime commits under the service's deadline, and fails the test if that is ignored.
func commitInTime(t *testing.T, s *Store, writes []store.Write) error {
	t.Helper()
	const deadline, slack = 2 * time.Second, time.Second
	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	defer cancel()
	began := time.Now()
	_, err := s.Commit(ctx, writes)
	if took := time.Since(began); took > deadline+slack {
		t.Errorf("a commit took %v", took)
	}
	return err
}

// outlives checks that s keeps what it wrote before fail, and writes to the primary that fail returns.
func outlives(t *testing.T, s *Store, fail func() *servers.RedisServer) {
	t.Helper()
	before, want := spread("a", 0)
	storetest.MustCommit(t, s, before...)
	losses, successor := s.Losses(), fail()
	promoted := time.Now()
	after, more := spread("b", 100)
	successor.WaitReady(func() error {
		if err := commitInTime(t, s, after); err != nil {
			return err
		}
		if keys, err := successor.Client.Keys(t.Context(), "*:r:b*").Result(); len(keys) == 0 {
			return errors.Join(errors.New("the new primary has none of the writes"), err)
		}
		return nil
	})
	successor.WaitReady(func() error {
		if s.Losses() == losses {
			return errors.New("the replacement has not been noticed")
		}
		return nil
	})
	t.Logf("wrote %v after the failover", time.Since(promoted))
	storetest.WantIndex(t, s, "due", append(want, more...)...)
}

func TestFollowsASentinelFailover(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*testing.T, *servers.SentinelGroup){
		"killed and restored": func(_ *testing.T, g *servers.SentinelGroup) { g.Restore(g.KillPrimary()) },
		"frozen with a Sentinel": func(_ *testing.T, g *servers.SentinelGroup) {
			g.Primary().Freeze()
			g.Sentinels[2].Freeze()
		},
		"demoted": func(t *testing.T, g *servers.SentinelGroup) {
			g.Sentinels[0].WaitReady(func() error {
				return g.Sentinels[0].Client.Do(t.Context(), "sentinel", "failover", g.MasterName).Err()
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := servers.RedisSentinel(t)
			old, o := g.Primary(), optionsOf(g)
			slices.Reverse(o.Sentinel.Addresses)
			outlives(t, open(t, o), func() *servers.RedisServer {
				old.WaitReplicated(2)
				fail(t, g)
				return g.WaitFailover(old)
			})
		})
	}
}

func TestFollowsAClusterFailover(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(t *testing.T, primary, replica *servers.RedisServer){
		"killed": func(_ *testing.T, primary, _ *servers.RedisServer) { primary.Kill() },
		"frozen": func(_ *testing.T, primary, _ *servers.RedisServer) { primary.Freeze() },
		"demoted": func(t *testing.T, _, replica *servers.RedisServer) {
			check(t, replica.Client.ClusterFailover(t.Context()).Err())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, servers.RedisSetup{})
			old := c.Primaries[0]
			replica := c.AddReplica(old)
			outlives(t, open(t, Options{Cluster: c.Addresses}), func() *servers.RedisServer {
				old.WaitReplicated(1)
				fail(t, old, replica)
				replica.WaitReady(func() error {
					if replica.Client.InfoMap(t.Context(), "replication").Item("Replication", "role") != "master" {
						return errors.New("it has not been promoted")
					}
					return nil
				})
				return replica
			})
		})
	}
}

func TestUsesTheDatabaseAndOutlastsItsSentinels(t *testing.T) {
	t.Parallel()
	g := servers.RedisSentinel(t)
	primary, o := g.Primary(), optionsOf(g)
	o.Sentinel.DB = 3
	s := open(t, o)
	storetest.MustCommit(t, s, enqueue("a", 1))
	for _, sentinel := range g.Sentinels {
		sentinel.Kill()
	}
	primary.Kill()
	primary.Start()
	storetest.WantIndex(t, s, "due", store.Entry{Key: "a", Score: 1})
	if used := primary.Client.InfoMap(t.Context(), "keyspace").Val()["Keyspace"]; len(used) != 1 || used["db3"] == "" {
		t.Errorf("the databases in use are %v, want db3", used)
	}
}

func TestBelievesTheSentinelWithTheHighestEpoch(t *testing.T) {
	t.Parallel()
	down := errors.New("down")
	silent, first, second := answer{err: down}, answer{address: "first", epoch: 1}, answer{address: "second", epoch: 2}
	rebuilt := answer{address: "rebuilt"}
	view := newSentinelView(3)
	if got := view.update([]answer{silent, silent, silent}); !errors.Is(got.err, down) {
		t.Errorf("before any answer: got %+v", got)
	}
	for _, step := range []struct {
		name    string
		answers []answer
		want    answer
	}{
		{"one knows of a failover", []answer{first, silent, second}, second},
		{"that one pauses", []answer{first, first, silent}, second},
		{"all pause", []answer{silent, silent, silent}, second},
		{"one is set up anew", []answer{rebuilt, second, second}, second},
		{"the others are taken away", []answer{rebuilt, silent, silent}, rebuilt},
		{"the new ones fail over", []answer{first, rebuilt, rebuilt}, first},
		{"and the one that knows pauses", []answer{silent, rebuilt, rebuilt}, first},
	} {
		if got := view.update(step.answers); *got != step.want {
			t.Errorf("%s: got %+v, want %+v", step.name, got, step.want)
		}
	}
}
