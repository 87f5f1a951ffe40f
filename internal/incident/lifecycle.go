package incident

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// adjustments change what the members want of the lanes, in this order, before
// each lane decides. Whatever keeps a lane from opening, or opens one that no
// member is routed to, belongs here.
var adjustments = [...]func(*step){
	(*step).tendStorm,     // a storm waits while it gathers
	(*step).divert,        // the audit moves a flagged incident to other destinations
	(*step).wait,          // wait, an acknowledgement or a snooze holds a lane
	(*step).wantFallbacks, // a fallback stays wanted as long as the failed lane does
}

func (s *step) decideLanes() {
	s.reviewAcknowledgement()
	s.startFallbacks()
	for i := range s.Lanes {
		s.Lanes[i].wanted = s.wantedOf(s.Lanes[i].Destination)
	}
	for _, adjust := range adjustments {
		adjust(s)
	}
	for i := range s.Lanes {
		s.decide(&s.Lanes[i])
	}
	// After all have decided, since one lane's spread ends the acknowledgement of all.
	s.forgetAcknowledgement()
	for i := range s.Lanes {
		s.followRemote(&s.Lanes[i])
	}
	for i := range s.Lanes {
		s.followUp(&s.Lanes[i])
	}
}

// decide compares what is wanted of a lane with what its destination knows, and
// queues the notifications that make up the difference.
func (s *step) decide(l *Lane) {
	if l.wanted.level != 0 {
		l.Policy = l.wanted.policy
	}
	s.followMove(l)
	s.trackNews(l)
	s.watchFlapping(l)
	s.reassertIfInDoubt(l)

	if l.wanted.active > l.Severity {
		s.raise(l)
	} else {
		s.letHoldLapse(l)
	}
	if l.Open() {
		s.lowerOrClose(l)
	}
	s.watchSpread(l)
}

// followUp queues what a lane needs short of opening, escalating or closing.
func (s *step) followUp(l *Lane) {
	s.showAcknowledgement(l)
	if s.reminderDue(l) {
		s.remind(l)
	}
	if l.Open() && !l.assumed && !l.Folded() && l.marks.has(markChanged) {
		s.refresh(l)
	}
	s.resendForOrder(l)
	s.noteDeferral(l)
	s.trackFold(l)
	s.offerToFold(l)
}

// raise opens or escalates a lane, unless the cooldown holds that back.
func (s *step) raise(l *Lane) {
	level := l.wanted.active
	if s.now.Before(l.wanted.notBefore) {
		s.holdUntil(l, level, l.wanted.notBefore)
		return
	}
	if l.Cooldown.holdsBack(level, s.now) && !l.marks.has(markForced|markUrgent) && s.hold(l, level) {
		return
	}

	previous := l.Severity
	switch {
	case previous == 0:
		s.open(l, level, 0)
	case s.escalation(l.Destination, l.Policy) == routing.Reopen:
		s.close(l, notification.Escalated)
		s.open(l, level, previous)
	default:
		l.Severity = level
		l.marks |= markEscalated | markChanged
		s.escalate(l, previous)
		s.log(TimelineEntry{cause: causeEscalated, Destination: l.Destination, Severity: level})
	}
	l.Hold.forget()
}

// escalate pages anew unless the route asks for an update. It also does where the
// lane shows as acknowledged, since a pager then wakes nobody for an update.
func (s *step) escalate(l *Lane, previous routing.Severity) {
	item := Item{Kind: notification.Escalate, Previous: previous}
	if s.escalation(l.Destination, l.Policy) == routing.Wake || !l.shown.at.IsZero() || l.acknowledgedRemotely() {
		s.pageAnew(l, item)
	} else {
		s.notify(l, item)
	}
}

// holdUntil holds a lane for an adjustment, or for its cooldown if that is longer.
func (s *step) holdUntil(l *Lane, level routing.Severity, until time.Time) {
	since := cmp.Or(l.Hold.since, s.now)
	if l.Cooldown.holdsBack(level, s.now) && s.Storm == nil {
		until = latest(until, earliest(l.Cooldown.Until, since.Add(l.Policy.MaxHold)))
	}
	if s.Storm == nil && l.Hold.Until.IsZero() {
		s.out.Held = append(s.out.Held, l.Destination)
	}
	if s.Storm == nil && (!l.Hold.Running() || !until.Equal(l.Hold.Until)) {
		s.log(TimelineEntry{cause: causeWaiting, Destination: l.Destination, Severity: level, Until: until})
	}
	l.Hold = Hold{Until: until, since: since}
}

