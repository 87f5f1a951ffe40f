package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// Folding, as the folded incident sees it. A commit covers one record, so package
// storm carries messages between three, and each is safe to repeat:
//
//  1. An opening stays first in its outbox, and the workers leave it until foldBy.
//  2. It is counted with the others of its kind (CountOpening), which names a storm or lets it go.
//  3. The storm admits it (Report).
//  4. The lane learns that (Answered), and takes the opening out of its outbox.
//
// From then on the lane sends each change of its state to the storm as a Report,
// and repeats the latest now and then. If the storm has been lost, or wants the
// incident announced on its own, the answer says so.

const (
	// foldPatience is how long a page waits for steps 2 to 4 before it goes out as itself.
	foldPatience = 15 * time.Second
	// foldRetry is when a timer first shows unfinished folding to another replica.
	foldRetry = 2 * time.Second
	// maxReportInterval bounds how late a lane notices that its storm is lost.
	maxReportInterval = time.Hour
)

// Fold is a lane's place in storms.
type Fold struct {
	// Storm speaks for the lane, unless it is empty.
	Storm     fingerprint.Fingerprint
	since     time.Time
	stormSent bool // the storm's notification has been delivered
	former    []formerStorm

	// revision rises with each change to the rest, so that a storm can ignore a late Report.
	revision      int64
	firing        bool
	toldElsewhere bool
	heard         bool // a webhook has come since the last answer, so the storm may remind
	// unreportedSince is zero once the storms have answered this revision.
	unreportedSince time.Time
	unknown         wire.Unknown
}

// formerStorm is one that the lane has left, and that still counts it.
type formerStorm struct {
	storm fingerprint.Fingerprint
	// ending is why the lane closed. It is zero if the lane is being announced
	// afresh, and the storm then stays open until that has been delivered.
	ending notification.Ending
}

// Folded reports whether a storm speaks for the lane.
func (l *Lane) Folded() bool { return l.Fold.Storm != "" }

func (f *Fold) revise(now time.Time) {
	f.revision = max(f.revision+1, now.UnixMilli()) // a time, so that it still rises if the record is lost
	if f.Storm != "" || len(f.former) > 0 {
		f.unreportedSince = cmp.Or(f.unreportedSince, now)
	}
}

// drop reports whether the storm was a former one.
func (f *Fold) drop(storm fingerprint.Fingerprint) bool {
	before := len(f.former)
	f.former = slices.DeleteFunc(slices.Clone(f.former), func(old formerStorm) bool { return old.storm == storm })
	return len(f.former) < before
}

func (f *Fold) leave(storm fingerprint.Fingerprint, ending notification.Ending, now time.Time) {
	f.drop(storm)
	if f.former = append(f.former, formerStorm{storm, ending}); f.Storm == storm {
		f.Storm, f.since, f.stormSent = "", time.Time{}, false
	}
	f.revise(now)
}

// leaveStormsOf is for a lane that has been replaced by another copy.
func (s *step) leaveStormsOf(l *Lane, replaced Fold) {
	l.Fold.revision = max(l.Fold.revision, replaced.revision)
	for _, old := range append(slices.Clip(replaced.former), formerStorm{storm: replaced.Storm}) {
		if old.storm != "" && old.storm != l.Fold.Storm {
			l.Fold.leave(old.storm, old.ending, s.now)
		}
	}
}

// folds is false on a journal, where pages go out as they would without storms.
func (s *step) folds() bool { return !s.env.OnJournal && !s.detached }

func (s *step) mayFold(l *Lane, item *Item) bool {
	isPage := item.Kind == notification.Open || item.SpreadFrom > 0
	return isPage && l.Policy.Storm.Window > 0 && s.folds() && !l.standIn && !l.marks.has(markForced)
}

// awaitingFold returns the first item, if it is yet to be counted.
func (o *Outbox) awaitingFold() *Item {
	if len(o.Items) > 0 && o.Items[0].mayFold {
		return &o.Items[0]
	}
	return nil
}

// offerToFold is step 1. An opening with another page behind it is not offered.
func (s *step) offerToFold(l *Lane) {
	switch item := l.Outbox.awaitingFold(); {
	case item == nil:
	case !s.folds() || l.Policy.Storm.Window == 0 || hasPage(l.Outbox.Items[1:]):
		s.sendAsItself(l)
	case item.foldBy.IsZero():
		item.foldBy = s.now.Add(foldPatience)
		l.Fold.revise(s.now)
	}
}

