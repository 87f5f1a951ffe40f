package redisstore

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const riskRetryInterval = time.Second

// warnOfRisks logs the settings under which a primary can lose state, once for
// each, and returns when all have answered. It reads INFO because managed services
// refuse CONFIG, and says nothing of a server that refuses INFO too.
func warnOfRisks(ctx context.Context, c client, logger *slog.Logger) {
	var checked sync.Map
	check := func(ctx context.Context, server *redis.Client) error {
		info, err := server.InfoMap(ctx).Result()
		if err != nil && !isRefusal(err) {
			return err
		}
		name := server.Options().Addr
		if _, again := checked.LoadOrStore(name, true); !again {
			for _, risk := range risksOf(info) {
				logger.Warn("Risky Redis setting", "server", name, "warning", risk)
			}
		}
		return nil
	}
	for {
		attempt, cancel := context.WithTimeout(ctx, exchangeTimeout)
		err := c.ForEachMaster(attempt, check)
		cancel()
		if err == nil || !pause(ctx, riskRetryInterval) {
			return
		}
	}
}

// risksOf reads INFO's fields, by section.
func risksOf(info map[string]map[string]string) []string {
	var risks []string
	// No key has a TTL, so the volatile policies leave them alone.
	if policy := info["Memory"]["maxmemory_policy"]; strings.HasPrefix(policy, "allkeys-") {
		risks = append(risks, "maxmemory-policy is "+policy+", so a full Redis evicts open incidents and unsent pages; set it to noeviction")
	}
	// INFO does not tell whether snapshots are scheduled.
	if info["Persistence"]["aof_enabled"] == "0" {
		risks = append(risks, "appendonly is off, so a crash of Redis loses the incidents and unsent pages since its last snapshot, if it takes any; set appendonly yes")
	}
	return risks
}

// isRefusal reports whether the server will not run a command, for this user or at all.
func isRefusal(err error) bool {
	_, answered := errors.AsType[redis.Error](err)
	return answered && (redis.IsPermissionError(err) || strings.HasPrefix(err.Error(), "ERR "))
}
