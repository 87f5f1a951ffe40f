package chaos

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

const (
	maxDowntime       = 1500 * time.Millisecond
	maxProviderOutage = 4 * time.Second
	// The previous release does not log that it has merged its writes after a failover.
	previousMergeTime = 3 * time.Second
)

// fault is something to do, so long into a phase. Faults of different kinds overlap.
type fault struct {
	at time.Duration
	do func()
}

// plan spreads each kind of fault over a phase, one in each equal slot.
func (w *world) plan(p phase, random *rand.Rand) []fault {
	var faults []fault
	spread := func(n int, longest time.Duration, choose func(i int) (begin, end func())) {
		slot := p.length / time.Duration(n)
		for i := range n {
			lasts := min(longest, slot)/2 + upTo(random, min(longest, slot)/2)
			at := slot*time.Duration(i) + upTo(random, slot-lasts)
			begin, end := choose(i)
			faults = append(faults, fault{at, begin}, fault{at + lasts, end})
		}
	}
	spread(p.kills, maxDowntime, func(int) (func(), func()) { return w.crash(random.IntN(len(w.replicas))) })
	spread(p.failovers, p.length, func(i int) (func(), func()) {
		if i%2 == 1 {
			return w.depose, w.redis.WaitWhole
		}
		return w.failOver()
	})
	for _, faulty := range []*provider{&w.pagerFaults, &w.slackFaults} {
		spread(p.providerOutages, maxProviderOutage, func(i int) (func(), func()) {
			return func() { faulty.fault.Store(providerFaults[i%len(providerFaults)]) }, func() { faulty.fault.Store(nil) }
		})
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.at, b.at) })
	return faults
}

func (w *world) crash(replica int) (kill, restart func()) {
	var killedAt time.Time
	kill = func() {
		w.t.Logf("%s kill -9 replica %d", clock(), replica)
		killedAt = time.Now()
		w.killed = w.replicas[replica]
		w.killed.Kill()
	}
	restart = func() {
		w.killed.Start()
		w.killed = nil
		w.longestDowntime = max(w.longestDowntime, time.Since(killedAt))
	}
	return kill, restart
}

func (w *world) failOver() (kill, restore func()) {
	var killed *servers.RedisServer
	kill = func() {
		killed = w.redis.KillPrimary()
		w.t.Logf("%s kill -9 the primary", clock())
	}
	return kill, func() { w.redis.Restore(killed) }
}

// depose fails over from a primary that goes on acknowledging writes, and loses
// them. Only the replica that made such a write can make it again, so none is
// killed until it has.
func (w *world) depose() {
	logged := map[*rig.Replica]int{}
	for _, r := range w.replicas {
		logged[r] = len(r.Log())
	}
	delete(logged, w.killed)

	w.t.Logf("%s depose the primary", clock())
	w.redis.Depose()
	for r, before := range logged {
		awaited := "are merged in again"
		if r.Binary == *previous {
			awaited = "Sentinel names a new Redis primary"
		}
		r.Until("the log has "+awaited, func() bool { return strings.Contains(r.Log()[before:], awaited) })
		if r.Binary == *previous {
			time.Sleep(previousMergeTime)
		}
	}
	w.t.Logf("%s all have merged their writes", clock())
}

// clock is for matching a fault with the logs and the timelines.
func clock() string { return time.Now().UTC().Format("15:04:05.000") }

var providerFaults = []*fake.Fault{
	fake.LoseResponse(),
	{Status: http.StatusServiceUnavailable},
	{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}},
	{}, // the connection is dropped
}

// provider has a fake fail in one way at a time, and counts the requests that did.
type provider struct {
	fault                  atomic.Pointer[fake.Fault]
	refused, lostResponses atomic.Int64
	// Of lostResponses, those to a new Slack message. Each makes a duplicate that nobody can avoid.
	lostPosts   atomic.Int64
	lostPostsOf sync.Map // their subjects
}

func (p *provider) hook(request fake.Request) *fake.Fault {
	f := p.fault.Load()
	switch {
	case f == nil:
	case f.Accept:
		p.lostResponses.Add(1)
		if request.Path == "/api/chat.postMessage" {
			p.lostPosts.Add(1)
			p.lostPostsOf.Store(slackSubject(string(request.Body)), true)
		}
	default:
		p.refused.Add(1)
	}
	return f
}
