// Package slackclicks takes clicks on the controls of Slack messages, by Socket
// Mode or as signed requests, and applies them to incidents.
package slackclicks

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/destination/slack"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// A payload holds the whole message, escaped twice.
const maxPayloadBytes = 512 << 10

// source is a destination whose messages have controls.
type source struct {
	slack.App
	destination config.Destination
	client      *destination.Client
}

// Plan is the destinations of one configuration that take clicks.
type Plan []source

// NewPlan reads no secret and makes no request.
func NewPlan(destinations []config.Destination) (Plan, error) {
	var plan Plan
	for _, d := range destinations {
		provider, ok := d.Provider.(slack.Interactive)
		if !ok {
			continue
		}
		if app, ok := provider.App(); ok {
			client, err := destination.NewClient(d.Name, d.HTTP, d.Timeout)
			if err != nil {
				return nil, fmt.Errorf("destination %s: http_config: %w", d.Name, err)
			}
			plan = append(plan, source{App: app, destination: d, client: client})
		}
	}
	return plan, nil
}

// Options configures a Receiver.
type Options struct {
	// Act is Gate.Act, and Read is Ledger.Read.
	Act        func(context.Context, fingerprint.Fingerprint, incident.Event) (incident.Outcome, error)
	Read       func(context.Context, ...ledger.Lookup) ([]*incident.Incident, error)
	Registerer prometheus.Registerer
	Logger     *slog.Logger
}

// timing is shortened by tests.
type timing struct {
	watch                  time.Duration // how soon a rotated app token is noticed
	silence                time.Duration // after which a connection counts as dead
	minBackoff, maxBackoff time.Duration
}

// Receiver lasts across reloads, and so do its connections.
type Receiver struct {
	opts      Options
	timing    timing
	plan      atomic.Pointer[Plan]
	sockets   atomic.Pointer[[]*socket]
	clicks    *prometheus.CounterVec
	connected *prometheus.GaugeVec
	health    atomic.Pointer[map[string]Health] // by destination

	acting context.Context // ends when Stop runs out of time
	abort  context.CancelFunc
	work   sync.WaitGroup

	mu       sync.Mutex
	underWay int
	stopped  bool
}

// New returns a Receiver that refuses every click until it is configured.
func New(opts Options) *Receiver {
	with := promauto.With(opts.Registerer)
	r := &Receiver{
		opts:   opts,
		timing: timing{watch: 500 * time.Millisecond, silence: 30 * time.Second, minBackoff: time.Second, maxBackoff: time.Minute},
		clicks: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_slack_clicks_total",
			Help: "Clicks on Slack messages, by what became of them.",
		}, []string{"result"}),
		connected: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "alertgate_slack_socket_connected",
			Help: "Whether this replica has a Socket Mode connection for the destination's app token.",
		}, []string{"destination"}),
	}
	r.acting, r.abort = context.WithCancel(context.Background())
	r.plan.Store(new(Plan))
	r.sockets.Store(new([]*socket))
	r.health.Store(new(map[string]Health))
	for _, result := range results {
		r.clicks.WithLabelValues(string(result))
	}
	return r
}

// Configure puts plan in force.
func (r *Receiver) Configure(plan Plan) {
	for _, old := range *r.plan.Swap(&plan) {
		old.client.Disconnect()
	}
}

// Stop takes no more clicks, and waits for those under way. When ctx ends they fail.
func (r *Receiver) Stop(ctx context.Context) {
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	defer context.AfterFunc(ctx, r.abort)()
	r.work.Wait()
	r.abort()
	r.Configure(nil)
}
