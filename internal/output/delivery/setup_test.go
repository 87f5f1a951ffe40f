package delivery_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/ledger/ledgertest"
	"github.com/alertgate/alertgate/routing"
)

const (
	pager = "pager"
	chat  = "chat"
)

// world is a cluster whose alerts go to all its destinations.
type world struct {
	*ledgertest.Cluster
	t        *testing.T
	began    time.Time
	registry *prometheus.Registry
	metrics  *delivery.Metrics
	hooks    delivery.Options // Behind and Moved, for the replicas started next
}

// run gives a test a virtual clock, and fails it if a goroutine is left behind.
func run(t *testing.T, test func(*testing.T, *world), moreDestinations ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		registry := prometheus.NewRegistry()
		test(t, &world{ledgertest.NewCluster(append(moreDestinations, pager)...), t, time.Now(), registry, delivery.NewMetrics(registry), delivery.Options{}})
	})
}

type replica struct {
	*ledgertest.Replica
	dispatcher *delivery.Dispatcher
	world      *world
	stopped    sync.Once
}

func (w *world) start(skew time.Duration, destinations ...*delivery.Destination) *replica {
	r := &replica{Replica: w.Replica(w.t, skew), world: w}
	r.dispatcher = delivery.New(delivery.Options{
		Ledger: r.Ledger, Quotas: r.Link, Metrics: w.metrics, Logger: slog.New(slog.DiscardHandler), Behind: w.hooks.Behind, Moved: w.hooks.Moved,
	})
	r.dispatcher.Configure(destinations)
	r.StartTimers()
	w.t.Cleanup(func() { r.stop(0) })
	synctest.Wait()
	return r
}

func (r *replica) stop(grace time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	r.stopped.Do(func() { r.dispatcher.Stop(ctx) })
}

// fire opens incidents, and lets the workers do what they can at once.
func (r *replica) fire(level routing.Severity, names ...string) {
	ops := make([]ledger.Op, len(names))
	for i, name := range names {
		ops[i] = r.world.Firing(name, "1", level)
	}
	r.Must(ops...)
	synctest.Wait()
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s%03d", prefix, i)
	}
	return names
}

// pass lets time go by, and what is due by then happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// counter sums the series of a metric.
func (w *world) counter(name string) (sum float64) {
	families, err := w.registry.Gather()
	if err != nil {
		w.t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == name {
			for _, metric := range family.GetMetric() {
				sum += metric.GetCounter().GetValue()
			}
		}
	}
	return sum
}

type request struct {
	notification.Notification
	number int // from 0
	after  time.Duration
}

func (r request) name() string { return r.Fields[0].Value }

type script func(context.Context, request) error

// sender records every attempt, and answers as its script says. Its receipts
// are the requests' numbers.
type sender struct {
	world  *world
	quota  string
	place  string
	script script

	mu        sync.Mutex
	received  []request
	connected bool
}

func (w *world) sender(quota string, answer script) *sender {
	return &sender{world: w, quota: quota, script: answer}
}

func accept(context.Context, request) error { return nil }

// taking accepts each request after a while, unless it is cancelled.
func taking(d time.Duration) script {
	return func(ctx context.Context, _ request) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return &destination.Failure{Reason: destination.Network, Detail: "cancelled"}
		}
	}
}

func failing(failure destination.Failure) script {
	return func(context.Context, request) error { return &failure }
}

// first follows a script for n requests, and accepts the rest.
func first(n int, answer script) script {
	return func(ctx context.Context, r request) error {
		if r.number < n {
			return answer(ctx, r)
		}
		return nil
	}
}

func (s *sender) Send(ctx context.Context, n notification.Notification) (destination.Result, error) {
	s.mu.Lock()
	r := request{n, len(s.received), time.Since(s.world.began)}
	s.received, s.connected = append(s.received, r), true
	s.mu.Unlock()
	return destination.Result{Receipt: notification.Receipt(fmt.Sprint(r.number))}, s.script(ctx, r)
}

func (s *sender) Address() (destination.Address, error) {
	return destination.Address{Place: s.place, Quota: s.quota}, nil
}

func (s *sender) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connected = false
}

func (s *sender) isConnected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connected
}

func (s *sender) as(name string) *delivery.Destination { return s.limited(name, 0, 0) }

func (s *sender) limited(name string, perMinute float64, burst int) *delivery.Destination {
	return delivery.NewDestination(config.Destination{Name: name, RateLimit: config.RateLimit{PerMinute: perMinute, Burst: burst}}, s)
}

func (s *sender) requests() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

// want checks every attempt so far, each as "time kind incident".
func (s *sender) want(lines ...string) {
	s.world.t.Helper()
	var got []string
	for _, r := range s.requests() {
		got = append(got, fmt.Sprint(r.after, " ", r.Kind, " ", r.name()))
	}
	if !slices.Equal(got, lines) {
		s.world.t.Errorf("requests:\n got %q\nwant %q", got, lines)
	}
}

func (w *world) wantAllRecorded() {
	w.t.Helper()
	equal(w.t, "lanes with something to deliver", w.Entries(ledger.Outbox(pager), ledger.Backlog(pager)), 0)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
