package chaos

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/testing/servers"
)

const (
	maxDowntime       = 1500 * time.Millisecond
	maxProviderOutage = 4 * time.Second
	// killedAfterFailover is how many replicas die as soon as there is a new primary.
	killedAfterFailover = 2
)

// fault is something to do, so long into the run. Faults of different kinds overlap.
type fault struct {
	at time.Duration
	do func()
}

// plan spreads each kind of fault over the run, one in each equal slot.
func (w *world) plan(random *rand.Rand) []fault {
	var faults []fault
	spread := func(n int, longest time.Duration, choose func(i int) (begin, end func())) {
		slot := w.length / time.Duration(n)
		for i := range n {
			lasts := min(longest, slot)/2 + upTo(random, min(longest, slot)/2)
			at := slot*time.Duration(i) + upTo(random, slot-lasts)
			begin, end := choose(i)
			faults = append(faults, fault{at, begin}, fault{at + lasts, end})
		}
	}
	spread(w.kills, maxDowntime, func(int) (func(), func()) {
		replica := random.IntN(len(w.replicas))
		return func() { w.kill(replica) }, func() { w.restart(replica) }
	})
	spread(w.failovers, w.length, func(i int) (func(), func()) {
		victims := random.Perm(len(w.replicas))[:killedAfterFailover]
		if i%2 == 0 {
			return func() { w.failOver(w.depose, victims) }, w.redis.WaitWhole
		}
		var killed *servers.RedisServer
		return func() { w.failOver(func() { killed = w.killPrimary() }, victims) }, func() { w.redis.Restore(killed) }
	})
	for _, faulty := range []*provider{w.pager, w.slack} {
		spread(w.providerOutages, maxProviderOutage, func(i int) (func(), func()) {
			return func() { faulty.fault.Store(providerFaults[i%len(providerFaults)]) }, func() { faulty.fault.Store(nil) }
		})
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.at, b.at) })
	return faults
}

func (w *world) kill(replica int) {
	if _, down := w.downSince[replica]; down {
		return
	}
	w.replicas[replica].Kill()
	w.downSince[replica] = time.Now()
	w.damage.noteKill()
	w.t.Logf("%s kill -9 replica %d", clock(time.Now()), replica)
}

func (w *world) restart(replica int) {
	if since, down := w.downSince[replica]; down {
		w.replicas[replica].Start()
		delete(w.downSince, replica)
		w.longestDowntime = max(w.longestDowntime, time.Since(since))
	}
}

// depose fails over from a primary that goes on acknowledging writes, and loses them.
func (w *world) depose() {
	w.t.Logf("%s depose the primary", clock(time.Now()))
	w.redis.Depose()
}

func (w *world) killPrimary() *servers.RedisServer {
	killed := w.redis.KillPrimary()
	w.t.Logf("%s kill -9 the primary", clock(time.Now()))
	w.redis.WaitFailover(killed)
	return killed
}

// failOver kills the victims the moment that a Sentinel names a new primary, before
// they can make their lost writes again.
func (w *world) failOver(fail func(), victims []int) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var killing sync.WaitGroup
	defer killing.Wait()
	defer cancel()
	began, old := time.Now(), w.namedPrimary(ctx)
	killing.Go(func() {
		w.awaitOtherPrimary(ctx, old, 5*time.Millisecond)
		for _, replica := range victims {
			w.kill(replica)
		}
	})
	fail()
	cancel()
	killing.Wait()
	for _, replica := range victims {
		w.restart(replica)
	}
	w.damage.noteFailover(began)
}

// watchFailovers also notes those that busy Sentinels begin unasked.
func (w *world) watchFailovers(ctx context.Context) {
	for primary := w.namedPrimary(ctx); ; {
		if primary = w.awaitOtherPrimary(ctx, primary, 200*time.Millisecond); primary == "" {
			return
		}
		w.damage.noteFailover(time.Now())
		w.primaries.Add(1)
	}
}

// awaitOtherPrimary returns nothing if ctx ends first.
func (w *world) awaitOtherPrimary(ctx context.Context, old string, interval time.Duration) string {
	for pause(ctx, interval) {
		if named := w.namedPrimary(ctx); named != "" && named != old {
			return named
		}
	}
	return ""
}

// namedPrimary returns nothing if the Sentinel does not answer.
func (w *world) namedPrimary(ctx context.Context) string {
	address, _ := w.redis.Sentinels[0].Client.Do(ctx, "sentinel", "get-master-addr-by-name", w.redis.MasterName).StringSlice()
	return strings.Join(address, ":")
}

// clock is for matching a fault with the logs and the timelines.
func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }
