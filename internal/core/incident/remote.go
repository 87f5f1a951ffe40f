package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// A pager that is polled says what became of each key. Our own events take effect
// there late, so a report may show the state from before them.

const (
	// defaultConfirmAfter applies where neither confirm_after nor fallback_after is set.
	defaultConfirmAfter = 2 * time.Minute
	// maxRetryWait caps the doubling for events that were dropped.
	maxRetryWait  = time.Hour
	maxRepageWait = 24 * time.Hour
	// maxResolveRetries covers about a day.
	maxResolveRetries = 28
	// resolveLag is how late a resolve of ours is still expected to take effect.
	resolveLag = 10 * time.Minute
	// maxRemoteSnooze is PagerDuty's limit.
	maxRemoteSnooze = 7 * 24 * time.Hour
)

// Remote is what polls have shown of a lane's current opening.
type Remote struct {
	// Unconfirmed says that the pager accepted a trigger, and opened no incident for it.
	// Grouped says that it added the trigger to one that had been acknowledged.
	Unconfirmed, Grouped bool
	LowUrgency           bool
	// Resolved is set from when someone else resolved it there until it is announced again.
	Resolved notification.Resolution

	openedAt     time.Time // the Lane.OpenedAt that this is about
	confirmed    bool      // it was open at the last report
	missingSince time.Time // when the wait for an incident began
	retriggers   int
	repages      int
	heard        bool // firing, since Resolved
	reopened     bool // by a person, so that a trigger may open a second incident
}

// remoteHistory is what outlasts an opening.
type remoteHistory struct {
	last     remoteState // the latest report that found an incident
	closings []closing
	// ownUntil is until when a resolve that no person made may be our own.
	ownUntil time.Time
}

type remoteState struct {
	id        string
	status    notification.RemoteStatus
	changedAt time.Time
	ringsAt   time.Time
}

// closing is a resolve that the pager has accepted, and has yet to show.
type closing struct {
	key     ticket.Key
	at      time.Time
	retries int
}

// AwaitsResolve reports whether a pager has yet to show a resolve that it accepted.
func (inc *Incident) AwaitsResolve() bool {
	return slices.ContainsFunc(inc.Lanes, func(l *Lane) bool { return len(l.history.closings) > 0 })
}

// Questions returns what to ask a destination about the incident.
func (inc *Incident) Questions(destination string) (questions []notification.Question) {
	l := inc.Lane(destination)
	if l == nil {
		return nil
	}
	if l.followed() {
		q := notification.Question{Key: l.Key(inc.Fingerprint)}
		if l.Remote.confirmed {
			q.ID = l.history.last.id
		}
		questions = append(questions, q)
	}
	for _, c := range l.history.closings {
		if !l.openUnder(c.key) {
			questions = append(questions, notification.Question{Key: c.key.Of(inc.Fingerprint)})
		}
	}
	return questions
}

// followed reports whether the destination has accepted the lane's current opening.
func (l *Lane) followed() bool {
	return l.Open() && !l.Folded() && !l.DeliveredAt().IsZero() && !l.openingOwed()
}

// acknowledgedRemotely is also true of an acknowledgement that the record has lost, or never had.
func (l *Lane) acknowledgedRemotely() bool {
	return l.Remote.confirmed && l.history.last.status == notification.RemoteAcknowledged
}

// Observed is a pager's answer about one key. Apply its Action first.
type Observed struct {
	notification.Remote
	Destination, Key string
	// AskedAt is when the poll began, by our clock.
	AskedAt time.Time
}

func (e Observed) state() remoteState {
	return remoteState{clip.Text(e.ID, maxNameBytes), e.Status, wire.Rounded(e.ChangedAt), wire.Rounded(e.RingsAt)}
}

func (st remoteState) equal(other remoteState) bool {
	return st.id == other.id && st.status == other.status && st.changedAt.Equal(other.changedAt) && st.ringsAt.Equal(other.ringsAt)
}

// lane returns nil unless the answer is about a lane's current opening.
func (e Observed) lane(inc *Incident) *Lane {
	if l := inc.Lane(e.Destination); l != nil && l.followed() && l.Key(inc.Fingerprint) == e.Key && !e.AskedAt.Before(l.OpenedAt) {
		return l
	}
	return nil
}

// byPerson reports whether a person has changed this opening. The pager's times are whole seconds.
func (e Observed) byPerson(l *Lane) bool {
	return e.By != "" && !e.state().equal(l.history.last) && !e.precedes(l)
}

// precedes reports whether the change is from before this opening. An acknowledgement is taken over with its key.
func (e Observed) precedes(l *Lane) bool {
	takenOver := l.Desk.Key.Inherited() && e.Status == notification.RemoteAcknowledged
	return !takenOver && e.ChangedAt.Before(l.OpenedAt.Truncate(time.Second))
}

