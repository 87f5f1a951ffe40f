package ticket

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// Owner names one attempt at delivery. It is never zero.
type Owner uint64

// ID tells the tickets of one desk apart.
type ID struct {
	Key Key
	// Post is the attempt that posted the message, where each opening is a message of its own.
	Post Owner
}

// Compare gives tickets an order that means nothing.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Key.Level, other.Key.Level), cmp.Compare(id.Key.Group, other.Key.Group), cmp.Compare(id.Post, other.Post))
}

// Ticket is what is known of one key or message. Every stamp is the latest of its kind.
type Ticket struct {
	ID

	// Decided is when an opening was decided on, and Opened when one arrived.
	Decided, Opened Stamp
	// Announced is when an opening, an escalation or a reminder arrived, for each severity from Info up.
	Announced [routing.Critical]Stamp
	// Tried is when a keyed opening was about to be sent, for each severity. It may have arrived unrecorded.
	Tried [routing.Critical]Stamp
	// Unheard is the Announced of a page that met the key open and woke nobody, for each severity.
	Unheard [routing.Critical]Stamp
	// Raised is when an escalation arrived.
	Raised Stamp
	// Worded is when the message's text was made, and Edited when an edit was sent.
	Worded, Edited Stamp

	// Retired is the decision that it is to close. It lapses with a later Decided.
	Retired Retirement
	// Closed is when a closing arrived. Abandoned equals it if that closing was given up.
	Closed, Abandoned Stamp
	// Doubted is when its state became unknown. A later announcement or closing ends that.
	Doubted Stamp

	// Answered is when a person's answer came to cover it, and Unanswered when one stopped.
	// Acknowledged is the Answered that the destination has been told of.
	Answered, Unanswered, Acknowledged Stamp

	Receipt Receipt
	Size    Size
}

// Retirement is why a ticket closes, with what its closing says.
type Retirement struct {
	Stamp    Stamp
	At       time.Time
	Ending   notification.Ending
	Severity routing.Severity
	Since    time.Time // when its episode began
}

// Receipt finds a message again.
type Receipt struct {
	Stamp Stamp
	Value notification.Receipt
}

// Size is how many members the page of some time stood for.
type Size struct {
	PagedAt Stamp
	Members int
}

// Join merges two copies of a ticket. It is commutative, associative and idempotent.
func (t Ticket) Join(o Ticket) Ticket {
	t.Decided, t.Opened, t.Raised = max(t.Decided, o.Decided), max(t.Opened, o.Opened), max(t.Raised, o.Raised)
	for i := range t.Announced {
		t.Announced[i], t.Tried[i] = max(t.Announced[i], o.Announced[i]), max(t.Tried[i], o.Tried[i])
		t.Unheard[i] = max(t.Unheard[i], o.Unheard[i])
	}
	t.Worded, t.Edited = max(t.Worded, o.Worded), max(t.Edited, o.Edited)
	t.Closed, t.Abandoned, t.Doubted = max(t.Closed, o.Closed), max(t.Abandoned, o.Abandoned), max(t.Doubted, o.Doubted)
	t.Answered, t.Unanswered, t.Acknowledged = max(t.Answered, o.Answered), max(t.Unanswered, o.Unanswered), max(t.Acknowledged, o.Acknowledged)
	if a, b := t.Retired, o.Retired; cmp.Or(cmp.Compare(a.Stamp, b.Stamp), a.At.Compare(b.At),
		cmp.Compare(a.Ending, b.Ending), cmp.Compare(a.Severity, b.Severity), a.Since.Compare(b.Since)) < 0 {
		t.Retired = b
	}
	if cmp.Or(cmp.Compare(t.Receipt.Stamp, o.Receipt.Stamp), cmp.Compare(t.Receipt.Value, o.Receipt.Value)) < 0 {
		t.Receipt = o.Receipt
	}
	if cmp.Or(cmp.Compare(t.Size.PagedAt, o.Size.PagedAt), cmp.Compare(t.Size.Members, o.Size.Members)) < 0 {
		t.Size = o.Size
	}
	return t
}

// AnnouncedFrom is the latest announcement at a severity or above.
func (t *Ticket) AnnouncedFrom(level routing.Severity) (last Stamp) {
	for _, s := range t.Announced[max(level, routing.Info)-1:] {
		last = max(last, s)
	}
	return last
}

// heardFrom is AnnouncedFrom, without the announcements that are Unheard.
func (t *Ticket) heardFrom(level routing.Severity) (last Stamp) {
	for i := max(level, routing.Info) - 1; i < routing.Critical; i++ {
		if t.Announced[i] > t.Unheard[i] {
			last = max(last, t.Announced[i])
		}
	}
	return last
}

// Level is the highest severity announced since the ticket was last closed, or zero.
func (t *Ticket) Level() routing.Severity { return t.levelAfter(t.Closed) }

// LevelSinceOpened is Level for a copy that may lack the closing before the latest opening.
func (t *Ticket) LevelSinceOpened() routing.Severity { return t.levelAfter(max(t.Closed, t.Opened-1)) }

func (t *Ticket) levelAfter(s Stamp) (highest routing.Severity) {
	for i, at := range t.Announced {
		if at > max(s, 0) {
			highest = routing.Severity(i + 1)
		}
	}
	return highest
}

// sentAt is when something of a severity last arrived, or may have.
func (t *Ticket) sentAt(level routing.Severity) Stamp {
	return max(t.Announced[level-1], t.Tried[level-1])
}

// Open reports whether the last thing to arrive said that the problem goes on.
func (t *Ticket) Open() bool { return t.shown() > t.Closed }

// InDoubt reports whether the destination may show something else than Open says.
func (t *Ticket) InDoubt() bool { return t.Doubted > max(t.announced(), t.Closed) }

// MaybeOpen is Open or InDoubt.
func (t *Ticket) MaybeOpen() bool { return t.Open() || t.InDoubt() }

// IsAnswered reports whether the destination shows it as acknowledged, or is about to.
func (t *Ticket) IsAnswered() bool { return t.Answered > max(t.Closed, t.Unanswered) }

// IsAbandoned reports whether its latest closing was given up, so that it is probably still open.
func (t *Ticket) IsAbandoned() bool {
	return t.Abandoned != 0 && t.Abandoned == t.Closed && !t.MaybeOpen()
}

func (t *Ticket) retired() bool    { return t.Retired.Stamp > t.Decided }
func (t *Ticket) announced() Stamp { return t.AnnouncedFrom(routing.Info) }
func (t *Ticket) shown() Stamp     { return max(t.announced(), t.Edited) }

// latest is the stamp that the next fact must follow.
func (t *Ticket) latest() Stamp {
	return max(t.Decided, t.shown(), t.Worded, t.Retired.Stamp, t.Closed, t.Doubted, t.Answered, t.Unanswered)
}
