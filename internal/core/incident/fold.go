package incident

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// Folding, as the folded incident sees it. A commit covers one record, so package
// storm carries messages between three, and each is safe to repeat:
//
//  1. An opening is owed, but gated: the workers leave it for foldPatience.
//  2. It is counted with the others of its kind (CountOpening), which names a storm or lets it go.
//  3. The storm admits it (Report).
//  4. The lane learns that (Answered), and no longer owes the opening.
//
// From then on the lane sends each change of its state to the storm as a Report. It repeats
// the latest until the storm has been delivered, and afterwards only when webhooks come.
// If the storm has been lost, or wants the incident announced on its own, the answer says so.

const (
	// foldPatience is how long a page waits for steps 2 to 4 before it goes out as itself.
	foldPatience = 15 * time.Second
	// foldRetry is when a timer first shows unfinished folding to another replica.
	foldRetry = 2 * time.Second
	// maxReportInterval bounds the wait between repeats of a Report.
	maxReportInterval = time.Hour
)

// Fold is a lane's place in storms.
type Fold struct {
	// Storm speaks for the lane, unless it is empty.
	Storm     fingerprint.Fingerprint
	stormSent bool      // the storm's notification has been delivered
	reportAt  time.Time // the earliest time for a repeat
	// since and level are of the latest page that a storm took. They outlast the folding.
	since  time.Time
	level  routing.Severity
	former []formerStorm

	// revision rises with each change to the rest, so that a storm can ignore a late Report.
	revision      int64
	firing        bool
	toldElsewhere bool
	// newsSince, unless zero, says that alerts have joined since then, which the storm is to name.
	newsSince time.Time
	heard     bool // a webhook has come since the last answer, so the storm may remind
	// unreportedSince is zero once the storms have answered this revision.
	unreportedSince time.Time
}

// formerStorm is one that the lane has left, and that still counts it.
type formerStorm struct {
	storm fingerprint.Fingerprint
	// ending is why the lane closed. It is zero if the lane is being announced
	// afresh, and the storm then stays open until that has been delivered.
	ending notification.Ending
	// unsent is the severity of a page that the storm took, and is not known to have sent.
	unsent routing.Severity
}

// closedInStorm reports whether the lane ended with no page but the storm's, and with nobody having seen it.
func (old formerStorm) closedInStorm() bool {
	return old.ending != 0 && old.ending != notification.ClosedByHand
}

// Folded reports whether a storm speaks for the lane.
func (l *Lane) Folded() bool { return l.Fold.Storm != "" }

func (f *Fold) revise(now time.Time) {
	f.revision = max(f.revision+1, now.UnixMilli()) // a time, so that it still rises if the record is lost
	if f.Storm != "" || len(f.former) > 0 {
		f.unreportedSince = cmp.Or(f.unreportedSince, now)
	}
}

// knows reports whether a storm speaks for the lane, or has yet to hear that it no longer does.
func (f *Fold) knows(storm fingerprint.Fingerprint) bool {
	return f.Storm == storm || slices.ContainsFunc(f.former, func(old formerStorm) bool { return old.storm == storm })
}

// drop forgets a former storm, and returns it. It is zero if the storm was none.
func (f *Fold) drop(storm fingerprint.Fingerprint) (old formerStorm) {
	if i := slices.IndexFunc(f.former, func(old formerStorm) bool { return old.storm == storm }); i >= 0 {
		old, f.former = f.former[i], slices.Delete(slices.Clone(f.former), i, i+1)
	}
	return old
}

func (f *Fold) leave(storm fingerprint.Fingerprint, ending notification.Ending, now time.Time) {
	old := formerStorm{storm: storm, ending: ending}
	if !f.stormSent && old.closedInStorm() {
		old.unsent = f.level
	}
	f.drop(storm)
	if f.former = append(f.former, old); f.Storm == storm {
		f.Storm, f.stormSent, f.reportAt = "", false, time.Time{}
	}
	f.revise(now)
}

