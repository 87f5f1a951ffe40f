package servers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// MasterName is what the Sentinels call their primary.
const MasterName = "alertgate"

// SentinelGroup is a primary, two replicas and three Sentinels.
type SentinelGroup struct {
	MasterName string
	// Addresses are the Sentinels'.
	Addresses []string
	Sentinels []*RedisServer
	Servers   []*RedisServer

	t testing.TB
}

// RedisSentinel starts a group that fails over after a second of silence, and
// waits until it is whole.
func RedisSentinel(t testing.TB) *SentinelGroup {
	t.Helper()
	return RedisSetup{}.Sentinel(t)
}

// Sentinel is [RedisSentinel] with this setup.
func (s RedisSetup) Sentinel(t testing.TB) *SentinelGroup {
	t.Helper()
	first := s.Server(t)
	g := &SentinelGroup{MasterName: MasterName, Servers: []*RedisServer{first}, t: t}
	for range 2 {
		replica := s.Server(t)
		must(t, replica.Client.Do(t.Context(), "replicaof", loopback, first.Port).Err())
		g.Servers = append(g.Servers, replica)
	}
	// A Sentinel that misses a replica at its first look takes ten seconds to look again.
	first.WaitReplicated(2)
	lines := []string{
		fmt.Sprintf("sentinel monitor %s %s %s 2", g.MasterName, loopback, first.Port),
		// Sentinels ping once a second. With no margin over that, they may depose a primary that is well.
		"sentinel down-after-milliseconds " + g.MasterName + " 1500",
		"sentinel failover-timeout " + g.MasterName + " 3000",
		"sentinel parallel-syncs " + g.MasterName + " 2",
	}
	if s.Password != "" {
		lines = append(lines, "sentinel auth-pass "+g.MasterName+" "+s.Password)
	}
	for range 3 {
		file := filepath.Join(t.TempDir(), "sentinel.conf")
		must(t, os.WriteFile(file, []byte(strings.Join(slices.Concat(lines, s.SentinelConfig), "\n")+"\n"), 0o600))
		sentinel := s.prepare(t)
		sentinel.args, sentinel.readyLine = append([]string{file, "--sentinel"}, sentinel.args...), "+monitor master"
		sentinel.Start()
		g.Sentinels = append(g.Sentinels, sentinel)
	}
	g.Addresses = addresses(g.Sentinels)
	g.WaitWhole()
	return g
}

// Primary returns the server that two Sentinels name, once there is one.
func (g *SentinelGroup) Primary() *RedisServer {
	g.t.Helper()
	return g.WaitFailover(nil)
}

// KillPrimary kills the primary and returns it, without waiting for the failover.
func (g *SentinelGroup) KillPrimary() *RedisServer {
	g.t.Helper()
	primary := g.Primary()
	primary.Kill()
	return primary
}

// Depose fails over from a primary that stays alive.
func (g *SentinelGroup) Depose() {
	g.t.Helper()
	old, sentinel := g.Primary(), g.Sentinels[0]
	// A Sentinel gives a failover up if another demotes its choice, so it is asked until one succeeds.
	sentinel.WaitReady(func() error {
		named, err := sentinel.Client.Do(g.t.Context(), "sentinel", "get-master-addr-by-name", g.MasterName).StringSlice()
		if err != nil || !slices.Contains(named, old.Port) {
			return err
		}
		err = sentinel.Client.Do(g.t.Context(), "sentinel", "failover", g.MasterName).Err()
		return errors.Join(errors.New("the primary is not yet deposed"), err)
	})
	g.WaitFailover(old)
}

// WaitFailover waits until two Sentinels name another primary than old, and returns it.
func (g *SentinelGroup) WaitFailover(old *RedisServer) (primary *RedisServer) {
	g.t.Helper()
	g.Sentinels[0].WaitReady(func() error {
		if primary = g.elected(); primary == nil || primary == old {
			return errors.New("the Sentinels have not agreed on a new primary")
		}
		return nil
	})
	return primary
}

func (g *SentinelGroup) elected() *RedisServer {
	named := map[string]bool{}
	for _, sentinel := range g.Sentinels {
		reply, _ := sentinel.Client.Do(g.t.Context(), "sentinel", "get-master-addr-by-name", g.MasterName).StringSlice()
		address := strings.Join(reply, ":")
		if i := slices.Index(addresses(g.Servers), address); i >= 0 && named[address] {
			return g.Servers[i]
		}
		named[address] = true
	}
	return nil
}

// Restore starts a killed server again, as a replica of its successor, and waits
// until the group is whole.
func (g *SentinelGroup) Restore(killed *RedisServer) {
	g.t.Helper()
	primary := g.WaitFailover(killed)
	killed.Start()
	// The Sentinels would do this too, but only after several seconds.
	must(g.t, killed.Client.Do(g.t.Context(), "replicaof", loopback, primary.Port).Err())
	g.WaitWhole()
}

// WaitWhole waits until the group could fail over: both replicas follow the
// primary, and each Sentinel sees them and its peers.
func (g *SentinelGroup) WaitWhole() {
	g.t.Helper()
	g.Sentinels[0].WaitReady(func() error {
		primary := g.elected()
		if primary == nil {
			return errors.New("the Sentinels disagree")
		}
		errs := []error{primary.Reports("connected_slaves:2", "info", "replication")}
		for _, server := range g.Servers {
			if server != primary {
				errs = append(errs, server.Reports("master_port:"+primary.Port+"\r\nmaster_link_status:up", "info", "replication"))
			}
			for _, sentinel := range g.Sentinels {
				role, command := "slave", "replicas"
				if server == primary {
					role, command = "master", "master"
				}
				errs = append(errs, g.seesHealthy(sentinel, command, server, role))
			}
		}
		for _, sentinel := range g.Sentinels {
			errs = append(errs, sentinel.Reports("OK 3 usable", "sentinel", "ckquorum", g.MasterName))
		}
		return errors.Join(errs...)
	})
}

// seesHealthy checks that a Sentinel lists server with no flag but its role.
func (g *SentinelGroup) seesHealthy(sentinel *RedisServer, command string, server *RedisServer, role string) error {
	id := server.Client.InfoMap(g.t.Context(), "server").Item("Server", "run_id")
	return sentinel.Reports(fmt.Sprintf("port %s runid %s flags %s ", server.Port, id, role), "sentinel", command, g.MasterName)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func addresses(servers []*RedisServer) []string {
	list := make([]string, len(servers))
	for i, server := range servers {
		list[i] = server.Addr
	}
	return list
}
