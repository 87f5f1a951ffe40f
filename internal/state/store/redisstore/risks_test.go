package redisstore

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/state/store/storetest"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

var riskyArgs = []string{"--maxmemory-policy", "allkeys-lru", "--appendonly", "no"}

func warningsOf(t *testing.T, s *Store) string {
	var log bytes.Buffer
	warnOfRisks(t.Context(), s.client, slog.New(slog.NewTextHandler(&log, nil)))
	return log.String()
}

func TestWarnsOfEachRiskyPrimaryOnceItAnswers(t *testing.T) {
	t.Parallel()
	forEachDeployment(t, servers.RedisSetup{Args: riskyArgs}, func(t *testing.T, d deployment) {
		d.primaries[0].Kill()
		s, warnings := open(t, d.options), make(chan string, 1)
		go func() { warnings <- warningsOf(t, s) }()
		d.primaries[0].Start()
		log := <-warnings
		for _, risk := range []string{"allkeys-lru", "appendonly is off"} {
			if strings.Count(log, risk) != len(d.primaries) {
				t.Errorf("want %q for each of %d primaries, got:\n%s", risk, len(d.primaries), log)
			}
		}
	})
}

func TestSaysNothingOfASafeOrASecretiveServer(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"evicts only keys with a TTL": {"--maxmemory-policy", "volatile-lru"},
		"has no INFO":                 append([]string{"--rename-command", "INFO", ""}, riskyArgs...),
		"denies INFO":                 append([]string{"--user", "default", "on", "nopass", "~*", "+@all", "-info"}, riskyArgs...),
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, Options{URL: servers.Redis(t, args...).URL})
			if log := warningsOf(t, s); log != "" {
				t.Errorf("got %s", log)
			}
			storetest.MustCommit(t, s, enqueue("a", 1))
		})
	}
}
