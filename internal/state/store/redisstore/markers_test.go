package redisstore

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/storetest"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// withoutInfo hides the run id, so that only the data can show a loss.
var withoutInfo = []string{"--user", "blind", "on", ">blind", "~*", "+@all", "-info"}

func openBlind(t *testing.T, url string) *Store {
	return open(t, Options{URL: url, Username: "blind", Password: secret("blind")})
}

func poll(t *testing.T, s *Store) {
	t.Helper()
	queues, err := s.Queues(t.Context())
	if check(t, err); len(queues) > 0 {
		t.Fatalf("got the queues %q, want none", queues)
	}
}

func wantLosses(t *testing.T, s *Store, want uint64) {
	t.Helper()
	if got := s.Losses(); got != want {
		t.Fatalf("got %d losses, want %d", got, want)
	}
}

func TestAFailoverBehindAProxyIsNoticedFromTheData(t *testing.T) {
	t.Parallel()
	rewrite := store.Write{Key: "a", Expect: 1, Next: 3}
	for name, notice := range map[string]func(*testing.T, *proxy, *Store){
		"while idle":  func(t *testing.T, _ *proxy, s *Store) { poll(t, s) },
		"by a commit": func(t *testing.T, _ *proxy, s *Store) { storetest.MustCommit(t, s, rewrite) },
		"by a commit whose replies are lost": func(t *testing.T, p *proxy, s *Store) {
			p.losses.Store(2)
			if _, err := s.Commit(t.Context(), []store.Write{rewrite}); err == nil {
				t.Fatal("the commit got a reply")
			}
			storetest.MustCommit(t, s, rewrite)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old, standby := servers.Redis(t, withoutInfo...), servers.Redis(t, withoutInfo...)
			check(t, standby.Client.Do(t.Context(), "replicaof", "127.0.0.1", old.Port).Err())
			p := newProxy(t, old)
			p.keepsConnections.Store(true)
			s, unharmed := openBlind(t, p.url), openBlind(t, p.url)
			poll(t, s)
			storetest.MustCommit(t, s, enqueue("a", 1))
			storetest.MustCommit(t, unharmed, enqueue("b", 1))
			old.WaitReplicated(1)
			check(t, standby.Client.Do(t.Context(), "replicaof", "no", "one").Err())
			storetest.MustCommit(t, s, store.Write{Key: "a", Expect: 1, Next: 2})
			wantLosses(t, s, 0)

			p.target.Store(standby)
			notice(t, p, s)
			wantLosses(t, s, 1)

			storetest.MustCommit(t, s, store.Write{Key: "b", Expect: 1, Next: 2})
			poll(t, s)
			wantLosses(t, s, 1)
			poll(t, unharmed)
			wantLosses(t, unharmed, 0)
		})
	}
}

func TestARestartFromAnOlderSnapshotIsNoticed(t *testing.T) {
	t.Parallel()
	server := servers.Redis(t, append([]string{"--appendonly", "no"}, withoutInfo...)...)
	s := openBlind(t, server.URL)
	restart := func() {
		server.Kill()
		server.Start()
		poll(t, s)
	}
	poll(t, s)
	storetest.MustCommit(t, s, enqueue("a", 1))
	check(t, server.Client.Save(t.Context()).Err())
	restart()
	wantLosses(t, s, 0)

	storetest.MustCommit(t, s, store.Write{Key: "a", Expect: 1, Delete: true})
	restart()
	wantLosses(t, s, 1)
}

func TestEachReplicaLogsAnEmptiedRedisOnce(t *testing.T) {
	t.Parallel()
	forEachDeployment(t, servers.RedisSetup{}, func(t *testing.T, d deployment) {
		writer, idle := open(t, d.options), open(t, d.options)
		var log bytes.Buffer
		writer.logger = slog.New(slog.NewTextHandler(&log, nil))
		idle.logger = writer.logger
		for flushes := range 3 {
			for _, s := range []*Store{writer, idle} {
				before := s.Losses()
				poll(t, s)
				after := s.Losses()
				if (after > before) != (flushes > 0) {
					t.Fatalf("after %d flushes the losses went from %d to %d", flushes, before, after)
				}
				poll(t, s)
				wantLosses(t, s, after)
			}
			if got := strings.Count(log.String(), "emptied"); got != 2*flushes {
				t.Fatalf("got %d lines after %d flushes:\n%s", got, flushes, &log)
			}
			writes, _ := spread(fmt.Sprint(flushes, "-"), 0)
			storetest.MustCommit(t, writer, writes...)
			check(t, d.primaries[0].Client.FlushAll(t.Context()).Err())
		}
	})
}

