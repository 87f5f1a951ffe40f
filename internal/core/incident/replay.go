package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// maxReplayedTimelines is how many scratch timelines an incident can tell apart.
const maxReplayedTimelines = 8

// Replay merges in what a journal holds of the incident. The ordinary step that follows
// decides what that calls for. Facts may come in any order, late, and more than once.
type Replay struct {
	Facts fact.List
	// Unshared are those of them that the store has never had. They matter only to a scratch copy.
	Unshared fact.List
}

// cutOffAt is when the earlier process, whose facts are Unshared, lost the store. It is zero if that is not known.
func (e Replay) cutOffAt() (at time.Time) {
	fact.Read(e.Unshared.Notes, fact.Entry, (*journaledEntry).wire, func(_ *fact.Note, entry *journaledEntry) { at = when.Earliest(at, entry.origin) })
	return at
}

// Needs implements Event.
func (e Replay) Needs() (needs Needs) {
	for _, n := range e.Facts.Notes {
		if id, ok := members.IDOfNote(&n); ok {
			needs.Members = append(needs.Members, id)
		} else if n.Kind == fact.Folded {
			needs.Members = append(needs.Members, members.FoldedID(fingerprint.Fingerprint(n.Name)))
		}
	}
	return needs
}

// replay is one Replay under way.
type replay struct {
	*step
	notes []fact.Note
	merge members.Merge
	// began says that an episode has begun, with no member counted so far.
	began bool
	// learnt says that a ticket has brought news.
	learnt bool
}

func (e Replay) apply(s *step) {
	s.replaying = true
	defer func() { s.replaying = false }()
	r, before := &replay{step: s, notes: e.Facts.Notes}, s.past()
	for _, n := range r.notes {
		if n.Kind == fact.Identity {
			s.BorrowDescription(n.Value)
		}
	}
	r.takeTimeline()
	fact.Read(r.notes, fact.Storm, (*Storm).wire, r.takeStorm)
	fact.Read(r.notes, fact.Folded, func(report *Report, x *wire.Fields) {
		report.opening = &opening{}
		report.wireAdmission(x)
	}, r.takeFolded)

	// Before the alerts, since those that came after an answer are not covered by it.
	fact.Read(r.notes, fact.Answer, (*Acknowledged).wire, r.takeAnswer)

	// The alerts that came after the last announcement are news to the lanes that it opens.
	var told time.Time
	var counted census
	for _, t := range e.Facts.Tickets {
		told = when.Latest(told, t.AnnouncedFrom(0).Time())
	}
	fact.Read(r.notes, fact.Census, (*census).wire, func(_ *fact.Note, c *census) { counted = *c })
	r.takeFirings(func(firstHeardAt time.Time) bool { return !firstHeardAt.After(told) })
	// The closed tickets come first, or one of them could hide the ticket that has replaced it.
	for _, open := range [...]bool{false, true} {
		for _, t := range e.Facts.Tickets {
			if t.Open() == open {
				r.takeTicket(t, counted.since)
			}
		}
	}
	r.takeFirings(func(firstHeardAt time.Time) bool { return firstHeardAt.After(told) })
	fact.Read(r.notes, fact.Fold, (*folding).wire, r.takeFold)
	s.take(r.merge.Ends(&s.Set, r.notes, s.membersEnv()))

	fact.Read(r.notes, fact.GivenUp, (*Loss).wire, r.takeLoss)
	fact.Read(r.notes, fact.Drop, (*hygiene.Drop).Wire, r.takeDrop)
	s.await(counted)
	r.findMissed(!e.Unshared.Empty())
	if at := e.cutOffAt(); !at.IsZero() { // what it sent since then is no hearsay
		for _, l := range s.lanes {
			l.Desk.CutOffAt = min(l.Desk.CutOffAt, ticket.StampOf(at))
		}
	}
	if !s.env.CutOff && (s.noteworthy || r.learnt) {
		s.settleAt = s.now.Add(settleTime)
	}
	s.audit(before)
}

func (Replay) conclude(s *step) {
	for _, l := range s.lanes {
		l.backdateRecovery()
	}
}

func (r *replay) takeFirings(chosen func(firstHeardAt time.Time) bool) {
	between := r.betweenEpisodes()
	changes, starts := r.merge.Firings(&r.Set, r.notes, chosen, r.membersEnv())
	for _, start := range starts {
		if !r.began {
			if r.FirstSeen, r.began = when.Earliest(r.FirstSeen, start.FirstHeardAt), between; between {
				r.startEpisode(start.FirstHeardAt, start.Labels)
			}
		}
		if r.began {
			r.Since = when.Earliest(r.Since, start.StartsAt, start.FirstHeardAt)
		}
	}
	r.take(changes)
}

func (r *replay) takeTicket(t fact.Ticket, since time.Time) {
	if r.removed(t.Destination) {
		return
	}
	l := r.laneFor(t.Destination)
	if !l.Open() && r.WantOf(t.Destination).Active != 0 {
		t.Ticket = l.Desk.AsReopened(t.Ticket)
	}
	l.recogniseClosing(&t.Ticket)
	news := l.Desk.Merge(t.Ticket)
	l.follow(news, since)
	r.learnt = r.learnt || news.Any
	if news.Kind != 0 {
		r.countPage(l.effectOf(&ticket.Request{Kind: news.Kind, Key: t.Key}))
		r.countDelivery(l, jobFor(l.Destination, ticket.Request{Kind: news.Kind, Key: t.Key, Stamp: t.Opened, Since: r.Since}))
	}
}