func (e Observed) ringsAgain(l *Lane) bool {
	return e.Status == notification.RemoteTriggered && l.acknowledgedRemotely() && l.history.last.id == e.state().id
}

// grouped reports whether the pager has added the opening to an incident that had been acknowledged.
func (e Observed) grouped(l *Lane) bool {
	return e.Status == notification.RemoteAcknowledged && e.HasOtherAlerts && !l.Remote.confirmed && !l.Desk.Answered() && e.precedes(l)
}

// Stale reports whether the incident knows all that the answer says, so that it is not worth applying.
func (e Observed) Stale(inc *Incident) bool {
	l := e.lane(inc)
	return l != nil && l.Remote.confirmed && e.Status.Open() && e.state().equal(l.history.last) && e.LowUrgency == l.Remote.LowUrgency
}

// Action returns what someone did at the pager, if the answer shows that.
func (e Observed) Action(inc *Incident) (a Action, ok bool) {
	l := e.lane(inc)
	if l == nil {
		return a, false
	}
	a = Action{By: e.By, Via: e.Via, At: e.ChangedAt, From: e.Destination, OpenedAt: l.OpenedAt, ID: fmt.Sprint(e.ID, " ", e.ChangedAt.UnixMilli())}
	switch {
	case e.Status == notification.RemoteAcknowledged && e.byPerson(l):
		if a.Verb = Acknowledge; l.Desk.Key.Inherited() {
			a.At = when.Latest(a.At, l.OpenedAt) // or it would cover none of the alerts
		}
	case e.ringsAgain(l) && l.Acknowledged.Active() && (e.By != "" || !l.Acknowledged.Snoozed):
		a.Verb, a.By = Unacknowledge, cmp.Or(e.By, "a timeout")
	}
	return a, a.Verb != ""
}

// Needs implements Event.
func (Observed) Needs() Needs { return Needs{} }

func (e Observed) apply(s *step) {
	l := s.lane(e.Destination)
	switch {
	case l == nil || l.traits.PollInterval == 0:
	case e.lane(s.Incident) == nil:
		l.checkClosing(e)
	case e.Status.Open() && !e.grouped(l.Lane):
		l.openRemotely(e)
	case e.resolves(l.Lane):
		l.resolvedRemotely(e)
	case e.tellsOfAbsence(l.Lane):
		l.missRemotely(e)
	}
}

func (l *laneStep) openRemotely(e Observed) {
	s, r := l.s, &l.Remote
	if r.Unconfirmed {
		l.log(TimelineEntry{cause: causeConfirmed})
	}
	if e.LowUrgency && !r.LowUrgency {
		l.log(TimelineEntry{cause: causeLowUrgency})
	}
	if !r.Resolved.At.IsZero() && l.Desk.Page().Kind == 0 {
		r.reopened = true
		l.Desk.Reopen(l.Severity, s.now)
		l.log(TimelineEntry{cause: causeReopenedRemotely, Detail: cmp.Or(clip.Text(e.By, maxNameBytes), "someone")})
	}
	if e.ringsAgain(l.Lane) && l.Acknowledged.Snoozed {
		l.Desk.Unanswer(s.now)
		l.log(TimelineEntry{cause: causeSnoozeRenewed})
	}
	l.extendAcknowledgement(e.RingsAt)
	l.setResolved(notification.Resolution{})
	*r, l.history.last = Remote{LowUrgency: e.LowUrgency, openedAt: l.OpenedAt, confirmed: true, repages: r.repages, reopened: r.reopened}, e.state()
}

// extendAcknowledgement follows a snooze at the pager. The pager rings by itself when that
// ends, and a poll must be able to find this before the lane would page anew.
func (l *laneStep) extendAcknowledgement(ringsAt time.Time) {
	s, ack := l.s, l.Acknowledged
	if !ack.Active() || ack.Snoozed || !ringsAt.After(ack.Until) {
		return
	}
	ringsAt = wire.Rounded(when.Earliest(ringsAt, s.now.Add(maxRemoteSnooze)))
	for _, each := range s.sharing(l.Destination) {
		each.Acknowledged.Until = when.Latest(each.Acknowledged.Until, ringsAt.Add(2*l.traits.PollInterval+pagerLag))
	}
	l.log(TimelineEntry{cause: causeAcknowledgementExtended, Until: ringsAt})
}

// tellsOfAbsence is false if a resolve is known, or a trigger may be about to change the answer.
func (e Observed) tellsOfAbsence(l *Lane) bool {
	return l.Remote.Resolved.At.IsZero() && l.Desk.Page().Kind == 0 && !e.AskedAt.Before(l.announcedAt())
}

