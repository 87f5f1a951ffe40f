package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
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
	replicas []*rig.Replica

	accepted, failed, finished atomic.Int64
	// records has a *record for each alert name. Read one only when its incident has finished.
	records sync.Map
}

// record is what the replicas answered for one incident.
type record struct {
	fingerprint string
	answers     []string
}

func alertName(incident int) string { return fmt.Sprintf("Chaos%07d", incident) }

// live takes an incident from its first firing to its resolve.
func (s *sender) live(ctx context.Context, l life, random *rand.Rand, opened func(fingerprint string)) {
	if !pause(ctx, l.begins) {
		return
	}
	alert, r := rig.Firing(l.name, "critical", l.labels), &record{}
	s.records.Store(l.name, r)
	s.notify(ctx, random, alert, r)
	opened(r.fingerprint)
	for {
		left := time.Until(alert.StartsAt.Add(l.lasts))
		if !pause(ctx, min(left, l.repeat)) {
			return
		}
		if left <= l.repeat {
			break
		}
		s.notify(ctx, random, alert, r)
	}
	s.notify(ctx, random, alert.Resolved(), r)
	s.finished.Add(1)
}

// notify returns once a replica has accepted the alert.
func (s *sender) notify(ctx context.Context, random *rand.Rand, alert rig.Alert, r *record) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		replica := random.IntN(len(s.replicas))
		if reply, err := s.replicas[replica].OfferAlerts(ctx, alert); err == nil {
			s.accepted.Add(1)
			for _, verdict := range reply.Incidents {
				r.fingerprint = verdict.Fingerprint
				r.answers = append(r.answers, fmt.Sprintf("%s replica %d answered %s", clock(), replica, verdict.Decision))
			}
			return
		}
		s.failed.Add(1)
		if !pause(ctx, backoff) {
			return
		}
	}
}

// people acknowledge through the API. They do not try again after a refusal.
type people struct {
	replicas []*rig.Replica

	incidents, storms, refused atomic.Int64
}

// acknowledge answers an incident, and then half of the storms that it is in.
func (p *people) acknowledge(ctx context.Context, random *rand.Rand, fingerprint string) {
	try := func(fingerprint string, taken *atomic.Int64) rig.Incident {
		incident, err := pick(random, p.replicas).OfferAcknowledgement(ctx, fingerprint)
		if err != nil {
			taken = &p.refused
		}
		taken.Add(1)
		return incident
	}
	for _, lane := range try(fingerprint, &p.incidents).Lanes {
		if lane.FoldedInto != "" && random.IntN(2) == 0 {
			try(lane.FoldedInto, &p.storms)
		}
	}
}

func pick(random *rand.Rand, replicas []*rig.Replica) *rig.Replica {
	return replicas[random.IntN(len(replicas))]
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
