package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// What a lane does about things that happened without it: in an outage, at a
// worker that lost its lease, or in writes that the store has lost.

// follow has the lane take up what its desk has learnt. since is when that episode began.
func (l *laneStep) follow(news ticket.News, since time.Time) {
	defer l.repeatUnheard(news)
	s, t := l.s, l.Desk.Current()
	if t == nil {
		return
	}
	told := t.Level()
	if s.env.CutOff {
		told = t.LevelSinceOpened()
	}
	if l.Folded() && told < l.Severity {
		l.Desk.Retire(notification.Escalated, told, s.now)
		return
	}
	if news.Level != 0 {
		if !l.Open() {
			news.Level = told
			l.adopt(told, cmp.Or(since, news.At))
		} else if news.Repeat { // it woke nobody, so a lane that has been lowered must still page for its next rise
			news.Level = min(news.Level, l.Severity)
		}
		if l.Folded() {
			l.leaveStorm(0)
		}
		if news.Level > l.Severity {
			l.log(TimelineEntry{cause: causeAdopted, Severity: news.Level})
		}
		opens := !l.Open() || news.Kind == notification.Open && !l.openingOwed()
		if l.Follow(news.Level, news.At, l.demand()); opens {
			l.OpenedAt, l.Desk.Budget = t.Decided.Time(), ticket.Budget{Since: t.Decided.Time(), Triggers: 1}
		}
		s.peak, l.marks, l.GivenUpAt = max(s.peak, l.Severity), l.marks&^markNews|markChanged, time.Time{}
		l.setResolved(notification.Resolution{})
	}
	l.followSize(news)
}

// followSize has a spread counted from the last page that woke someone.
func (l *laneStep) followSize(news ticket.News) {
	theirs := lane.Size{Members: news.Size.Members, PagedAt: news.Size.PagedAt.Time()}
	woke := news.Kind != 0 || news.OpenedTwice && theirs.PagedAt.Before(l.Size.PagedAt)
	switch {
	case theirs.PagedAt.IsZero():
	case theirs.PagedAt.Equal(l.Size.PagedAt):
		l.Size.Members = max(l.Size.Members, theirs.Members)
	case l.Size.PagedAt.IsZero(), woke && !l.pageOwed():
		l.Size = theirs
	}
}

// repeatUnheard pages anew for a rise that woke nobody, unless another ticket or page has taken its place.
func (l *laneStep) repeatUnheard(news ticket.News) {
	level, t, page := news.Unheard, l.Desk.Current(), l.Desk.Page()
	told := t != nil && t.ID != news.ID && t.Level() >= level || l.Folded() && l.Severity >= level
	owed := page.IsPage() && page.Severity >= level && page.Key != news.ID.Key
	if level == 0 || told || owed || !l.escalationWakes() && l.escalation() != routing.Reopen {
		return
	}
	l.Severity = min(l.Severity, level-1)
	l.carryOut(l.Raise(level, l.demand())...)
}

// fallToTicket lowers the lane to what its destination shows, if the worse page has been
// undone or lost. The lane then escalates as it did before.
func (l *laneStep) fallToTicket() {
	if t := l.Desk.Current(); t != nil && t.Level() < l.Severity && !l.pageOwed() && !l.Folded() && l.GivenUpAt.IsZero() && !l.s.settling() {
		l.Severity, l.Cooldown.Level = t.Level(), t.Level()
	}
}

// adopt prepares a closed lane for a ticket that is open. The store may know nothing else of it.
func (l *laneStep) adopt(level routing.Severity, since time.Time) {
	s := l.s
	labels, _ := s.FirstAlert()
	if s.Storm == nil && s.Since.Before(since) || s.FirstSeen.IsZero() {
		s.beginEpisode(since, labels)
	}
	if want := s.WantOf(l.Destination); want.Level != 0 {
		l.Policy = want.Policy
		return
	}
	for _, failed := range s.lanes { // no route leads here, so it may have been told in another's place
		if failed.traits.Fallback == l.Destination && failed.Open() {
			failed.Fallback, l.standIn = l.Destination, true
		}
	}
	if l.Policy == (routing.Policy{}) {
		l.Policy = routing.DefaultPolicy()
		for _, t := range s.env.Router.RouteVia(routing.Via{}, labels, level) {
			l.Policy = t.Policy
			if t.Destination == l.Destination {
				break
			}
		}
	}
}

