package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// What a step writes to the journal. replay.go reads it back.

// journaledEntries is how many lines of one outage's timeline an incident keeps.
const journaledEntries = 32

// note adds a fact to the step's Outcome. It is made only if it is needed.
func (s *step) note(build func() fact.Note) {
	s.noteworthy = true
	if s.journals() && !s.replaying {
		s.out.Facts.Notes = append(s.out.Facts.Notes, build())
	}
}

// journals is false for the records that are no incidents, such as first-seen entries.
func (s *step) journals() bool { return s.env.Journals && s.Fingerprint.Version() != 0 }

// finishFacts adds the tickets and the answers that the step has changed.
func (s *step) finishFacts() {
	facts := &s.out.Facts
	for _, l := range s.lanes {
		for _, t := range l.Desk.Tickets {
			if !slices.Contains(l.ticketsBefore, t) {
				facts.Tickets, s.noteworthy = append(facts.Tickets, fact.Ticket{Destination: l.Destination, Ticket: t}), true
			}
		}
	}
	answered := slices.ContainsFunc(s.lanes, func(l *laneStep) bool { return l.Acknowledged != l.answerBefore })
	if s.journals() && (s.noteworthy || answered || len(s.out.Queued)+len(s.out.Held) > 0) {
		s.ChangedAt = when.Latest(s.now, s.ChangedAt.Add(time.Millisecond))
	}
	if !s.journals() {
		*facts = fact.List{}
	} else if answered || !facts.Empty() {
		s.addContext(facts, s.now)
	}
}

// addContext adds what a store needs to make sense of some facts, if it has lost all else.
func (inc *Incident) addContext(facts *fact.List, now time.Time) {
	add := func(kind fact.Kind, at time.Time, fields func(*wire.Fields)) {
		facts.Notes = append(facts.Notes, fact.NoteOf(kind, "", at, fields))
	}
	// A ticket may come back without its alert, and its closing needs the name.
	if facts.Has(fact.Firing) || facts.Has(fact.Folded) || facts.Has(fact.Drop) || len(facts.Tickets) > 0 {
		facts.Notes = append(facts.Notes, identityNote(inc.Description(), now))
	}
	if st := inc.Storm; st != nil && (facts.Has(fact.Folded) || len(facts.Tickets) > 0) {
		told := Storm{destination: st.destination, severity: st.severity, policy: st.policy, began: st.began, sendAt: st.sendAt, Cause: st.Cause}
		if st.rules.final {
			told.rules = st.rules
		}
		add(fact.Storm, now, told.wire)
	}
	if len(facts.Tickets) > 0 || facts.Has(fact.Fold) {
		add(fact.Census, now, (&census{now, inc.Since, inc.Firing()}).wire)
	}
	for _, l := range inc.Lanes {
		if at := l.Acknowledged.order(); !at.IsZero() {
			facts.Notes = append(facts.Notes, fact.NoteOf(fact.Answer, l.Destination, at, l.Acknowledged.wire))
		}
	}
}

func identityNote(description string, at time.Time) fact.Note {
	return fact.Note{Subject: fact.Subject{Kind: fact.Identity}, At: at, Value: description}
}

// TicketFacts returns the tickets alone, with the incident's name.
func (inc *Incident) TicketFacts(asOf time.Time) fact.List {
	return fact.List{Notes: []fact.Note{identityNote(inc.Description(), asOf)}, Tickets: inc.tickets()}
}

func (inc *Incident) tickets() (all []fact.Ticket) {
	for _, l := range inc.Lanes {
		for _, t := range l.Desk.Tickets {
			all = append(all, fact.Ticket{Destination: l.Destination, Ticket: t})
		}
	}
	return all
}

// Facts returns all that the loaded part of an incident shows, for a copy that was current at some time.
func (inc *Incident) Facts(asOf time.Time) (facts fact.List) {
	add := func(n fact.Note) { facts.Notes = append(facts.Notes, n) }
	if inc.Storm == nil {
		facts.Notes = inc.AlertNotes(inc.Since, slices.ContainsFunc(inc.Lanes, func(l *Lane) bool { return l.pageOwed() || len(l.missed) > 0 }))
	} else {
		for m := range inc.EachFolded {
			if !m.HeardAt.Before(inc.Storm.began) {
				add(inc.foldedNote(m, 0))
			}
		}
	}
	facts.Tickets = inc.tickets()
	for _, l := range inc.Lanes {
		if !l.Fold.since.IsZero() {
			add(l.foldNote())
		}
	}
	for _, loss := range inc.Losses {
		add(loss.note())
	}
	if inc.Drop.Listed() {
		add(inc.dropNote())
	}
	for _, e := range inc.Timeline() {
		if origin := inc.timeline.origin; !origin.IsZero() {
			add(e.note(origin))
		}
	}
	inc.addContext(&facts, asOf)
	return facts
}

// wireAdmission lists a Report with its opening, as the value of a fact.Folded.
func (e *Report) wireAdmission(x *wire.Fields) {
	wire.Number(x, 1, &e.state)
	wire.Number(x, 2, &e.ending)
	wire.Text(x, 3, &e.opening.rule)
	wire.Text(x, 4, &e.opening.scope)
	x.Time(5, &e.opening.since)
	wire.Nested(x, 6, &e.opening.text, (*members.Text).Wire)
}

func (inc *Incident) foldedNote(m members.FoldedMember, ending notification.Ending) fact.Note {
	r := Report{state: m.State, ending: ending, opening: &opening{rule: m.Rule, scope: m.Scope, since: m.Since, text: inc.FoldedText(m)}}
	return fact.NoteOf(fact.Folded, string(m.Fingerprint), time.UnixMilli(m.Revision), r.wireAdmission)
}

// folding is the value of a fact.Fold. Its storm is empty once the lane has left it.
type folding struct {
	storm  fingerprint.Fingerprint
	since  time.Time
	level  routing.Severity
	policy routing.Policy
}

func (f *folding) wire(x *wire.Fields) {
	wire.Text(x, 1, &f.storm)
	x.Time(2, &f.since)
	wire.Number(x, 3, &f.level)
	wire.Nested(x, 4, &f.policy, policy.Wire)
}

func (l *Lane) foldNote() fact.Note {
	f, at := folding{l.Fold.Storm, l.Fold.since, l.Fold.level, l.Policy}, l.Fold.since
	if !l.Folded() {
		at = at.Add(time.Millisecond)
	}
	return fact.NoteOf(fact.Fold, l.Destination, at, f.wire)
}

func (l Loss) note() fact.Note {
	kind, _ := SplitGivenUp(l.Detail)
	return fact.NoteOf(fact.GivenUp, fmt.Sprint(l.Kind, " ", kind, " ", l.Destination, " ", l.Key), l.At, l.wire)
}

func (inc *Incident) dropNote() fact.Note {
	return fact.NoteOf(fact.Drop, "", inc.Drop.Last, inc.Drop.Wire)
}

// journaledEntry is the value of a fact.Entry.
type journaledEntry struct {
	TimelineEntry
	origin time.Time
}

func (e *journaledEntry) wire(x *wire.Fields) {
	wire.Nested(x, 1, &e.TimelineEntry, (*TimelineEntry).wire)
	x.Time(2, &e.origin)
}

func (e TimelineEntry) note(origin time.Time) fact.Note {
	return fact.NoteOf(fact.Entry, fmt.Sprint(e.number%journaledEntries), e.At, (&journaledEntry{e, origin}).wire)
}