// leaveStorm has the lane leave the storm that speaks for it. See formerStorm for the ending.
func (l *laneStep) leaveStorm(ending notification.Ending) {
	if l.Fold.leave(l.Fold.Storm, ending, l.s.now); ending == 0 {
		l.Fold.level = 0 // the storm may never name it
	}
	l.s.note(l.foldNote)
}

// offer has the desk owe a page. One that a storm may take is gated, which is step 1.
func (l *laneStep) offer(page ticket.Page) {
	d, now := &l.Desk, l.s.now
	if (page.Kind == notification.Open || page.SpreadFrom > 0) && l.Policy.Storm.Window > 0 && !page.Key.Inherited() && !l.standIn && !l.marks.has(markForced) && len(l.s.Causes()) == 0 {
		page.Gated, page.GateOpens = true, now.Add(foldPatience)
	}
	wasGated := d.Owed.Gated
	switch page = d.Owe(page, now); {
	case d.Owed.Stamp != page.Stamp:
		l.queued(page.Request)
	case d.Owed.Gated:
		l.Fold.revise(now)
		l.s.noteworthy = true
	case wasGated:
		l.queued(d.Owed.Request) // it stands for the earlier page too
	default:
		l.queued(page.Request)
	}
}

func (l *laneStep) sendAsItself() {
	if page := &l.Desk.Owed; page.Gated {
		page.Gated, page.GateOpens = false, time.Time{}
		l.queued(page.Request)
	}
}

// trackFold notices what the lane's storms must be told.
func (l *laneStep) trackFold() {
	s, f := l.s, &l.Fold
	if l.Policy.Storm.Window == 0 {
		l.sendAsItself()
	}
	if f.Storm == "" && len(f.former) == 0 {
		*f = Fold{revision: f.revision, since: f.since, level: f.level}
		return
	}
	// What is snoozed must not be announced as a survivor.
	firing, told := l.want.Active != 0 && !l.Acknowledged.Snoozed, !l.Open() || l.upToDate() || l.Fallback != ""
	f.heard = f.heard || l.marks.has(markHeard)
	if l.Folded() && firing && l.News.Untold > 0 && s.due(l.foldNewsAt()) {
		f.newsSince = when.Earliest(f.newsSince, l.News.Since.Add(-time.Millisecond))
		l.ForgetNews(s.Sequence())
		f.revise(s.now)
	}
	repeat := f.repeats() && !s.now.Before(f.reportAt)
	if repeat {
		l.scheduleReport()
	}
	if repeat || firing != f.firing || told != f.toldElsewhere {
		f.firing, f.toldElsewhere = firing, told
		f.revise(s.now)
	}
}

// foldNewsAt is when the alerts that have joined a folded lane are passed on to its storm, or zero.
// They wait as long as any news, and may clear meanwhile.
func (l *laneStep) foldNewsAt() time.Time {
	if !l.Folded() || !l.Fold.firing || l.News.Untold == 0 {
		return time.Time{}
	}
	return l.News.Since.Add(l.Policy.NewsAfter)
}

// repeats is false for an idle lane in a storm that has been delivered, which so costs the store nothing.
func (f *Fold) repeats() bool { return f.Storm != "" && (!f.stormSent || f.heard) }

func (l *laneStep) scheduleReport() {
	l.Fold.reportAt = l.s.now.Add(reportWait(l.Policy, l.s.now.Sub(l.Fold.since), l.Fold.stormSent))
}

// reportWait grows with the time that a lane has been folded.
func reportWait(p routing.Policy, folded time.Duration, stormSent bool) time.Duration {
	least := p.Storm.Gather + time.Second
	if stormSent {
		least = max(least, p.Storm.Window)
	}
	return min(max(folded, least), maxReportInterval, longestQuiet(p))
}

// longestQuiet is how long a storm goes without a Report from an incident before it asks for one.
func longestQuiet(p routing.Policy) time.Duration {
	return max(p.StaleAfter/3, time.Second).Truncate(time.Millisecond)
}

func (l *laneStep) foldTimer() time.Time {
	next := when.Earliest(l.foldNewsAt(), l.s.retryAt(l.Fold.unreportedSince))
	if l.Fold.repeats() {
		next = when.Earliest(next, l.Fold.reportAt)
	}
	if page := &l.Desk.Owed; page.Gated {
		return when.Earliest(next, l.s.retryAt(page.At))
	}
	return next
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
	return when.NextPeriod(since, time.Minute, s.now)
}

