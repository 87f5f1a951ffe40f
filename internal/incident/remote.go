package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
)

// A pager that is polled says what became of each key. Our own events take effect
// there late, so a report may show the state from before them.

const (
	// defaultConfirmAfter stands for fallback_after where there is no fallback.
	defaultConfirmAfter = 2 * time.Minute
	// maxRetryWait caps the doubling for events that were dropped.
	maxRetryWait  = time.Hour
	maxRepageWait = 24 * time.Hour
	// maxResolveRetries covers about a day.
	maxResolveRetries = 28
	// resolveLag is how late a resolve of ours is still expected to take effect.
	resolveLag = 10 * time.Minute
)

// Remote is what polls have shown of a lane's current opening.
type Remote struct {
	// Unconfirmed says that the pager accepted a trigger, and has no incident for it.
	Unconfirmed bool
	// Resolved is set from when someone else resolved it there until it is announced again.
	Resolved notification.Resolution

	openedAt     time.Time // the Lane.OpenedAt that this is about
	confirmed    bool      // it was open at the last report
	missingSince time.Time // when the wait for an incident began
	retriggers   int
	repages      int
	heard        bool // firing, since Resolved
	unknown      wire.Unknown
}

// remoteHistory is what outlasts an opening.
type remoteHistory struct {
	last     remoteState // the latest report that found an incident
	closings []closing
	// ownUntil is until when a resolve that no person made may be our own.
	ownUntil time.Time
	unknown  wire.Unknown
}

type remoteState struct {
	id        string
	status    notification.RemoteStatus
	changedAt time.Time
}

// closing is a resolve that the pager has accepted, and has yet to show.
type closing struct {
	key     keyForm
	at      time.Time
	retries int
}

// AwaitsResolve reports whether a pager has yet to show a resolve that it accepted.
func (inc *Incident) AwaitsResolve() bool {
	return slices.ContainsFunc(inc.Lanes, func(l Lane) bool { return len(l.history.closings) > 0 })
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
			questions = append(questions, notification.Question{Key: c.key.of(inc.Fingerprint)})
		}
	}
	return questions
}

// followed reports whether the destination has accepted the lane's current opening.
func (l *Lane) followed() bool {
	return l.openUnder(l.key) && l.sent.announced && !l.Outbox.hasOpening()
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
	return remoteState{cut(e.ID, maxNameBytes), e.Status, wire.Rounded(e.ChangedAt)}
}

func (st remoteState) equal(other remoteState) bool {
	return st.id == other.id && st.status == other.status && st.changedAt.Equal(other.changedAt)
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
	return e.By != "" && !e.state().equal(l.history.last) && !e.ChangedAt.Before(l.OpenedAt.Truncate(time.Second))
}

// Stale reports whether the incident knows all that the answer says, so that it is not worth applying.
func (e Observed) Stale(inc *Incident) bool {
	l := e.lane(inc)
	return l != nil && l.Remote.confirmed && e.Status.Open() && e.state().equal(l.history.last)
}

// Action returns what someone did at the pager, if the answer shows that.
func (e Observed) Action(inc *Incident) (a Action, ok bool) {
	l := e.lane(inc)
	if l == nil {
		return a, false
	}
	a = Action{By: e.By, Via: e.Via, At: e.ChangedAt, From: e.Destination, OpenedAt: l.OpenedAt, ID: fmt.Sprint(e.ID, " ", e.ChangedAt.UnixMilli())}
	wasAcknowledged := l.acknowledgedRemotely() && l.history.last.id == e.state().id
	switch {
	case e.Status == notification.RemoteAcknowledged && e.byPerson(l):
		a.Verb = Acknowledge
	case e.Status == notification.RemoteTriggered && wasAcknowledged && inc.Acknowledged.Active():
		a.Verb, a.By = Unacknowledge, cmp.Or(e.By, "a timeout")
	}
	return a, a.Verb != ""
}

// Needs implements Event.
func (Observed) Needs() Needs { return Needs{} }