func (r *replay) takeStorm(n *fact.Note, st *Storm) {
	if (r.Storm == nil || st.began.After(r.Storm.began) && r.stormIsOver()) && !r.due(n.At.Add(st.policy.StaleAfter)) {
		r.beginStorm(*st)
	} else if r.Storm != nil && st.began.Equal(r.Storm.began) {
		named := len(r.Storm.rules.list)
		r.Storm.rules.narrow(st.rules)
		r.out.RollCallDue = r.out.RollCallDue || len(r.Storm.rules.list) < named
	}
}

// takeFolded leaves a storm that is over as it is. The incident's next Report then has it announced afresh.
func (r *replay) takeFolded(n *fact.Note, report *Report) {
	report.Incident, report.revision = fingerprint.Fingerprint(n.Name), n.At.UnixMilli()
	m, known := r.FindFolded(report.Incident)
	if r.stormIsOver() || known && m.Revision >= report.revision || n.At.Before(r.Storm.began.Add(-foldPatience)) {
		return
	}
	// The storm owes the page of an incident that has closed in it, whatever a scratch copy went on to decide.
	if m.State != members.FoldClosed || !report.state.Departed() {
		r.takeReport(*report, !m.Counted)
		r.out.RollCallDue = r.out.RollCallDue || r.Storm.omits(report.opening.rule)
	}
}

func (r *replay) takeFold(n *fact.Note, f *folding) {
	if r.removed(n.Name) {
		return
	}
	l := r.laneFor(n.Name)
	if !f.since.After(l.Fold.since) || l.Folded() {
		return
	}
	l.Fold.since, l.Fold.level = f.since, f.level
	if f.storm == "" || !f.since.After(l.ClosedAt) {
		return
	}
	if told := l.Desk.Current() != nil || l.Desk.Lease.Page.Kind != 0; told || max(l.Severity, l.Desk.Owed.Severity) > f.level {
		l.Fold.level = 0 // the lane will not report to the storm, which may then never name it
		return
	}
	r.beginEpisode(f.since, nil)
	l.Policy, l.marks = f.policy, l.marks&^markNews
	l.Follow(f.level, f.since, l.demand())
	l.fold(f.storm, f.level, f.since)
}

func (r *replay) takeAnswer(n *fact.Note, answer *Acknowledged) {
	if r.removed(n.Name) {
		return
	}
	if l := r.laneFor(n.Name); n.At.After(l.Acknowledged.order()) {
		l.Acknowledged, l.actedAt = *answer, when.Latest(l.actedAt, answer.At)
	}
}

func (r *replay) takeLoss(_ *fact.Note, loss *Loss) {
	if loss.At.After(r.lossesSettled) && !slices.Contains(r.Losses, *loss) {
		r.keepLoss(*loss)
	}
}

func (r *replay) takeDrop(_ *fact.Note, drop *hygiene.Drop) {
	if drop.Last.After(r.dropDeletedAt) && (r.Drop.Listed() || !r.env.DropsFull) {
		r.Drop = r.Drop.Merge(*drop)
	}
}

// replayedTimeline is the last line that was taken from one scratch copy's timeline.
type replayedTimeline struct {
	origin time.Time
	number int
}

func (r *replay) takeTimeline() {
	var entries []journaledEntry
	fact.Read(r.notes, fact.Entry, (*journaledEntry).wire, func(_ *fact.Note, e *journaledEntry) { entries = append(entries, *e) })
	slices.SortFunc(entries, func(a, b journaledEntry) int { return cmp.Or(a.origin.Compare(b.origin), a.number-b.number) })
	t := &r.timeline
	for _, e := range entries {
		i := slices.IndexFunc(t.replayed, func(known replayedTimeline) bool { return known.origin.Equal(e.origin) })
		if i < 0 {
			t.replayed = append(t.replayed[max(0, len(t.replayed)-maxReplayedTimelines+1):], replayedTimeline{origin: e.origin})
			i = len(t.replayed) - 1
		}
		if e.number > t.replayed[i].number {
			t.replayed[i].number = e.number
			if e.cause != causeGathering && e.cause != causeFolded { // the replay logs those itself
				t.add(e.TimelineEntry)
			}
		}
	}
}

// findMissed shows the lanes what the store had never seen. What still fires has waited since
// it was first heard. What has cleared may call for a page all the same.
func (r *replay) findMissed(unshared bool) {
	for _, u := range r.merge.Unseen() {
		l := r.laneFor(u.Destination)
		l.miss(missedAlert{u.Level, u.Policy, u.FirstHeardAt, u.ClearedAt})
		if u.Fires {
			l.since, l.unshared = when.Earliest(l.since, u.FirstHeardAt), l.unshared || unshared
		}
		switch {
		case !u.Fires || !r.env.CutOff:
		case !u.FirstHeardAt.After(l.announcedAt()):
			// The store may have the key and have lost this alert, and would then resolve the key.
			if l.traits.Keyed && l.Desk.Current() != nil {
				l.unshared = true
				l.doubt(l.closableAt())
			}
		case unshared:
			l.marks |= markBegan
		case !l.Folded(): // the ticket may be of an earlier episode, which another replica closed
			l.doubt(r.now)
		}
	}
}
