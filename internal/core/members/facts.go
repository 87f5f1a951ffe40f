package members

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// note adds a fact to the Changes. It is made only if it is wanted.
func (e *edit) note(build func() fact.Note) {
	e.out.Noteworthy = true
	if e.WantsNotes {
		e.out.Notes = append(e.out.Notes, build())
	}
}

func (e *edit) noteEnded(m *member, alert *memberAlert) {
	if !e.Storm {
		e.reportedAt = when.Latest(e.reportedAt, alert.clearedAt)
		e.note(func() fact.Note { return endedNote(m, alert) })
	}
}

// AlertNotes returns the facts of the loaded alerts.
// since is when the latest episode began, and owes says that a page is, or may be, owed for it.
func (s *Set) AlertNotes(since time.Time, owes bool) (notes []fact.Note) {
	for m := range s.loaded {
		for _, alert := range m.alerts {
			if alert.everFired() && s.route(alert.route).id == 0 {
				continue // the copy has it from another state of the header
			}
			if !alert.firing() {
				notes = append(notes, endedNote(m, &alert))
			}
			if alert.firing() || alert.everFired() && !alert.clearedAt.Before(since) {
				notes = append(notes, s.firingNote(m, &alert, !alert.firing() && !owes))
			}
		}
	}
	return notes
}

// alertName is a member's id, an alert's replica, and its severity value.
func alertName(id ID, key alertKey) string {
	return string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(id)), uint64(key.replica))) + key.severityValue
}

func splitAlertName(name string) (id ID, key alertKey, ok bool) {
	if len(name) < 16 {
		return id, key, false
	}
	ids := []byte(name[:16])
	return ID(binary.BigEndian.Uint64(ids)), alertKey{name[16:], replicaID(binary.BigEndian.Uint64(ids[8:]))}, true
}

// IDOfNote returns the member that a fact.Firing or a fact.Ended is about.
func IDOfNote(n *fact.Note) (ID, bool) {
	id, _, ok := splitAlertName(n.Name)
	return id, ok && (n.Kind == fact.Firing || n.Kind == fact.Ended)
}

// firing is the value of a fact.Firing.
type firing struct {
	alert    memberAlert
	route    route
	text     Text
	overflow bool
	// settled says that it has cleared, and that no page was owed for it.
	settled bool
}

func (f *firing) wire(x *wire.Fields) {
	wire.Nested(x, 1, &f.alert, (*memberAlert).wire)
	wire.Nested(x, 2, &f.route, (*route).wire)
	wire.Nested(x, 3, &f.text, (*Text).Wire)
	x.Bool(4, &f.overflow)
	x.Bool(5, &f.settled)
}

func (s *Set) firingNote(m *member, alert *memberAlert, settled bool) fact.Note {
	f := firing{alert: *alert, route: s.route(alert.route), text: s.text(m), overflow: s.byID[m.id] != m, settled: settled}
	f.alert.endsAt, f.alert.clearedAt = time.Time{}, time.Time{}
	f.alert.firstHeardAt = cmp.Or(alert.firstHeardAt, m.newsAt, alert.heardAt)
	return fact.NoteOf(fact.Firing, alertName(m.id, alert.alertKey), alert.heardAt, f.wire)
}

func endedNote(m *member, alert *memberAlert) fact.Note {
	return fact.NoteOf(fact.Ended, alertName(m.id, alert.alertKey), alert.clearedAt, (&memberAlert{level: alert.level, endsAt: alert.endsAt}).wire)
}
