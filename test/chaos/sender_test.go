package chaos

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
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
	scale

	accepted, failed atomic.Int64
}

// record is what was sent of one incident. Read it only when its life is over.
type record struct {
	life
	fingerprint string
	episodes    []episode
	answers     []string
}

// episode is a problem from its first alert to its last resolve.
type episode struct {
	starts []start
	ended  time.Time
	// returns and rises count what may rightly page again.
	returns, rises int
}

// start is an alert that began to fire.
type start struct {
	at    time.Time
	level level
}

func (e episode) began() time.Time { return e.starts[0].at }

// play sends one episode, and calls opened once its first alert is accepted.
func (s *sender) play(ctx context.Context, r *record, changes []change, random *rand.Rand, opened func()) {
	var e episode
	var worst level
	firing := map[member]rig.Alert{}
	for i, c := range changes {
		left := c.after
		for ; left > s.repeat && len(firing) > 0 && pause(ctx, s.repeat); left -= s.repeat {
			s.notify(ctx, random, r, slices.Collect(maps.Values(firing)))
		}
		if !pause(ctx, left) {
			return
		}
		if !c.firing {
			resolved := firing[c.member].Resolved()
			delete(firing, c.member)
			e.ended = time.Now()
			s.notify(ctx, random, r, append(slices.Collect(maps.Values(firing)), resolved))
			continue
		}

		labels := rig.Labels{"instance": fmt.Sprint("host", c.instance)}
		if r.zone != "" {
			labels["zone"] = r.zone
		}
		firing[c.member] = rig.Firing(r.name, c.level.String(), labels)
		e.starts = append(e.starts, start{time.Now(), c.level})
		s.notify(ctx, random, r, slices.Collect(maps.Values(firing)))
		switch {
		case i == 0:
			opened()
		case len(firing) == 1 && time.Since(e.ended) >= s.resolveAfter:
			e.returns++
		case c.level > worst:
			e.rises++
		}
		worst = max(worst, c.level)
	}
	r.episodes = append(r.episodes, e)
}

// notify returns once a replica has accepted the alerts.
func (s *sender) notify(ctx context.Context, random *rand.Rand, r *record, alerts []rig.Alert) {
	var sent []string
	for _, a := range alerts {
		sent = append(sent, a.Labels["instance"]+" "+a.Labels["severity"]+" "+a.Status)
	}
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		replica := random.IntN(len(s.replicas))
		if reply, err := s.replicas[replica].OfferAlerts(ctx, alerts...); err == nil {
			s.accepted.Add(1)
			for _, verdict := range reply.Incidents {
				r.fingerprint = verdict.Fingerprint
				r.answers = append(r.answers, fmt.Sprintf("%s replica %d answered %s to %q", clock(time.Now()), replica, verdict.Decision, sent))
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