func (s *step) sendAsItself(l *Lane) {
	if item := l.Outbox.awaitingFold(); item != nil {
		s.letGo(l, item)
	}
}

// foldNothing is sendAsItself, also for the openings that wait behind other items.
func (s *step) foldNothing(l *Lane) {
	for i := range l.Outbox.Items {
		if item := &l.Outbox.Items[i]; item.mayFold {
			s.letGo(l, item)
		}
	}
}

func (s *step) letGo(l *Lane, item *Item) {
	item.mayFold, item.foldBy = false, time.Time{}
	s.out.Queued = append(s.out.Queued, Queued{l.Destination, *item})
}

// trackFold notices what the lane's storms must be told.
func (s *step) trackFold(l *Lane) {
	f := &l.Fold
	if !s.folds() {
		f.former, f.unreportedSince = nil, time.Time{}
		return
	}
	if f.Storm == "" && len(f.former) == 0 {
		*f = Fold{revision: f.revision, unknown: f.unknown}
		return
	}
	// What is snoozed must not be announced as a survivor.
	firing, told := l.wanted.active != 0 && !s.Acknowledged.Snoozed, !l.Open() || l.upToDate() || l.Fallback != ""
	f.heard = f.heard || l.marks.has(markHeard)
	repeat := l.Folded() && (l.reminder.reassertAt.IsZero() || s.due(l.reminder.reassertAt))
	if repeat {
		s.scheduleReport(l)
	}
	if repeat || firing != f.firing || told != f.toldElsewhere {
		f.firing, f.toldElsewhere = firing, told
		f.revise(s.now)
	}
}

// scheduleReport uses reassertAt. If an earlier release strips the Fold, the lane
// is then announced at that time.
func (s *step) scheduleReport(l *Lane) {
	l.reminder.reassertAt = s.now.Add(reportWait(l.Policy, s.now.Sub(l.Fold.since), l.Fold.stormSent))
}

// reportWait grows with the time that a lane has been folded.
func reportWait(p routing.Policy, folded time.Duration, stormSent bool) time.Duration {
	least := p.Storm.Gather + time.Second
	if stormSent {
		least = max(least, p.Storm.Window)
	}
	return min(max(folded, least), reportInterval(p))
}

func reportInterval(p routing.Policy) time.Duration {
	return max(min(maxReportInterval, p.StaleAfter/3), time.Second).Truncate(time.Millisecond)
}

func (s *step) foldTimer(l *Lane) (next time.Time) {
	if !s.folds() {
		return next
	}
	if item := l.Outbox.awaitingFold(); item != nil {
		next = s.retryAt(item.foldBy.Add(-foldPatience))
	}
	if l.Folded() {
		next = earliest(next, l.reminder.reassertAt)
	}
	return earliest(next, s.retryAt(l.Fold.unreportedSince))
}

// retryAt doubles the wait from since, up to a minute.
func (s *step) retryAt(since time.Time) time.Time {
	if since.IsZero() {
		return since
	}
	for wait := foldRetry; wait < time.Minute; wait *= 2 {
		if !s.due(since.Add(wait)) {
			return since.Add(wait)
		}
	}
	return s.nextPeriod(since, time.Minute)
}

// Answered gives a lane its storm's answer to a Report.
type Answered struct {
	Report Report
	Answer Answer
}

// Needs implements Event.
func (Answered) Needs() Needs { return Needs{} }

func (e Answered) apply(s *step) {
	l, r := s.Lane(e.Report.destination), &e.Report
	switch {
	case l == nil:
		return
	case r.opening != nil:
		s.settleOpening(l, r, e.Answer)
		return
	case r.revision != l.Fold.revision:
		return // the next Report asks again
	}

	f := &l.Fold
	f.unreportedSince, f.heard = time.Time{}, false
	switch {
	case r.Storm != f.Storm:
		if e.Answer == NotInStorm {
			f.drop(r.Storm)
		}
	case e.Answer == InSentStorm && !f.stormSent:
		f.stormSent = true
		s.scheduleReport(l)
	case e.Answer == Alone:
		l.marks |= markForced
		s.announceAfresh(l, causeAlone, "")
	case e.Answer == Survivor:
		s.endAcknowledgement(TimelineEntry{cause: causeAcknowledgementOutgrown})
		s.announceAfresh(l, causeSurvived, "It was part of a storm, and still fires after most of that has cleared.")
	case e.Answer == NotInStorm && (f.firing || !f.stormSent):
		s.announceAfresh(l, causeStormLost, "")
	}
}

