package incident

import (
	"time"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// Job is a lane's next step, leased to a worker.
type Job struct {
	Destination string
	ticket.Job
	// Needs names the members to load for its message.
	Needs Needs

	description string               // the incident's, in case the store loses that before the job is written out
	saidOver    bool                 // its text said that the problem had already ended
	shown       []notification.Alert // the alerts that its text was made from
}

func jobFor(destination string, r ticket.Request) *Job {
	return &Job{Destination: destination, Job: ticket.Job{Step: ticket.Step{Request: r}}}
}

// Claim leases a lane's next step, if it is due.
type Claim struct {
	Destination string
	Owner       ticket.Owner
}

// Needs implements Event.
func (Claim) Needs() Needs { return Needs{} }

func (e Claim) apply(s *step) { s.reportLostOutbox(e.Destination) }

func (e Claim) conclude(s *step) {
	l := s.lane(e.Destination)
	if l == nil {
		return
	}
	if next, found := l.Desk.Next(); found && (l.Desk.Lease.Owner == e.Owner || s.due(l.Desk.DueAt(&next))) {
		s.out.Job = l.grant(&next, e.Owner)
	}
}

func (l *laneStep) grant(next *ticket.Step, owner ticket.Owner) *Job {
	if next.Announces() && !next.Echo {
		l.sendAsItself()
	}
	job, _ := l.Desk.Grant(owner, l.s.now)
	// The text is made after this, so it names the members that have joined so far.
	if job.Announces() && !job.Echo && job.Attempts == 0 && l.News.Untold > 0 {
		l.ForgetNews(l.s.Sequence())
	}
	return &Job{Destination: l.Destination, Job: job, description: l.s.Description()}
}

// Renew extends the lease of a job that is taking long.
type Renew struct{ Job *Job }

// Needs implements Event.
func (Renew) Needs() Needs { return Needs{} }

func (e Renew) apply(s *step) {
	if l := s.leasedLane(e.Job); l != nil {
		l.Desk.Lease.Until, s.out.Job = s.now.Add(ticket.LeaseTime), new(*e.Job)
	}
}

// Delivered reports that a job reached its destination. Its worker may have lost the lease.
type Delivered struct {
	Job     *Job
	At      time.Time
	Receipt notification.Receipt
}

// Needs implements Event.
func (Delivered) Needs() Needs { return Needs{} }

func (e Delivered) result() ticket.Result {
	return ticket.Result{At: wire.Rounded(e.At), Receipt: e.Receipt, SaidOver: e.Job.saidOver}
}

// Facts returns the ticket of a delivered page, for a journal that cannot wait for the step.
func (e Delivered) Facts() (facts fact.List) {
	if e.Job.IsPage() {
		facts.Tickets = []fact.Ticket{{Destination: e.Job.Destination, Ticket: e.Job.After(e.result())}}
		facts.Notes = []fact.Note{identityNote(e.Job.description, e.Job.Granted.Time())}
	}
	return facts
}

func (e Delivered) apply(s *step) {
	job, l := e.Job, s.leasedLane(e.Job)
	late := l == nil
	if late && (s.removed(job.Destination) || job.Kind == notification.Notice && s.lane(job.Destination) == nil) {
		return
	} else if late {
		l = s.laneFor(job.Destination)
		s.BorrowDescription(job.description)
	}
	news := l.Desk.Delivered(&job.Job, e.result())
	if !news.Any {
		return // it has been recorded before
	}
	if news.Level != 0 {
		s.await(census{at: s.now, since: job.Since, firing: 1})
	}
	if late {
		l.marks |= markChanged // it may have overwritten a later text
	}
	l.follow(news, job.Since)
	s.countDelivery(l, job)
	if l.tellsOfState(job) {
		l.GivenUpAt = time.Time{}
	}
	l.forgetMendedLosses(job)
	l.watchClosing(job)
	l.logDelivery(&job.Request)
}

// deliverAtOnce records all that is to be sent as delivered, for a replay.
func (s *step) deliverAtOnce() {
	for _, l := range s.lanes {
		for next, found := l.Desk.Next(); found && next.NotBefore.IsZero(); next, found = l.Desk.Next() {
			Delivered{Job: l.grant(&next, 1), At: s.now}.apply(s)
			l.followAnswer()
			l.settle()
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
		if l = s.lane(e.Job.Destination); l != nil && !e.Refused {
			l.Desk.FailedLate(&e.Job.Job, s.now)
		}
		return
	}
	failure := ticket.Failure{Started: wire.Rounded(e.Started), RetryAt: wire.Rounded(s.now.Add(e.RetryIn)), Error: clip.Text(e.Error, maxErrorBytes), Refused: e.Refused}
	if failure.Error != l.Desk.Trouble.Error {
		l.log(TimelineEntry{cause: causeFailed, Detail: failure.Error})
	}
	if !l.Desk.Failed(&e.Job.Job, failure, s.now) {
		return
	}
	s.lose(Loss{Kind: GivenUp, Destination: l.Destination, Key: e.Job.Key.Of(s.Fingerprint), Detail: givenUpPrefix(e.Job.Kind) + failure.Error})
	if l.tellsOfState(e.Job) {
		l.GivenUpAt = s.now
	}
	if e.Job.Announces() && l.Fallback == "" && l.mayFallBack() {
		l.fallBack(e.Job.Severity)
	}
}

// Released hands back a job that was not attempted, or was cut short by a stop.
type Released struct{ Job *Job }

// Needs implements Event.
func (Released) Needs() Needs { return Needs{} }

func (e Released) apply(s *step) {
	if l := s.leasedLane(e.Job); l != nil {
		l.Desk.Release()
	}
}

// tellsOfState reports whether a job says that the lane, under its present key, is open or closed.
func (l *Lane) tellsOfState(job *Job) bool {
	return job.Key == l.Desk.Key && (job.Announces() || job.Kind == notification.Close && !l.Open())
}

// leasedLane returns nil if another worker has taken the job over. It goes by
// the owner, since the destination may have been renamed meanwhile.
func (s *step) leasedLane(job *Job) *laneStep {
	for _, l := range s.lanes {
		if l.Desk.Lease.Owner == job.Owner {
			return l
		}
	}
	return nil
}
