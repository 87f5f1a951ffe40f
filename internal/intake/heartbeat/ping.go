package heartbeat

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/output/destination"
)

const pingTimeout = 10 * time.Second

// pings has the destinations of the sources that have beaten, by heartbeat.
type pings map[string][]string

func (m *Monitor) queuePings(cfg *config.Config, heard map[incident.BeatSource]beats) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range heard {
		h := b.heartbeat
		if b.firedAt.IsZero() || !h.PingURL.IsSet() {
			continue
		}
		destinations := m.toPing[h.Name]
		for _, t := range h.Targets(cfg.Router, labelsOf(h.Name, b.labels, h.Severity, cfg)) {
			if !slices.Contains(destinations, t.Destination) {
				destinations = append(destinations, t.Destination)
			}
		}
		m.toPing[h.Name] = destinations
	}
}

// Ping passes on the beats heard since its last call, as one request for each
// heartbeat. A failed one is not retried: the next beat is the retry.
func (m *Monitor) Ping(ctx context.Context) {
	m.mu.Lock()
	queued := m.toPing
	m.toPing = pings{}
	m.mu.Unlock()

	r := m.rules.Load()
	failing := func(name string) bool { return !r.Destinations[name].FailingSince.IsZero() }
	var wg sync.WaitGroup
	for i := range r.Config.Heartbeats {
		h := &r.Config.Heartbeats[i]
		switch destinations, beaten := queued[h.Name]; {
		case r.Offline || !beaten || !h.PingURL.IsSet():
		case slices.ContainsFunc(destinations, failing):
			m.metrics.pings.WithLabelValues(h.Name, pingWithheld).Inc()
		default:
			wg.Go(func() {
				result := pingSent
				if err := ping(ctx, h); err != nil {
					result = pingFailed
					m.logger.Warn("A beat could not be passed on to ping_url", "heartbeat", h.Name, "err", err)
				}
				m.metrics.pings.WithLabelValues(h.Name, result).Inc()
			})
		}
	}
	wg.Wait()
}

// ping makes a client each time: beats are minutes apart, and a reload then needs no care.
func ping(ctx context.Context, h *config.Heartbeat) error {
	url, err := destination.ReadSecret(h.PingURL)
	if err != nil {
		return err
	}
	client, err := destination.NewClient("heartbeat", h.HTTP, pingTimeout)
	if err != nil {
		return err
	}
	defer client.Disconnect()
	response, err := client.Post(ctx, destination.Request{URL: url, Body: map[string]string{"heartbeat": h.Name}})
	if err == nil && !response.OK() {
		return response.Failure(response.Reason())
	}
	return err
}
