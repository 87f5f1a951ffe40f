package ticket

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// clockDoubt is how far apart the times of two replicas must be to show an order.
const clockDoubt = 10 * time.Second

// News is what a desk has learnt from another copy of a ticket.
type News struct {
	ID ID
	// Any says that something arrived at the destination which the desk did not know of.
	Any bool
	// Kind is Open or Escalate if that included a page.
	Kind notification.Kind

	// Level is the severity of an announcement that the lane did not decide on, and that
	// still stands. It is zero if there was none. At is when it arrived.
	Level routing.Severity
	At    time.Time
	// Repeat says that the announcement was only a reminder, of a severity that the ticket had shown.
	Repeat bool
	// Unheard is the severity of a page that may have met a key which was open at a lower one. It woke nobody.
	Unheard routing.Severity

	// Size is the other copy's, if the ticket is the current one. OpenedTwice says that both
	// copies opened its key and neither has raised it, so that only the earlier page woke someone.
	Size        Size
	OpenedTwice bool
}

// Merge takes in a ticket as another worker or replica knows it. A page that
// this has made needless is no longer owed.
func (d *Desk) Merge(theirs Ticket) News {
	before := d.Find(theirs.ID)
	news := d.join(theirs)
	after := d.Find(theirs.ID)
	for _, p := range [...]*Page{&d.Owed, &d.Lease.Page} {
		if p.Kind != 0 && d.covers(&before, &after, p) {
			*p, d.Trouble = Page{}, Trouble{}
		}
	}
	return news
}

// AsReopened takes a trigger that followed a closing, which its sender did not know of, for the
// opening that it was. Merge would otherwise have the key resolved, only to trigger it again.
func (d *Desk) AsReopened(theirs Ticket) Ticket {
	ours, at := d.Find(theirs.ID), theirs.announced()
	if d.Style.Keyed && !ours.Open() && ours.Closed > theirs.Closed && at > ours.Closed {
		if level := unheard(&ours, &theirs, new(ours.Join(theirs))); level != 0 { // only the first opening shows this
			theirs.Unheard[level-1] = ours.Announced[level-1]
		}
		theirs.Decided, theirs.Opened = at, at
	}
	return theirs
}

func (d *Desk) join(theirs Ticket) (news News) {
	ours := d.Find(theirs.ID)
	d.Note(theirs)
	if crosses(&ours, &theirs) || crosses(&theirs, &ours) || buries(&theirs, &ours) {
		d.Doubt(theirs.ID, time.Time{})
	}
	joined, twice := d.Find(theirs.ID), d.openedTwice(&ours, &theirs)
	news.Any = joined.Announced != ours.Announced || joined.Closed != ours.Closed || joined.Edited != ours.Edited || joined.Acknowledged != ours.Acknowledged
	news.ID = theirs.ID
	if joined.Raised > ours.Raised {
		news.Kind = notification.Escalate
	} else if joined.Opened > ours.Opened && !twice {
		news.Kind = notification.Open
	}
	if d.Style.Keyed {
		news.Unheard = d.noteUnheard(&ours, &theirs, joined)
	}
	if current := d.Current(); current == nil || current.ID != theirs.ID {
		return news
	}
	news.Size, news.OpenedTwice = theirs.Size, twice && joined.Raised < theirs.Opened
	for level := routing.Info; level <= routing.Critical; level++ {
		if at := joined.Announced[level-1]; at > max(ours.Announced[level-1], joined.Closed) {
			news.Level, news.At = level, joined.announced().Time()
		}
	}
	news.Repeat = news.Kind == 0 && joined.Opened == ours.Opened && news.Level <= ours.Level()
	return news
}

// noteUnheard returns the severity of a page that is newly known to have woken nobody, unless a later one has.
// It becomes a fact, since the page that makes up for it is a decision, which a scratch copy may not live to send.
func (d *Desk) noteUnheard(ours, theirs *Ticket, joined Ticket) (worst routing.Severity) {
	if worst = unheard(ours, theirs, &joined); worst != 0 {
		joined.Unheard[worst-1] = joined.Announced[worst-1]
		d.Note(joined)
	}
	for level := worst + 1; level <= routing.Critical; level++ {
		at := joined.Unheard[level-1]
		if at > ours.Unheard[level-1] && !slices.ContainsFunc(d.Tickets, func(t Ticket) bool { return min(t.Opened, t.AnnouncedFrom(level)) > at }) {
			worst = level
		}
	}
	return worst
}

