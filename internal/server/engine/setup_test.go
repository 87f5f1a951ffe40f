package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/intake/gate"
	"github.com/alertgate/alertgate/internal/server/engine"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
)

const (
	resolveAfter = 20 * time.Second
	maxHold      = 30 * time.Second

	// The parts keep these to themselves.
	spareBacklog    = 1000
	othersPagesWait = 10 * time.Second
	refreshInterval = 4 * time.Second
	settleTime      = 3 * time.Second // how long what a replay brings waits for the other replicas' replays
	settingsKey     = "settings"

	baseConfig = `
fingerprint: {version: 1, fields: [{name: rule, from: [alertname]}]}
route: {destinations: [pager, chat], resolve_after: 20s, max_hold: 30s, escalation: update}
destinations:
  - {name: pager, pagerduty: {routing_key: 0123456789abcdef0123456789abcdef, url: "http://127.0.0.1:1"}}
  - {name: chat, slack: {token: xoxb-1, channel: "#alerts", api_url: "http://127.0.0.1:1/"}}
heartbeats: []
limits: {max_journal_bytes: 1000000}
`
)

// edited is baseConfig with pairs of old and new text replaced.
func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(baseConfig) }

// cluster is replicas over one store, on a clock that the test moves.
type cluster struct {
	t        testing.TB
	now      time.Time
	store    *server
	losses   uint64 // how often the store has lost writes
	standby  store.Store
	replicas []*replica
	sent     []notification.Notification
	checked  int
	draws    uint64                      // stands for the workers' random numbers
	edits    []notification.Notification // which sent leaves out
}

type replica struct {
	*cluster
	*engine.Engine
	link *faulty.Store
	disk journal.Disk

	journal  *journal.Journal
	registry *prometheus.Registry
	log      struct{ io.Writer }
}

func newCluster(t testing.TB) *cluster {
	return &cluster{t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), store: &server{Store: memory.New()}}
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) add(yaml string) *replica {
	r := &replica{cluster: c, link: faulty.New(c.store, 1), disk: journal.NewMemoryDisk()}
	c.replicas = append(c.replicas, r)
	r.restart(yaml)
	return r
}

func (c *cluster) parse(yaml string) (*config.Config, map[string]inforce.DestinationState) {
	cfg, err := config.Parse([]byte(yaml), "test.yml", "")
	c.must(err)
	states := map[string]inforce.DestinationState{}
	for _, d := range cfg.Destinations {
		address, _ := d.Provider.Address()
		// These are the places that testdata/format1 holds for baseConfig.
		const routingKey = "0123456789abcdef0123456789abcdef"
		if address.Place == destination.Hash("pagerduty", routingKey) {
			address.Place = routingKey
		} else if d.ProviderName != "pagerduty" {
			address.Place = "slack"
		}
		states[d.Name] = inforce.DestinationState{Place: address.Place}
	}
	return cfg, states
}

// restart keeps nothing but the disk.
func (r *replica) restart(yaml string) {
	r.log.Writer = io.Discard
	ctx, logger := r.t.Context(), slog.New(slog.NewTextHandler(&r.log, nil))
	j, err := journal.Open(r.disk, logger)
	r.must(err)
	cfg, states := r.parse(yaml)
	r.journal, r.registry = j, prometheus.NewRegistry()
	r.Engine = engine.New(engine.Options{
		Config: cfg, Store: r.link, Journal: j, Losses: func() uint64 { return r.losses },
		Now: func() time.Time { return r.now }, Logger: logger, Registerer: r.registry,
	})
	r.Versions.Observe(states)
	r.Start(ctx)
}

func (r *replica) reload(yaml string) error {
	cfg, states := r.parse(yaml)
	return r.Versions.Configure(r.t.Context(), cfg, states)
}

// kill leaves the replica's disk. See revive.
func (r *replica) kill() {
	r.replicas = slices.DeleteFunc(slices.Clone(r.replicas), func(other *replica) bool { return other == r })
}

func (r *replica) revive(yaml string) {
	r.replicas = append(r.replicas, r)
	r.restart(yaml)
}

// server is a store that can lose writes under its clients.
type server struct {
	store.Store
	standby     store.Store // gets each write too, if it is set
	beforeReply func()
	mu          sync.Mutex
}

func (s *server) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if s.beforeReply != nil {
		defer s.beforeReply()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	applied, err := s.Store.Commit(ctx, writes)
	if s.standby != nil && err == nil {
		_, err = s.standby.Commit(ctx, writes)
	}
	return applied, err
}

// replicate gives the store a standby. Call it before anything is written.
func (c *cluster) replicate() *cluster {
	c.store.standby = memory.New()
	c.standby = c.store.standby
	return c
}

// lag keeps further writes from the standby.
func (c *cluster) lag() { c.store.standby = nil }

// failOver puts the standby in the store's place.
func (c *cluster) failOver() { c.store.Store, c.store.standby, c.losses = c.standby, nil, c.losses+1 }

func (c *cluster) emptyStore() { c.store.Store, c.losses = memory.New(), c.losses+1 }

