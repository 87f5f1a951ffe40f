package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/routing"
)

type fault uint

const (
	crash fault = iota
	pause
	flakyStore   // failed calls, and commits whose reply is lost
	partition    // one replica is cut off from the store, while the others work
	flappingLink // of one replica, more often than resolve_after
	outage       // all are cut off
	failover     // the store goes back in time, and clients reconnect
	hiddenFailover
	nodeLoss // a failover with an outage, and one replica dies
	emptied
	damage // to one record
	fullJournal
	providerDown
	providerFlaky
	lostResponse
	pagerLag    // which reorders events
	lateWebhook // a copy of a webhook, up to 20 seconds later
	rollout     // of a new fingerprint version
	backlog     // of pages that have cleared, behind a rate limit
	faultKinds
)

var faultNames = [faultKinds]string{
	"crash", "pause", "flaky-store", "partition", "flapping-link", "outage", "failover", "hidden-failover", "node-loss", "emptied",
	"damage", "full-journal", "provider-down", "provider-flaky", "lost-response", "pager-lag", "late-webhook", "rollout", "backlog",
}

type faultSet uint

func setOf(faults ...fault) (set faultSet) {
	for _, f := range faults {
		set |= 1 << f
	}
	return set
}

func (s faultSet) has(oneOf ...fault) bool { return s&setOf(oneOf...) != 0 }

func (s faultSet) String() string {
	var names []string
	for f, name := range faultNames {
		if s.has(fault(f)) {
			names = append(names, name)
		}
	}
	return "[" + strings.Join(names, " ") + "]"
}

// chooseFaults mostly takes few kinds, so that one's excuse does not hide another's bug.
func (w *world) chooseFaults() {
	for range pick(w, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 8) {
		w.faults |= setOf(fault(w.random.UintN(uint(faultKinds))))
	}
	if w.faults != 0 && w.chance(0.6) {
		w.faults |= setOf(pick(w, failover, failover, hiddenFailover))
	}
	if w.faults != 0 && w.fallback && w.chance(0.5) {
		w.faults |= setOf(providerDown)
	}
	if w.faults.has(fullJournal) {
		w.faults = (w.faults | setOf(outage)) &^ setOf(failover, hiddenFailover, nodeLoss, emptied) // it could replay nothing
	}
	if w.quiet || w.people || w.heartbeat {
		w.faults &^= setOf(rollout, backlog)
	}
	// A backlog tests an order, which other faults would blur.
	if w.faults.has(backlog) && !w.pagerWaits && w.chance(0.5) {
		w.faults = setOf(backlog)
	} else {
		w.faults &^= setOf(backlog)
	}
	w.faults &^= withoutFaults
	w.slowPager, w.tinyJournal = w.faults.has(backlog), w.faults.has(fullJournal)
}

func (w *world) scheduleFaults() {
	for f := range faultKinds {
		if !w.faults.has(f) {
			continue
		}
		times := 1 + w.random.IntN(3)
		if setOf(f).has(flappingLink, emptied, fullJournal, rollout, backlog) {
			times = 1
		} else if setOf(f).has(failover, hiddenFailover) {
			times++
		}
		for range times {
			// A fault of the store does most harm just after a replica has answered 200.
			aimed := setOf(f).has(partition, outage, failover, hiddenFailover, nodeLoss, emptied) && w.chance(0.6)
			w.after(w.between(time.Second, busyTime), func() {
				if aimed {
					w.ambushes = append(w.ambushes, func(r *replica) { w.inject(f, r) })
				} else {
					w.inject(f, pick(w, w.replicas...))
				}
			})
		}
	}
}

// cue marks a moment at which some faults would do most harm. If the run has one of them, it may strike at r.
func (w *world) cue(r *replica, oneOf ...fault) (struck bool) {
	for _, f := range oneOf {
		if w.faults.has(f) && w.now < busyTime+2*time.Minute && w.chance(0.5) {
			w.inject(f, r)
			return true
		}
	}
	return false
}

// springAmbush is called when a replica has answered 200 to something new.
func (w *world) springAmbush(r *replica) {
	if len(w.ambushes) == 0 || w.now > busyTime+2*time.Minute {
		return
	}
	strike := w.ambushes[0]
	w.ambushes = slices.Delete(w.ambushes, 0, 1)
	w.after(w.between(0, pick(w, 100*time.Millisecond, time.Second, 12*time.Second)), func() { strike(r) })
}

