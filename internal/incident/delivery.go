package incident

import "time"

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

	plain    bool
	postedBy Owner  // tells which message the receipt is of
	about    string // the incident's, in case the store loses that before the job is written out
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
	if l == nil || len(l.Outbox) == 0 {
		return
	}
	if l.lease.owner == e.Owner || s.due(l.DueAt()) {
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
	l.lease = lease{owner: owner, until: s.now.Add(LeaseTime)}
	l.Outbox[0].tried = true
	job := Job{
		Destination: l.Destination, Owner: owner, Item: l.Outbox[0], Attempts: l.Trouble.Attempts,
		plain: l.Trouble.refusals > 0, about: s.about,
	}
	if !job.stray && job.Kind != Open {
		job.receipt, job.postedBy = l.receipt, l.postedBy
	}
	s.out.Job = &job
}

// Delivered reports that a job reached its destination.
type Delivered struct {
	Job     *Job
	Receipt Receipt
}

// Needs implements Event.
func (Delivered) Needs() Needs { return Needs{} }

func (e Delivered) apply(s *step) {
	l := s.leasedLane(e.Job)
	if l == nil {
		s.undoLateDelivery(e)
		return
	}
	item := l.pop()
	l.Trouble, l.recorded = Trouble{}, [2]Owner{e.Job.Owner, l.recorded[0]}
	switch {
	case item.aside():
	case item.Kind == Close:
		if !item.Echo {
			l.announced, l.receipt = false, ""
		}
	default:
		if item.announces() {
			l.announced, l.announcedAt = true, s.now
		}
		if e.Receipt != "" {
			l.receipt = e.Receipt
		}
		if e.Receipt != "" && item.announces() {
			l.postedBy = e.Job.Owner
		}
	}
	if item.Kind == Close {
		s.makeGood(l, item)
	}
	s.watchOrder(l, item)
	if item.Kind != Refresh {
		s.log(Entry{cause: causeDelivered, Destination: l.Destination, Severity: item.Severity, Detail: item.Kind.String()})
	}
}

// deliverAtOnce does what a worker would whose every request succeeds.
func (s *step) deliverAtOnce() {
	for i := range s.Lanes {
		for l := &s.Lanes[i]; len(l.Outbox) > 0; s.out.Job = nil {
			s.grant(l, 1)
			Delivered{Job: s.out.Job}.apply(s)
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
	if problem != l.Trouble.Error {
		s.log(Entry{cause: causeFailed, Destination: l.Destination, Detail: problem})
	}
	l.lease = lease{}
	l.Trouble.Since = earliest(l.Trouble.Since, e.Started.Truncate(time.Millisecond))
	l.Trouble.Error, l.Trouble.RetryAt = problem, s.now.Add(e.RetryIn).Truncate(time.Millisecond)
	l.Trouble.Attempts++
	if e.Refused {
		l.Trouble.refusals++
	}
	if l.Trouble.refusals >= maxRefusals {
		s.giveUp(l)
	}
}

// Released hands back a job that was not attempted, or was cut short by a stop.
type Released struct{ Job *Job }

// Needs implements Event.
func (Released) Needs() Needs { return Needs{} }

func (e Released) apply(s *step) {
	if l := s.leasedLane(e.Job); l != nil {
		l.lease = lease{}
	}
}

// giveUp lets the outbox move on. A lost announcement is made again for as
// long as the problem lasts.
func (s *step) giveUp(l *Lane) {
	name, problem := l.Destination, l.Trouble.Error
	item := l.pop()
	s.lose(Loss{Kind: GivenUp, Destination: name, Key: item.key.of(s.Fingerprint), Detail: givenUpPrefix(item.Kind) + problem})
	if !item.announces() {
		return
	}
	if l.Open() {
		l.reassertAt = s.now.Add(max(l.Policy.MaxHold, minReassertDelay))
	}
	if l.Fallback == "" && s.mayFallBack(l) {
		s.fallBack(name, item.Severity)
	}
}

// leasedLane returns nil if another worker has taken the job over. It goes by
// the owner, since the destination may have been renamed meanwhile.
func (s *step) leasedLane(job *Job) *Lane {
	for i := range s.Lanes {
		if s.Lanes[i].lease.owner == job.Owner {
			return &s.Lanes[i]
		}
	}
	return nil
}

func (l *Lane) pop() Item {
	item := l.Outbox[0]
	l.lease, l.Outbox = lease{}, l.Outbox[1:]
	l.Trouble.Attempts, l.Trouble.refusals, l.Trouble.RetryAt = 0, 0, time.Time{}
	return item
}

// Leased reports whether a worker has, or had, the first item of the outbox.
func (l *Lane) Leased() bool { return l.lease.owner != 0 }
