package incident

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// carryOut turns a lane's decisions into pages, closings and lines of the timeline.
func (l *laneStep) carryOut(decisions ...lane.Decision) {
	for _, d := range decisions {
		page := ticket.Request{Severity: d.Level, Previous: d.Previous, NewsSince: d.NewsSince, SpreadFrom: d.SpreadFrom}
		switch d.Kind {
		case lane.Opens:
			page.Kind, page.HeldFor = notification.Open, d.Duration
			l.opened(page, d)
			l.s.countOpening(l)
		case lane.Escalates:
			page.Kind, page.HeldFor = notification.Escalate, d.Duration
			l.marks |= markEscalated | markChanged
			l.owe(page, l.escalationWakes())
			l.log(TimelineEntry{cause: causeEscalated, Severity: d.Level})
		case lane.Spreads:
			page.Kind = notification.Escalate
			l.marks |= markEscalated | markChanged
			l.endAcknowledgement(causeAcknowledgementOutgrown)
			l.log(TimelineEntry{cause: causeSpread, Detail: fmt.Sprintf("%d to %d", d.SpreadFrom, l.want.ActiveMembers)})
			l.owe(page, true)
		case lane.Reminds, lane.RemindsOfRestart, lane.RemindsOfMembers:
			page.Kind = notification.Remind
			l.marks |= markReminded
			l.owe(page, false)
			l.log(TimelineEntry{cause: causeOf[d.Kind], Severity: d.Level})
		case lane.Closes:
			l.closed(d)
		case lane.Waits, lane.Holds:
			l.held(d)
		case lane.Lowers:
			l.marks |= markChanged
			if !l.Acknowledged.Snoozed { // a rise after this is a new one, which nobody has seen
				l.Acknowledged.severity = min(l.Acknowledged.severity, d.Level)
			}
			l.log(TimelineEntry{cause: causeLowered, Severity: d.Level})
		case lane.HoldLapses, lane.Returns:
			l.log(TimelineEntry{cause: causeOf[d.Kind]})
			l.s.countSaved(l)
		case lane.Recovers:
			l.log(TimelineEntry{cause: causeRecovering, Until: d.Until})
		case lane.Flaps, lane.Dips:
			l.log(TimelineEntry{cause: causeOf[d.Kind], Detail: model.Duration(d.Duration.Round(time.Second)).String()})
		}
	}
}

var causeOf = map[lane.Kind]cause{
	lane.Reminds: causeReminded, lane.RemindsOfRestart: causeRemindedOfNews, lane.RemindsOfMembers: causeNamedNews,
	lane.Waits: causeWaiting, lane.Holds: causeHeld, lane.HoldLapses: causeHoldLapsed, lane.Returns: causeReturned,
	lane.Flaps: causeFlapping, lane.Dips: causeSeverityFlapping,
}

func (l *laneStep) log(e TimelineEntry) {
	e.Destination = l.Destination
	l.s.log(e)
}

// escalationWakes is also true under "update" if the ticket is or may be acknowledged, since a pager then wakes nobody for an update.
func (l *laneStep) escalationWakes() bool {
	return l.escalation() == routing.Wake || l.Desk.Answered() || l.acknowledgedRemotely() || l.Desk.Key.Inherited()
}

func (l *laneStep) opened(page ticket.Request, d lane.Decision) {
	cause, mark := causeOpened, markOpened
	switch {
	case page.Previous != 0:
		cause, mark = causeReopened, markEscalated
	case l.s.Storm != nil:
		cause = causeOpenedGathered
	case !d.WasHeld, !d.Until.IsZero() && d.Until.Equal(l.s.settleBefore): // settling is no hold
	case l.s.due(d.Until):
		if cause = causeOpenedAfterHold; d.Until.Before(l.s.env.UnsureUntil) { // it fell due without the store, and may have been tried
			l.untoldSince = when.Earliest(l.untoldSince, d.Until)
		}
	default:
		cause = causeOpenedHoldLifted
	}
	l.marks |= mark
	if l.owe(page, false); !l.Desk.Key.Inherited() {
		l.log(TimelineEntry{cause: cause, Severity: page.Severity})
	}
}

