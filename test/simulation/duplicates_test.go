package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// reasons returns the times at which something happened that justifies one wake:
// an episode began, the severity rose, the problem spread, or someone answered,
// which pages again when it ends.
func (v *view) reasons() (times periods) {
	// A return after this long may find the page closed, by the clocks of two replicas.
	const gap = resolveAfter - 2*maxSkew - 2*time.Second
	surely := map[routing.Severity]seconds{}
	for _, a := range v.alerts {
		fires := a.surelyFires()
		for _, level := range levels {
			if a.level >= level {
				surely[level] = surely[level].or(fires)
			}
		}
	}
	for _, a := range v.alerts {
		for i, h := range a.hearings {
			joins := v.quiet && v.problem.members >= spreadSize && (i == 0 || a.hearings[i-1].firing != h.firing)
			if !h.resolved && (joins || !surely[a.level].touches(h.at-gap, h.at-time.Second)) {
				times = append(times, period{h.at, h.at})
			}
		}
	}
	if v.to.isPager() {
		for _, a := range v.answersTo() {
			times = append(times, period{a.at, a.at + max(a.For, ackTimeout)})
		}
		// An acknowledgement that a poll finds too late to apply pages anew.
		for _, pg := range v.to.pages {
			if v.polled && pg.unpolled.going() && (pg.problem == nil || pg.problem == v.problem) {
				at := pg.unpolled[len(pg.unpolled)-1].from
				times = append(times, period{at, at})
			}
		}
	}
	slices.SortStableFunc(times, func(a, b period) int { return cmp.Compare(a.from, b.from) })
	return times
}

// surelyFires is from a firing that was answered 200 until any resolve is heard.
func (a *alert) surelyFires() seconds {
	var fires periods
	for _, h := range a.hearings {
		if h.resolved || h.accepted {
			fires.set(!h.resolved, h.at)
		}
	}
	return fires.seconds(0)
}

// account is the reasons of one problem that no wake has used. They lapse with their episode.
type account struct {
	*view
	unused periods
}

func (a *account) spend(at moment) bool {
	over := always.minus(a.live[routing.Warning])
	a.unused = slices.DeleteFunc(a.unused, func(reason period) bool { return over.next(reason.to) < at })
	if len(a.unused) == 0 || a.unused[0].from > at {
		return false
	}
	a.unused = a.unused[1:]
	return true
}

// checkDuplicates finds the wakes that no reason is left for. A reason is good for one cause's
// page, one storm and one page of the problem's own, since the problem may outlast the first two.
func (t *trial) checkDuplicates(d *provider, views []*view) {
	type wake struct {
		telling
		page *page
	}
	var wakes []wake
	for _, pg := range d.pages {
		for _, telling := range pg.tellings {
			if telling.wakes {
				wakes = append(wakes, wake{telling, pg})
			}
		}
	}
	slices.SortStableFunc(wakes, func(a, b wake) int { return cmp.Compare(a.at, b.at) })

	own, inStorms, asSymptoms := map[*problem]*account{}, map[*problem]*account{}, map[*problem]*account{}
	for _, v := range views {
		reasons := v.reasons()
		own[v.problem], inStorms[v.problem] = &account{v, reasons}, &account{v, slices.Clone(reasons)}
		asSymptoms[v.problem] = &account{v, slices.Clone(reasons)}
	}
	storms, previous, used := &view{trial: t, to: d}, map[*problem]telling{}, map[use]int{}
	dispersed := slices.DeleteFunc(slices.Clone(d.pages), func(pg *page) bool { return pg.closedAs.Ending != notification.Dispersed })
	for _, w := range wakes {
		v, justified := storms, false
		if p := w.page.problem; p != nil {
			v, justified = own[p].view, own[p].spend(w.at)
			// A page for less may have used the reason, if the worse alert was held or had cleared.
			live := v.live[w.level]
			justified = justified || previous[p].wakes && w.level > previous[p].level && live.has(w.at)
		}
		counted := inStorms
		if w.cause != "" {
			counted = asSymptoms
		}
		for _, p := range w.page.counts {
			justified = counted[p].spend(w.at) || justified
		}
		if !justified && w.page.problem == nil {
			i := slices.IndexFunc(dispersed, func(earlier *page) bool { return earlier.handsOverTo(w.page) })
			if justified = i >= 0; justified {
				dispersed = slices.Delete(dispersed, i, i+1)
			}
		}
		if since := previous[v.problem].at; !justified {
			v.find(duplicate, w.at, v.excuseDuplicate(w.page.fingerprint, period{since, w.at}, used), "%s woke someone, after a wake at %.0f", w.page.key, since.Seconds())
		}
		previous[v.problem] = w.telling
	}
}

// handsOverTo reports whether the survivors of a storm have become a storm of their own.
func (pg *page) handsOverTo(later *page) bool {
	return pg.open[0].from < later.open[0].from && slices.ContainsFunc(later.counts, func(p *problem) bool { return slices.Contains(pg.counts, p) })
}

// checkFolding counts the pages for a zone that fails. Each replica that is cut off counts its own storm.
func (t *trial) checkFolding(d *provider) {
	if len(t.zone) == 0 {
		return
	}
	began := t.zone[0].alerts[0].firings[0].from
	burst, counters, pages := period{began, began + stormWindow - 2*maxSkew}, []*replica{}, 0
	for _, p := range t.zone {
		for _, h := range p.alerts[0].hearings {
			i := slices.Index(t.replicas, h.by)
			switch away := always.minus(t.linked[i]); {
			case h.at > burst.to:
			case away.touches(burst.from-replayWithin, burst.to):
				counters = including(counters, h.by)
			default:
				counters = including(counters, nil)
			}
		}
		if slices.ContainsFunc(d.pages, func(pg *page) bool { return pg.problem == p && pg.open[0].from <= burst.to }) {
			pages++
		}
	}
	// Two more may go out as themselves: one as the destination's first, or alone when the storm had
	// gathered, and one a window after an earlier page.
	if allowed := (stormAfter + 2) * len(counters); pages > allowed {
		v := &view{trial: t, to: d}
		why := v.excuseAmong(burst, writesLost, storeEmptied)
		unsteady := slices.ContainsFunc(counters, func(r *replica) bool {
			return r != nil && r.crashed.seconds(0).or(r.flaky.seconds(0)).or(t.linked[slices.Index(t.replicas, r)]).touches(burst.from, burst.to)
		})
		if why == "" && (unsteady || always.minus(t.whole).touches(burst.from, burst.to) && t.whole.touches(burst.from-time.Second, burst.to)) {
			why = countSplit
		}
		v.find(notFolded, burst.to, why, "%d of %d problems paged by themselves, and %d may", pages, len(t.zone), allowed)
	}
}
