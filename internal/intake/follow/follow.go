// Package follow polls the destinations that can say what became of their
// incidents, and hands the answers to package incident, which decides.
package follow

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/intake/gate"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/outage"
)

// Plan is the accounts that one configuration polls.
type Plan []*account

// account is the destinations that share their requests.
type account struct {
	destinations []string
	interval     time.Duration // the shortest among them
	client       *destination.Client
	poller       destination.Poller
}

// NewPlan makes no request.
func NewPlan(cfg *config.Config) (plan Plan, err error) {
	known := map[string]*account{}
	for _, d := range cfg.Destinations {
		provider, ok := d.Provider.(destination.Pollable)
		interval := d.Traits().PollInterval
		if !ok || interval == 0 {
			continue
		}
		id := provider.Account()
		a := known[id]
		if a == nil || id == "" {
			a = &account{interval: interval}
			if a.client, err = destination.NewClient(d.Name, d.HTTP, d.Timeout); err != nil {
				return nil, fmt.Errorf("destination %s: http_config: %w", d.Name, err)
			}
			a.poller = provider.NewPoller(a.client)
			known[id], plan = a, append(plan, a)
		}
		a.destinations, a.interval = append(a.destinations, d.Name), min(a.interval, interval)
	}
	return plan, nil
}

// Options configures a Follower.
type Options struct {
	Rules      *inforce.Holder
	Stores     *outage.Stores
	Gate       *gate.Gate
	Now        func() time.Time
	Logger     *slog.Logger
	Registerer prometheus.Registerer // may be nil
}

// Follower is one replica's polling. Configure and Stop must not run at the same time.
type Follower struct {
	opts Options
	id   uint64 // in leases

	polls, failures, requests *prometheus.CounterVec

	cancel context.CancelFunc
	loops  sync.WaitGroup

	mu   sync.Mutex
	plan Plan
}

// New returns a Follower that polls nothing yet.
func New(opts Options) *Follower {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(opts.Registerer).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"destination"}, labels...))
	}
	return &Follower{
		opts: opts, id: rand.Uint64() | 1, cancel: func() {},
		polls:    counter("alertgate_destination_polls_total", "Polls of a destination, successful or not."),
		failures: counter("alertgate_destination_poll_failures_total", "Polls of a destination that failed.", "reason"),
		requests: counter("alertgate_destination_poll_requests_total", "Requests made by polls. Destinations that share a token count under the first."),
	}
}

// Configure replaces what is polled.
func (f *Follower) Configure(plan Plan) {
	f.Stop()
	f.mu.Lock()
	f.plan = plan
	f.mu.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	f.cancel = cancel
	for _, a := range plan {
		// The series start at zero, so that increase() sees the first event.
		f.requests.WithLabelValues(a.destinations[0])
		for _, name := range a.destinations {
			f.polls.WithLabelValues(name)
			for _, reason := range destination.Reasons {
				f.failures.WithLabelValues(name, string(reason))
			}
		}
		f.loops.Go(func() { f.run(ctx, a) })
	}
}

// Stop ends the polls under way.
func (f *Follower) Stop() {
	f.cancel()
	f.loops.Wait()
}

func (f *Follower) run(ctx context.Context, a *account) {
	defer a.client.Disconnect()
	for {
		next, err := f.turn(ctx, a)
		if err != nil && ctx.Err() == nil {
			f.opts.Logger.Warn("Could not use the store for a poll", "destination", a.destinations[0], "err", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(next)):
		}
	}
}

// Health is how the last poll of a destination went, on whichever replica. It is zero if it went well.
type Health struct {
	FailingSince time.Time `json:"failing_since,omitzero"`
	Error        string    `json:"error,omitzero"`
}

// Health reads the store only for a destination that is polled.
func (f *Follower) Health(ctx context.Context, name string) (Health, error) {
	f.mu.Lock()
	plan := f.plan
	f.mu.Unlock()
	i := slices.IndexFunc(plan, func(a *account) bool { return slices.Contains(a.destinations, name) })
	if i < 0 {
		return Health{}, nil
	}
	l, err := f.readLease(ctx, plan[i])
	return l.Health, err
}