// hold starts or continues a wait for the end of the cooldown, or for max_hold if
// that is sooner. It reports false once the wait is over.
func (s *step) hold(l *Lane, level routing.Severity) bool {
	h, fresh := &l.Hold, l.Hold.Until.IsZero()
	if fresh {
		h.since, h.Until = s.now, l.Cooldown.Until
	}
	// A member with a shorter max_hold may have joined since.
	if h.Until = earliest(h.Until, h.since.Add(l.Policy.MaxHold)); s.due(h.Until) {
		return false
	}
	if fresh {
		s.out.Held = append(s.out.Held, l.Destination)
	}
	if fresh || !h.lapsedAt.IsZero() {
		s.log(TimelineEntry{cause: causeHeld, Destination: l.Destination, Severity: level, Until: h.Until})
	}
	h.lapsedAt = time.Time{}
	return true
}

// letHoldLapse stops a hold that is no longer wanted, and forgets it after resolve_after.
func (s *step) letHoldLapse(l *Lane) {
	if l.Hold.Running() {
		l.Hold.lapsedAt = s.now
		s.log(TimelineEntry{cause: causeHoldLapsed, Destination: l.Destination})
		s.countSaved(l)
	}
	if s.due(s.confirmedAt(l, l.Hold.lapsedAt)) {
		l.Hold.forget()
	}
}

func (s *step) open(l *Lane, level, previous routing.Severity) {
	l.key = 0
	if s.escalation(l.Destination, l.Policy) == routing.Reopen {
		l.key = keyForm(level)
	}
	l.Severity, l.OpenedAt, l.reminder.triggers, l.news = level, s.now, 0, news{}

	cause, mark := causeOpened, markOpened
	if previous != 0 {
		cause, mark = causeReopened, markEscalated
	} else if !l.Hold.since.IsZero() {
		cause = causeOpenedAfterHold
	}
	l.marks |= mark
	s.notify(l, Item{Kind: notification.Open, Previous: previous})
	s.log(TimelineEntry{cause: cause, Destination: l.Destination, Severity: level})
}

// notify queues an opening, an escalation or a reminder, each of which starts
// the cooldown afresh. A folded lane leaves its storm, and makes it an opening.
func (s *step) notify(l *Lane, item Item) {
	if l.Folded() {
		l.Fold.leave(l.Fold.Storm, 0, s.now)
		item.Kind, l.OpenedAt, l.reminder.triggers = notification.Open, s.now, 0
	}
	if item.Kind != notification.Remind || !s.Acknowledged.Active() && !s.env.Destinations[l.Destination].Keyed {
		l.shown = shown{}
	}
	s.setResolved(l, notification.Resolution{})
	item.newsSince = l.Cooldown.Since
	l.startCooldown(s.now)
	s.forgetNews(l)
	l.assumed, l.reminder.reassertAt = false, time.Time{}
	l.reminder.triggers++
	s.enqueue(l, item)
}

// lowerOrClose acts on an open lane once less has been wanted of it for resolve_after.
func (s *step) lowerOrClose(l *Lane) {
	level := l.wanted.level
	if level >= l.Severity {
		l.Recovery.lowSince = time.Time{}
	} else if l.Recovery.lowSince.IsZero() {
		l.Recovery.lowSince = s.now
	}

	if level != 0 {
		if !l.Recovery.ClearSince.IsZero() {
			l.Recovery.ClearSince, l.Recovery.WaitsFor = time.Time{}, ""
			s.log(TimelineEntry{cause: causeReturned, Destination: l.Destination})
			s.countSaved(l)
		}
		if s.due(s.confirmedAt(l, l.Recovery.lowSince)) {
			s.lower(l, level)
		}
		return
	}

	if l.marks.has(markOutgrown) && !s.env.OnJournal {
		s.close(l, notification.Escalated)
		return
	}
	if s.leftByDiversion(l) && !s.env.OnJournal {
		s.close(l, notification.Moved)
		return
	}
	if l.Recovery.ClearSince.IsZero() {
		l.Recovery.ClearSince, l.Recovery.ending = s.now, s.ending
		s.log(TimelineEntry{cause: causeRecovering, Destination: l.Destination, Until: s.now.Add(l.CloseAfter())})
	}
	s.watchHeartbeat(l)
	if s.due(s.confirmedAt(l, l.Recovery.ClearSince)) {
		if l.Recovery.WaitsFor != "" {
			l.Recovery.ending = notification.Expired
		}
		s.close(l, l.Recovery.ending)
	}
}

func (s *step) lower(l *Lane, level routing.Severity) {
	l.Severity, l.Recovery.lowSince = level, time.Time{}
	l.marks |= markChanged
	s.log(TimelineEntry{cause: causeLowered, Destination: l.Destination, Severity: level})
}

