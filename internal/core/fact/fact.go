// Package fact is what a journal holds: things that have happened to one record, in a form
// that can be merged in any order and any number of times. It holds no decisions.
package fact

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// Kind is what a Note is about. The numbers are stored, and a replay takes notes in this order.
type Kind uint8

// The kinds of note.
const (
	// Identity is an incident's fields and first alert.
	Identity Kind = iota + 1
	// Storm is a storm that began, and Folded the state of one incident in it.
	Storm
	Folded
	// Firing is an alert that started or changed its text, and Ended its resolve.
	Firing
	Ended
	// Census is how many members fired.
	Census
	// Fold is a storm that took a lane's page.
	Fold
	// Answer is a person's acknowledgement or snooze, or the end of that.
	Answer
	// GivenUp is a notification or a member that was given up.
	GivenUp
	// Drop and Entry are a drop rule's effect and a line of the timeline, during an outage.
	Drop
	Entry
	// Source is a heartbeat's source whose beat was resolved, stayed away or returned.
	Source
	// Versions is the fingerprint versions that were in use together.
	Versions
)

// Subject is what one note replaces another about.
type Subject struct {
	Kind Kind
	Name string
}

// Note is a fact of which only the latest counts. Its Value is its writer's to read.
type Note struct {
	Subject
	At    time.Time
	Value string
}

// NoteOf returns a note whose Value is some fields.
func NoteOf(kind Kind, name string, at time.Time, fields func(*wire.Fields)) Note {
	return Note{Subject{kind, name}, wire.Rounded(at), string(wire.Marshal(fields))}
}

// Read decodes the notes of one kind, and skips those that are damaged.
func Read[T any](notes []Note, kind Kind, fields func(*T, *wire.Fields), take func(*Note, *T)) {
	for i := range notes {
		if n := &notes[i]; n.Kind == kind {
			var value T
			if wire.Unmarshal(n.Value, func(x *wire.Fields) { fields(&value, x) }) == nil {
				take(n, &value)
			}
		}
	}
}

// Ticket is a ticket at one destination.
type Ticket struct {
	Destination string
	ticket.Ticket
}

// List is some facts about one record.
type List struct {
	Notes   []Note
	Tickets []Ticket
}

// Empty reports whether there are none.
func (l *List) Empty() bool { return len(l.Notes)+len(l.Tickets) == 0 }

// Has reports whether there is a note of some kind.
func (l *List) Has(kind Kind) bool {
	return slices.ContainsFunc(l.Notes, func(n Note) bool { return n.Kind == kind })
}

// Wire lists the stored fields.
func (l *List) Wire(x *wire.Fields) {
	wire.List(x, 1, &l.Notes, func(n *Note, x *wire.Fields) {
		wire.Number(x, 1, &n.Kind)
		wire.Text(x, 2, &n.Name)
		x.Time(3, &n.At)
		wire.Text(x, 4, &n.Value)
	})
	wire.List(x, 2, &l.Tickets, func(t *Ticket, x *wire.Fields) {
		wire.Text(x, 1, &t.Destination)
		wire.Nested(x, 2, &t.Ticket, (*ticket.Ticket).Wire)
	})
}

// Set is the merge of lists. Its size follows the number of subjects, however often each has changed.
type Set struct {
	notes   map[Subject]Note
	tickets []Ticket // sorted
	bytes   int
}

// These are about what each takes in a journal, beside its text.
const noteBytes, ticketBytes = 24, 128

// Merge is commutative, associative and idempotent.
func (s *Set) Merge(l List) {
	if s.notes == nil {
		s.notes = map[Subject]Note{}
	}
	for _, n := range l.Notes {
		old, known := s.notes[n.Subject]
		if !known {
			s.bytes += noteBytes + len(n.Name)
		}
		if !known || cmp.Or(n.At.Compare(old.At), cmp.Compare(n.Value, old.Value)) > 0 {
			s.notes[n.Subject], s.bytes = n, s.bytes+len(n.Value)-len(old.Value)
		}
	}
	for _, t := range l.Tickets {
		i, known := slices.BinarySearchFunc(s.tickets, t, func(a, b Ticket) int {
			return cmp.Or(cmp.Compare(a.Destination, b.Destination), a.Compare(b.ID))
		})
		if known {
			s.tickets[i].Ticket = s.tickets[i].Join(t.Ticket)
		} else {
			s.tickets, s.bytes = slices.Insert(s.tickets, i, t), s.bytes+ticketBytes
		}
	}
}

// List returns the facts, with the notes in the order of their kinds.
func (s *Set) List() List {
	notes := slices.SortedFunc(maps.Values(s.notes), func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), a.At.Compare(b.At), cmp.Compare(a.Name, b.Name))
	})
	return List{notes, slices.Clone(s.tickets)}
}

// Bytes is about the size of the encoded List.
func (s *Set) Bytes() int { return s.bytes }

// Notes counts the notes.
func (s *Set) Notes() int { return len(s.notes) }

// IsStorm reports whether the facts are about a storm.
func (s *Set) IsStorm() bool {
	_, found := s.notes[Subject{Kind: Storm}]
	return found
}
