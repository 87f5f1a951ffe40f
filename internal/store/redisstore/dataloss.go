package redisstore

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/store"
)

const markerInterval = time.Second

// markers notice that Redis has lost its data, as by FLUSHALL or a restart without
// persistence. Each shard has a record that is written only when it is missing, so
// one that is gone, or that another replica has written anew, was lost.
type markers struct {
	store *Store
	reads []store.Read
	seen  [shardCount]store.Version
}

func newMarkers(s *Store) *markers {
	m := &markers{store: s}
	for n := 0; len(m.reads) < shardCount; n++ {
		if key := "marker/" + strconv.Itoa(n); s.keys.shardOf(key) == s.keys[len(m.reads)] {
			m.reads = append(m.reads, store.Read{Key: key})
		}
	}
	return m
}

func (m *markers) watch(ctx context.Context) {
	for turn := 0; ; turn++ {
		attempt, cancel := context.WithTimeout(ctx, exchangeTimeout)
		if !m.unchanged(attempt, turn%shardCount) {
			_ = m.check(attempt) // The store's callers report an outage.
		}
		cancel()
		if !pause(ctx, markerInterval) {
			return
		}
	}
}

// unchanged looks at one shard, which is enough to notice that all were emptied.
func (m *markers) unchanged(ctx context.Context, i int) bool {
	records, err := m.store.Load(ctx, m.reads[i:i+1])
	return err == nil && m.seen[i] != store.Absent && records[0].Version == m.seen[i]
}

func (m *markers) check(ctx context.Context) error {
	records, err := m.store.Load(ctx, m.reads)
	if err != nil {
		return err
	}
	lost := 0
	var missing []int
	var writes []store.Write
	for i, record := range records {
		if m.seen[i] != store.Absent && m.seen[i] != record.Version {
			lost++
		}
		if m.seen[i] = record.Version; record.Version == store.Absent || record.Damaged != nil {
			m.seen[i], missing = store.Absent, append(missing, i)
			writes = append(writes, store.Write{Key: m.reads[i].Key, Expect: record.Version, Next: store.NewVersion()})
		}
	}
	if lost > 0 {
		m.store.logger.Error("Redis has been emptied. What still fires opens again at Alertmanager's next repeat; "+
			"what clears before then must be closed in PagerDuty by hand", "shards_lost", lost, "shards", shardCount)
	}
	written, err := m.store.Commit(ctx, writes)
	for i := range written {
		if written[i] {
			m.seen[missing[i]] = writes[i].Next
		}
	}
	return err
}

var (
	errReplica        = errors.New("the server is a replica, not the primary")
	errClusterReplica = errors.New("the node is a replica")
)

// generations counts the server processes that new connections have led to.
type generations struct {
	// cluster says that several servers are in use at a time.
	cluster bool

	mu        sync.Mutex
	current   store.Generation
	known     map[string]bool // by run id
	primaries []string        // of a cluster
}

// Generation changes when the store finds itself talking to another server
// process, as after a failover or a restart. Writes from just before then may
// have been acknowledged, and lost.
func (s *Store) Generation() store.Generation {
	s.generations.mu.Lock()
	defer s.generations.mu.Unlock()
	return s.generations.current
}

// advance is called with the lock held.
func (g *generations) advance(replaced bool) {
	if g.current.Number++; replaced {
		g.current.Replacements++
	}
}

// greet inspects a new connection. Where INFO is refused, each one may be to another server.
func (g *generations) greet(ctx context.Context, conn *redis.Conn) error {
	info := redis.NewInfoCmd(ctx, "info")
	if err := conn.Process(ctx, info); err != nil && !isRefusal(err) {
		return err
	}
	if info.Item("Replication", "role") == "slave" && !g.cluster { // a cluster's replicas are asked for the topology, and redirect the rest
		if info.Item("Cluster", "cluster_enabled") == "1" {
			return errClusterReplica
		}
		return errReplica
	}

	g.meet(info.Item("Server", "run_id"))
	return nil
}

// meet takes the run id of a server, which is empty if it refuses INFO.
func (g *generations) meet(id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if id != "" && g.known[id] {
		return
	}
	// A cluster's nodes are met one by one, so only followPrimaries can tell a replacement.
	g.advance(id != "" && g.known != nil && !g.cluster)
	if !g.cluster || g.known == nil {
		g.known = map[string]bool{}
	}
	g.known[id] = true
}

// followPrimaries takes a cluster's primaries, sorted, or none if they are unknown.
// A promoted replica may be reached over a connection that is not new.
func (g *generations) followPrimaries(primaries []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(primaries) > 0 && !slices.Equal(primaries, g.primaries) {
		g.advance(g.primaries != nil)
		g.primaries = primaries
	}
}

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
