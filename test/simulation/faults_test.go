package simulation

import (
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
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
	lateWebhook // a copy of a webhook, up to 20 seconds later
	rollout     // of a new fingerprint version
	faultKinds
)

var faultNames = [faultKinds]string{
	"crash", "pause", "flaky store", "partition", "outage", "full journal", "wipe",
	"provider error", "lost response", "late webhook", "rollout",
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

// takeover is how long the replicas get to recover from a fault that has ended.
const takeover = 15 * time.Second

// chooseFaults mostly takes few kinds, so that one's excuse does not hide another's bug.
func (w *world) chooseFaults() {
	for range pick(w, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 8) {
		w.faults |= setOf(fault(w.random.UintN(uint(faultKinds))))
	}
	if w.faults.has(fullJournal) && !w.faults.storeAway() {
		w.faults |= setOf(outage)
	}
}

func (w *world) scheduleFaults() {
	for f := range faultKinds {
		if !w.faults.has(f) || f == fullJournal {
			continue
		}
		times := 1 + w.random.IntN(3)
		if f == rollout || f == wipe {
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
		w.troubleFor(length)
	}
	switch f {
	case crash:
		r.callsToCrash = 1 + w.random.IntN(20)
	case pause:
		r.stepsToPause = 1 + w.random.IntN(6)
	case flakyStore:
		r.cutLink(length, faulty.Faults{Fail: 0.05, LoseReply: 0.3, Conflict: 0.1})
	case partition:
		r.cutLink(length, faulty.Faults{Fail: 1})
	case outage:
		for _, r := range w.replicas {
			r.cutLink(length, faulty.Faults{Fail: 1})
		}
	case wipe:
		w.store.Store = memory.New()
		w.troubleFor(repeatInterval + groupInterval) // only the sender can bring it back
	case providerError:
		during(&w.providersFailing)
	case lostResponse:
		during(&w.responsesLost)
	case lateWebhook:
		during(&w.webhooksLate)
	case rollout:
		for _, r := range w.replicas {
			w.after(w.between(0, length), r.upgrade)
		}
	default:
	}
}

func (w *world) troubleFor(length time.Duration) {
	if until := w.now.Add(length + takeover); until.After(w.troubleUntil) {
		w.troubleUntil = until
	}
}
