package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
)

const (
	// LeaseTime is how long a worker that has gone quiet keeps its lane.
	LeaseTime = 10 * time.Second

	// maxRefusals counts the full message, and then the tries as plain text.
	maxRefusals = 4
	// minReassertDelay keeps a refused announcement from being tried in a loop.
	minReassertDelay = time.Minute
)

// Owner names one attempt at delivery. It is never zero.
type Owner uint64

type lease struct {
	owner Owner
	until time.Time
}

// Trouble is a lane's current run of failed attempts.
type Trouble struct {
	Since    time.Time
	Attempts int // at the first item
	RetryAt  time.Time
	Error    string

	refusals int
}

// Job is the first item of an outbox, leased to a worker.
type Job struct {
	Destination string
	Owner       Owner
	Item
	// Attempts counts the earlier, failed ones.
	Attempts int
	// Needs names the members to load for its message.
	Needs Needs

	plain       bool
	postedBy    Owner  // tells which message the receipt is of
	description string // the incident's, in case the store loses that before the job is written out
}

// Claim leases a lane's first item, if it is due.
type Claim struct {
	Destination string
	Owner       Owner
}

// Needs implements Event.
func (Claim) Needs() Needs { return Needs{} }

func (e Claim) apply(s *step) { s.reportLostOutbox(e.Destination) }

func (e Claim) conclude(s *step) {
	l := s.Lane(e.Destination)
	if l == nil || len(l.Outbox.Items) == 0 {
		return
	}
	if l.Outbox.lease.owner == e.Owner || s.due(l.Outbox.DueAt()) {
		s.grant(l, e.Owner)
	}
}

// Renew extends the lease of a job that is taking long.
type Renew struct{ Job *Job }

// Needs implements Event.
func (Renew) Needs() Needs { return Needs{} }

func (e Renew) apply(s *step) {
	if l := s.leasedLane(e.Job); l != nil {
		s.grant(l, e.Job.Owner)
	}
}

func (s *step) grant(l *Lane, owner Owner) {
	s.sendAsItself(l)
	// The text is made after this, so it names the members that have joined so far.
	if first := &l.Outbox.Items[0]; !first.tried && first.untold() && l.news.untold > 0 {
		s.forgetNews(l)
	}
	l.Outbox.lease = lease{owner: owner, until: s.now.Add(LeaseTime)}
	l.Outbox.Items[0].tried = true
	job := Job{
		Destination: l.Destination, Owner: owner, Item: l.Outbox.Items[0], Attempts: l.Outbox.Trouble.Attempts,
		plain: l.Outbox.Trouble.refusals > 0, description: s.description,
	}
	if !job.leftover && job.Kind != notification.Open {
		job.receipt, job.postedBy = l.sent.receipt, l.sent.postedBy
	}
	s.out.Job = &job
}

// Delivered reports that a job reached its destination.
type Delivered struct {
	Job     *Job
	Receipt notification.Receipt
}

// Needs implements Event.
func (Delivered) Needs() Needs { return Needs{} }

func (e Delivered) apply(s *step) {
	l := s.leasedLane(e.Job)
	if l == nil {
		s.countLateDelivery(e.Job)
		s.undoLateDelivery(e)
		return
	}
	s.countDelivery(l, e.Job)
	item := l.Outbox.pop()
	l.Outbox.Trouble, l.sent.recorded = Trouble{}, [2]Owner{e.Job.Owner, l.sent.recorded[0]}
	switch {
	case item.separate():
	case item.Kind == notification.Close:
		if !item.ForOrder {
			l.sent.announced, l.sent.receipt = false, ""
		}
	default:
		if item.announces() {
			l.sent.announced, l.sent.announcedAt = true, s.now
		}
		if item.Kind == notification.Escalate && item.key == l.key {
			l.sent.escalatedAt = s.now
		}
		if e.Receipt != "" {
			l.sent.receipt = e.Receipt
		}
		if e.Receipt != "" && item.announces() {
			l.sent.postedBy = e.Job.Owner
		}
	}
	if l.tellsOfState(item) {
		l.GivenUpAt = time.Time{}
	}
	s.forgetMendedLosses(l, item)
	s.watchOrder(l, item)
	s.watchClosing(l, item)
	if item.Kind != notification.Refresh && !s.omits(l, item) {
		s.log(TimelineEntry{cause: causeDelivered, Destination: l.Destination, Severity: item.Severity, Detail: item.Kind.String()})
	}
}

