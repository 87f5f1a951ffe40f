package ticket

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// reorderWindow is the longest that PagerDuty is assumed to need to process an event. If a
// trigger follows a resolve within it, the resolve may take effect last, and the other way round.
const reorderWindow = time.Minute

// Request is one thing to send. Its text is made when it is sent.
type Request struct {
	Kind notification.Kind
	Key  Key
	// Stamp tells it from every other request of its kind and key, and stays the same when it is retried.
	Stamp Stamp
	At    time.Time // when it was decided

	Severity routing.Severity
	Previous routing.Severity
	Ending   notification.Ending
	Note     string
	// Since is when its episode began. Members that joined after NewsSince are shown as new.
	Since, NewsSince time.Time
	// SpreadFrom is the lane's size at its last page, if it has spread.
	SpreadFrom int
	// HeldFor is how long a hold kept it back.
	HeldFor time.Duration
	// Echo says that it only repeats what was delivered a reorderWindow ago.
	Echo bool
}

// Announces reports whether the request tells someone that the incident is open.
func (r *Request) Announces() bool { return r.IsPage() || r.Kind == notification.Remind }

// IsPage reports whether the request opens or raises an incident.
func (r *Request) IsPage() bool {
	return r.Kind == notification.Open || r.Kind == notification.Escalate
}

// Step is a request with the ticket that it is about, as that is now.
type Step struct {
	Request
	Ticket Ticket
	// NotBefore is set for a page that a storm may take.
	NotBefore time.Time
}

// Next returns what to send next, if anything. The package's comment has the rules.
func (d *Desk) Next() (step Step, found bool) {
	for _, rule := range [...]func(*Desk) (Step, bool){(*Desk).nextPage, (*Desk).nextClosing, (*Desk).nextNotice, (*Desk).nextUpdate, (*Desk).nextEcho} {
		if step, found = rule(d); found {
			break
		}
	}
	return step, found
}

func (d *Desk) nextPage() (Step, bool) {
	if d.Owed.Kind == 0 && d.Lease.Page.Kind == 0 {
		return Step{}, false
	}
	p := d.Page()
	if p.Kind == 0 {
		return Step{}, false
	}
	step := Step{Request: p.Request}
	if p.Gated {
		step.NotBefore = p.GateOpens
	}
	if t := d.currentAt(p.Stamp); t != nil && p.Kind != notification.Open {
		// A merge may have raised the ticket since, and the page must not lower it again.
		step.Key, step.Ticket, step.Severity = t.Key, *t, max(p.Severity, min(t.Level(), d.Want.Level))
		return step, true
	}
	// An opening on a key that is still open would wake nobody.
	for i := range d.Tickets {
		t := &d.Tickets[i]
		inTheWay := p.ClosesFirst && d.mayClose(t) || t.Key == p.Key && !d.Style.Edits
		if inTheWay && t.Open() && t.retired() && t.Retired.Stamp < p.Stamp {
			return closing(t), true
		}
	}
	step.Kind, step.Ticket = notification.Open, d.Find(ID{Key: p.Key})
	return step, true
}

func (d *Desk) nextClosing() (Step, bool) {
	for i := range d.Tickets {
		if t := &d.Tickets[i]; t.retired() && t.MaybeOpen() && d.mayClose(t) {
			return closing(t), true
		}
	}
	return Step{}, false
}

// mayClose lets a desk that is cut off close only what its own page has replaced.
func (d *Desk) mayClose(t *Ticket) bool {
	return d.CutOffAt == 0 || t.Retired.Stamp > d.CutOffAt && t.Retired.Ending == notification.Escalated
}

func closing(t *Ticket) Step {
	r := t.Retired
	return Step{Ticket: *t, Request: Request{Kind: notification.Close, Key: t.Key, Stamp: r.Stamp, At: r.At, Severity: r.Severity, Ending: r.Ending, Since: r.Since}}
}

func (d *Desk) nextNotice() (Step, bool) {
	if len(d.Notices) == 0 {
		return Step{}, false
	}
	return Step{Request: d.Notices[0]}, true
}

func (d *Desk) nextUpdate() (Step, bool) {
	t := d.Current()
	switch {
	case t == nil || d.Want.Level == 0:
	case !d.Style.Edits && t.IsAnswered() && t.Answered > t.Acknowledged && d.CutOffAt == 0:
		return d.about(t, notification.Acknowledge, t.Answered, t.Answered.Time()), true
	case d.Style.Edits && d.Reworded > t.Worded && !d.Hearsay(t): // an edit could turn a closed message back
		return d.about(t, notification.Refresh, t.Worded, d.EditAt), true
	}
	return Step{}, false
}

func (d *Desk) about(t *Ticket, kind notification.Kind, stamp Stamp, at time.Time) Step {
	return Step{Ticket: *t, Request: Request{Kind: kind, Key: t.Key, Stamp: stamp, At: at, Severity: d.Want.Level, Since: d.Want.Since}}
}

func (d *Desk) nextEcho() (Step, bool) {
	for i := range d.Tickets {
		t := &d.Tickets[i]
		at := d.echoAt(t)
		if at.IsZero() || at.After(d.EchoesDue) {
			continue
		}
		step := closing(t)
		if t.Open() {
			step = d.about(t, notification.Remind, 0, at)
		}
		step.Stamp, step.At, step.NewsSince, step.Echo = max(t.announced(), t.Closed), at, at, true
		return step, true
	}
	return Step{}, false
}

// echoAt is when a ticket's state is to be sent once more, or zero.
func (d *Desk) echoAt(t *Ticket) time.Time {
	triggered := t.announced()
	if !t.Open() { // an opening whose result is unknown may arrive after the closing
		triggered = max(triggered, slices.Max(t.Tried[:]))
	}
	if !d.Style.Unordered || t.Closed == 0 || !triggered.within(reorderWindow, t.Closed) || t.InDoubt() || t.IsAbandoned() {
		return time.Time{}
	}
	if t.Open() && t == d.Current() && d.Want.Level != 0 || !t.Open() && t.retired() && d.CutOffAt == 0 {
		return max(triggered, t.Closed).Time().Add(reorderWindow)
	}
	return time.Time{}
}

// EchoAt is when Tend next finds an echo due, or zero.
func (d *Desk) EchoAt() (next time.Time) {
	for i := range d.Tickets {
		if at := d.echoAt(&d.Tickets[i]); at.After(d.EchoesDue) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next
}

// Plan returns all that would be sent, in order, if each request were delivered at once.
func (d Desk) Plan() (plan []Request) {
	d.Notices = slices.Clone(d.Notices)
	now := when.Latest(d.Clock.Time(), d.EchoesDue) // an echo that is sent before it is due calls for another
	for owner := Owner(1); ; owner++ {
		job, found := d.Grant(owner, now)
		if !found {
			return plan
		}
		plan = append(plan, job.Request)
		d.Delivered(&job, Result{At: now})
		d.Tend(now, false)
	}
}