// unheard looks for something lesser that was sent to the key, which only one of two copies knew of.
// It does not go by which came first, since the clocks and the reminders that it has cannot tell.
func unheard(ours, theirs, joined *Ticket) routing.Severity {
	if level := spanned(ours, theirs); level != 0 || joined.Announced == ours.Announced && joined.Tried == ours.Tried {
		return level
	}
	since := joined.Closed
	if first := min(ours.Opened, theirs.Opened); closedAfterBoth(ours, theirs) && theirs.Closed < first {
		since = first - 1
	}
	highest := joined.levelAfter(since)
	for level := routing.Info; level < highest; level++ {
		our, their := ours.sentAt(level), theirs.sentAt(level)
		if their <= theirs.Closed {
			their = 0
		}
		// Copies may have been joined on their way, as a journal's are, and then share one opening.
		sharedOpening := their > max(our, since) && their < joined.Opened && joined.Raised < joined.Opened
		twoOpenings := ours.Opened != theirs.Opened && max(our, their) > since && ours.sentAfter(since) && theirs.sentAfter(max(since, theirs.Closed))
		// The latest lesser opening hides any that came before the worse page.
		worst := joined.Announced[highest-1]
		openedAfter := worst > ours.Announced[highest-1] && worst < joined.Opened && joined.Announced[level-1] >= joined.Opened
		if sharedOpening || twoOpenings || openedAfter {
			return highest
		}
	}
	return 0
}

// spanned finds a page of ours that came while the other copy kept the key open for something lesser.
// Our later openings and closings would hide that from the rest of unheard.
func spanned(ours, theirs *Ticket) routing.Severity {
	for level := routing.Critical; level > theirs.Level() && theirs.Opened > theirs.Closed; level-- {
		if at := ours.Announced[level-1]; theirs.Opened < at && at < theirs.announced() && at < max(ours.Opened, ours.Closed) {
			if at <= ours.Unheard[level-1] {
				break // it is known already, and stands for the lesser ones
			}
			return level
		}
	}
	return 0
}

// closedAfterBoth reports whether our closing ended an opening of ours, and one of theirs that it did not know of.
func closedAfterBoth(ours, theirs *Ticket) bool {
	unknown := theirs.Opened > ours.Opened || theirs.Level() != 0 && theirs.Opened > ours.sentAt(theirs.Level())
	return unknown && min(ours.Opened, theirs.Opened) != 0 && max(ours.Opened, theirs.Opened) < ours.Closed
}

func (t *Ticket) sentAfter(s Stamp) bool { return max(t.announced(), slices.Max(t.Tried[:])) > s }

// crosses reports whether one copy's announcement and the other's closing were sent with
// no knowledge of each other, so close together that either may have arrived last.
func crosses(shown, closed *Ticket) bool {
	unknown := shown.shown() > closed.shown() || shown.Opened > closed.Opened
	return unknown && closed.Closed > shown.Closed && shown.shown().within(clockDoubt, closed.Closed)
}

// buries reports whether their opening and its closing follow our opening too closely for the clocks to show that they did.
func buries(theirs, ours *Ticket) bool {
	return ours.Open() && theirs.Opened > ours.Opened && !theirs.Open() && ours.Opened.within(clockDoubt, theirs.Closed)
}

// openedTwice reports whether two copies each opened a key, with no closing in between.
func (d *Desk) openedTwice(a, b *Ticket) bool {
	return d.Style.Keyed && a.Opened != b.Opened && min(a.Opened, b.Opened) > max(a.Closed, b.Closed)
}

// covers reports whether what a merge added to a ticket has told people all that a page would.
func (d *Desk) covers(before, after *Ticket, p *Page) bool {
	told := after.AnnouncedFrom(p.Severity)
	repeat := after.Opened == before.Opened || d.openedTwice(before, after)
	switch current := d.Current(); {
	case told == before.AnnouncedFrom(p.Severity), p.Kind == notification.Open && repeat:
		return false
	case p.SpreadFrom > 0:
		return max(after.Opened, after.Raised) > p.Stamp || after.Size.Members > p.SpreadFrom
	case told > p.Stamp:
		return true
	default:
		return p.IsPage() && !d.Over(&p.Request) && current != nil && current.ID == after.ID
	}
}