func (e Observed) resolves(l *Lane) bool {
	return e.Status == notification.RemoteResolved && e.tellsOfAbsence(l) && e.notByUs(l)
}

// StormResolved ends the acknowledgement that an incident, or a storm at another
// destination, shares with a storm which was resolved at its pager.
type StormResolved struct {
	destination string
	shared      notification.Acknowledgement
}

// StormResolved returns that event, if the answer ends the acknowledgement of a storm.
func (e Observed) StormResolved(inc *Incident) (event StormResolved, ok bool) {
	l := e.lane(inc)
	if inc.Storm == nil || l == nil {
		return event, false
	}
	ack := &l.Acknowledged
	return StormResolved{e.Destination, ack.Acknowledgement}, ack.Active() && !ack.Snoozed && l.State() != StateRecovering && e.resolves(l)
}

// Needs implements Event.
func (StormResolved) Needs() Needs { return Needs{} }

func (e StormResolved) apply(s *step) {
	s.endByResolve(e.destination, slices.DeleteFunc(s.sharing(e.destination), func(l *laneStep) bool {
		return l.Acknowledged.By != e.shared.By || l.Acknowledged.Via != e.shared.Via
	}))
}

func (e Observed) notByUs(l *Lane) bool {
	return e.byPerson(l) || l.Remote.confirmed && l.Desk.Sure() && cmp.Or(e.ChangedAt, e.AskedAt).After(l.history.ownUntil)
}

// recogniseClosing takes back a resolve that was put down to another sender, if it was a replica's.
func (l *laneStep) recogniseClosing(t *ticket.Ticket) {
	resolved, ours := l.Remote.Resolved, l.Desk.Find(t.ID)
	if resolved.By == "" && t.Key == l.Desk.Key && t.Closed > ours.AnnouncedFrom(0) && t.Closed.Time().Before(resolved.At) {
		l.setResolved(notification.Resolution{})
	}
}

func (l *laneStep) resolvedRemotely(e Observed) {
	s, by := l.s, clip.Text(e.By, maxNameBytes)
	l.Remote, l.history.last = Remote{openedAt: l.OpenedAt, repages: l.Remote.repages}, e.state()
	l.log(TimelineEntry{cause: causeResolvedRemotely, Detail: cmp.Or(by, "a timeout or another sender")})
	l.Desk.Note(ticket.Ticket{ID: ticket.ID{Key: l.Desk.Key}, Closed: l.Desk.Tick(s.now)})
	l.Desk.Budget = ticket.Budget{Since: s.now}
	if l.State() == StateRecovering {
		// A replica that is cut off may have moved the page to another key, which the missing heartbeat must keep open.
		if by != "" || l.WaitsFor == "" {
			l.carryOut(l.Close(l.Recovery.Ending, s.now))
		}
		return
	}
	l.setResolved(notification.Resolution{By: by, Via: e.Via, At: s.now})
	s.endByResolve(l.Destination, s.sharing(l.Destination))
}

// endByResolve ends the acknowledgement of some lanes, because it was resolved at a pager.
func (s *step) endByResolve(pager string, lanes []*laneStep) {
	lanes = slices.DeleteFunc(lanes, func(l *laneStep) bool { return !l.Acknowledged.Active() || l.Acknowledged.Snoozed })
	if len(lanes) > 0 {
		s.log(TimelineEntry{cause: causeAcknowledgementResolved, Destination: pager})
	}
	for _, l := range lanes {
		// An edit is enough: repage_after says when people are told again.
		if l.Acknowledged.end(); l.Destination == pager || l.traits.Edits {
			l.Desk.Unanswer(s.now)
			l.marks |= markChanged
		}
	}
}

// setResolved also has every message say so.
func (l *laneStep) setResolved(to notification.Resolution) {
	if l.Remote.Resolved != to {
		l.Remote.Resolved, l.Remote.heard = to, false
		for _, each := range l.s.lanes {
			each.marks |= markChanged
		}
	}
}

// resolution returns the latest among the lanes.
func (inc *Incident) resolution() (last notification.Resolution) {
	for _, l := range inc.Lanes {
		if l.Remote.Resolved.At.After(last.At) {
			last = l.Remote.Resolved
		}
	}
	return last
}

