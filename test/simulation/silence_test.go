package simulation

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/routing"
)

// namedWithin is how long a problem may go unlisted in a storm, or a member in its incident.
const namedWithin = cooldown + stormWindow + slack

// checkSilence finds the stretches in which a problem fires at some level, as
// alertgate has accepted, and no page covers that. A stretch may last for the
// route's timers and slack. The clock stops only while
//
//   - no running replica could know of it (see knowledge),
//   - the provider is failing, or has overturned the order of two events, or
//   - the lease of a replica that has stopped runs out.
func (v *view) checkSilence() {
	var reported seconds
	for _, level := range slices.Backward(levels) {
		if !slices.ContainsFunc(v.alerts, func(a *alert) bool { return a.level == level }) {
			continue
		}
		covered, lapsed := v.cover(v.to, level)
		if v.to.fallback != nil {
			also, _ := v.cover(v.to.fallback, level)
			covered = covered.or(also)
		}
		covered = covered.or(v.heldBack(level))
		fires, owed, known := v.due(level, covered, lapsed)
		clock := known.minus(v.takeovers).minus(v.struck(reordered, sentStale))
		clock = clock.minus(v.backlogged.seconds(0).minus(fires)) // what is over waits for the rate limit
		clock = clock.minus(v.backlogged.seconds(0).and(v.turnsOfWorse(level)))

		for _, gap := range fires.or(owed).minus(covered).runs() {
			kind, timers := v.classify(gap, level, covered, lapsed)
			running := clock.and(v.to.working())
			switch {
			case v.to.isPager() || kind != closedEarly && kind != answerRanOut || lapsed.has(gap.from):
			case v.toldOfLatestStart(level, gap.from):
				running = running.and(v.whole) // a replica that is cut off cannot see that another has closed its post
			case kind == closedEarly:
				kind = neverPosted
			}
			at := v.deadline(gap, timers, running, known)
			if spare := v.to.fallback; at > gap.to && spare != nil {
				kind, at = noFallback, v.fallbackDeadline(gap, timers, clock.and(spare.working()), known)
			}
			if at <= gap.to && !reported.touches(gap.from, gap.to) {
				reported = reported.or(during(gap.from, gap.to))
				v.find(kind, at, "", "uncovered as %s from %.0f to %.0f, with %s of timers", level, gap.from.Seconds(), gap.to.Seconds(), timers)
			}
		}
	}
}

// turnsOfWorse is when the rate limit went to pages for worse problems that were firing.
func (v *view) turnsOfWorse(level routing.Severity) (s seconds) {
	const turn = 4 * time.Second
	for _, pg := range v.to.pages {
		if pg.problem == nil || len(pg.tellings) == 0 {
			continue
		}
		other := view{trial: v.trial, problem: pg.problem, to: v.to, alerts: pg.problem.alerts}
		t := pg.tellings[0]
		if fires := other.acceptedFirings(t.level); t.level > level && fires.has(t.at) {
			s = s.or(during(t.at-turn, t.at))
		}
	}
	return s
}

// deadline lets the timers start afresh if every replica that knew of the problem was lost meanwhile.
func (v *view) deadline(gap period, timers time.Duration, clock, known seconds) moment {
	from := gap.from
	for _, lapse := range always.minus(known).and(during(gap.from, gap.to)).runs() {
		if lapse.from <= clock.count(from, timers+slack) && timers > 0 {
			from = lapse.to
		}
	}
	return clock.count(from, timers+slack)
}

// fallbackDeadline counts only within one unbroken failure of the destination.
func (v *view) fallbackDeadline(gap period, timers time.Duration, clock, known seconds) moment {
	for _, down := range v.to.down.seconds(0).runs() {
		both := period{max(gap.from, down.from), min(gap.to, down.to)}
		if at := v.deadline(both, timers+fallbackAfter, clock, known); at <= both.to {
			return at
		}
	}
	return never
}

// due returns when the problem fires at a level; when a page is still owed for it,
// since nothing could hold that back; and when a replica could know of either.
func (v *view) due(level routing.Severity, covered, lapsed seconds) (fires, owed, known seconds) {
	fires = v.acceptedFirings(level)
	unaware := v.unaware(level, fires, lapsed)
	for _, a := range v.alerts {
		for _, f := range a.firings {
			at := f.acceptedAt()
			if a.level < level || at == never {
				continue
			}
			due := during(at, f.to)
			// A trigger that a resolve has overtaken is repeated a minute later, if the problem lasts.
			overtaken := v.struck(reordered).touches(at, f.to+slack)
			if a.level == level && v.hold(level, at, covered) == 0 && !lapsed.has(at) && !overtaken {
				owed = owed.or(during(at, covered.next(at)))
				due = due.or(during(at, covered.next(at)))
			}
			for i, knows := range v.knowledgeOf(f).by {
				known = known.or(due.and(knows).minus(unaware[i]))
			}
		}
	}
	return fires, owed, known
}

