package simulation

import (
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/routing"
)

type fault uint

const (
	crash fault = iota
	pause
	flakyStore // failed calls, and commits whose reply is lost
	partition  // one replica loses the store
	outage     // all do
	fullJournal
	wipe
	providerError
	lostResponse
	lateWebhook   // a copy of a webhook, up to 20 seconds later
	rollout       // of a new fingerprint version
	damage        // to one record
	flappingLink  // of one replica, more often than resolve_after
	backlog       // of pages that have cleared, behind a rate limit
	crowdedOutage // with more unsent pages than a replica keeps
	faultKinds
)

var faultNames = [faultKinds]string{
	"crash", "pause", "flaky store", "partition", "outage", "full journal", "wipe",
	"provider error", "lost response", "late webhook", "rollout", "damage", "flapping link", "backlog", "crowded outage",
}

type faultSet uint

func setOf(faults ...fault) (set faultSet) {
	for _, f := range faults {
		set |= 1 << f
	}
	return set
}

func (s faultSet) has(oneOf ...fault) bool { return s&setOf(oneOf...) != 0 }

func (s faultSet) storeAway() bool { return s.has(flakyStore, partition, outage) }

func (s faultSet) String() string {
	var names []string
	for f, name := range faultNames {
		if s.has(fault(f)) {
			names = append(names, name)
		}
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// chooseFaults mostly takes few kinds, so that one's excuse does not hide another's bug.
func (w *world) chooseFaults() {
	for range pick(w, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 8) {
		w.faults |= setOf(fault(w.random.UintN(uint(faultKinds))))
	}
	if w.faults.has(fullJournal) && !w.faults.storeAway() {
		w.faults |= setOf(outage)
	}
	if w.quiet {
		w.faults &^= setOf(rollout, backlog, crowdedOutage)
	}
	// These two test an order, which other faults would blur.
	for _, f := range []fault{backlog, crowdedOutage} {
		if w.faults.has(f) && w.chance(0.3) {
			w.faults = setOf(f)
			return
		}
		w.faults &^= setOf(f)
	}
}

func (w *world) scheduleFaults() {
	for f := range faultKinds {
		if !w.faults.has(f) || f == fullJournal {
			continue
		}
		times := 1 + w.random.IntN(3)
		if setOf(f).has(rollout, wipe, flappingLink, backlog, crowdedOutage) {
			times = 1
		}
		for range times {
			w.after(w.between(0, busyTime), func() { w.inject(f) })
		}
	}
}

func (w *world) inject(f fault) {
	r, length := pick(w, w.replicas...), w.between(2*time.Second, time.Minute)
	w.injected[f]++
	w.logf("FAULT %s for %s (%s, if it takes one)", faultNames[f], length, r.name)
	during := func(count *int) {
		*count++
		w.after(length, func() { *count-- })
	}
	switch f {
	case crash:
		r.callsToCrash = 1 + w.random.IntN(20)
	case pause:
		r.stepsToPause = 1 + w.random.IntN(6)
	case flakyStore:
		during(&w.longCuts)
		r.cutLink(length, faulty.Faults{Fail: 0.05, LoseReply: 0.3, Conflict: 0.1})
	case partition:
		during(&w.longCuts)
		r.cutLink(length, faulty.Faults{Fail: 1})
	case outage:
		w.cutAllLinks(2 * length)
		w.after(w.between(0, length), func() {
			p := w.fireOnce(routing.Critical, w.between(time.Second, pick(w, repeatInterval, 3*time.Minute)), nil)
			// Only that replica's journal knows of the page.
			if heardBy := p.groups[0].heardBy; heardBy != nil && w.faults.has(crash) {
				w.injected[crash]++
				w.after(w.between(0, 3*time.Second), func() { heardBy.callsToCrash = 1 })
			}
		})
	case wipe:
		w.store.Store = memory.New()
		for _, p := range w.problems {
			w.forget(p)
		}
	case damage:
		w.store.damageOne()
	case flappingLink:
		r.flapLink()
	case backlog:
		for range 30 {
			w.fireOnce(routing.Critical, time.Second, nil)
		}
		w.after(groupInterval+time.Second, func() { w.fireOnce(routing.Critical, 2*time.Minute, nil) })
	case crowdedOutage:
		for _, p := range w.problems {
			p.crowdedOut = true
		}
		for ; w.crowd < maxUnsent+4; w.crowd++ {
			w.fireOnce(routing.Warning, 2*time.Minute, r).crowdedOut = true
		}
		w.fireOnce(routing.Critical, 2*time.Minute, r)
		w.crowd = 0
		w.cutAllLinks(90 * time.Second)
	case providerError:
		during(&w.providersFailing)
	case lostResponse:
		during(&w.responsesLost)
	case lateWebhook:
		during(&w.webhooksLate)
	case rollout:
		for _, p := range w.problems {
			if len(p.shown[hook].open) > 0 {
				w.noteFor(p, split)
			}
			for _, destination := range destinations {
				if v := p.shown[destination]; len(v.open) > 0 {
					v.note(split, w.now, w.now) // its closing may be undelivered there alone
				}
			}
		}
		for _, r := range w.replicas {
			w.after(w.between(0, length), r.upgrade)
		}
	default:
	}
}

func (w *world) cutAllLinks(length time.Duration) {
	w.longCuts++
	w.after(length, func() { w.longCuts-- })
	for _, r := range w.replicas {
		r.cutLink(length, faulty.Faults{Fail: 1})
	}
}

func (r *replica) flapLink() {
	if r.now.Before(epoch.Add(flappingEnd)) {
		r.cutLink(2*time.Second, faulty.Faults{Fail: 1})
		r.after(resolveAfter*2/3, r.flapLink)
	}
}
