package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// sender is Alertmanager, with one group for each incident, behind a load
// balancer that knows nothing of the replicas' health.
type sender struct {
	scale
	urls []string

	accepted, failed, finished atomic.Int64
}

func alertName(incident int) string { return fmt.Sprintf("Chaos%07d", incident) }

// live takes an incident from its first firing to its resolve. Half of them
// clear before their first repeat, so that no repeat can hide a lost write.
func (s *sender) live(ctx context.Context, incident int, random *rand.Rand) {
	begins, lasts := upTo(random, s.storm-2*s.repeat), upTo(random, 2*s.repeat)
	if !pause(ctx, begins) {
		return
	}
	alert := rig.Firing(alertName(incident), "critical", nil)
	for {
		s.notify(ctx, random, alert)
		left := time.Until(alert.StartsAt.Add(lasts))
		if !pause(ctx, min(left, s.repeat)) {
			return
		}
		if left <= s.repeat {
			break
		}
	}
	s.notify(ctx, random, alert.Resolved())
	s.finished.Add(1)
}

// notify returns once a replica has accepted the alert.
func (s *sender) notify(ctx context.Context, random *rand.Rand, alert rig.Alert) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		if status, _ := rig.Offer(ctx, s.urls[random.IntN(len(s.urls))], alert); status == http.StatusOK {
			s.accepted.Add(1)
			return
		}
		s.failed.Add(1)
		if !pause(ctx, backoff) {
			return
		}
	}
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

// pause reports whether ctx outlasted d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