func (e Observed) apply(s *step) {
	l := e.lane(s.Incident)
	switch {
	case s.env.Destinations[e.Destination].PollInterval == 0:
	case l == nil:
		s.checkClosing(e)
	case e.Status.Open():
		if l.Remote.Unconfirmed {
			s.log(TimelineEntry{cause: causeConfirmed, Destination: l.Destination})
		}
		s.setResolved(l, notification.Resolution{})
		l.Remote, l.history.last = Remote{openedAt: l.OpenedAt, confirmed: true, repages: l.Remote.repages}, e.state()
	case e.resolves(l):
		s.resolvedRemotely(l, e)
	case e.tellsOfAbsence(l):
		s.missRemotely(l, e)
	}
}

// tellsOfAbsence is false if a resolve is known, or a trigger may be about to change the answer.
func (e Observed) tellsOfAbsence(l *Lane) bool {
	return l.Remote.Resolved.At.IsZero() && !hasKey(l.Outbox.Items, l.key) && !e.AskedAt.Before(l.sent.announcedAt)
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
	l, ack := e.lane(inc), &inc.Acknowledged
	ok = inc.Storm != nil && ack.Active() && !ack.Snoozed && l != nil && l.State() != StateRecovering && e.resolves(l)
	return StormResolved{e.Destination, ack.Acknowledgement}, ok
}

// Needs implements Event.
func (StormResolved) Needs() Needs { return Needs{} }

func (e StormResolved) apply(s *step) {
	if ack := &s.Acknowledged; ack.Active() && ack.By == e.shared.By && ack.Via == e.shared.Via {
		s.endAcknowledgementByResolve(e.destination)
	}
}

func (e Observed) notByUs(l *Lane) bool {
	return e.byPerson(l) || l.Remote.confirmed && cmp.Or(e.ChangedAt, e.AskedAt).After(l.history.ownUntil)
}

func (s *step) resolvedRemotely(l *Lane, e Observed) {
	by := cut(e.By, maxNameBytes)
	l.Remote, l.history.last = Remote{openedAt: l.OpenedAt, repages: l.Remote.repages}, e.state()
	s.log(TimelineEntry{cause: causeResolvedRemotely, Destination: l.Destination, Detail: cmp.Or(by, "a timeout or another sender")})
	if l.State() == StateRecovering {
		s.close(l, l.Recovery.ending)
		return
	}
	s.setResolved(l, notification.Resolution{By: by, Via: e.Via, At: s.now})
	l.sent.orderOf(l.key).resendAt, l.reminder.triggers = time.Time{}, 0
	s.endAcknowledgementByResolve(l.Destination)
}

func (s *step) endAcknowledgementByResolve(destination string) {
	if s.Acknowledged.Snoozed {
		return
	}
	s.endAcknowledgement(TimelineEntry{cause: causeAcknowledgementResolved, Destination: destination})
	for i := range s.Lanes {
		// An edit is enough: repage_after says when people are told again.
		if l := &s.Lanes[i]; l.Destination == destination || s.env.Destinations[l.Destination].Edits {
			l.shown, l.marks = shown{}, l.marks|markChanged
		}
	}
}

// setResolved also has every message say so.
func (s *step) setResolved(l *Lane, to notification.Resolution) {
	if l.Remote.Resolved != to {
		l.Remote.Resolved, l.Remote.heard = to, false
		for i := range s.Lanes {
			s.Lanes[i].marks |= markChanged
		}
	}
}

// resolution returns the latest among the lanes.
func (inc *Incident) resolution() (last notification.Resolution) {
	for i := range inc.Lanes {
		if r := inc.Lanes[i].Remote.Resolved; r.At.After(last.At) {
			last = r
		}
	}
	return last
}

// missRemotely handles a trigger that has led to no incident so far.
func (s *step) missRemotely(l *Lane, e Observed) {
	r := &l.Remote
	if r.confirmed {
		r.confirmed, r.missingSince = false, s.now
	}
	r.missingSince = cmp.Or(r.missingSince, l.sent.announcedAt)
	if e.AskedAt.Before(r.missingSince.Add(s.retryWait(l, r.retriggers))) {
		return
	}
	if !r.Unconfirmed {
		r.Unconfirmed = true
		s.log(TimelineEntry{cause: causeUnconfirmed, Destination: l.Destination})
	}
	if l.State() == StateOpen && !s.Acknowledged.Active() && l.reminder.reassertAt.IsZero() {
		r.missingSince, r.retriggers = s.now, r.retriggers+1
		l.reminder.reassertAt = latest(s.now, l.affordableAt(l.reminder.triggers-spareTriggers))
	}
	if l.Fallback == "" && s.mayFallBack(l) {
		s.fallBack(l.Destination, l.Severity)
	}
}

