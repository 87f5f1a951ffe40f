package ticket

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// maxClosedMessages is how many closed messages a desk remembers. A replay that
// brings back an older one only has it closed again.
const maxClosedMessages = 8

// Desk is one lane's dealings with its destination.
type Desk struct {
	Style Style
	Want  Want
	// Key is the one that the lane was last opened under.
	Key Key
	// Tickets is never changed in place, so a caller can keep it to see what a step changed.
	Tickets []Ticket
	// Ended is the lane's latest closing. It retires every ticket that was decided on before it.
	Ended Retirement

	// Owed is the worst page that no worker has. Its Kind is zero if there is none.
	Owed    Page
	Notices []Request
	Lease   Lease
	Trouble Trouble
	Budget  Budget

	// Reworded is when the message's text last changed. The edit waits until EditAt.
	Reworded Stamp
	EditAt   time.Time
	// EchoesDue is the time up to which Tend has found echoes due.
	EchoesDue time.Time

	// CutOffAt is when this copy of the desk lost the store. It is zero in the store itself.
	// Other replicas may since have closed or reopened any ticket.
	CutOffAt Stamp
	// Clock is the latest stamp that the desk has seen.
	Clock Stamp
}

// Style is the destination's Traits that matter here. It is stored, so that Next needs no configuration.
type Style struct{ Keyed, Edits, Unordered bool }

// Want is the state that the destination should show.
type Want struct {
	// Level is zero if the lane is closed.
	Level routing.Severity
	Since time.Time // when the episode began
}

// Tick returns a new stamp.
func (d *Desk) Tick(now time.Time) Stamp {
	d.Clock = d.Clock.next(now)
	return d.Clock
}

// Find returns a ticket, which is blank if the desk has none with that id.
func (d *Desk) Find(id ID) Ticket {
	for i := range d.Tickets {
		if d.Tickets[i].ID == id {
			return d.Tickets[i]
		}
	}
	return Ticket{ID: id}
}

// Note adds facts to a ticket. Use Merge for those that may cross others.
func (d *Desk) Note(facts Ticket) {
	i, found := slices.BinarySearchFunc(d.Tickets, facts.ID, func(t Ticket, id ID) int { return t.Compare(id) })
	if !found {
		d.Tickets = slices.Insert(slices.Clip(d.Tickets), i, facts)
	} else if joined := d.Tickets[i].Join(facts); joined != d.Tickets[i] {
		d.Tickets = slices.Clone(d.Tickets)
		d.Tickets[i] = joined
	}
	d.Clock = max(d.Clock, facts.latest())
}

// Current returns the open ticket that stands for the lane, or nil.
func (d *Desk) Current() *Ticket { return d.currentAt(d.Clock + 1) }

// currentAt leaves out the retirements that came after a stamp.
func (d *Desk) currentAt(at Stamp) (best *Ticket) {
	for i := range d.Tickets {
		t := &d.Tickets[i]
		over := t.retired() && t.Retired.Stamp < at || t.Decided < d.Ended.Stamp && d.Ended.Stamp < at
		if t.Level() != 0 && !over && (best == nil || d.outranks(t, best)) {
			best = t
		}
	}
	return best
}

// outranks chooses between two open tickets. The newer incident at a pager is the one that
// rings, and the older message in a chat is the one with the replies.
func (d *Desk) outranks(a, b *Ticket) bool {
	if d.Hearsay(a) != d.Hearsay(b) {
		return d.Hearsay(b)
	}
	if since := StampOf(d.Want.Since); a.Decided < since != (b.Decided < since) {
		return b.Decided < since // it is of an earlier episode
	}
	age := cmp.Compare(b.Opened, a.Opened)
	if d.Style.Keyed {
		age = -age
	}
	return cmp.Or(cmp.Compare(a.Level(), b.Level()), age) > 0
}

// Sure reports whether the destination is known to show the lane as open.
func (d *Desk) Sure() bool {
	t := d.Current()
	return t != nil && !t.InDoubt()
}