// Answered gives a lane its storm's answer to a Report.
type Answered struct {
	Report Report
	Answer Answer
}

// Needs implements Event.
func (Answered) Needs() Needs { return Needs{} }

func (e Answered) apply(s *step) {
	l, r := s.lane(e.Report.destination), &e.Report
	switch {
	case l == nil:
		return
	case r.opening != nil:
		l.settleOpening(r, e.Answer)
		return
	case r.revision != l.Fold.revision:
		return // the next Report asks again
	}

	f := &l.Fold
	f.unreportedSince, f.newsSince, f.heard = time.Time{}, time.Time{}, false
	switch {
	case r.Storm != f.Storm:
		l.settleFormer(r.Storm, e.Answer)
	case e.Answer == InSentStorm && !f.stormSent:
		f.stormSent = true
		l.scheduleReport()
	case e.Answer == Alone:
		l.marks, s.pagedInStorm = l.marks|markForced, true
		l.announceAfresh(causeAlone, "")
	case e.Answer == Survivor:
		if !f.stormSent { // nobody has been told yet, so no second storm may hold it
			l.marks |= markForced
		}
		l.endAcknowledgement(causeAcknowledgementOutgrown)
		l.announceAfresh(causeSurvived, "It was part of a storm, and still fires after most of that has cleared.")
	case e.Answer == OutlastedCause:
		l.endAcknowledgement(causeAcknowledgementOutgrown)
		l.announceAfresh(causeOutlastedCause, "It was taken for a symptom, and still fires after its probable cause has cleared.")
	case e.Answer == Unnamed, (e.Answer == NotInStorm || e.Answer == Discharged) && (f.firing || !f.stormSent):
		f.stormSent = f.stormSent && e.Answer != Unnamed
		l.untoldSince = f.since
		l.announceAfresh(causeStormLost, "")
	}
}

// settleFormer owes a page again if its storm turns out never to have had it, even though the lane has closed.
func (l *laneStep) settleFormer(storm fingerprint.Fingerprint, answer Answer) {
	if answer.counts() {
		return
	}
	old := l.Fold.drop(storm)
	if answer == Unnamed && old.closedInStorm() {
		old.unsent = cmp.Or(old.unsent, l.Fold.level)
	}
	if old.unsent != 0 && answer != Discharged {
		decided := l.Policy // so nothing holds it back again
		decided.MaxHold, decided.Wait = 0, 0
		if !l.Folded() {
			l.Fold.level = 0
		}
		l.miss(missedAlert{old.unsent, decided, l.Fold.since, l.s.now})
	}
}

func (l *laneStep) announceAfresh(cause cause, note string) {
	l.log(TimelineEntry{cause: cause, Detail: string(l.Fold.Storm)})
	l.announce(notification.Open, note, false)
}

// settleOpening is step 4.
func (l *laneStep) settleOpening(r *Report, answer Answer) {
	waits := l.Desk.Owed.Gated && l.Desk.Owed.Stamp == r.opening.stamp
	l.s.widen(r.opening.width)
	if waits && (answer == InStorm || answer == InSentStorm) {
		l.fold(r.Storm, l.Desk.Owed.Severity, l.s.now)
		l.Fold.stormSent, l.Fold.firing = l.Folded() && answer == InSentStorm, r.state == members.FoldFiring
		if l.Folded() {
			l.scheduleReport()
		}
		l.s.note(l.foldNote)
		return
	}
	if waits {
		l.s.pagedInStorm = l.s.pagedInStorm || r.opening.width.ID != ""
		l.sendAsItself()
	}
	// Two replicas may carry one opening, and the second answer can come after the lane has closed.
	if answer.counts() && !l.Fold.knows(r.Storm) {
		l.Fold.leave(r.Storm, 0, l.s.now) // the storm counts it, but it has gone out meanwhile
	}
}