func (w *world) inject(f fault, r *replica) {
	w.injected[f]++
	length := w.between(2*time.Second, pick(w, time.Minute, 3*time.Minute))
	meanwhile := period{w.now, w.now + length}
	atProvider := func(d *provider, faulty *periods) {
		w.tell(line{to: d}, "FAULT %s at %s for %s", faultNames[f], d.name, length)
		*faulty = append(*faulty, meanwhile)
	}
	switch d := pick(w, w.destinations[0], pick(w, w.destinations...)); f {
	case crash:
		r.callsToCrash = 1 + w.random.IntN(20)
	case pause:
		r.stepsToPause = 1 + w.random.IntN(6)
	case flakyStore:
		w.say("FAULT %s's link to the store is flaky for %s", r.name, length)
		r.flaky = append(r.flaky, meanwhile)
		w.note(mishap{cutOff, nil, nil, meanwhile})
	case partition:
		if w.cutOff(length, r); w.chance(0.2) && w.now < busyTime {
			w.after(length, func() { w.returnBehindPartition(r) })
		}
	case flappingLink:
		r.flapLink(w.now + 4*time.Minute)
	case outage:
		w.cutOff(length, w.replicas...)
		w.after(w.between(0, length), func() {
			w.fireMember(w.newProblem(), routing.Critical, w.between(time.Second, pick(w, repeatInterval, 3*time.Minute)), r)
			if w.faults.has(crash) { // only its journal knows of the page
				w.after(w.between(0, 3*time.Second), func() { r.crash(w.between(time.Second, time.Minute)) })
			}
		})
	case failover, hiddenFailover:
		if w.failOver(f == failover); f == failover && w.chance(0.5) {
			w.cutOff(w.between(100*time.Millisecond, 5*time.Second), w.replicas...)
		}
		if w.chance(0.5) {
			w.after(w.between(0, 300*time.Millisecond), func() { r.crash(w.between(time.Second, time.Minute)) })
		}
	case nodeLoss:
		w.failOver(true)
		w.cutOff(length, w.replicas...)
		r.crash(length + w.between(0, 30*time.Second))
	case emptied:
		w.say("FAULT the store is emptied")
		w.store.loseSince(0, w.chance(0.5))
		w.note(mishap{storeEmptied, nil, nil, period{w.now, w.now + repeatedWithin}})
	case damage:
		p := pick(w, w.problems...)
		w.tell(line{problem: p}, "FAULT the record of %s is damaged", p)
		w.store.damage(p)
	case providerDown:
		if atProvider(d, &d.down); w.people && d.isPager() {
			w.dither(d, length)
		}
	case providerFlaky:
		atProvider(d, &d.flaky)
	case lostResponse:
		d = pick(w, w.destinations...)
		atProvider(d, &d.mute)
	case pagerLag:
		d = w.destinations[0]
		atProvider(d, &d.lagging)
	case lateWebhook:
		w.say("FAULT webhooks come twice for %s", length)
		w.webhooksLate = append(w.webhooksLate, meanwhile)
	case rollout:
		w.note(mishap{rolledOut, nil, nil, period{w.now, w.now + length}})
		for _, r := range w.replicas {
			w.after(w.between(0, length), r.upgrade)
		}
	case backlog:
		w.say("FAULT 30 pages wait for the rate limit")
		w.backlogged = append(w.backlogged, period{w.now, w.now + 8*time.Minute})
		for range 30 {
			w.fireMember(w.newProblem(), routing.Critical, time.Second, nil)
		}
		w.after(groupInterval+time.Second, func() { w.fireMember(w.newProblem(), routing.Critical, 2*time.Minute, nil) })
	default:
	}
}

// returnBehindPartition has a problem clear, and return at a replica that is cut off before the others close it.
func (w *world) returnBehindPartition(r *replica) {
	if w.now > busyTime+time.Minute {
		return
	}
	g := w.newMember(w.newProblem(), "a", routing.Critical)
	g.prefers = r
	g.fire(g.alerts[0], groupInterval/2)
	w.after(groupInterval+w.between(time.Second, 2*groupInterval), func() {
		w.cutOff(w.between(time.Minute, 3*time.Minute), r)
		g.fire(g.alerts[0], w.between(time.Minute, 3*time.Minute))
	})
}

func (w *world) failOver(reconnect bool) {
	since := max(w.now-w.between(200*time.Millisecond, pick(w, time.Second, maxRollback)), time.Millisecond)
	w.say("FAULT the store goes back to %.3f (clients reconnect: %t)", since.Seconds(), reconnect)
	w.store.loseSince(since, reconnect)
	w.note(mishap{writesLost, nil, nil, period{since, w.now}})
}

func (w *world) cutOff(length time.Duration, replicas ...*replica) {
	var names []string
	for _, r := range replicas {
		r.cut, names = append(r.cut, period{w.now, w.now + length}), append(names, r.name)
		r.stir(w.between(time.Millisecond, time.Second))
		w.after(length, func() { r.stir(w.between(time.Millisecond, time.Second)) })
	}
	w.say("FAULT %v cut off from the store until %.3f", names, (w.now + length).Seconds())
	w.note(mishap{cutOff, nil, nil, period{w.now, w.now + length}})
}

func (r *replica) flapLink(until moment) {
	if r.now < until {
		r.cutOff(2*time.Second, r)
		r.after(resolveAfter*2/3, func() { r.flapLink(until) })
	}
}

func (r *replica) upgrade() {
	r.say("%s takes fingerprint version 2", r.name)
	r.version = 2
	if p := r.process; p != nil {
		p.step(0, p.reload)
	}
}
