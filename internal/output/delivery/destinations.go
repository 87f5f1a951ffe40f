package delivery

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// Destinations is the destinations of one configuration, ready to send.
type Destinations []*Destination

// Destination is a configured destination with its sender and its health.
type Destination struct {
	config.Destination
	sender destination.Sender
	health *health
}

// NewDestination returns a healthy destination that delivers through sender.
func NewDestination(d config.Destination, sender destination.Sender) *Destination {
	return &Destination{Destination: d, sender: sender, health: &health{backlogged: map[*ledger.Ledger]bool{}}}
}

// NewDestinations builds the senders. A destination that was in previous keeps its health.
func NewDestinations(destinations []config.Destination, previous Destinations, externalURL string, logger *slog.Logger) (Destinations, error) {
	built := make(Destinations, len(destinations))
	for i, d := range destinations {
		sender, err := d.NewSender(externalURL, logger)
		if err != nil {
			return nil, fmt.Errorf("destination %s: %w", d.Name, err)
		}
		built[i] = NewDestination(d, sender)
		for _, old := range previous {
			if old.Name == d.Name {
				built[i].health = old.health
			}
		}
	}
	return built, nil
}

// Status is how a destination is doing, as this replica sees it.
type Status struct {
	Name string
	// Place is empty while the destination's secret cannot be read.
	Place        string
	FailingSince time.Time
	Error        string // the latest, while it is failing
	// RefusingSince is when it began to refuse content, if it has accepted nothing since.
	RefusingSince time.Time
	Refusal       string // the latest
}

// Statuses reads the destinations' secrets, which may have been rotated.
func (all Destinations) Statuses() []Status {
	statuses := make([]Status, len(all))
	for i, d := range all {
		address, _ := d.sender.Address() // the next attempt reports the error
		d.health.mu.Lock()
		statuses[i] = Status{Name: d.Name, Place: address.Place, FailingSince: d.health.failingSince, RefusingSince: d.health.refusingSince, Refusal: d.health.refusal}
		if d.health.failure != nil {
			statuses[i].Error = d.health.failure.Error()
		}
		d.health.mu.Unlock()
	}
	return statuses
}

type health struct {
	mu            sync.Mutex
	failingSince  time.Time
	failure       *destination.Failure
	refusingSince time.Time
	refusal       string
	backlogged    map[*ledger.Ledger]bool // those with something in their outbox
}

// noteOutbox ends a run of failures once no ledger has anything left to
// retry: the attempt that succeeded may have been another replica's.
func (h *health) noteOutbox(l *ledger.Ledger, empty bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !empty {
		h.backlogged[l] = true
		return
	}
	delete(h.backlogged, l)
	if len(h.backlogged) == 0 {
		h.failingSince, h.failure = time.Time{}, nil
	}
}

// record takes nil for a success. It reports whether the failure is of another
// kind than the one before.
func (h *health) record(started time.Time, failure *destination.Failure) (changed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed = (failure == nil) != (h.failure == nil) || failure != nil && failure.Reason != h.failure.Reason
	if failure == nil {
		h.failingSince, h.refusingSince, h.refusal = time.Time{}, time.Time{}, ""
	} else if h.failingSince.IsZero() {
		h.failingSince = started
	}
	h.failure = failure
	return changed
}

// refused notes refused content. An empty outbox does not end that, since giving up empties it too.
func (h *health) refused(started time.Time, failure *destination.Failure) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refusingSince.IsZero() {
		h.refusingSince = started
	}
	h.refusal = failure.Error()
}

// Metrics may be shared by several dispatchers.
type Metrics struct {
	deliveries *prometheus.CounterVec
	failures   *prometheus.CounterVec
	requests   *prometheus.HistogramVec
	delays     *prometheus.HistogramVec
}

// NewMetrics registers the metrics.
func NewMetrics(reg prometheus.Registerer) *Metrics {
	with := promauto.With(reg)
	return &Metrics{
		deliveries: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_deliveries_total",
			Help: "Notifications that a destination accepted.",
		}, []string{"destination", "kind"}),
		failures: with.NewCounterVec(prometheus.CounterOpts{
			Name: "alertgate_delivery_failures_total",
			Help: "Attempts at delivery that failed.",
		}, []string{"destination", "reason"}),
		requests: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "alertgate_delivery_attempt_duration_seconds",
			Help:    "Time taken by one attempt at delivery, successful or not.",
			Buckets: []float64{.01, .05, .1, .25, .5, 1, 2.5, 5, 10},
		}, []string{"destination"}),
		delays: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "alertgate_delivery_delay_seconds",
			Help:    "Time from deciding on a notification to its delivery, with pacing and retries.",
			Buckets: []float64{.025, .1, .5, 1, 5, 15, 60, 300, 1800},
		}, []string{"destination"}),
	}
}

// add creates a destination's series at zero, so that increase() sees the first event.
func (m *Metrics) add(name string) {
	for kind := notification.Open; kind <= notification.Notice; kind++ {
		m.deliveries.WithLabelValues(name, kind.String())
	}
	for _, reason := range destination.Reasons {
		m.failures.WithLabelValues(name, string(reason))
	}
	m.requests.WithLabelValues(name)
	m.delays.WithLabelValues(name)
}

func (m *Metrics) delivered(n notification.Notification, took, delay time.Duration) {
	m.deliveries.WithLabelValues(n.Destination, n.Kind.String()).Inc()
	m.requests.WithLabelValues(n.Destination).Observe(took.Seconds())
	m.delays.WithLabelValues(n.Destination).Observe(delay.Seconds())
}

func (m *Metrics) failed(n notification.Notification, took time.Duration, reason destination.Reason) {
	m.failures.WithLabelValues(n.Destination, string(reason)).Inc()
	m.requests.WithLabelValues(n.Destination).Observe(took.Seconds())
}