// acceptedFirings is when the problem fires at a level or above, as alertgate has accepted.
func (v *view) acceptedFirings(level routing.Severity) (s seconds) {
	for _, a := range v.alerts {
		for _, f := range a.firings {
			if at := f.acceptedAt(); a.level >= level && at != never {
				s = s.or(during(at, f.to))
			}
		}
	}
	return s
}

// unaware is when each replica could not know that it takes a new key to wake someone:
// since an answer has lapsed, or since a trigger has met a key that was open.
func (v *view) unaware(level routing.Severity, fires, lapsed seconds) (by [maxReplicas]seconds) {
	needs := func(when seconds, k knowledge) {
		for i := range by {
			by[i] = by[i].or(when.minus(k.by[i]))
		}
	}
	for _, a := range v.answersTo() {
		if when := lapsed.and(during(a.at, never)); when != (seconds{}) {
			needs(when, v.knowledgeOfAnswer(a, v.problem))
		}
	}
	pages := v.to.pages
	if v.to.fallback != nil {
		pages = slices.Concat(pages, v.to.fallback.pages)
	}
	for _, pg := range pages {
		if pg.problem != v.problem || !v.to.isPager() || v.escalation == "update" {
			continue
		}
		if i := slices.IndexFunc(pg.tellings, func(t telling) bool { return t.level >= level }); i > 0 {
			// If the others then close the key, its next trigger comes within resolve_after.
			met := pg.open.seconds(0).and(during(pg.tellings[i].at, never)).prolonged(resolveAfter, always)
			// Once the problem is over no trigger follows, and only that knowledge shows that a page is owed.
			over := always.minus(fires).next(pg.tellings[i].at)
			needs(met.or(during(over, fires.next(over))), v.knowledgeOfPage(pg, i))
		}
	}
	return by
}

// hold is how long the route may hold back a rise to a level.
func (v *view) hold(level routing.Severity, at moment, covered seconds) (held time.Duration) {
	if v.isHeartbeat() {
		return resolveAfter
	}
	if v.live[level].or(covered).touches(at-cooldown-slack, at-time.Second) {
		switch {
		case !v.defaultHold:
			held = maxHold
		case level < routing.Critical:
			held = cooldown
		}
	}
	if v.waits() {
		held = max(held, pagerWait)
	}
	return held
}

func (v *view) waits() bool { return v.pagerWaits && v.to.isPager() && !v.isHeartbeat() }

// classify names a gap, and gives the timers that apply to it.
func (v *view) classify(gap period, level routing.Severity, covered, lapsed seconds) (kind findingKind, timers time.Duration) {
	lower, _ := v.cover(v.to, routing.Warning)
	timers = v.hold(level, gap.from, covered)
	before := gap.from - time.Second
	switch held := v.heldBack(level); {
	case lapsed.has(gap.from) || held.has(before):
		kind = answerRanOut
	case covered.has(before) && v.firedSince(level, before):
		// A replica that is cut off cannot see the closing, and triggers again after resolve_after.
		kind, timers = closedEarly, max(timers, resolveAfter)
	case v.isHeartbeat():
		kind = beatUnheard
	case level > routing.Warning && lower.has(gap.from):
		kind = riseUnheard
	case covered.has(gap.to + time.Second):
		kind = pagedLate
	default:
		kind = neverPaged
	}
	if v.quiet {
		timers += stormWindow + foldPatience
	}
	return kind, timers
}

func (v *view) firedSince(level routing.Severity, t moment) bool {
	return slices.ContainsFunc(v.alerts, func(a *alert) bool {
		return a.level >= level && slices.ContainsFunc(a.firings, func(f *firing) bool { return f.acceptedAt() < t+time.Second && f.to > t })
	})
}

// toldOfLatestStart reports whether the destination has heard of the problem since an alert last started.
func (v *view) toldOfLatestStart(level routing.Severity, before moment) bool {
	var started moment
	for _, a := range v.alerts {
		for _, f := range a.firings {
			if at := f.acceptedAt(); a.level >= level && at < before {
				started = max(started, at)
			}
		}
	}
	return slices.ContainsFunc(v.to.pages, func(pg *page) bool {
		return pg.problem == v.problem && slices.ContainsFunc(pg.tellings, func(t telling) bool { return started <= t.at && t.at < before })
	})
}