func TestLoadTimeoutsAndRetriesAreNoLoss(t *testing.T) {
	t.Parallel()
	forEachDeployment(t, servers.RedisSetup{}, func(t *testing.T, d deployment) {
		s := open(t, d.options)
		var workers sync.WaitGroup
		var failures atomic.Int32
		for worker := range 8 {
			workers.Go(func() {
				for round := range 60 {
					writes, _ := spread(fmt.Sprint(worker/2, "-", round, "-"), 0)
					writes = writes[:1+rand.IntN(20)]
					for i := range writes {
						writes[i].Next = store.NewVersion() // two workers contend for each key
					}
					hurried, cancel := context.WithTimeout(t.Context(), rand.N(2*time.Millisecond))
					if _, err := s.Commit(hurried, writes); err != nil {
						failures.Add(1)
					}
					cancel()
					_, _ = s.Commit(t.Context(), writes) // a timeout elsewhere may have closed its pool
					_, _ = s.Queues(t.Context())
					if round%20 == worker {
						d.primaries[0].Client.ScriptFlush(t.Context())
					}
				}
			})
		}
		workers.Wait()
		poll(t, s)
		if wantLosses(t, s, 0); failures.Load() == 0 {
			t.Error("no commit timed out")
		}
	})
}

func TestALossBetweenOverlappingCallsIsNoticed(t *testing.T) {
	var m markers
	write := func(c *markerCall, old int64) {
		c.wrote(0, old)
		c.end()
	}
	begin := func() *markerCall {
		c := m.begin()
		c.least(0)
		return c
	}
	atOld, atNew := begin(), begin()
	write(atOld, 0)
	write(atNew, 0)

	next, late := begin(), begin()
	if write(next, 1); m.losses.Load() != 1 {
		t.Fatal("two writes left the marker at one, and that is no loss")
	}
	if write(late, 2); m.losses.Load() != 2 {
		t.Fatal("a write that the old server acknowledged late is no loss")
	}
	if write(begin(), 1); m.losses.Load() != 2 {
		t.Fatal("the old server's marker is expected of the new one")
	}
}

func TestMarkersOfDeadClientsAreRemoved(t *testing.T) {
	t.Parallel()
	server := servers.Redis(t)
	o := Options{URL: server.URL}
	sweeper, live, paused, crashed := open(t, o), open(t, o), open(t, o), open(t, o)
	for i, s := range []*Store{sweeper, live, paused, crashed} {
		storetest.MustCommit(t, s, store.Write{Key: "a", Expect: store.Version(i), Next: store.Version(i + 1)})
	}
	poll(t, paused)
	tendAfter := func(s *Store, d time.Duration, wantMembers int64) {
		t.Helper()
		lists, err := s.readLists(t.Context())
		check(t, err)
		s.tendPresence(t.Context(), lists, time.Now().Add(d))
		if got := server.Client.ZCard(t.Context(), s.keys.shardOf("a").queues()).Val(); got != wantMembers {
			t.Fatalf("after %v the list has %d members, want %d", d, got, wantMembers)
		}
	}
	tendAfter(live, deadAfter-time.Minute, 6)
	tendAfter(sweeper, deadAfter+time.Minute, 4)
	for _, s := range []*Store{sweeper, live} {
		poll(t, s)
		wantLosses(t, s, 0)
	}

	poll(t, paused)
	back := paused.Losses()
	poll(t, paused)
	wantLosses(t, paused, back)
}

func TestAFullServerStillListsItsQueues(t *testing.T) {
	t.Parallel()
	s := open(t, Options{URL: servers.Redis(t, "--maxmemory", "1").URL})
	poll(t, s)
	poll(t, s)
	wantLosses(t, s, 0)
}