// missRemotely handles a trigger that has led to no incident so far.
func (l *laneStep) missRemotely(e Observed) {
	s, r := l.s, &l.Remote
	if r.confirmed {
		r.confirmed, r.missingSince = false, s.now
	}
	r.missingSince = cmp.Or(r.missingSince, l.announcedAt())
	if e.AskedAt.Before(r.missingSince.Add(l.retryWait(r.retriggers))) {
		return
	}
	if grouped := e.Status.Open(); !r.Unconfirmed || r.Grouped != grouped {
		cause := causeUnconfirmed
		if r.Unconfirmed, r.Grouped = true, grouped; grouped {
			cause = causeGrouped
		}
		l.log(TimelineEntry{cause: cause})
	}
	if l.State() == StateOpen && !l.Acknowledged.Active() && l.Desk.Sure() {
		r.missingSince, r.retriggers = s.now, r.retriggers+1
		l.Desk.Doubt(l.Desk.Current().ID, s.now)
	}
	if l.Fallback == "" && l.mayFallBack() {
		l.fallBack(l.Severity)
	}
}

// retryWait is how long an event has to show at the pager.
func (l *laneStep) retryWait(retries int) time.Duration {
	return when.Doubled(max(cmp.Or(l.traits.ConfirmAfter, l.traits.FallbackAfter, defaultConfirmAfter), l.traits.PollInterval), retries, maxRetryWait)
}

// watchClosing notes what a delivery does to the resolves that are awaited.
func (l *laneStep) watchClosing(job *Job) {
	if l.traits.PollInterval == 0 || l.s.env.Offline {
		return
	}
	h := &l.history
	switch i := slices.IndexFunc(h.closings, func(c closing) bool { return c.key == job.Key }); {
	case job.Kind == notification.Close && i < 0:
		h.closings = append(h.closings, closing{key: job.Key, at: l.s.now})
	case job.Kind == notification.Close:
		h.closings[i].at = l.s.now
	case job.Announces() && i >= 0:
		h.ownUntil = h.closings[i].at.Add(resolveLag)
		h.closings = slices.Delete(h.closings, i, i+1)
	}
}

// checkClosing sends a resolve again if the pager dropped it.
func (l *laneStep) checkClosing(e Observed) {
	h := &l.history
	i := slices.IndexFunc(h.closings, func(c closing) bool { return c.key.Of(l.s.Fingerprint) == e.Key })
	if i < 0 {
		return
	}
	c := &h.closings[i]
	switch t := l.Desk.Find(ticket.ID{Key: c.key}); {
	case l.openUnder(c.key) || t.MaybeOpen() || e.AskedAt.Before(c.at):
	case !e.Status.Open() || c.retries >= maxResolveRetries:
		h.closings = slices.Delete(h.closings, i, i+1)
	case e.AskedAt.Before(c.at.Add(l.retryWait(c.retries))):
	case e.AlertResolved:
		h.closings = slices.Delete(h.closings, i, i+1)
		l.s.lose(Loss{Kind: Orphaned, Destination: l.Destination, Key: e.Key, Detail: "someone reopened it, and no event can resolve it"})
	default:
		c.retries++
		l.Desk.CloseAgain(t.ID, notification.Resolved, l.s.now)
		l.log(TimelineEntry{cause: causeResolveDropped})
	}
}

// followRemote forgets what was about an earlier opening, and pages again for
// what was resolved at the pager and still fires.
func (l *laneStep) followRemote() {
	r, polled := &l.Remote, l.traits.PollInterval > 0
	if !polled {
		l.history = remoteHistory{}
	}
	switch {
	case !polled && r.Resolved.At.IsZero(), !l.Open(), l.Folded():
		l.setResolved(notification.Resolution{})
		*r = Remote{}
	case !r.openedAt.Equal(l.OpenedAt):
		l.setResolved(notification.Resolution{})
		*r = Remote{openedAt: l.OpenedAt}
	}
	r.heard = !r.Resolved.At.IsZero() && (r.heard || l.marks.has(markHeard))
	if l.s.due(l.repageAt()) {
		r.repages = r.dismissals() + 1
		l.marks |= markReminded
		l.log(TimelineEntry{cause: causeRepaged, Severity: l.Severity})
		l.announce(notification.Remind, "It was resolved here, and still fires.", false)
	}
}

// dismissals counts the earlier resolves in a row, if a person made the latest. A timeout
// is nobody's judgement that the problem can wait.
func (r *Remote) dismissals() int {
	if r.Resolved.By == "" {
		return 0
	}
	return r.repages
}

// repageAt is zero while it is muted or snoozed, or acknowledged since the resolve.
func (l *laneStep) repageAt() time.Time {
	r := &l.Remote
	repages := r.dismissals()
	if r.Resolved.At.IsZero() || l.want.Active == 0 || l.Acknowledged.Active() || repages > 0 && !r.heard {
		return time.Time{}
	}
	return r.Resolved.At.Add(when.Doubled(l.traits.RepageAfter, repages, maxRepageWait))
}