func (s *step) announceAfresh(l *Lane, cause cause, note string) {
	s.log(TimelineEntry{cause: cause, Destination: l.Destination, Detail: string(l.Fold.Storm)})
	s.notify(l, Item{Kind: notification.Open, Note: note})
}

// settleOpening is step 4.
func (s *step) settleOpening(l *Lane, r *Report, answer Answer) {
	item := l.Outbox.awaitingFold()
	waits := item != nil && item.sequence == r.opening.sequence
	if waits && (answer == InStorm || answer == InSentStorm) {
		s.fold(l, r, answer == InSentStorm)
		return
	}
	if waits {
		s.sendAsItself(l)
	}
	if answer != NotInStorm && !answer.Refuses() && l.Fold.Storm != r.Storm {
		l.Fold.leave(r.Storm, 0, s.now) // the storm counts it, but it has gone out meanwhile
	}
}

func (s *step) fold(l *Lane, r *Report, stormSent bool) {
	item := l.Outbox.pop()
	l.Outbox.Items = slices.DeleteFunc(l.Outbox.Items, func(it Item) bool { return !it.separate() && !it.ForOrder })
	// A lane that spread has a message of its own, which nothing would close later.
	if item.Kind == notification.Escalate && l.sent.announced && !s.env.Destinations[l.Destination].Feed {
		s.closeLeftover(l, item, l.sent.receipt, notification.Escalated)
	}
	l.sent.announced, l.sent.receipt = false, ""
	s.out.Folded = append(s.out.Folded, l.Destination)
	s.countSaved(l)
	s.log(TimelineEntry{cause: causeFolded, Destination: l.Destination, Detail: string(r.Storm)})

	f := &l.Fold
	if !l.Open() {
		f.leave(r.Storm, cmp.Or(l.Recovery.ending, notification.Resolved), s.now)
		return
	}
	f.Storm, f.since, f.stormSent, f.firing, f.toldElsewhere = r.Storm, s.now, stormSent, r.state == foldFiring, false
	if f.drop(r.Storm) {
		f.revise(s.now)
	}
	s.scheduleReport(l)
}

// FoldWork says what package storm has to do for an incident.
type FoldWork uint8

// ReadMembers includes ReadHeader.
const (
	NoFoldWork FoldWork = iota
	ReadHeader
	ReadMembers
)

// FoldWork needs the header alone.
func (inc *Incident) FoldWork() (work FoldWork) {
	if inc.Storm != nil && inc.Storm.releasing {
		return ReadMembers
	}
	for i := range inc.Lanes {
		if l := &inc.Lanes[i]; l.Outbox.awaitingFold() != nil {
			return ReadMembers
		} else if !l.Fold.unreportedSince.IsZero() {
			work = ReadHeader
		}
	}
	return work
}

// FoldGroup is equal for incidents whose openings are probably counted together, and
// empty for one with no opening to count. It needs the header alone.
func (inc *Incident) FoldGroup() (group string) {
	for i := range inc.Lanes {
		l := &inc.Lanes[i]
		if item := l.Outbox.awaitingFold(); item != nil {
			group += l.Destination + item.Severity.String() + l.Policy.Storm.By.Of(setOf(inc.dictionary().first.labels)).String()
		}
	}
	return group
}

// Reports returns what the incident has yet to tell its storms.
func (inc *Incident) Reports() (reports []Report) {
	for i := range inc.Lanes {
		l := &inc.Lanes[i]
		f := &l.Fold
		if f.unreportedSince.IsZero() {
			continue
		}
		r := Report{Storm: f.Storm, Incident: inc.Fingerprint, destination: l.Destination, revision: f.revision, state: stateOf(f.firing), heard: f.heard}
		if l.Folded() {
			reports = append(reports, r)
		}
		for _, old := range f.former {
			switch r.Storm, r.ending = old.storm, old.ending; {
			case old.ending != 0:
				r.state = foldClosed
			case f.toldElsewhere:
				r.state = foldLeft
			default:
				r.state = foldLeaving
			}
			reports = append(reports, r)
		}
	}
	return reports
}