// census is how many members fired at some time, in an episode that had begun at another.
type census struct {
	at, since time.Time
	firing    int
}

func (c *census) wire(x *wire.Fields) {
	x.Time(1, &c.at)
	x.Time(2, &c.since)
	wire.Number(x, 3, &c.firing)
}

// await keeps the lanes open if the store lacks members that a census counted.
// They come with another replica's journal, or with their next repeat.
func (s *step) await(c census) {
	if c.at.After(s.awaited.at) && (s.lacks(c) || s.lacks(s.awaited)) {
		s.awaited = c
	}
}

func (inc *Incident) lacks(c census) bool { return inc.Storm == nil && inc.Lacks(c.firing, c.since) }

// lacksMembersUntil is when those members would have expired, or zero if none is lacking.
func (s *step) lacksMembersUntil(p routing.Policy) time.Time {
	if !s.lacks(s.awaited) {
		s.awaited = census{}
		return time.Time{}
	}
	return s.awaited.at.Add(p.StaleAfter)
}

// settleTime is how long the other replicas may take to notice a loss. One replica's
// facts alone may show a problem without its end, or without the page that it had.
const settleTime = 3 * time.Second

func (s *step) settling() bool { return s.now.Before(s.settleAt) }

// awaitReplays does not hold an alert that has just been heard to begin.
func (s *step) awaitReplays() {
	for _, l := range s.lanes {
		if s.settling() && !l.marks.has(markBegan|markForced) {
			l.notBefore = when.Latest(l.notBefore, s.settleAt)
		}
	}
}

// maxMissed bounds a header. Past it the least severe go.
const maxMissed = 8

// missedAlert is one that began without the store hearing of it. until is zero if it fired at the replay.
type missedAlert struct {
	level       routing.Severity
	policy      routing.Policy
	from, until time.Time
}

func (l *laneStep) miss(a missedAlert) {
	l.missed = append(l.missed, a)
	slices.SortStableFunc(l.missed, func(a, b missedAlert) int { return cmp.Or(cmp.Compare(b.level, a.level), b.from.Compare(a.from)) })
	l.missed = l.missed[:min(len(l.missed), maxMissed)]
}

// pageForMissed owes the page that the worst missed alert would have had, even if it has cleared.
func (l *laneStep) pageForMissed() {
	if len(l.missed) == 0 {
		return
	}
	if l.untoldSince = when.Earliest(l.dueAt(l.missed[0]), l.s.now); l.s.settling() {
		return
	}
	missed := slices.DeleteFunc(l.missed, l.needsNoPage)
	if l.missed = nil; len(missed) == 0 {
		return
	}
	worst := missed[0]
	if l.want.Level == 0 {
		l.Policy = worst.policy
	}
	l.log(TimelineEntry{cause: causeMissed, Severity: worst.level})
	if l.Severity < worst.level {
		l.carryOut(l.Raise(worst.level, l.demand())...)
	} else {
		l.announce(notification.Open, "", false)
	}
}

// dueAt is when a missed alert would have been announced.
func (l *laneStep) dueAt(a missedAlert) time.Time {
	announced := when.Latest(l.Desk.AnnouncedFrom(a.level).Time(), time.UnixMilli(0))
	if l.Cooldown.Level >= a.level {
		announced = when.Latest(announced, l.Cooldown.Since)
	}
	return l.HeldUntil(a.from, announced, a.policy)
}

func (l *laneStep) needsNoPage(a missedAlert) bool {
	page := l.Desk.Page()
	told := l.Desk.Showed(a.level, ticket.StampOf(a.from)) || l.Severity >= a.level && (l.Folded() || l.Desk.Current() != nil)
	folded := l.Fold.level >= a.level && !l.Fold.since.Before(a.from)
	owed := page.IsPage() && page.Severity >= a.level || l.want.Active >= a.level
	held := cmp.Or(a.until, l.s.ReportedAt()).Before(l.dueAt(a)) || l.heldByAnswer(a.policy) && a.level <= l.Acknowledged.severity
	return told || folded || owed || held
}
