package members

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/routing"
)

// FoldState is an incident as its storm knows it.
type FoldState uint8

// The numbers are stored.
const (
	FoldFiring     FoldState = iota + 1
	FoldRecovering           // or muted
	FoldLeaving              // its own opening waits
	FoldLeft                 // that has been delivered
	FoldClosed
)

// Inside reports whether the storm speaks for the incident.
func (st FoldState) Inside() bool { return st == FoldFiring || st == FoldRecovering }

// Departed reports whether the incident is announced on its own.
func (st FoldState) Departed() bool { return st == FoldLeaving || st == FoldLeft }

// Ended reports whether the storm stops counting the incident.
func (st FoldState) Ended() bool { return st == FoldLeft || st == FoldClosed }

// Folded is what a storm's member has beside the state of any member.
type Folded struct {
	Fingerprint fingerprint.Fingerprint
	Rule, Scope string
	Revision    int64
	State       FoldState
	// Confirmed says that the incident has reported since its admission, and so knows of the storm.
	Confirmed bool
}

// FoldedMember is a copy of a storm's member.
type FoldedMember struct {
	Folded
	Counted bool
	// Since is when the incident's episode began, and HeardAt when it last reported.
	Since, HeardAt time.Time
	text           string
}

func (m *member) asFolded() FoldedMember {
	return FoldedMember{m.folded, m.counted.firing, m.top().startsAt, m.top().heardAt, m.text}
}

// FoldedID returns the member that an incident is in a storm.
func FoldedID(fp fingerprint.Fingerprint) ID { return ID(xxhash.Sum64String(string(fp))) }

// FindFolded looks an incident up among the loaded members.
func (s *Set) FindFolded(fp fingerprint.Fingerprint) (f FoldedMember, found bool) {
	if m := s.byID[FoldedID(fp)]; m != nil {
		return m.asFolded(), true
	}
	return f, false
}

// EachFolded yields the loaded members of a storm.
func (s *Set) EachFolded(yield func(FoldedMember) bool) {
	s.loaded(func(m *member) bool { return yield(m.asFolded()) })
}

// FoldedText returns the text that a member was admitted with.
func (s *Set) FoldedText(f FoldedMember) Text { return s.text(&member{text: f.text}) }

// Admission is how an incident becomes a storm's member.
type Admission struct {
	Rule, Scope string
	Since       time.Time
	Text        Text
	Level       routing.Severity
	Target      routing.Target
}

// Fold applies an incident's report to its storm, and returns the member as it then is.
// Its rule and scope come with the admission, which may be nil if FindFolded finds the incident.
func (s *Set) Fold(report Folded, a *Admission, env Env) (Changes, FoldedMember) {
	fp, state := report.Fingerprint, report.State
	e, m := edit{Set: s, Env: env}, s.byID[FoldedID(fp)]
	if m == nil {
		m = s.addMember(FoldedID(fp))
	}
	if a != nil {
		r := s.intern([]routing.Target{a.Target})
		m.folded, m.joinedBy = Folded{Fingerprint: fp, Rule: a.Rule, Scope: a.Scope}, nil
		m.alerts = []memberAlert{{alertKey: alertKey{severityValue: a.Level.String()}, level: a.Level, route: r.id, startsAt: a.Since}}
		s.storeText(m, a.Text)
	}
	alert := m.top()
	m.folded.Revision, m.folded.State, m.folded.Confirmed, m.changed = report.Revision, state, report.Confirmed, true
	alert.heardAt, alert.unconfirmed, s.HeardAt = e.Now, state != FoldFiring, e.Now
	if state.Ended() {
		e.clear(m, alert, time.Time{}, e.Now)
	}
	e.recountChanged()
	return e.out, m.asFolded()
}

// MaxJoined is how many of the alerts that have joined a folded incident its storm names.
const MaxJoined = 5

// FoldNews makes a folded incident news again, because some alerts have joined it.
func (s *Set) FoldNews(fp fingerprint.Fingerprint, joined []Labels, env Env) Changes {
	e, m := edit{Set: s, Env: env}, s.byID[FoldedID(fp)]
	if m == nil || slices.Equal(m.joinedBy, joined) {
		return e.out
	}
	for _, destination := range e.lanesWithNews(m.counted) {
		if m.joined > e.Lanes.Lane(destination).Told {
			joined = slices.Concat(joined, slices.DeleteFunc(slices.Clone(m.joinedBy), func(l Labels) bool { return slices.Contains(joined, l) }))
			continue
		}
		e.sequence++
		m.joined = e.sequence
		e.tell(destination, Routed|Untold)
	}
	m.joinedBy, m.newsAt, m.dirty = joined[:min(len(joined), MaxJoined)], e.Now, true
	return e.out
}
