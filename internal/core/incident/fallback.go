package incident

import (
	"cmp"
	"fmt"
	"time"

	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// minFallbackRecheck bounds how often a lane that merely waits is looked at.
const minFallbackRecheck = time.Second

// mayFallBack is false for a lane that is itself only a fallback: fallbacks do not chain.
func (l *laneStep) mayFallBack() bool { return l.traits.Fallback != "" && !l.standIn }

// stuck returns the undelivered announcement, if a fallback has yet to be told of it.
func (l *laneStep) stuck() (page ticket.Page, found bool) {
	if l.Fallback != "" || !l.mayFallBack() {
		return page, false
	}
	page = l.Desk.Page()
	return page, page.Kind != 0 && !page.FellBack
}

// fallbackAt is when a stuck page has waited long enough on a failing
// destination. It is zero if the page only waits for its turn.
func (l *laneStep) fallbackAt(stuck *ticket.Page) time.Time {
	failing := when.Earliest(l.Desk.Trouble.Since, l.traits.FailingSince)
	if failing.IsZero() {
		return time.Time{}
	}
	if stuck.Replayed {
		failing = stuck.UntoldSince
	}
	return when.Latest(failing, stuck.UntoldSince).Add(l.traits.FallbackAfter).Truncate(time.Millisecond)
}

func (l *laneStep) fallbackCheckAt() time.Time {
	stuck, found := l.stuck()
	if !found {
		return time.Time{}
	}
	return cmp.Or(l.fallbackAt(&stuck), when.NextPeriod(stuck.UntoldSince, max(l.traits.FallbackAfter, minFallbackRecheck), l.s.now))
}

func (s *step) startFallbacks() {
	for _, l := range s.lanes {
		if stuck, found := l.stuck(); found && s.due(l.fallbackAt(&stuck)) {
			l.fallBack(stuck.Severity)
		}
	}
}

// fallBack tells a destination's fallback at once, even if the problem has
// cleared meanwhile: nobody has heard of it yet.
func (l *laneStep) fallBack(level routing.Severity) {
	standIn := l.s.laneFor(l.traits.Fallback)
	l.Desk.SetFellBack(true)
	if level = max(level, l.Desk.Page().Severity); l.Open() {
		l.Fallback = standIn.Destination
	}
	cause, note := l.whyFallingBack()
	l.log(TimelineEntry{cause: cause, Detail: standIn.Destination})
	if standIn.Open() {
		standIn.notice(standIn.Severity, note)
		return
	}
	standIn.Policy, standIn.standIn = l.Policy, true
	standIn.carryOut(standIn.Raise(level, standIn.demand())...)
	standIn.Desk.Owed.Note = note
}

func (l *Lane) whyFallingBack() (why cause, note string) {
	switch problem := l.Desk.Trouble.Error; {
	case l.Remote.Grouped:
		return causeFellBackUnconfirmed, fmt.Sprintf("%s opened no incident for this. It added it to one that was already acknowledged, so nobody was paged.", l.Destination)
	case l.Remote.Unconfirmed:
		return causeFellBackUnconfirmed, fmt.Sprintf("%s accepted this, but opened no incident for it, so probably nobody was paged.", l.Destination)
	case problem != "":
		return causeFellBack, fmt.Sprintf("This could not be delivered to %s (%s).", l.Destination, problem)
	}
	return causeFellBack, fmt.Sprintf("This could not be delivered to %s.", l.Destination)
}

// wantFallbacks makes each fallback wanted for as long as the lane that it
// stands in for is.
func (s *step) wantFallbacks() {
	for _, l := range s.lanes {
		l.standIn = l.standIn && l.want.Level == 0
	}
	for _, failed := range s.lanes {
		if failed.Fallback == "" || failed.standIn || failed.want.Level == 0 {
			continue
		}
		if l := s.lane(failed.Fallback); l != nil {
			l.standIn = l.standIn || l.want.Level == 0
			l.want.Add(min(failed.want.Level, max(failed.Severity, failed.want.Active)), failed.want.Active == 0, failed.want.Policy)
			l.notBefore = time.Time{} // nothing holds a fallback back
			l.marks |= failed.marks & (markHeard | markBegan | markChanged | markNews)
		}
	}
}
