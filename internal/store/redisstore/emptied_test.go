package redisstore

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/servers"
)

func TestEachReplicaLogsAnEmptiedRedisOnce(t *testing.T) {
	t.Parallel()
	forEachDeployment(t, servers.RedisSetup{}, func(t *testing.T, d deployment) {
		var log bytes.Buffer
		replicas := []*markers{newMarkers(open(t, d.options)), newMarkers(open(t, d.options))}
		wantLines := func(want int) {
			t.Helper()
			for range 2 {
				for _, m := range replicas {
					m.store.logger = slog.New(slog.NewTextHandler(&log, nil))
					check(t, m.check(t.Context()))
				}
			}
			if got := strings.Count(log.String(), "emptied"); got != want {
				t.Fatalf("got %d lines, want %d:\n%s", got, want, &log)
			}
		}
		wantLines(0)
		check(t, d.primaries[0].Client.FlushAll(t.Context()).Err())
		wantLines(len(replicas))
	})
}
