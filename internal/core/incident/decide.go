package incident

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// editDelayPerMember lets many changes gather into one edit.
const editDelayPerMember = time.Millisecond

// laneStep is one lane during a step.
type laneStep struct {
	*Lane
	s *step
	// traits are zero if the destination has been removed.
	traits Destination

	marks marks
	want  policy.Want
	// notBefore and since are as in lane.Demand.
	notBefore, since time.Time
	// untoldSince is set if a page of this step has waited in a journal.
	untoldSince time.Time
	asked       lane.Demand
	// inherited is zero unless this step brings the lane a key that it does not know.
	inherited Inheritance

	// These tell which facts are new.
	ticketsBefore []ticket.Ticket
	answerBefore  Acknowledged
}

// marks are what has happened to a lane so far in a step.
type marks uint16

const (
	markHeard    marks = 1 << iota // a firing alert was routed to it
	markBegan                      // ...with a start that was not known
	markChanged                    // its message would change
	markNews                       // a new member, or a later start
	markCounted                    // news_after has judged that news
	markOutgrown                   // an escalation took its members elsewhere: if unwanted, it closes at once
	markForced                     // someone asked for it, so nothing holds it
	markUrgent                     // it has outgrown an acknowledgement, so neither cooldown nor wait holds it
	markOpened
	markEscalated
	markReminded
	markClosed
)

func (m marks) has(oneOf marks) bool { return m&oneOf != 0 }

func (s *step) enter(stored *Lane) *laneStep {
	l := &laneStep{Lane: stored, s: s, ticketsBefore: stored.Desk.Tickets, answerBefore: stored.Acknowledged}
	var known bool
	if l.traits, known = s.env.Destinations[l.Destination]; known {
		l.Desk.Style = ticket.Style{Keyed: l.traits.Keyed, Edits: l.traits.Edits, Unordered: l.traits.Unordered}
	}
	if s.env.CutOff && l.Desk.CutOffAt == 0 {
		l.Desk.CutOff(s.now)
	}
	s.lanes = append(s.lanes, l)
	return l
}

// lane returns the lane to a destination, or nil.
func (s *step) lane(destination string) *laneStep {
	for _, l := range s.lanes {
		if l.Destination == destination {
			return l
		}
	}
	return nil
}

// laneFor adds the lane if need be.
func (s *step) laneFor(destination string) *laneStep {
	if l := s.lane(destination); l != nil {
		return l
	}
	s.Lanes = append(s.Lanes, &Lane{Destination: destination})
	return s.enter(s.Lanes[len(s.Lanes)-1])
}

// adjustments change what the members want of the lanes, in this order, before
// each lane decides. Whatever keeps a lane from opening, or opens one that no
// member is routed to, belongs here.
var adjustments = [...]func(*step){
	(*step).tendStorm,     // a storm waits while it gathers
	(*step).divert,        // the audit moves a flagged incident to other destinations
	(*step).hurryHeirs,    // nothing holds an opening that Alertmanager has sent already
	(*step).wait,          // wait, an acknowledgement or a snooze holds a lane
	(*step).awaitReplays,  // what only a replay has brought waits for the other replicas' replays
	(*step).wantFallbacks, // a fallback stays wanted as long as the failed lane does
}

func (s *step) decideLanes() {
	s.startFallbacks()
	for _, l := range s.lanes {
		l.reviewAcknowledgement()
		l.want = s.WantOf(l.Destination)
		l.finishRecovery()
	}
	for _, adjust := range adjustments {
		adjust(s)
	}
	for _, l := range s.lanes {
		l.followMove()
		l.inherit()
		l.fallToTicket()
		l.doubtIfUnseenEnd()
		l.pageForMissed()
		l.carryOut(l.Decide(l.demand())...)
		l.watchHeartbeat()
		l.forgetAcknowledgement()
	}
	s.showUnanswered()
	for _, l := range s.lanes {
		l.followRemote()
	}
	for _, l := range s.lanes {
		l.followAnswer()
		l.remind()
		l.settle()
	}
}

// demand is what is asked of the lane at this point of the step.
func (l *laneStep) demand() *lane.Demand {
	s, d := l.s, &l.asked
	*d = lane.Demand{
		Want: l.want, Now: s.now, Since: l.since, NotBefore: l.notBefore, Urgent: l.marks.has(markForced | markUrgent),
		Reopens: l.escalation() == routing.Reopen,
		Heard:   l.marks.has(markHeard), Restarted: l.marks.has(markNews) && !l.marks.has(markCounted), Sequence: s.Sequence(),
		Ending:  s.ending,
		Caution: lane.Caution{CutOff: s.env.CutOff, UnsureUntil: wire.Rounded(s.env.UnsureUntil), LacksMembersUntil: s.lacksMembersUntil(l.Policy)},
	}
	silent, backAt := s.silentSource()
	d.Caution.Silent, d.Caution.BackAt = silent != "", backAt
	if s.Storm != nil { // its lane has no resolve_after, but a journal may still bring more of its incidents
		d.Caution.ResolveAfter = s.Storm.policy.ResolveAfter
	}
	if l.marks.has(markOutgrown) {
		d.Moved = notification.Escalated
	} else if l.leftByDiversion() {
		d.Moved = notification.Moved
	}
	if l.Desk.Owed.IsPage() {
		d.Page = lane.Waiting
	} else if l.pageOwed() {
		d.Page = lane.UnderWay
	}
	return d
}

func (l *laneStep) escalation() routing.Escalation {
	if l.want.Level != 0 {
		return cmp.Or(l.traits.Escalation, l.want.Policy.Escalation)
	}
	return cmp.Or(l.traits.Escalation, l.Policy.Escalation)
}

// settle brings the desk and the lane's storms up to date with what has been decided.
func (l *laneStep) settle() {
	s, d := l.s, &l.Desk
	d.Want = ticket.Want{Level: l.Severity, Since: s.Since}
	if l.Open() && !l.Folded() && l.marks.has(markChanged) {
		d.Reword(s.now, max(time.Duration(l.want.Members)*editDelayPerMember, s.settleAt.Sub(s.now)))
	}
	if t := d.Current(); t != nil && !l.pageOwed() {
		d.Note(ticket.Ticket{ID: t.ID, Size: ticket.Size{PagedAt: ticket.StampOf(l.Size.PagedAt), Members: l.Size.Members}})
	}
	d.Tend(s.now, s.settling())
	l.trackFold()
}

// wakeAt is when the lane must decide again if no event comes, or zero.
func (l *laneStep) wakeAt() time.Time {
	l.marks = 0
	return when.Earliest(l.WakeAt(l.demand()), l.answerEndsAt(), l.reminderAt(), l.repageAt(), l.Desk.EchoAt(),
		l.fallbackCheckAt(), l.abandonAt(), l.foldTimer(), l.noticeCheckAt(), l.address.settledAt)
}
