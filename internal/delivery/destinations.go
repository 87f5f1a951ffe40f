package delivery

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/destination"
	"github.com/alertgate/alertgate/internal/ledger"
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
}

// Statuses reads the destinations' secrets, which may have been rotated.
func (all Destinations) Statuses() []Status {
	statuses := make([]Status, len(all))
	for i, d := range all {
		address, _ := d.sender.Address() // the next attempt reports the error
		d.health.mu.Lock()
		statuses[i] = Status{Name: d.Name, Place: address.Place, FailingSince: d.health.failingSince}
		if d.health.failure != nil {
			statuses[i].Error = d.health.failure.Error()
		}
		d.health.mu.Unlock()
	}
	return statuses
}

type health struct {
	mu           sync.Mutex
	failingSince time.Time
	failure      *destination.Failure
	backlogged   map[*ledger.Ledger]bool // those with something in their outbox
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
		h.failingSince = time.Time{}
	} else if h.failingSince.IsZero() {
		h.failingSince = started
	}
	h.failure = failure
	return changed
}
