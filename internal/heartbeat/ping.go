package heartbeat

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/destination"
	"github.com/alertgate/alertgate/routing"
)

const pingTimeout = 10 * time.Second

// Ping passes on the beats heard since its last call, as one request for each
// heartbeat. A failed one is not retried: the next beat is the retry.
func (m *Monitor) Ping(ctx context.Context) {
	m.mu.Lock()
	due := m.toPing
	m.toPing = map[string]bool{}
	m.mu.Unlock()

	r := m.rules.Load()
	failing := func(t routing.Target) bool { return !r.Destinations[t.Destination].FailingSince.IsZero() }
	var wg sync.WaitGroup
	for i := range r.Config.Heartbeats {
		switch h := &r.Config.Heartbeats[i]; {
		case r.Replay || !due[h.Name] || !h.PingURL.IsSet():
		case slices.ContainsFunc(h.Targets, failing):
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
