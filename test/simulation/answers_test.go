package simulation

import (
	"slices"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/routing"
)

// answersTo lists the answers that may apply. One to a storm may reach any problem, and one pager never answers for another.
func (v *view) answersTo() []*answer {
	return slices.DeleteFunc(slices.Clone(v.answers), func(a *answer) bool {
		atOtherPager := a.From != "" && a.From != bot && a.From != v.to.name && v.to.isPager()
		return atOtherPager || a.problem != nil && a.problem != v.problem
	})
}

// checkAcknowledgements finds a page that alertgate acknowledged, though nobody had seen one of its
// alerts at that severity: at this pager, in the chat or on the page.
func (v *view) checkAcknowledgements() {
	for _, pg := range v.to.pages {
		if pg.problem != v.problem || pg.silenced == nil {
			continue
		}
		live := v.live[pg.tellings[0].level]
		if !live.has(pg.silenced.sentAt) { // the page has been lowered
			live = v.live[routing.Warning]
		}
		over := always.minus(live)
		if !slices.ContainsFunc(v.answersTo(), func(a *answer) bool {
			saw := a.at <= pg.silenced.sentAt && (live.has(a.at) || a.at >= pg.open[0].from) // a page may be of what is over
			// An acknowledgement ends with its page.
			return saw && (a.Verb == incident.Snooze || a.Verb == incident.Acknowledge && over.next(a.at) >= pg.open[0].from)
		}) && !v.struck(reordered, sentStale).touches(pg.open[0].from, pg.silenced.sentAt+maxLag) {
			v.find(answeredBlind, pg.silenced.sentAt, "", "%s, opened at %.0f", pg.key, pg.open[0].from.Seconds())
		}
	}
}
