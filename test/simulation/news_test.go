package simulation

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/routing"
)

// checkNews is for a problem that grows while people have a page about it: a
// spread must wake them again, and a member that lasts must be named.
func (v *view) checkNews() {
	if !v.quiet || v.problem.members < 2 {
		return
	}
	var own []*page
	for _, pg := range v.to.pages {
		if pg.problem == v.problem {
			own = append(own, pg)
		} else if slices.Contains(pg.counts, v.problem) {
			return // a storm lists problems, not members
		}
	}
	clock := v.whole.and(v.to.working()).minus(v.heldBack(routing.Warning))
	for _, a := range v.alerts {
		for _, f := range a.firings {
			at := clock.count(f.acceptedAt(), namedWithin)
			// Without a page of its own, the problem is checkSilence's.
			joined := slices.ContainsFunc(own, func(pg *page) bool { return pg.open.has(f.from) && pg.open.has(at) })
			if at < f.to && joined && !slices.ContainsFunc(own, func(pg *page) bool {
				return slices.ContainsFunc(pg.named, func(n naming) bool { return n.instance == a.labels["instance"] && n.at <= at })
			}) {
				v.find(unnamed, at, v.excuseAmong(period{0, at}, storeFaults...), "%s, firing since %.0f", a.labels["instance"], f.from.Seconds())
			}
		}
	}
	v.checkSpread(own)
}

func (v *view) checkSpread(own []*page) {
	spreadAt, heardAt := v.problem.spreadAt, moment(0)
	if spreadAt == 0 || len(v.alerts) == 0 || len(own) == 0 {
		return
	}
	for _, a := range v.alerts {
		heardAt = max(heardAt, a.firings[0].acceptedAt())
	}
	at := v.whole.and(v.to.working()).count(heardAt, stormWindow+foldPatience+slack)
	// The size at the last page includes what joins within settle of it.
	woken := slices.ContainsFunc(own, func(pg *page) bool {
		return slices.ContainsFunc(pg.tellings, func(t telling) bool {
			return t.wakes && t.at > spreadAt-spreadSettle-2*maxSkew-time.Second && t.at <= at
		})
	})
	if !woken && own[0].open[0].from < spreadAt && at < v.alerts[0].firings[0].to && !v.stormIsOpen(spreadAt, at) {
		v.find(spreadHidden, at, v.excuseAmong(period{own[0].open[0].from, at}, storeFaults...), "it spread at %.0f", spreadAt.Seconds())
	}
}

func (v *view) stormIsOpen(from, to moment) bool {
	return slices.ContainsFunc(v.to.pages, func(pg *page) bool { return pg.problem == nil && pg.open.seconds(0).touches(from, to) })
}
