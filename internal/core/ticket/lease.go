package ticket

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
)

const (
	// LeaseTime is how long a worker that has gone quiet keeps its desk.
	LeaseTime = 10 * time.Second
	// maxRefusals counts the full message, and then the tries as plain text.
	maxRefusals = 4
)

// Lease lets one worker at a time send for a desk.
type Lease struct {
	Owner Owner
	Until time.Time
	// Page is the one that the worker is sending, if it is sending one. It is owed again if that fails.
	Page Page
}

// Trouble is a desk's current run of failed attempts.
type Trouble struct {
	Since time.Time
	Error string

	// The rest is about the request of one Kind and Stamp. Another is tried at once.
	Kind               notification.Kind
	Stamp              Stamp
	Attempts, Refusals int
	RetryAt            time.Time
}

func (t *Trouble) about(r *Request) bool { return t.Kind == r.Kind && t.Stamp == r.Stamp }

// Job is a step that is leased to a worker.
type Job struct {
	Step
	Owner Owner
	// Granted is before its text was made.
	Granted Stamp
	// Attempts counts the earlier, failed ones. After a refusal the message is Plain.
	Attempts int
	Plain    bool
}

// Leased reports whether a worker has, or had, the desk.
func (d *Desk) Leased() bool { return d.Lease.Owner != 0 }

// DueAt is when a worker may take a step that Next has given.
func (d *Desk) DueAt(step *Step) time.Time {
	due := when.Latest(step.At, step.NotBefore, d.Lease.Until)
	if d.Trouble.about(&step.Request) {
		return when.Latest(due, d.Trouble.RetryAt)
	}
	return due
}

// Grant leases the next step, whether or not it is due, and whoever had the desk.
func (d *Desk) Grant(owner Owner, now time.Time) (job Job, found bool) {
	d.Release()
	step, found := d.Next()
	if !found {
		return job, false
	}
	d.Lease = Lease{Owner: owner, Until: now.Add(LeaseTime)}
	if step.Announces() && !step.Echo {
		d.Lease.Page, d.Owed = d.Owed, Page{}
		d.Lease.Page.Gated = false
	}
	job = Job{Step: step, Owner: owner, Granted: d.Tick(now)}
	if d.Trouble.about(&step.Request) {
		job.Attempts, job.Plain = d.Trouble.Attempts, d.Trouble.Refusals > 0
	}
	// A request can arrive although its attempt fails, and then nothing else says that its ticket is open.
	switch {
	case step.Kind == notification.Refresh:
		d.Note(Ticket{ID: step.Ticket.ID, Edited: job.Granted})
	case step.Kind != notification.Open:
		if step.Announces() && d.Style.Keyed && d.CutOffAt != 0 { // the others may have resolved the key
			d.Note(Ticket{ID: step.Ticket.ID, Doubted: job.Granted})
		}
	case d.Style.Edits:
		job.Ticket = Ticket{ID: ID{Key: step.Key, Post: owner}}
	case d.Style.Keyed:
		d.try(&step.Request, job.Granted)
	}
	return job, true
}

// try notes that a keyed opening may arrive.
func (d *Desk) try(opening *Request, at Stamp) {
	tried := Ticket{ID: ID{Key: opening.Key}, Decided: opening.Stamp, Doubted: at}
	tried.Tried[opening.Severity-1] = at
	d.Note(tried)
}

// Release ends the lease, and nothing is taken to have been sent.
func (d *Desk) Release() { d.Owed, d.Lease = d.Page(), Lease{} }

// Failure is an attempt that did not deliver.
type Failure struct {
	Started, RetryAt time.Time
	Error            string
	// Refused says that the destination objected to the content.
	Refused bool
}

// Failed records a failure of the job that has the lease. It reports whether the request is given up.
func (d *Desk) Failed(job *Job, f Failure, now time.Time) (givenUp bool) {
	t := &d.Trouble
	if !t.about(&job.Request) {
		*t = Trouble{Since: t.Since, Kind: job.Kind, Stamp: job.Stamp}
	}
	if t.Since.IsZero() {
		t.Since = f.Started
	}
	t.Error, t.RetryAt, t.Attempts = f.Error, f.RetryAt, t.Attempts+1
	if f.Refused {
		t.Refusals++
	}
	if givenUp = t.Refusals >= maxRefusals; givenUp {
		*t = Trouble{Since: t.Since, Error: t.Error}
		d.giveUp(job, now)
	}
	d.Release()
	return givenUp
}