func (s *step) close(l *Lane, ending notification.Ending) {
	switch reopens := ending == notification.Escalated && l.wanted.level != 0; {
	case !l.Folded():
		s.enqueue(l, Item{Kind: notification.Close, Ending: ending})
	case reopens:
		l.Fold.leave(l.Fold.Storm, 0, s.now)
	default:
		l.Fold.leave(l.Fold.Storm, ending, s.now)
	}
	s.log(TimelineEntry{cause: causeClosed, Destination: l.Destination, Detail: ending.String()})
	l.marks |= markClosed
	l.Severity, l.ClosedAt, l.assumed = 0, s.now, false
	l.Recovery.ClearSince, l.Recovery.lowSince, l.Recovery.WaitsFor = time.Time{}, time.Time{}, ""
	l.reminder.news, l.reminder.reassertAt = false, time.Time{}
	// A lane that closes only to reopen at a higher severity keeps its fallback.
	if l.wanted.level == 0 || ending != notification.Escalated {
		l.Fallback = ""
	}
}

func (s *step) escalation(destination string, policy routing.Policy) routing.Escalation {
	return cmp.Or(s.env.Destinations[destination].Escalation, policy.Escalation)
}

// nextTimer is when the lane must decide again if no event comes, or zero.
func (s *step) nextTimer(l *Lane) time.Time {
	next := s.confirmedAt(l, l.improvedSince())
	if l.Hold.Running() {
		next = earliest(next, l.Hold.Until)
	}
	for _, t := range [...]time.Time{s.reminderAt(l), s.repageAt(l), l.sent.nextResend(), s.fallbackCheckAt(l), s.abandonAt(l), s.foldTimer(l), s.queuedNoticeCheckAt(l), l.address.settledAt} {
		next = earliest(next, t)
	}
	return next
}

// An improvement (a lane unwanted, wanted less, or no longer holding) is believed
// once it has lasted for resolve_after. An outage starts that wait afresh, since
// another replica's journal may hold a newer report.

const (
	// maxDeferrals caps the delay from outages, in multiples of resolve_after, so that
	// one replica with a bad link cannot keep everything open.
	maxDeferrals = 2
	// minDeferral gives journals time to be adopted where resolve_after is zero.
	minDeferral = time.Second
)

// improvedSince is when the oldest improvement that has yet to be believed began, or zero.
func (l *Lane) improvedSince() time.Time {
	if l.wanted.level == 0 {
		return earliest(l.Hold.lapsedAt, l.Recovery.ClearSince)
	}
	return earliest(l.Hold.lapsedAt, l.Recovery.lowSince)
}

// patience is how long an improvement must last.
func (l *Lane) patience() time.Duration {
	if l.wanted.level == 0 {
		return l.CloseAfter()
	}
	return l.dips.calmNeeded(l.Policy)
}

// confirmedAt is the earliest that an improvement which began at since is
// believed, or zero if it is not going to be.
func (s *step) confirmedAt(l *Lane, since time.Time) time.Time {
	if since.IsZero() || s.env.OnJournal {
		return time.Time{}
	}
	if l.Open() && (l.wanted.level != 0 || l.Recovery.ending != notification.Expired) {
		silent, backAt := s.silentSource()
		if silent != "" {
			recheck := min(max(l.Policy.ResolveAfter, minHeartbeatRecheck), maxHeartbeatRecheck)
			return earliest(s.nextPeriod(since, recheck), since.Add(l.Policy.StaleAfter))
		}
		since = latest(since, backAt)
	}
	afterOutage := l.Policy.ResolveAfter
	if s.Storm != nil { // its lane has none, but another copy may still bring more of its incidents
		afterOutage = s.Storm.policy.ResolveAfter
	}
	lasted, deferral := since.Add(l.patience()), max(afterOutage, minDeferral)
	if !s.due(lasted) {
		return lasted
	}
	settled := latest(since.Add(l.Policy.ResolveAfter), wire.Rounded(s.env.OutageEnd).Add(afterOutage))
	if s.env.InOutage {
		settled = s.now.Add(deferral)
	}
	// The cap counts from the first step after the closing fell due. No step runs
	// during an outage, so one long outage does not use it up.
	limit := latest(lasted, cmp.Or(l.Recovery.deferredAt, s.now)).Add(maxDeferrals * deferral)
	return earliest(settled, limit)
}

// noteDeferral records when an outage first delayed an improvement. It must run last in decide.
func (s *step) noteDeferral(l *Lane) {
	since := l.improvedSince()
	silent, backAt := s.silentSource()
	if s.env.OnJournal || since.IsZero() || silent != "" || !s.due(latest(since, backAt).Add(l.patience())) {
		l.Recovery.deferredAt = time.Time{}
	} else if l.Recovery.deferredAt.IsZero() {
		l.Recovery.deferredAt = s.now
	}
}