// deliverAtOnce records every queued item as delivered, for a replay.
func (s *step) deliverAtOnce() {
	for i := range s.Lanes {
		for l := &s.Lanes[i]; len(l.Outbox.Items) > 0 && l.Outbox.awaitingFold() == nil; s.out.Job = nil {
			s.grant(l, 1)
			Delivered{Job: s.out.Job}.apply(s)
			s.trackFold(l)
			s.offerToFold(l)
		}
	}
}

// Failed reports an attempt that did not deliver.
type Failed struct {
	Job     *Job
	Started time.Time
	Error   string
	RetryIn time.Duration
	// Refused says that the destination objected to the content.
	Refused bool
}

// Needs implements Event.
func (Failed) Needs() Needs { return Needs{} }

func (e Failed) apply(s *step) {
	l := s.leasedLane(e.Job)
	if l == nil {
		return
	}
	problem := cut(e.Error, maxErrorBytes)
	if problem != l.Outbox.Trouble.Error {
		s.log(TimelineEntry{cause: causeFailed, Destination: l.Destination, Detail: problem})
	}
	l.Outbox.lease = lease{}
	l.Outbox.Trouble.Since = earliest(l.Outbox.Trouble.Since, e.Started.Truncate(time.Millisecond))
	l.Outbox.Trouble.Error, l.Outbox.Trouble.RetryAt = problem, s.now.Add(e.RetryIn).Truncate(time.Millisecond)
	l.Outbox.Trouble.Attempts++
	if e.Refused {
		l.Outbox.Trouble.refusals++
	}
	if l.Outbox.Trouble.refusals >= maxRefusals {
		s.giveUp(l)
	}
}

// Released hands back a job that was not attempted, or was cut short by a stop.
type Released struct{ Job *Job }

// Needs implements Event.
func (Released) Needs() Needs { return Needs{} }

func (e Released) apply(s *step) {
	if l := s.leasedLane(e.Job); l != nil {
		l.Outbox.lease = lease{}
	}
}

// giveUp lets the outbox move on. A lost announcement is made again for as
// long as the problem lasts.
func (s *step) giveUp(l *Lane) {
	name, problem := l.Destination, l.Outbox.Trouble.Error
	item := l.Outbox.pop()
	s.lose(Loss{Kind: GivenUp, Destination: name, Key: item.key.of(s.Fingerprint), Detail: givenUpPrefix(item.Kind) + problem})
	if l.tellsOfState(item) {
		l.GivenUpAt = s.now
	}
	if !item.announces() {
		return
	}
	if l.Open() {
		l.reminder.reassertAt = s.now.Add(max(l.Policy.MaxHold, minReassertDelay))
	}
	if l.Fallback == "" && s.mayFallBack(l) {
		s.fallBack(name, item.Severity)
	}
}

// tellsOfState reports whether an item says that the lane, under its present key, is open or closed.
func (l *Lane) tellsOfState(item Item) bool {
	return item.key == l.key && (item.announces() || item.Kind == notification.Close && !item.leftover)
}

// leasedLane returns nil if another worker has taken the job over. It goes by
// the owner, since the destination may have been renamed meanwhile.
func (s *step) leasedLane(job *Job) *Lane {
	for i := range s.Lanes {
		if s.Lanes[i].Outbox.lease.owner == job.Owner {
			return &s.Lanes[i]
		}
	}
	return nil
}

// undoLateDelivery handles a worker that reports after its job was taken over:
// what it sent may have overturned something later, or be a second copy. The
// report may also be the retry of one that has been recorded.
func (s *step) undoLateDelivery(e Delivered) {
	job := e.Job
	l := s.Lane(job.Destination)
	if l == nil || job.Kind == notification.Notice || job.Kind == notification.Acknowledge || slices.Contains(l.sent.recorded[:], job.Owner) {
		return
	}
	open, d := l.openUnder(job.key), s.env.Destinations[l.Destination]
	switch {
	case d.Edits:
		s.undoLateMessage(l, e)
	// An item under way may have arrived before the late one. It counts only where watchOrder will repeat it.
	case hasKey(l.Outbox.waiting(), job.key), d.Unordered && hasKey(l.Outbox.Items, job.key):
		s.watchOrder(l, job.Item) // what is pending puts it right, and is sent twice if need be
	case open == job.announces():
	case d.Unordered && (!open || !s.recovering(l)):
		*l.sent.orderOf(job.key) = keyOrder{key: job.key, open: open, lastAt: s.now, oppositeAt: s.now, resendAt: s.now}
	case open:
		l.reminder.reassertAt = s.now // for a recovering lane, only if the problem returns
	default:
		s.closeLeftover(l, job.Item, "", notification.Resolved)
	}
}