// FailedLate records a failure of a job that has lost its lease. Its request may have arrived
// all the same, after later ones, and have turned the ticket back.
func (d *Desk) FailedLate(job *Job, now time.Time) {
	t := d.Find(job.Ticket.ID)
	reopens := (job.Announces() || job.Kind == notification.Refresh) && !t.Open() && t.Closed > job.Granted
	closes := job.Kind == notification.Close && t.Open() && t.announced() > job.Granted
	if (reopens || closes) && (d.Style.Keyed || d.Style.Edits) {
		d.Doubt(t.ID, now)
	}
}

// giveUp lets the desk move on. A lost announcement leaves its ticket in doubt.
func (d *Desk) giveUp(job *Job, now time.Time) {
	d.Lease.Page = Page{}
	switch {
	case job.Kind == notification.Notice:
		d.dropNotice(job.Stamp)
	case job.Kind == notification.Open && d.Style.Edits: // without a receipt there is nothing to close
	case job.Kind == notification.Open:
		d.Note(Ticket{ID: ID{Key: job.Key}, Decided: job.Stamp, Doubted: d.Tick(now)})
	case job.Announces():
		d.Doubt(job.Ticket.ID, now)
	case job.Kind == notification.Close:
		at := d.Tick(now)
		d.Note(Ticket{ID: job.Ticket.ID, Closed: at, Abandoned: at})
	case job.Kind == notification.Refresh:
		d.Note(Ticket{ID: job.Ticket.ID, Worded: job.Granted})
	default:
		d.Note(Ticket{ID: job.Ticket.ID, Acknowledged: job.Stamp})
	}
}

func (d *Desk) dropNotice(stamp Stamp) {
	d.Notices = slices.DeleteFunc(d.Notices, func(r Request) bool { return r.Stamp == stamp })
}

// Result is how a job was delivered.
type Result struct {
	// At is the worker's own time, so that a result which is recorded twice is one fact.
	At      time.Time
	Receipt notification.Receipt
	// SaidOver says that its text told of a problem that had already ended.
	SaidOver bool
}

// Delivered records a delivery, whether or not its worker still has the lease.
func (d *Desk) Delivered(job *Job, r Result) (news News) {
	held := d.Lease.Owner == job.Owner
	if held {
		d.Lease, d.Trouble = Lease{}, Trouble{}
	}
	if job.Kind == notification.Notice {
		d.dropNotice(job.Stamp)
		return News{Any: held}
	}
	if job.Echo && job.Announces() {
		d.Budget.Triggers++
	}
	if !held {
		return d.Merge(d.afterLate(job, r))
	}
	news = d.join(job.After(r))
	news.Level = 0 // the lane decided on this page itself
	return news
}

// afterLate is After for a job that has lost its lease. Its acknowledgement may have silenced a later opening of the key.
func (d *Desk) afterLate(job *Job, r Result) Ticket {
	t := job.After(r)
	if now := d.Find(t.ID); job.Kind == notification.Acknowledge && now.Open() && !now.IsAnswered() && job.Granted < now.Opened && now.Opened < StampOf(r.At) {
		t = now
		t.Answered = d.Tick(r.At)
		t.Acknowledged = t.Answered
	}
	return t
}

// After returns the job's ticket as its delivery leaves it.
func (job *Job) After(r Result) Ticket {
	t := job.Ticket
	at := max(t.latest(), job.Granted).next(r.At)
	switch job.Kind {
	case notification.Open:
		t.Decided, t.Opened, t.Worded = job.Stamp, at, job.Granted
	case notification.Escalate:
		t.Raised = at
	case notification.Refresh:
		t.Edited, t.Worded = at, job.Granted
	case notification.Acknowledge:
		t.Acknowledged = job.Stamp
	case notification.Close:
		t.Closed = at
	case notification.Remind, notification.Notice:
	}
	if job.Announces() {
		t.Announced[job.Severity-1] = at
	}
	if job.IsPage() {
		t.Size = Size{} // it was the previous page's
	}
	if r.SaidOver {
		t.Doubted = at + 1 // so that people are told at once if the problem returns
	}
	if r.Receipt != "" {
		t.Receipt = Receipt{at, r.Receipt}
	}
	return t
}
