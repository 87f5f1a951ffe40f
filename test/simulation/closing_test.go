package simulation

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// closingClock is when a closing can be expected to go out. Nothing closes without
// the store, and a replica that is away may have the resolve.
func (t *trial) closingClock(d *provider) seconds {
	return t.whole.and(d.working()).minus(t.backlogged.seconds(0))
}

// closeWithin is how long a page may stay open after its last resolve.
func (t *trial) closeWithin() time.Duration {
	wait := resolveAfter
	if t.quiet {
		wait = maxResolveAfter
	}
	if t.whole != always || len(t.store.losses) > 0 {
		wait *= 3 // each outage starts the wait afresh, up to this
	}
	return wait + slack
}

// mayBeOpen is when the problem may fire at a level, with the time that a closing may take.
func (v *view) mayBeOpen(level routing.Severity) (s seconds) {
	var lesser seconds
	for _, a := range v.alerts {
		if a.level >= level {
			s = s.or(a.mayFire())
		} else {
			lesser = lesser.or(a.mayFire())
		}
	}
	if site := v.site; site != nil && s != (seconds{}) && (v.isHeartbeat() || slices.Contains(site.problems, v.problem)) {
		s = s.or(site.missing.mayFire().prolonged(resolveAfter, v.whole))
	}
	clock := v.closingClock(v.to)
	if v.to.name == spare {
		// The fallback is told even of what has cleared, for as long as its pager has not been.
		clock = clock.and(v.destinations[0].working())
	}
	// A page keeps its level until it closes, or until less has fired for as long without a break.
	ended := always.minus(s.or(lesser).prolonged(v.closeWithin(), clock))
	for _, run := range lesser.minus(s).runs() {
		ended = ended.or(during(clock.count(run.from, v.closeWithin()), run.to))
	}
	for _, run := range s.runs() {
		s = s.or(during(run.to, ended.next(run.to)-time.Second))
	}
	return s
}

// checkClosings finds the pages that stay open when their problem is over, or beside a newer one.
func (t *trial) checkClosings(d *provider, views []*view) {
	storms := &view{trial: t, to: d}
	var anyLive seconds
	for _, v := range views {
		anyLive = anyLive.or(v.live[routing.Warning])
	}
	for i, pg := range d.pages {
		// A storm first hears from what is in it, which it asks once a minute.
		v, live := storms, anyLive.prolonged(time.Minute+resolveAfter, t.closingClock(d))
		if pg.problem != nil {
			v = views[slices.Index(t.problems, pg.problem)]
			live = v.live[routing.Warning]
			v.checkHeartbeatHolds(pg)
		}
		if d.name == hook && v.endedByAnother(pg) {
			continue
		}
		open, opened := pg.open.seconds(0), pg.open[0].from
		clock := t.closingClock(d).minus(v.struck(reordered))
		// A page for what is over closes as if that had just cleared.
		overdue := open.minus(live).minus(during(opened, clock.count(opened, t.closeWithin()-slack)))
		for _, newer := range d.pages[i+1:] {
			if pg.problem != nil && newer.fingerprint == pg.fingerprint && newer.forgotten == "" && d.name != hook {
				overdue = overdue.or(open.and(newer.open.seconds(0)))
			}
		}
		if pg.open.going() {
			v.find(leftOpen, min(overdue.next(0), settledAt), v.excuseOpen(pg, leftOpen, period{opened, settledAt}), "%s, opened at %.0f", pg.key, opened.Seconds())
			continue
		}
		for _, run := range overdue.runs() {
			if at := clock.count(run.from, slack); at <= run.to {
				v.find(closedLate, at, v.excuseOpen(pg, closedLate, period{opened, at}), "%s, open from %.0f to %.0f", pg.key, opened.Seconds(), run.to.Seconds())
				break
			}
		}
	}
}

// endedByAnother reports whether a feed has had the last word on a problem under
// another key, or in a storm. Nothing in a feed stays open by itself.
func (v *view) endedByAnother(pg *page) bool {
	return pg.problem != nil && slices.ContainsFunc(v.to.pages, func(other *page) bool {
		return other != pg && (other.problem == pg.problem && other.key != pg.key || slices.Contains(other.counts, pg.problem)) &&
			other.open[0].to > pg.open[0].from
	})
}

// checkHeartbeatHolds finds a page that was resolved although its Prometheus is dead.
// That is knowable only once the store has the beat's resolve, or could have it back.
func (v *view) checkHeartbeatHolds(pg *page) {
	s := v.site
	if s == nil || !slices.Contains(s.problems, v.problem) || pg.open.going() || pg.closedAs.Ending != notification.Resolved {
		return
	}
	closed, decided := pg.open[len(pg.open)-1].to, pg.closedAs.At.Sub(epoch)
	covered, _ := v.cover(v.to, routing.Critical)
	if closed < s.dead.from || closed > s.dead.to || covered.has(closed+time.Second) || v.struck(recordDamaged, reordered, sentStale).touches(0, closed) {
		return
	}
	for _, f := range s.missing.firings {
		unknown := always.minus(v.knowledgeOf(f).stored)
		if decided+maxSkew < f.to && !unknown.touches(decided-maxSkew-replayWithin, decided+maxSkew) {
			v.find(closedUnheard, closed, "", "the beat's resolve was accepted at %.0f", f.acceptedAt().Seconds())
		}
	}
}