// recovering includes a storm that is open only until its recovering incidents close.
func (s *step) recovering(l *Lane) bool {
	return !l.Recovery.ClearSince.IsZero() || s.Storm != nil && s.Storm.level == noneFires
}

// undoLateMessage closes a message that says "firing" and is not the lane's
// own, and rewrites the lane's own after an outdated edit or closing.
func (s *step) undoLateMessage(l *Lane, e Delivered) {
	switch {
	case e.Job.Kind == notification.Close:
		if e.Job.receipt != "" && e.Job.receipt == l.sent.receipt {
			l.marks |= markChanged
		}
	case e.Receipt == "":
	case e.Job.Kind == notification.Refresh && l.Open() && l.sent.announced && e.Job.postedBy == l.sent.postedBy:
		l.sent.receipt, l.marks = e.Receipt, l.marks|markChanged
	case e.Job.Kind == notification.Refresh:
		s.closeLeftover(l, e.Job.Item, e.Receipt, notification.Resolved)
	case e.Job.Owner != l.sent.postedBy:
		s.closeLeftover(l, e.Job.Item, e.Receipt, notification.Duplicate)
	}
}

// closeLeftover queues one closing for a key or message that is not the lane's current one.
func (s *step) closeLeftover(l *Lane, opened Item, receipt notification.Receipt, ending notification.Ending) {
	pending := l.Outbox.Items
	if d := s.env.Destinations[l.Destination]; opened.Kind == notification.Refresh || d.Keyed || opened.announces() && !d.Edits {
		pending = l.Outbox.waiting() // a closing that is under way may have arrived before that edit or trigger
	}
	for _, item := range pending {
		if item.leftover && item.key == opened.key && item.receipt == receipt {
			return
		}
	}
	s.push(l, Item{Kind: notification.Close, Severity: opened.Severity, Ending: ending, key: opened.key, receipt: receipt, leftover: true})
}

// reorderWindow is the longest that PagerDuty is assumed to need to process an event.
const reorderWindow = time.Minute

// keyOrder watches one key of an Unordered destination. If a trigger follows a
// resolve within reorderWindow, the resolve may take effect last and close the
// incident. So the later event is sent again after that window, and the same
// for a resolve that follows a trigger.
type keyOrder struct {
	key        keyForm
	open       bool // what the last event said
	lastAt     time.Time
	oppositeAt time.Time
	resendAt   time.Time
}

func (sent *sent) orderOf(key keyForm) *keyOrder {
	i := slices.IndexFunc(sent.order, func(e keyOrder) bool { return e.key == key })
	if i < 0 {
		i, sent.order = len(sent.order), append(sent.order, keyOrder{key: key})
	}
	return &sent.order[i]
}

func (s *step) watchOrder(l *Lane, item Item) {
	if !s.env.Destinations[l.Destination].Unordered || item.Kind == notification.Notice || item.Kind == notification.Acknowledge {
		return
	}
	l.sent.order = slices.DeleteFunc(l.sent.order, func(e keyOrder) bool { return e.resendAt.IsZero() && s.now.Sub(e.lastAt) >= reorderWindow })
	e := l.sent.orderOf(item.key)
	if e.open != item.announces() {
		e.open, e.oppositeAt = item.announces(), e.lastAt
	}
	e.lastAt, e.resendAt = s.now, time.Time{}
	if s.now.Sub(e.oppositeAt) < reorderWindow {
		e.resendAt = s.now.Add(reorderWindow)
	}
}

func (l *Lane) openUnder(key keyForm) bool { return l.Open() && l.key == key && !l.Folded() }

func (s *step) resendForOrder(l *Lane) {
	for i := range l.sent.order {
		e := &l.sent.order[i]
		if !s.due(e.resendAt) {
			continue
		}
		e.resendAt = time.Time{}
		movedOn := e.open != l.openUnder(e.key) || hasKey(l.Outbox.Items, e.key)
		switch {
		case movedOn:
		case e.open:
			l.reminder.triggers++
			s.push(l, Item{Kind: notification.Remind, Severity: l.Severity, key: e.key, newsSince: s.now, ForOrder: true})
		default:
			s.push(l, Item{Kind: notification.Close, Severity: s.peak, Ending: notification.Resolved, key: e.key, ForOrder: true})
		}
	}
}

func (sent *sent) nextResend() time.Time {
	var next time.Time
	for _, e := range sent.order {
		next = earliest(next, e.resendAt)
	}
	return next
}