func (l *laneStep) held(d lane.Decision) {
	if d.Kind == lane.Waits && (l.s.Storm != nil || d.Until.Equal(l.s.settleAt)) {
		return // neither gathering nor settling is a hold
	}
	if d.Fresh {
		l.s.out.Held = append(l.s.out.Held, l.Destination)
	}
	l.log(TimelineEntry{cause: causeOf[d.Kind], Severity: d.Level, Until: d.Until})
}

func (l *laneStep) closed(d lane.Decision) {
	s, reopens := l.s, l.Open()
	if d.Ending == notification.Expired && s.episodes.latest.Ending != 0 { // without a heartbeat, it may only have seemed to clear
		s.episodes.latest.Ending = d.Ending
	}
	l.Desk.End(d.Ending, d.Level, s.now)
	switch ended := l.Desk.Ended; {
	case !l.Folded():
		l.queued(ticket.Request{Kind: notification.Close, Key: l.Desk.Key, Stamp: ended.Stamp, At: s.now, Severity: d.Level, Ending: d.Ending, Since: s.Since})
	case reopens:
		l.leaveStorm(0)
	default:
		l.leaveStorm(d.Ending)
	}
	l.log(TimelineEntry{cause: causeClosed, Detail: d.Ending.String()})
	if !l.GivenUpAt.IsZero() && !l.Undelivered() { // its opening was never posted, so no closing will follow
		l.GivenUpAt = time.Time{}
		l.forgetMendedLosses(jobFor(l.Destination, ticket.Request{Kind: notification.Close, Key: l.Desk.Key}))
	}
	l.marks |= markClosed
	if l.doubtAt = (time.Time{}); !reopens {
		l.Fallback = ""
	}
}

// announce tells an open lane's destination again, for a reason that the lane itself does not know of.
func (l *laneStep) announce(kind notification.Kind, note string, wakes bool) {
	l.owe(ticket.Request{Kind: kind, Severity: l.Severity, Note: note, NewsSince: l.Remind(l.demand())}, wakes)
}

// owe has the desk owe an announcement. It becomes an opening if the lane has no ticket
// that will do: to wake someone at a pager, for one, takes a new incident under another key.
func (l *laneStep) owe(r ticket.Request, wakes bool) {
	s, d := l.s, &l.Desk
	d.Want.Since = s.Since
	if l.Folded() && !l.Fold.stormSent { // nobody has had the page that the storm took
		r.Severity = max(r.Severity, l.Fold.level)
	}
	page := ticket.Page{Request: r, UntoldSince: l.untoldSince, Replayed: !l.untoldSince.IsZero(), FellBack: l.Fallback != ""}
	if l.escalation() == routing.Reopen {
		page.Key, page.ClosesFirst = ticket.Key{Level: r.Severity}, r.Kind == notification.Open
	}
	suspect := d.Find(ticket.ID{Key: page.Key})
	switch {
	case l.traits.Keyed && (wakes && !l.Folded() || l.Folded() && suspect.MaybeOpen()):
		page.Kind, page.Key, page.ClosesFirst = notification.Open, d.FreshKey(r.Severity), false
		d.Retire(notification.Escalated, r.Severity, s.now)
	case l.Folded(), !l.traits.Keyed && l.needsOwnMessage(r.Kind):
		page.Kind = notification.Open
	case r.Kind == notification.Open && r.Previous == 0 && r.Severity <= l.inherited.Level:
		page.Key = l.takeOver(page.Key, r.Severity)
	}
	if !l.traits.Keyed && !l.Acknowledged.Active() {
		d.Unanswer(s.now)
	}
	if l.Folded() {
		l.leaveStorm(0)
	}
	if page.Kind == notification.Open {
		l.OpenedAt, l.knownOpenAt, d.Budget = s.now, time.Time{}, ticket.Budget{Since: s.now}
	}
	if page.Kind == notification.Open || !l.traits.Edits { // a reply does not reopen a message
		l.doubtAt = time.Time{}
	}
	l.setResolved(notification.Resolution{})
	l.offer(page)
}

// queued reports a notification in the step's Outcome.
func (l *laneStep) queued(r ticket.Request) {
	if r.Kind != notification.Close || !l.traits.OmitsClosings {
		l.s.out.Queued = append(l.s.out.Queued, Queued{l.Destination, r})
	}
}

func (l *laneStep) notice(level routing.Severity, note string) {
	l.Desk.Want.Since = l.s.Since
	l.queued(l.Desk.Notify(level, note, l.s.now))
}