// retryWait is how long an event has to show at the pager.
func (s *step) retryWait(l *Lane, retries int) time.Duration {
	d := s.env.Destinations[l.Destination]
	return doubled(max(cmp.Or(d.FallbackAfter, defaultConfirmAfter), d.PollInterval), retries, maxRetryWait)
}

// doubled never returns less than wait.
func doubled(wait time.Duration, times int, limit time.Duration) time.Duration {
	for ; times > 0 && wait < limit; times-- {
		wait = min(2*wait, limit)
	}
	return wait
}

// watchClosing notes what a delivery does to the resolves that are awaited.
func (s *step) watchClosing(l *Lane, item Item) {
	if s.env.Destinations[l.Destination].PollInterval == 0 || s.env.Replay || s.env.OnJournal {
		return
	}
	h := &l.history
	switch i := slices.IndexFunc(h.closings, func(c closing) bool { return c.key == item.key }); {
	case item.Kind == notification.Close && i < 0:
		h.closings = append(h.closings, closing{key: item.key, at: s.now})
	case item.Kind == notification.Close:
		h.closings[i].at = s.now
	case item.announces() && i >= 0:
		h.ownUntil = h.closings[i].at.Add(resolveLag)
		h.closings = slices.Delete(h.closings, i, i+1)
	}
}

// checkClosing sends a resolve again if the pager dropped it.
func (s *step) checkClosing(e Observed) {
	l := s.Lane(e.Destination)
	if l == nil {
		return
	}
	h := &l.history
	i := slices.IndexFunc(h.closings, func(c closing) bool { return c.key.of(s.Fingerprint) == e.Key })
	if i < 0 {
		return
	}
	switch c := &h.closings[i]; {
	case l.openUnder(c.key) || hasKey(l.Outbox.Items, c.key) || e.AskedAt.Before(c.at):
	case !e.Status.Open() || c.retries >= maxResolveRetries:
		h.closings = slices.Delete(h.closings, i, i+1)
	case !e.AskedAt.Before(c.at.Add(s.retryWait(l, c.retries))):
		c.retries++
		s.closeLeftover(l, Item{Severity: s.peak, key: c.key}, "", notification.Resolved)
		s.log(TimelineEntry{cause: causeResolveDropped, Destination: l.Destination})
	}
}

// followRemote forgets what was about an earlier opening, and pages again for
// what was resolved at the pager and still fires.
func (s *step) followRemote(l *Lane) {
	r, polled := &l.Remote, s.env.Destinations[l.Destination].PollInterval > 0
	if !polled {
		l.history = remoteHistory{}
	}
	switch {
	case !polled && r.Resolved.At.IsZero(), !l.openUnder(l.key):
		s.setResolved(l, notification.Resolution{})
		*r = Remote{}
	case !r.openedAt.Equal(l.OpenedAt):
		s.setResolved(l, notification.Resolution{})
		*r = Remote{openedAt: l.OpenedAt}
	}
	r.heard = !r.Resolved.At.IsZero() && (r.heard || l.marks.has(markHeard))
	if s.due(s.repageAt(l)) {
		r.repages++
		l.marks |= markReminded
		s.log(TimelineEntry{cause: causeRepaged, Destination: l.Destination, Severity: l.Severity})
		l.shown = shown{} // the new incident shows no acknowledgement
		s.notify(l, Item{Kind: notification.Remind, Note: "It was resolved here, and still fires."})
	}
}

// repageAt is zero while it is muted or snoozed, or acknowledged since the resolve.
func (s *step) repageAt(l *Lane) time.Time {
	r := &l.Remote
	if r.Resolved.At.IsZero() || !l.remindable() || s.Acknowledged.Active() || r.repages > 0 && !r.heard {
		return time.Time{}
	}
	return r.Resolved.At.Add(doubled(s.env.Destinations[l.Destination].RepageAfter, r.repages, maxRepageWait))
}
