package redisstore

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/storetest"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// damages returns the ways in which another client can spoil a record.
func damages(t testing.TB, s *Store, primaries []*servers.RedisServer) map[string]func(string) {
	run := func(command string, args ...any) func(string) {
		return func(key string) {
			for _, server := range primaries {
				err := server.Client.Do(t.Context(), append([]any{command, s.keys.shardOf(key).record(key)}, args...)...).Err()
				if _, moved := redis.IsMovedError(err); !moved {
					check(t, err)
				}
			}
		}
	}
	return map[string]func(string){
		"a string":       run("set", "text"),
		"not a number":   run("hset", "v", "12x4"),
		"empty version":  run("hset", "v", ""),
		"version zero":   run("hset", "v", "0"),
		"leading zero":   run("hset", "v", "01"),
		"too large":      run("hset", "v", "18446744073709551616"),
		"reserved":       run("hset", "v", uint64(store.Unreadable)),
		"no version":     run("hdel", "v"),
		"no head":        run("hdel", "h"),
		"only its parts": run("hdel", "v", "h"),
	}
}

func TestNewRecordInheritsNoStrayParts(t *testing.T) {
	server := servers.Redis(t)
	s := open(t, Options{URL: server.URL})
	check(t, server.Client.HSet(t.Context(), s.keys.shardOf("a").record("a"), "stray", "part").Err())
	check(t, store.Update(t.Context(), s, "a", func([]byte) ([]byte, error) { return []byte("head"), nil }))
	if records, err := s.Load(t.Context(), []store.Read{{Key: "a", AllParts: true}}); err != nil || len(records[0].Parts) > 0 {
		t.Errorf("loaded %+v, error %v", records, err)
	}
}

func TestIndexOfTheWrongTypeIsEmptyUntilAWriteReplacesIt(t *testing.T) {
	server := servers.Redis(t)
	s := open(t, Options{URL: server.URL})
	var log bytes.Buffer
	s.logger = slog.New(slog.NewTextHandler(&log, nil))
	due, left := s.keys.shardOf("a").index("due"), s.keys.shardOf("a").index("left")
	check(t, server.Client.MSet(t.Context(), due, "text", left, "text").Err())

	storetest.MustCommit(t, s, enqueue("b", 2))
	storetest.WantIndex(t, s, "due", store.Entry{Key: "b", Score: 2})
	lists, err := s.Range(t.Context(), []store.Query{{Index: "due", Max: 9, Limit: 9, After: &store.Entry{Key: "a"}}})
	if err != nil || len(lists[0]) != 1 {
		t.Fatalf("a continued listing got %v, error %v", lists, err)
	}

	write := enqueue("a", 1)
	write.Leave = []store.Index{"left"}
	storetest.MustCommit(t, s, write)
	storetest.WantIndex(t, s, "due", store.Entry{Key: "a", Score: 1}, store.Entry{Key: "b", Score: 2})
	if strings.Count(log.String(), due) != 1 || strings.Count(log.String(), left) != 1 {
		t.Errorf("want each key logged once, got:\n%s", &log)
	}
}