// fold has a storm speak for the lane, in place of the page that it owes.
func (l *laneStep) fold(storm fingerprint.Fingerprint, level routing.Severity, at time.Time) {
	s, d, f := l.s, &l.Desk, &l.Fold
	d.Owed, l.doubtAt, l.knownOpenAt = ticket.Page{}, time.Time{}, time.Time{}
	switch {
	case d.Current() != nil && l.traits.Feed:
		if !s.env.CutOff { // the store may never fold it, and must then close it
			d.Forget(s.now)
		}
	case d.Current() != nil: // a lane that spread has a message of its own, which nothing would close later
		d.Retire(notification.Escalated, level, s.now)
	case l.mayHaveLostKey():
		d.Suspect(d.Key, s.now)
	}
	s.out.Folded = append(s.out.Folded, l.Destination)
	s.countFolded(l)
	l.log(TimelineEntry{cause: causeFolded, Detail: string(storm)})

	if f.since, f.level = at, level; !l.Open() {
		f.leave(storm, cmp.Or(l.Recovery.Ending, notification.Resolved), s.now)
		return
	}
	if f.Storm, f.toldElsewhere = storm, false; f.drop(storm).storm != "" {
		f.revise(s.now)
	}
}

// mayHaveLostKey reports whether the lane may have paged for this episode before the store was emptied.
func (l *laneStep) mayHaveLostKey() bool {
	own := func(t ticket.Ticket) bool { return !t.Key.Inherited() }
	return l.traits.Keyed && l.s.Since.Before(l.s.env.StoreBorn) && !slices.ContainsFunc(l.Desk.Tickets, own)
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
	if inc.CauseToRead() != "" {
		return ReadHeader
	}
	for _, l := range inc.Lanes {
		if l.Desk.Owed.Gated || inc.newsJob(l) != nil {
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
	for _, l := range inc.Lanes {
		if page := &l.Desk.Owed; page.Gated {
			group += page.Severity.String() + l.Policy.Storm.By.Of(inc.FirstLabels().Set()).String()
		}
	}
	return group
}

// newsJob stands for a reminder of what has joined a folded lane. It is nil if its storm knows of that.
func (inc *Incident) newsJob(l *Lane) *Job {
	if !l.Folded() || l.Fold.newsSince.IsZero() {
		return nil
	}
	return jobFor(l.Destination, ticket.Request{Kind: notification.Remind, Since: inc.Since, NewsSince: l.Fold.newsSince})
}

// joined returns what sets the first few new alerts of a newsJob apart from the incident's first.
func (inc *Incident) joined(job *Job, env *Env) (joined []members.Labels) {
	first := inc.FirstLabels().Set()
	for _, a := range inc.Notification(job, env).Alerts {
		if a.New && a.Firing() && len(joined) < members.MaxJoined {
			maps.DeleteFunc(a.Labels, func(name model.LabelName, value model.LabelValue) bool { return first[name] == value })
			joined = append(joined, members.LabelsOf(a.Labels))
		}
	}
	return joined
}

// Reports returns what the incident has yet to tell its storms. It needs the members that FoldNeeds names.
func (inc *Incident) Reports(env *Env) (reports []Report) {
	for _, l := range inc.Lanes {
		f := &l.Fold
		if f.unreportedSince.IsZero() {
			continue
		}
		r := Report{Storm: f.Storm, Incident: inc.Fingerprint, destination: l.Destination, revision: f.revision, state: stateOf(f.firing), heard: f.heard}
		if job := inc.newsJob(l); job != nil {
			if !inc.CanShow(job) {
				continue // the change that needs the members is still to be noticed
			}
			r.joined = inc.joined(job, env)
		}
		if l.Folded() {
			reports = append(reports, r)
		}
		for _, old := range f.former {
			switch r.Storm, r.ending, r.unsent, r.joined = old.storm, old.ending, old.unsent != 0, nil; {
			case old.ending != 0:
				r.state = members.FoldClosed
			case f.toldElsewhere:
				r.state = members.FoldLeft
			default:
				r.state = members.FoldLeaving
			}
			reports = append(reports, r)
		}
	}
	return reports
}
