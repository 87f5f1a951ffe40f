package redisstore

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/storetest"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, o Options) *Store {
	t.Helper()
	s, err := New(o)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func enqueue(key string, score store.Score) store.Write {
	return store.Write{Key: key, Next: 1, Enter: []store.Placement{{Index: "due", Score: score}}}
}

func TestFullServerRefusesWritesWholeAndStillDeletes(t *testing.T) {
	server := servers.Redis(t)
	s := open(t, Options{URL: server.URL})
	write := enqueue("a", 1)
	write.Put = []store.Part{{Name: "member", Value: []byte("firing")}}
	storetest.MustCommit(t, s, write)
	check(t, server.Client.ConfigSet(t.Context(), "maxmemory", "1").Err())

	_, err := s.Commit(t.Context(), []store.Write{{Key: "a", Expect: 1, Next: 2, Remove: []string{"member"}, Leave: []store.Index{"due"}}})
	if err == nil || !strings.Contains(err.Error(), "OOM") {
		t.Fatalf("got error %v, want OOM", err)
	}
	storetest.WantRecord(t, s, "a", store.Record{Version: 1, Parts: write.Put})
	storetest.WantIndex(t, s, "due", store.Entry{Key: "a", Score: 1})

	check(t, server.Client.ScriptFlush(t.Context()).Err())
	storetest.MustCommit(t, s, store.Write{Key: "a", Expect: 1, Delete: true, Leave: []store.Index{"due"}})
	storetest.WantRecord(t, s, "a", store.Record{})
	storetest.WantIndex(t, s, "due")
}

func TestRecoversFromACrashAndFromAbsenceAtStart(t *testing.T) {
	server := servers.Redis(t)
	early := open(t, Options{URL: server.URL})
	storetest.MustCommit(t, early, enqueue("a", 1))
	server.Kill()
	late := open(t, Options{URL: server.URL})
	if _, err := late.Commit(t.Context(), []store.Write{enqueue("b", 2)}); err == nil {
		t.Fatal("a commit to a dead server succeeded")
	}
	server.Start()
	storetest.WantIndex(t, early, "due", store.Entry{Key: "a", Score: 1})
	storetest.WantIndex(t, late, "due", store.Entry{Key: "a", Score: 1})
}

func TestFrozenServerDoesNotHoldACall(t *testing.T) {
	server := servers.Redis(t)
	s := open(t, Options{URL: server.URL})
	storetest.MustCommit(t, s, enqueue("a", 1))
	server.Freeze()
	for _, connection := range []string{"pooled", "new"} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		began := time.Now()
		_, err := s.Commit(ctx, []store.Write{enqueue("b", 2)})
		cancel()
		// The client's own timeouts, which must not be what ends the call, are 2 s and more.
		if took := time.Since(began); err == nil || took >= 2*time.Second {
			t.Fatalf("%s connection: got error %v after %v", connection, err, took)
		}
	}
	server.Thaw()
	storetest.MustCommit(t, s, enqueue("b", 2))
	storetest.WantIndex(t, s, "due", store.Entry{Key: "a", Score: 1}, store.Entry{Key: "b", Score: 2})
}

func TestRangeIsCompleteWhenOneShardHoldsEverything(t *testing.T) {
	s := open(t, Options{URL: servers.Redis(t).URL})
	var writes []store.Write
	var want []store.Entry
	for i := 0; len(want) < 100; i++ {
		if key := strconv.Itoa(i); s.keys.shardOf(key) == s.keys[0] {
			writes = append(writes, enqueue(key, store.Score(i)))
			want = append(want, store.Entry{Key: key, Score: store.Score(i)})
		}
	}
	storetest.MustCommit(t, s, writes...)
	storetest.WantIndex(t, s, "due", want...)
}

func TestShardsFallEvenlyOverClusterSlots(t *testing.T) {
	server := servers.Redis(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(servers.FreePort(t)))
	s := open(t, Options{URL: server.URL})
	for i, sh := range s.keys {
		for _, key := range []string{sh.record("{a}"), sh.index("{b}")} {
			slot, err := server.Client.ClusterKeySlot(t.Context(), key).Result()
			check(t, err)
			if got := int(slot) * shardCount / 16384; got != i {
				t.Errorf("%s is in sixteenth %d, want %d", key, got, i)
			}
		}
	}
}

func TestKeyLayoutIsStable(t *testing.T) {
	keys, err := newKeyspace("team")
	check(t, err)
	sh := keys.shardOf("123456789") // CRC-32's check value ends in 6
	if got, want := sh.record("123456789")+" "+sh.index("due"), "team:{uh}:r:123456789 team:{uh}:i:due"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := newKeyspace("{team}"); err == nil {
		t.Error("a prefix with a hash tag was accepted")
	}
}

func TestSignsInAsAUserConfinedToThePrefix(t *testing.T) {
	server := servers.Redis(t, "--requirepass", "other", "--user", "gate", "on", ">s3cret", "~team:*", "+@all", "-@dangerous")
	password := "s3cret-outdated"
	s := open(t, Options{URL: server.URL, Username: "gate", KeyPrefix: "team", Password: func() (string, error) { return password, nil }})
	if _, err := s.Commit(t.Context(), []store.Write{enqueue("a", 1)}); !redis.IsAuthError(err) || strings.Contains(err.Error(), "s3cret") {
		t.Fatalf("got error %v, want a refusal without the password", err)
	}
	password = "s3cret"
	storetest.MustCommit(t, s, enqueue("a", 1))

	s = open(t, Options{URL: "redis://gate:s3cret@" + server.Addr, KeyPrefix: "team"})
	storetest.WantIndex(t, s, "due", store.Entry{Key: "a", Score: 1})
}

func TestBadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{
		"", "127.0.0.1:6379", "http://:s3cret@127.0.0.1", "redis://:s3cret%zz@127.0.0.1", "redis://:1/s3cret@127.0.0.1",
		"redis://:1#s3cret@127.0.0.1", "redis://:s3cret@127.0.0.1/zero", "redis://127.0.0.1?password=s3cret",
	} {
		if _, err := New(Options{URL: url}); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got error %v", url, err)
		}
	}
}

func BenchmarkStore(b *testing.B) {
	storetest.Bench(b, open(b, Options{URL: servers.Redis(b, "--appendonly", "no").URL}))
}

func TestThereIsAKeyInEachShard(t *testing.T) {
	keys := KeyInEachShard("a/")
	for shard := range shardCount {
		if shardNumber(keys[shard]) != shard || !strings.HasPrefix(keys[shard], "a/") {
			t.Errorf("shard %d has the key %q", shard, keys[shard])
		}
	}
}