// cover returns when people at a destination have a page about the problem at a
// level, and when they would have but for an acknowledgement that has lapsed.
//
// A page covers from when it woke someone at that level until it is closed, or
// until the episode at that level is over: a page that was left open from one
// episode does not cover the next.
func (v *view) cover(d *provider, level routing.Severity) (covered, lapsed seconds) {
	over := always.minus(v.live[level])
	for _, pg := range d.pages {
		if pg.problem != nil && pg.problem != v.problem {
			continue
		}
		var told seconds
		for _, t := range pg.tellingsWithTwins() {
			switch {
			case t.level < level || !v.suffices(pg, t):
			case pg.problem == nil && !v.isNamedBy(t):
			case pg.problem == nil:
				told = told.or(during(t.at, never))
			case t.wakes: // even for what was over by then: it closes as if that had just cleared
				told = told.or(during(t.at, over.next(v.closingClock(d).count(t.at, resolveAfter+replayWithin))))
			default:
				told = told.or(during(t.at, over.next(t.at)))
			}
		}
		if pg.problem == nil && !slices.Contains(pg.counts, v.problem) {
			told = told.and(v.mayBeUnlisted())
		}
		told = told.and(pg.open.seconds(0))
		ended := told.and(pg.acknowledged.seconds(0)).minus(pg.unpolled.seconds(0)).minus(v.answered(level, pg.problem == nil, true))
		covered, lapsed = covered.or(told.minus(ended)), lapsed.or(ended)
	}
	return covered, lapsed.minus(covered)
}

// isNamedBy reports whether a storm's telling has woken someone for the problem's rule, or for its cause.
func (v *view) isNamedBy(t telling) bool {
	return t.wakes && (slices.Contains(t.rules, v.problem.rule) || t.cause != "" && v.problem.inZone && v.problem != v.cause)
}

// tellingsWithTwins adds those of a bot's other messages about the problem that were
// open beside this one. It does not matter which of them is closed as the duplicate.
func (pg *page) tellingsWithTwins() []telling {
	if pg.to.name != bot || pg.problem == nil {
		return pg.tellings
	}
	var all []telling
	for _, twin := range pg.to.pages {
		if twin.problem == pg.problem && twin.open[0].from < pg.open[0].to && pg.open[0].from < twin.open[0].to {
			all = append(all, twin.tellings...)
		}
	}
	return all
}

// suffices reports whether a telling is all that people can ask for.
func (v *view) suffices(pg *page, t telling) bool {
	if t.wakes || pg.to.name == hook {
		return true
	}
	// With update, they have chosen to be told of a rise in place. And after damage nobody knows which key is open.
	damaged := v.struck(recordDamaged)
	return pg.to.isPager() && (v.escalation == "update" || damaged.touches(pg.open[0].from-slack, t.at))
}

// mayBeUnlisted is when an open storm may speak for the problem and have yet to list it.
func (v *view) mayBeUnlisted() (s seconds) {
	if v.isHeartbeat() {
		return s // it joins no storm of other problems
	}
	for _, a := range v.alerts {
		for _, f := range a.firings {
			if at := f.acceptedAt(); at != never {
				s = s.or(during(at, v.whole.and(v.to.working()).count(at, namedWithin)))
			}
		}
	}
	return s
}

// heldBack is when people have asked not to be paged at a level.
func (v *view) heldBack(level routing.Severity) seconds { return v.answered(level, false, v.waits()) }

// answered is when a snooze may be in force or, if asked, an acknowledgement. Neither
// covers a level that the problem had not reached. A storm has only one level.
func (v *view) answered(level routing.Severity, ofStorm, acknowledgements bool) (s seconds) {
	answers := v.answersTo()
	for i, a := range answers {
		until := a.at + a.For
		switch {
		case a.Verb == incident.Acknowledge && acknowledgements:
			until = a.at + ackTimeout
		case a.Verb != incident.Snooze:
			continue
		}
		if !ofStorm && level > routing.Warning && !v.hadReached(level, a.at) {
			continue
		}
		for _, later := range answers[i+1:] {
			// One that is taken back or replaced ends when the store surely has that.
			if later.Verb != incident.Acknowledge && later.applied && later.From == "" && a.problem != nil && later.problem != nil {
				until = min(until, v.knowledgeOfAnswer(later, v.problem).stored.count(later.at, maxRollback))
			}
		}
		s = s.or(during(a.at, until))
	}
	return s
}

// hadReached goes by all of the problem's alerts, since an answer anywhere is to the whole incident.
func (v *view) hadReached(level routing.Severity, at moment) bool {
	whole := view{trial: v.trial, problem: v.problem, to: v.to, alerts: v.problem.alerts}
	live := whole.mayBeOpen(level)
	return live.has(at)
}