func (c *cluster) setStore(faults faulty.Faults) {
	for _, r := range c.replicas {
		r.link.Set(faults)
	}
}

func (c *cluster) stopStore()  { c.setStore(faulty.Faults{Fail: 1}) }
func (c *cluster) startStore() { c.setStore(faulty.Faults{}) }

// alert starts now.
func (c *cluster) alert(instance, severity string) receiver.Alert {
	return receiver.Alert{StartsAt: c.now, Labels: model.LabelSet{
		"alertname": "Down", "instance": model.LabelValue(instance), "severity": model.LabelValue(severity),
	}}
}

func (r *replica) post(a receiver.Alert) ([]gate.Verdict, error) {
	return r.Gate.Ingest(r.t.Context(), &receiver.Payload{Alerts: []receiver.Alert{a}})
}

func (r *replica) fire(a receiver.Alert) gate.Verdict {
	r.t.Helper()
	verdicts, err := r.post(a)
	r.must(err)
	return verdicts[0]
}

func (r *replica) resolve(a receiver.Alert) {
	r.t.Helper()
	a.Resolved, a.EndsAt = true, r.now
	r.fire(a)
}

// pass does the background work of every replica, second by second.
func (c *cluster) pass(d time.Duration) {
	for end := c.now.Add(d); c.now.Before(end); c.now = c.now.Add(time.Second) {
		for _, r := range c.replicas {
			r.work()
		}
	}
}

// work ignores errors, which are the store's: it is all tried again.
func (r *replica) work() {
	ctx := r.t.Context()
	_, _ = r.RunOnce(ctx)
	for _, l := range r.Stores.Ledgers() {
		for _, d := range r.Rules.Config().Destinations {
			for finish := r.claim(l, d.Name); finish != nil; finish = r.claim(l, d.Name) {
				finish()
			}
		}
	}
}

// claim takes a real worker's first steps, and returns the rest of the delivery, or nil if none is due.
func (r *replica) claim(l *ledger.Ledger, name string) (finish func()) {
	ctx := r.t.Context()
	opts := r.Queues()[slices.Index(r.Stores.Ledgers(), l)]
	opts.Quotas, opts.Metrics, opts.Logger = memory.New(), deliveryMetrics, slog.New(slog.DiscardHandler)
	opts.Random = func() uint64 { r.draws++; return r.draws }
	worker := delivery.NewWorker(opts,
		delivery.NewDestination(config.Destination{Name: name}, recorder{r.cluster, l.Env().Destinations[name].Edits}))
	attempt, _, _ := worker.Next(ctx)
	if attempt == nil {
		return nil
	}
	send, err := attempt.Claim(ctx)
	if errors.Is(err, wire.ErrNewer) {
		err = attempt.Settle(ctx)
	}
	if r.must(err); !send {
		return nil
	}
	return func() {
		attempt.Send(ctx)
		r.must(attempt.Settle(ctx))
	}
}

var deliveryMetrics = delivery.NewMetrics(nil)

// recorder is a sender that accepts everything, and adds it to what the cluster has sent.
type recorder struct {
	*cluster
	givesReceipts bool
}

func (r recorder) Send(_ context.Context, n notification.Notification) (result destination.Result, _ error) {
	if n.Kind != notification.Refresh {
		r.sent = append(r.sent, n)
	} else {
		r.edits, result.Receipt = append(r.edits, n), n.Receipt
	}
	if n.Kind == notification.Open && r.givesReceipts {
		result.Receipt = notification.Receipt(fmt.Sprint("message", len(r.sent)))
	}
	return result, nil
}

func (recorder) Address() (destination.Address, error) { return destination.Address{}, nil }

func (recorder) Disconnect() {}

// expect lets time pass, and compares all that was sent since its last call.
func (c *cluster) expect(within time.Duration, want ...string) {
	c.t.Helper()
	c.pass(within)
	var got []string
	for _, n := range c.sent[c.checked:] {
		words := []string{n.Destination, n.Kind.String(), n.Severity.String()}
		if n.Kind == notification.Close {
			words[2] = n.Ending.String()
		}
		if n.Receipt != "" {
			words = append(words, string(n.Receipt))
		}
		got = append(got, strings.Join(words, " "))
	}
	if c.checked = len(c.sent); !slices.Equal(got, want) {
		c.t.Fatalf("sent %q, want %q", got, want)
	}
}

// opened has a replica announce a warning, as message2 in Slack.
func (r *replica) opened() receiver.Alert {
	r.t.Helper()
	a := r.alert("a", "warning")
	r.fire(a)
	r.expect(time.Second, "pager open warning", "chat open warning")
	return a
}

func (c *cluster) expectClosing() {
	c.t.Helper()
	c.expect(resolveAfter+3*time.Second, "pager close resolved", "chat close resolved message2")
}

func (c *cluster) expectPagerKeys(want int) {
	c.t.Helper()
	keys := map[string]bool{}
	for _, n := range c.sent {
		if n.Destination != "chat" {
			keys[n.Key] = true
		}
	}
	if len(keys) != want {
		c.t.Errorf("PagerDuty was sent the keys %v, want %d", keys, want)
	}
}
