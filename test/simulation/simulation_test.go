// Package simulation runs real engines over one store on a virtual clock, with
// seeded faults, and judges them by what people get from models of the providers.
//
// A new feature adds its keys to setup_test.go, its faults to faults_test.go, its
// check to the judge, and a bug to planted_test.go. Only replica_test.go knows how
// alertgate is wired.
//
//	go test ./test/simulation -run TestPromises -v -seeds 10000
//	go test ./test/simulation -run TestPromises -v -seeds 10000 -from 10000   # the next ones
//	go test ./test/simulation -run TestPromises -v -seed 42                   # what led to each finding
//	go test ./test/simulation -run TestPromises -v -seed 42 -whole            # all that happened
package simulation

import (
	"flag"
	"fmt"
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

var (
	seeds    = flag.Uint64("seeds", 150, "how many seeds to simulate")
	fromSeed = flag.Uint64("from", 0, "the first seed, to split a long run")
	onlySeed = flag.Int64("seed", -1, "simulate this seed alone, and tell what led to each kind of finding")
	whole    = flag.Bool("whole", false, "with -seed, tell all that happened, with alertgate's reasons")
	stories  = flag.Int("stories", 3, "how many failing seeds to tell the story of")

	withoutFaults faultSet
)

func TestMain(m *testing.M) {
	flag.Func("without", "leave these faults out, which a -seed then needs too: "+strings.Join(faultNames[:], ","), func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			f := slices.Index(faultNames[:], name)
			if f < 0 {
				return fmt.Errorf("no fault is named %q", name)
			}
			withoutFaults |= setOf(fault(f))
		}
		return nil
	})
	debug.SetGCPercent(1000) // a world is small, and makes much garbage
	m.Run()
}

// With -v, each failure is printed as it is found.
func TestPromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	if *onlySeed >= 0 {
		tellSeed(t, uint64(*onlySeed))
		return
	}
	started, totals := time.Now(), tally{}
	done, failed := 0, 0
	for w := range simulateAll(*fromSeed, *seeds) {
		if broken := firstOfEachKind(w.broken()); len(broken) > 0 {
			text := fmt.Sprintf("-seed %d: %v", w.seed, w.setup)
			for _, f := range broken {
				text += "\n" + f.String()
			}
			if failed++; failed <= *stories {
				text += "\n" + simulate(w.seed, noBug, true).storyOf(&broken[0])
			}
			t.Error(text)
		}
		totals.add(w)
		if done++; done%1000 == 0 {
			t.Logf("%d of %d seeds", done, *seeds)
		}
	}
	t.Logf("%d of %d seeds failed, in %s\n%v", failed, done, time.Since(started).Round(time.Millisecond), totals)
}

func tellSeed(t *testing.T, seed uint64) {
	w := simulate(seed, noBug, true)
	t.Logf("-seed %d: %v", seed, w.setup)
	if *whole {
		t.Log("\n" + w.storyOf(nil))
	}
	for _, f := range firstOfEachKind(w.broken()) {
		if t.Error(f); !*whole {
			t.Log("\n" + w.storyOf(&f))
		}
	}
}

func firstOfEachKind(findings []finding) (first []finding) {
	for _, f := range findings {
		if !slices.ContainsFunc(first, func(seen finding) bool { return seen.kind == f.kind }) {
			first = append(first, f)
		}
	}
	return first
}

// simulateAll gives each processor a world at a time.
func simulateAll(first, count uint64) <-chan *world {
	worlds := make(chan *world)
	var wg sync.WaitGroup
	var taken atomic.Uint64
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for i := taken.Add(1) - 1; i < count; i = taken.Add(1) - 1 {
				worlds <- simulate(first+i, noBug, false)
			}
		})
	}
	go func() {
		wg.Wait()
		close(worlds)
	}()
	return worlds
}

// tally counts how often each thing happened, and in how many seeds.
type tally map[string]struct{ times, seeds int }

func (t tally) add(w *world) {
	counts := map[string]int{"world: actions": w.actions}
	if w.faults == 0 {
		counts["world: no fault"] = 1
	}
	for f, count := range w.injected {
		counts["fault: "+faultNames[f]] = count
	}
	for _, f := range w.findings {
		if f.excuse == "" {
			counts["BROKEN: "+string(f.kind)]++
		} else {
			counts[fmt.Sprintf("excused: %s, as %s", f.kind, f.excuse)]++
		}
	}
	for _, d := range w.destinations {
		for _, pg := range d.pages {
			if counts["world: pages at "+d.name]++; pg.problem == nil {
				counts["world: storm pages"]++
			}
		}
	}
	for name, count := range counts {
		if total := t[name]; count > 0 {
			total.times, total.seeds = total.times+count, total.seeds+1
			t[name] = total
		}
	}
}

func (t tally) String() string {
	text := "  times  seeds"
	for _, name := range slices.Sorted(maps.Keys(t)) {
		text += fmt.Sprintf("\n%7d %6d  %s", t[name].times, t[name].seeds, name)
	}
	return text
}

func TestASeedAlwaysGivesTheSameStory(t *testing.T) {
	t.Parallel()
	var previous string
	for seed := range uint64(10) {
		w := simulate(seed, noBug, true)
		story := w.storyOf(nil)
		if story != simulate(seed, noBug, true).storyOf(nil) {
			t.Errorf("seed %d gave two stories", seed)
		}
		if fmt.Sprint(w.findings) != fmt.Sprint(simulate(seed, noBug, false).findings) {
			t.Errorf("seed %d gave other findings without its story", seed)
		}
		if story == previous {
			t.Errorf("seed %d gave the story of the one before", seed)
		}
		previous = story
	}
}