// AnnouncedFrom is the latest announcement on any ticket, at a severity or above.
func (d *Desk) AnnouncedFrom(level routing.Severity) (last Stamp) {
	for i := range d.Tickets {
		last = max(last, d.Tickets[i].AnnouncedFrom(level))
	}
	return last
}

// Showed reports whether a ticket has shown a severity, or a higher one, at any time since a stamp.
// A page that woke nobody does not count.
func (d *Desk) Showed(level routing.Severity, since Stamp) bool {
	return slices.ContainsFunc(d.Tickets, func(t Ticket) bool {
		at, ended := t.heardFrom(level), t.Closed
		// Its closing may have yet to arrive, or have been repeated since.
		if retiredAt := StampOf(t.Retired.At); t.retired() && (t.Open() || retiredAt < ended) {
			ended = retiredAt
		}
		if t.retired() && t.Retired.Ending == notification.Escalated && t.Retired.Severity <= level {
			ended = 0 // the lane found that it would no longer do for this severity
		}
		return at >= since || at != 0 && at >= max(t.Opened, t.Decided) && ended >= since
	})
}

// CutOff notes that this copy of the desk has lost the store. Another replica may have sent the opening that it owes.
func (d *Desk) CutOff(now time.Time) {
	if page := d.Page(); d.Style.Keyed && page.Kind == notification.Open && !page.Gated {
		d.try(&page.Request, d.Tick(now))
	}
	d.CutOffAt = d.Tick(now)
}

// Hearsay reports whether a desk that is cut off knows the ticket only from before then.
func (d *Desk) Hearsay(t *Ticket) bool { return max(t.Opened, t.Closed) < d.CutOffAt }

// Doubt notes that a ticket's state is unknown, so that the wanted one is sent again.
func (d *Desk) Doubt(id ID, now time.Time) { d.Note(Ticket{ID: id, Doubted: d.Tick(now)}) }

// Suspect notes that a key may have been opened for this episode, by Alertmanager or by a page that the store has lost.
func (d *Desk) Suspect(key Key, now time.Time) {
	d.Note(Ticket{ID: ID{Key: key}, Decided: d.Tick(now), Doubted: d.Tick(now)})
}

// Reopen notes that a person has opened the lane's key again at its destination.
func (d *Desk) Reopen(level routing.Severity, now time.Time) {
	// No event of ours can have been overtaken, so it is dated past the need for an echo.
	at := when.Latest(now, d.Find(ID{Key: d.Key}).Closed.Time().Add(reorderWindow))
	t := Ticket{ID: ID{Key: d.Key}, Decided: d.Tick(at), Opened: d.Tick(at)}
	t.Announced[level-1] = t.Opened
	d.Note(t)
}

// Answer notes that a person's answer of some time covers the current ticket. If the
// destination knows that already, it is not told. It reports whether anything has changed.
func (d *Desk) Answer(at time.Time, known bool, now time.Time) bool {
	t := d.Current()
	if t == nil || t.IsAnswered() && t.Answered >= StampOf(at) {
		return false
	}
	facts := Ticket{ID: t.ID, Answered: d.Tick(when.Latest(at, now))}
	if known {
		facts.Acknowledged = facts.Answered
	}
	d.Note(facts)
	return true
}

// Answered reports whether the current ticket shows an answer.
func (d *Desk) Answered() bool {
	t := d.Current()
	return t != nil && t.IsAnswered()
}

// Unanswer notes that the current ticket no longer shows one.
func (d *Desk) Unanswer(now time.Time) {
	if d.Answered() {
		d.Note(Ticket{ID: d.Current().ID, Unanswered: d.Tick(now)})
	}
}

// Reword notes that the message's text has changed. Further changes share the edit, which waits for delay.
func (d *Desk) Reword(now time.Time, delay time.Duration) {
	if !d.Style.Edits {
		return
	}
	if t := d.Current(); t == nil || t.Worded > d.Reworded || d.Leased() {
		d.EditAt = now.Add(delay)
	}
	d.Reworded = d.Tick(now)
}

// End closes the lane. A page that is owed is still sent, and then closed.
func (d *Desk) End(why notification.Ending, level routing.Severity, now time.Time) {
	d.Ended = d.Retire(why, level, now)
	if d.Owed.Kind == notification.Remind {
		d.Owed = Page{}
	}
}

