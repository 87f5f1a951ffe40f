// Package simulation runs real gates over one store on a virtual clock, with
// seeded faults, and checks what models of the destinations end up showing.
//
// A new feature adds its faults to faults_test.go, its checks to promises_test.go,
// what may excuse them to excuses_test.go, and a bug to planted_test.go. Only
// replica_test.go knows how a replica is wired.
//
//	go test ./test/simulation -run TestPromises -v -seeds 10000
//	go test ./test/simulation -run TestPromises -v -seeds 10000 -from 10000     # the next ones
//	go test ./test/simulation -run TestPromises -v -seed 42     # with its trace
package simulation

import (
	"flag"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const defaultSeeds = 100

var (
	seeds    = flag.Uint64("seeds", defaultSeeds, "how many seeds to simulate; a fifth as many more run with the quiet settings, and a tenth with people")
	fromSeed = flag.Uint64("from", 0, "the first seed, to split a long run")
	onlySeed = flag.Int64("seed", -1, "simulate this seed alone, and print its trace")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1600) // a world is small, and makes much garbage
	m.Run()
}

// seedsFrom mixes the three kinds, so that a run which is cut short has some of each.
func seedsFrom(first, count uint64) (list []uint64) {
	for seed := first; seed < first+count; seed++ {
		list = append(list, seed)
		if seed%5 == 0 {
			list = append(list, firstQuietSeed+seed/5)
		}
		if seed%10 == 0 {
			list = append(list, firstPeopleSeed+seed/10)
		}
	}
	return list
}

// With -v, each failure is printed as it is found.
func TestPromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	list, traced := seedsFrom(*fromSeed, *seeds), *onlySeed >= 0
	if traced {
		list = []uint64{uint64(*onlySeed)}
	}
	started, totals := time.Now(), map[string]int{}
	done := 0
	for w := range simulateAll(list, traced) {
		if traced {
			t.Log("\n" + strings.Join(w.trace, "\n"))
		}
		if broken := w.broken(); len(broken) > 0 {
			t.Errorf("-seed %d, %s, %v: %v", w.seed, w.escalation, w.faults, broken)
		}
		w.addTo(totals)
		if done++; done%1000 == 0 {
			t.Logf("%d of %d seeds", done, len(list))
		}
	}
	t.Logf("%d seeds in %s", len(list), time.Since(started).Round(time.Millisecond))
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		t.Logf("%8d %s", totals[name], name)
	}
}

// These have found faults in the handover that no default seed reaches.
func TestRareSeeds(t *testing.T) {
	t.Parallel()
	for w := range simulateAll([]uint64{74491, 76922, 1008364, 2001267, 2004334}, false) {
		if broken := w.broken(); len(broken) > 0 {
			t.Errorf("-seed %d: %v", w.seed, broken)
		}
	}
}

// simulateAll gives each processor a world at a time.
func simulateAll(list []uint64, traced bool) <-chan *world {
	worlds, processors := make(chan *world), runtime.GOMAXPROCS(0)
	var wg sync.WaitGroup
	var taken atomic.Int64
	for range processors {
		wg.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(list)); i = taken.Add(1) - 1 {
				worlds <- simulate(list[i], noBug, traced)
			}
		})
	}
	go func() {
		wg.Wait()
		close(worlds)
	}()
	return worlds
}

func (w *world) addTo(totals map[string]int) {
	if w.faults == 0 {
		totals["runs with no fault"]++
	}
	totals["actions"] += w.actions
	totals["storms"] += len(w.storms)
	for f, count := range w.injected {
		totals["fault: "+faultNames[f]] += count
	}
	for _, f := range w.findings {
		totals["finding: "+string(f.kind)]++
	}
	for _, p := range w.problems {
		for destination, v := range p.shown {
			totals["opened at "+destination] += v.openings
		}
	}
}

func TestASeedAlwaysGivesTheSameTrace(t *testing.T) {
	t.Parallel()
	var previous []string
	for _, seed := range seedsFrom(0, 5) {
		first, second := simulate(seed, noBug, true).trace, simulate(seed, noBug, true).trace
		if !slices.Equal(first, second) {
			t.Errorf("seed %d gave two traces", seed)
		}
		if slices.Equal(first, previous) {
			t.Errorf("seed %d gave the trace of the one before", seed)
		}
		previous = first
	}
}
