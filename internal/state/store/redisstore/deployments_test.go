package redisstore

import (
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/storetest"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// deployment is a running Redis of one kind.
type deployment struct {
	options   Options
	primaries []*servers.RedisServer
	all       []*servers.RedisServer
}

func forEachDeployment(t *testing.T, setup servers.RedisSetup, test func(*testing.T, deployment)) {
	t.Run("single", func(t *testing.T) {
		t.Parallel()
		all := []*servers.RedisServer{setup.Server(t)}
		test(t, deployment{Options{URL: all[0].URL}, all, all})
	})
	t.Run("sentinel", func(t *testing.T) {
		t.Parallel()
		g := setup.Sentinel(t)
		test(t, deployment{optionsOf(g), []*servers.RedisServer{g.Primary()}, append(g.Servers, g.Sentinels...)})
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		c := startCluster(t, setup)
		test(t, deployment{Options{Cluster: c.Addresses}, c.Primaries, c.Primaries})
	})
}

func optionsOf(g *servers.SentinelGroup) Options {
	return Options{Sentinel: &Sentinel{Addresses: g.Addresses, MasterName: g.MasterName}}
}

func secret(text string) func() (string, error) {
	return func() (string, error) { return text, nil }
}

// documentedRules returns the rules that the manual gives an ACL user.
func documentedRules(t *testing.T, user string) []string {
	t.Helper()
	manual, err := os.ReadFile("../../../../docs/configuration.md")
	check(t, err)
	match := regexp.MustCompile(`(?m)^user ` + user + ` (.*)$`).FindSubmatch(manual)
	if match == nil {
		t.Fatalf("the manual has no rules for %s", user)
	}
	return strings.Fields(string(match[1]))
}

// spread returns writes that reach every shard, and the index that they make.
func spread(prefix string, from int) (writes []store.Write, entries []store.Entry) {
	for i := from; i < from+100; i++ {
		key := prefix + strconv.Itoa(i)
		writes, entries = append(writes, enqueue(key, store.Score(i))), append(entries, store.Entry{Key: key, Score: store.Score(i)})
	}
	return writes, entries
}

func TestContractOverTLSAsTheDocumentedUser(t *testing.T) {
	t.Parallel()
	setup := servers.RedisSetup{
		TLS:            newCertificate(t),
		Password:       "other",
		Args:           append([]string{"--user", "alertgate"}, documentedRules(t, "alertgate")...),
		SentinelConfig: []string{"user alertgate-watch " + strings.Join(documentedRules(t, "alertgate-watch"), " ")},
	}
	forEachDeployment(t, setup, func(t *testing.T, d deployment) {
		d.options.TLS, d.options.Username, d.options.Password = fixedTLS(setup.TLS.Config), "alertgate", secret("PASSWORD")
		if s := d.options.Sentinel; s != nil {
			s.Username, s.Password = "alertgate-watch", secret("SENTINEL_PASSWORD")
		}
		t.Cleanup(func() {
			for _, server := range d.all {
				if denied, err := server.Client.Do(context.Background(), "acl", "log").Slice(); err != nil || len(denied) > 0 {
					t.Errorf("%s denied %v, error %v", server.Addr, denied, err)
				}
			}
		})
		var subjects atomic.Int32
		storetest.Run(t, func(t testing.TB) storetest.Subject {
			o := d.options
			o.KeyPrefix = "alertgate:" + strconv.Itoa(int(subjects.Add(1)))
			s := open(t, o)
			return storetest.Subject{Store: s, Damages: damages(t, s, d.primaries), Stored: func() (count int) {
				for _, server := range d.primaries {
					keys, err := server.Client.Keys(t.Context(), o.KeyPrefix+":{*}:[ri]:*").Result() // markers stay in the lists of queues
					check(t, err)
					count += len(keys)
				}
				return count
			}}
		})

		distrustful := d.options
		config := setup.TLS.Config.Clone()
		config.RootCAs, distrustful.TLS = newCertificate(t).Config.RootCAs, fixedTLS(config)
		if _, err := open(t, distrustful).Count(t.Context(), []store.Index{"due"}); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("with another authority: got error %v", err)
		}
	})
}

func TestSurvivesAbsenceAtStartAndScriptFlush(t *testing.T) {
	t.Parallel()
	forEachDeployment(t, servers.RedisSetup{}, func(t *testing.T, d deployment) {
		for _, server := range d.all {
			server.Kill()
		}
		s := open(t, d.options)
		first, want := spread("a", 0)
		if err := commitInTime(t, s, first); err == nil {
			t.Fatal("a commit succeeded without Redis")
		}
		for _, server := range d.all {
			server.Start()
		}
		d.all[0].WaitReady(func() error { return commitInTime(t, s, first) })

		for _, server := range d.primaries {
			check(t, server.Client.ScriptFlush(t.Context()).Err())
		}
		second, more := spread("b", 100)
		storetest.MustCommit(t, s, second...)
		storetest.WantIndex(t, s, "due", append(want, more...)...)
	})
}

func TestAURLOfAClusterNodeGetsAdvice(t *testing.T) {
	t.Parallel()
	c := startCluster(t, servers.RedisSetup{})
	node := c.Primaries[0]
	for _, url := range []string{node.URL, "redis://" + node.Addr + "/1", c.AddReplica(node).URL} {
		if _, err := open(t, Options{URL: url}).Count(t.Context(), []store.Index{"due"}); err == nil || !strings.Contains(err.Error(), "set cluster: true") {
			t.Errorf("%s: got error %v", url, err)
		}
	}
}