// Retire has every ticket closed that may be open.
func (d *Desk) Retire(why notification.Ending, level routing.Severity, now time.Time) Retirement {
	r := d.retirement(why, level, now)
	for _, t := range d.Tickets {
		if t.MaybeOpen() && !t.retired() {
			d.Note(Ticket{ID: t.ID, Retired: r})
		}
	}
	return r
}

func (d *Desk) retirement(why notification.Ending, level routing.Severity, now time.Time) Retirement {
	return Retirement{Stamp: d.Tick(now), At: now, Ending: why, Severity: level, Since: d.Want.Since}
}

// Forget takes every ticket as closed, and sends nothing.
func (d *Desk) Forget(now time.Time) {
	d.Budget = Budget{Since: now}
	for _, t := range d.Tickets {
		if t.MaybeOpen() {
			d.Note(Ticket{ID: t.ID, Closed: d.Tick(now)})
		}
	}
}

// CloseAgain has a closing sent once more, because it was given up or had no effect.
func (d *Desk) CloseAgain(id ID, why notification.Ending, now time.Time) Request {
	level := cmp.Or(d.Find(id).Retired.Severity, d.Ended.Severity, routing.Info)
	t := Ticket{ID: id, Doubted: d.Tick(now), Retired: d.retirement(why, level, now)}
	d.Note(t)
	return closing(&t).Request
}

// Tend retires the tickets that should not be open, and finds the echoes that are due.
// Call it when Want is up to date, at the end of each step. While more facts are
// expected, two open tickets are left as they are.
func (d *Desk) Tend(now time.Time, expecting bool) {
	if at := d.EchoAt(); !at.IsZero() && !at.After(now) {
		d.EchoesDue = now
	}
	current := d.Current()
	if page := d.Page(); current != nil && page.Kind != notification.Open {
		d.Key = current.Key
	}
	if d.CutOffAt != 0 {
		return
	}
	for _, t := range d.Tickets {
		if r, unwanted := d.reasonToClose(&t, current); unwanted && (!expecting || r.Stamp != 0) {
			r.Stamp, r.At = d.Tick(now), cmp.Or(r.At, now)
			d.Note(Ticket{ID: t.ID, Retired: r})
		}
	}
	d.dropOldMessages()
}

func (d *Desk) reasonToClose(t, current *Ticket) (r Retirement, unwanted bool) {
	page := d.Page()
	extra := Retirement{Ending: notification.Duplicate, Severity: cmp.Or(t.Level(), d.Want.Level, routing.Info), Since: d.Want.Since}
	switch {
	case !t.MaybeOpen():
		return r, false
	case t.retired():
		return t.Retired, t.Closed > t.Retired.Stamp // something has crossed its closing
	case t.Decided < d.Ended.Stamp:
		return d.Ended, true
	case !t.Open() && page.Kind != 0 && page.Key == t.Key:
		return r, false // its page is being tried
	case d.Want.Level == 0:
		extra.Ending = notification.Resolved
		return extra, true
	case current == nil:
		return r, false
	case !t.Open() && (t.Key.Inherited() || current.Key.Inherited()):
		return r, false // it may be ringing, while the current one was acknowledged long ago
	case t.Level() != 0 && t.Level() < current.Level():
		extra.Ending = notification.Escalated
	}
	return extra, t.ID != current.ID
}

func (d *Desk) dropOldMessages() {
	if len(d.Tickets) <= maxClosedMessages {
		return
	}
	var closed []Stamp
	for i := range d.Tickets {
		if t := &d.Tickets[i]; !t.MaybeOpen() {
			closed = append(closed, t.Closed)
		}
	}
	if slices.Sort(closed); len(closed) > maxClosedMessages {
		oldestKept := closed[len(closed)-maxClosedMessages]
		d.Tickets = slices.DeleteFunc(slices.Clone(d.Tickets), func(t Ticket) bool { return !t.MaybeOpen() && t.Closed < oldestKept })
	}
}
