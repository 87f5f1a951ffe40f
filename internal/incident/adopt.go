package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/routing"
)

// Freeze keeps the workers of a journal off an incident while it is handed over,
// so that nothing is sent from both places. It fails while one is at work.
type Freeze struct {
	Owner Owner
	// Force is for a journal whose workers have died.
	Force bool
	// Undo lets the workers back.
	Undo bool
}

// Needs implements Event.
func (Freeze) Needs() Needs { return Needs{} }

func (Freeze) apply(*step) {}

func (e Freeze) conclude(s *step) {
	atWork := func(l Lane) bool {
		return l.Outbox.Leased() && l.Outbox.lease.owner != e.Owner && !s.due(l.Outbox.lease.until)
	}
	s.out.Frozen = !e.Undo && (e.Force || !slices.ContainsFunc(s.Lanes, atWork))
	for i := range s.Lanes {
		if l := &s.Lanes[i]; s.out.Frozen && len(l.Outbox.Items) > 0 {
			l.Outbox.lease = lease{e.Owner, s.now.Add(LeaseTime)}
		} else if e.Undo && l.Outbox.lease.owner == e.Owner {
			l.Outbox.lease = lease{}
		}
	}
}

// Forget deletes an incident from a journal, once it has been handed over.
type Forget struct{}

// Needs implements Event.
func (Forget) Needs() Needs { return Needs{} }

func (Forget) apply(s *step) { *s.Incident = *New(s.Fingerprint) }

// Adopt merges in another copy of the incident: the one that a replica kept on
// its own during an outage. Copies may come in any order, long after the fact,
// and more than once. Of two reports on an alert, the one heard later wins.
type Adopt struct {
	From *Incident
	// Earlier says that the copy is a past state of this very record, which the
	// store may have lost.
	Earlier bool
}

// Needs implements Event.
func (e Adopt) Needs() Needs {
	ids := make([]MemberID, len(e.From.members))
	for i, m := range e.From.members {
		ids[i] = m.id
	}
	return Needs{Members: ids}
}

func (e Adopt) apply(s *step) {
	from := *e.From // reading its text fills a cache, which must not be shared
	from.decoded = nil
	before, since := s.past(), s.Since
	s.borrowDescription(from.description)
	if e.Earlier && from.actions.lastAt.After(s.actions.lastAt) {
		s.Acknowledged, s.actions = from.Acknowledged, from.actions
	}
	if s.Storm == nil && from.Storm != nil {
		s.Storm = new(*from.Storm)
		s.laneFor(s.Storm.destination)
	}
	if !from.FirstSeen.IsZero() && s.betweenEpisodes() {
		s.Since = from.Since
	}
	s.latestStart = mergeStarts(s.start(), from.start())
	s.FirstSeen, s.HeardAt = earliest(s.FirstSeen, from.FirstSeen), latest(s.HeardAt, from.HeardAt)
	if s.Drop.Listed() || !s.env.DropsFull {
		s.Drop = s.Drop.Merge(from.Drop)
	}

	for _, source := range from.clearedFrom {
		s.noteSource(source)
	}
	for _, theirs := range from.members {
		s.adoptMember(&from, theirs, false)
	}
	for i := range from.overflow {
		s.adoptMember(&from, &from.overflow[i], true)
	}
	s.recountChanged()

	partial := e.Earlier && from.lacksFiringMembers()
	if partial && s.stored < from.stored {
		s.expected = max(s.expected, from.stored)
	}
	for i := range from.Lanes {
		theirs := &from.Lanes[i]
		if ours := s.Lane(theirs.Destination); e.Earlier && !theirs.Open() && ours != nil && ours.Open() && theirs.ClosedAt.After(ours.OpenedAt) {
			ours.reminder.reassertAt = s.now // its closing was lost, but may have been delivered
		}
		if ours := s.Lane(theirs.Destination); ours != nil && !ours.Open() && theirs.Policy.Wait > 0 && theirs.Hold.Running() && theirs.Hold.since.After(ours.ClosedAt) {
			ours.Hold.since = earliest(ours.Hold.since, theirs.Hold.since) // its wait goes on
			ours.Hold.Until = cmp.Or(ours.Hold.Until, theirs.Hold.Until)
		}
		// An assumed lane is only what a replica last saw in the store, so the store
		// ignores it. A journal takes it, to avoid announcing that lane again.
		if !theirs.Open() || theirs.assumed && !s.env.OnJournal {
			continue
		}
		if e.Earlier {
			s.restoreLane(theirs, partial)
		} else {
			s.adoptLane(s.laneFor(theirs.Destination), theirs)
		}
	}
	if e.Earlier {
		s.restoreParked()
	} else if !s.env.OnJournal {
		s.adoptLeftovers(from.Lanes)
	}
	s.adoptFigures(e, since)
	s.audit(before)
}

func (s *step) adoptMember(from *Incident, theirs *member, overflow bool) {
	for _, alert := range theirs.alerts {
		alert.route = s.intern(from.route(alert.route).routed()).id

		m := s.byID[theirs.id]
		if full := s.Firing()+s.payload.joined >= s.env.MaxMembers; overflow || m == nil && full {
			if !alert.firing() {
				continue
			}
			m = s.overflowFor(alert.route, alert.level)
		} else if m == nil {
			m = s.addMember(theirs.id)
			s.payload.joined++
		}

		ours := m.alertFor(alert.alertKey)
		before := *ours
		s.merge(m, ours, alert)
		s.mergeReceivers(ours, before, alert)
		m.changed = m.changed || *ours != before
		restarted := before.everFired() && before.start().restartedBy(ours.startsAt)
		m.restarted, s.payload.restarted = m.restarted || restarted && ours.firing(), s.payload.restarted || restarted
		if theirs.folded.revision > m.folded.revision {
			m.folded = theirs.folded
		}
		if m.detail == "" && theirs.detail != "" {
			s.storeDetail(m, from.detail(theirs))
		}
		if alert.firing() && !ours.firing() {
			s.noteSources(m) // the resolve was heard here before the firing
		}
	}
}

// merge applies the other copy's last firing and then its resolve, each as of
// the time that it was heard.
func (s *step) merge(m *member, ours *memberAlert, theirs memberAlert) {
	if !ours.everFired() {
		ours.level, ours.route = theirs.level, theirs.route
	}
	ours.listedBy = cmp.Or(ours.listedBy, theirs.listedBy)
	if theirs.heardAt.After(ours.heardAt) {
		ours.level, ours.route, ours.unconfirmed, ours.muted = theirs.level, theirs.route, theirs.unconfirmed, theirs.muted
		ours.silence = theirs.silence
		ours.heardAt, ours.startsAt = theirs.heardAt, ours.start().followedBy(theirs.startsAt)
		if !ours.endedBy(ours.endsAt, ours.clearedAt) {
			ours.endsAt, ours.clearedAt = time.Time{}, time.Time{}
		}
	}
	switch {
	case !ours.endedBy(theirs.endsAt, theirs.clearedAt):
	case ours.firing():
		before := slices.Clone(m.alerts)
		s.clear(m, ours, theirs.endsAt, theirs.clearedAt)
		for i := range m.alerts {
			if other := &m.alerts[i]; !other.heardAt.Before(theirs.clearedAt) {
				other.unconfirmed = before[i].unconfirmed // it has been heard firing since
			}
		}
	default:
		ours.endsAt, ours.clearedAt = latest(ours.endsAt, theirs.endsAt), latest(ours.clearedAt, theirs.clearedAt)
	}
}

// endedBy reports whether a resolve heard at clearedAt ends the alert's latest firing.
func (alert *memberAlert) endedBy(endsAt, clearedAt time.Time) bool {
	return !clearedAt.IsZero() && !clearedAt.Before(alert.heardAt) && !alert.start().outdates(endsAt)
}

// An earlier copy has the whole header, but only the members that one replica
// wrote lately. If the store has lost the others, a lane would find nothing that
// fires and close. Such a lane is parked instead: another replica's copy may
// bring its members, and otherwise their next repeat opens it under the same key.

func (inc *Incident) lacksFiringMembers() bool {
	firing := 0
	for m := range inc.loaded {
		if m.counted.firing {
			firing++
		}
	}
	return firing < inc.Firing()
}

// restoreLane adopts an open lane of an earlier copy, or parks it.
func (s *step) restoreLane(theirs *Lane, partial bool) {
	ours := s.Lane(theirs.Destination)
	switch {
	case ours != nil && ours.ClosedAt.After(theirs.OpenedAt):
	case partial && s.stored < s.expected && (ours == nil || !ours.Open()) && !s.wants(theirs.Destination):
		s.park(theirs)
	default:
		s.adoptLane(s.laneFor(theirs.Destination), theirs)
	}
}

func (s *step) wants(destination string) bool {
	return s.wantedOf(destination).level != 0 || slices.ContainsFunc(s.Lanes, func(l Lane) bool { return l.Fallback == destination })
}

// park keeps one lane a destination, and prefers one that knows of a delivery.
func (s *step) park(l *Lane) {
	i := slices.IndexFunc(s.parked, func(p Lane) bool { return p.Destination == l.Destination })
	if i < 0 {
		s.parked = append(s.parked, *l)
	} else if l.sent.announced || !s.parked[i].sent.announced {
		s.parked[i] = *l
	}
}

// restoreParked also has an acknowledgement wait with the lanes. With nothing
// open it would be forgotten, and a lane that showed it would then page again.
func (s *step) restoreParked() {
	parked, ack := s.parked, s.parkedAcknowledgement
	s.parked, s.parkedAcknowledgement = nil, Acknowledged{}
	for i := range parked {
		s.restoreLane(&parked[i], true)
	}
	if s.Acknowledged.Active() || s.actions.lastAt.After(ack.At) {
		ack = s.Acknowledged
	}
	restored := slices.ContainsFunc(parked, func(p Lane) bool {
		l := s.Lane(p.Destination)
		return l != nil && l.Open() && l.OpenedAt.Equal(p.OpenedAt)
	})
	if restored {
		s.Acknowledged = ack
	}
	if len(s.parked) > 0 {
		s.parkedAcknowledgement = ack
	}
}

// adoptLane merges the other copy's open lane (theirs) into ours. What either
// has announced ends up open exactly once, or closed.
func (s *step) adoptLane(ours, theirs *Lane) {
	switch edits := s.env.Destinations[ours.Destination].Edits; {
	case s.env.OnJournal && ours.Open() && !ours.assumed && ours.Severity >= theirs.Severity:
		// The journal has this page already, and may be sending it.
	case s.env.OnJournal && edits && ours.Open() && !ours.assumed && ours.Outbox.Leased() && ours.key != theirs.key:
		// Its post is under way, and the receipt must find its item.
		previous := ours.Severity
		s.close(ours, notification.Escalated)
		s.open(ours, theirs.Severity, previous)
	// Taking theirs would drop a worse opening that nobody has heard of.
	case !s.env.OnJournal && ours.Outbox.worstClosedPage() > max(ours.Severity, theirs.Severity):
		s.discard(ours, theirs, notification.Duplicate)
		ours.marks |= markUrgent
	case !ours.Open() && s.overtaken(ours, theirs):
		s.discard(ours, theirs, notification.Resolved)
	case !ours.Open():
		s.takeOver(ours, theirs)
	case ours.key != theirs.key && ours.Severity >= theirs.Severity:
		s.discard(ours, theirs, notification.Escalated)
	// The key that we are leaving may be acknowledged, and then their page woke nobody.
	case ours.key != theirs.key && s.env.Destinations[ours.Destination].Keyed && ours.leaves(theirs.key):
		s.discard(ours, theirs, notification.Escalated)
		s.catchUp(ours, theirs.Severity, true)
	// A lane that was lowered reopens under the key that it has.
	case ours.key != theirs.key || ours.key != 0 && ours.Severity < theirs.Severity:
		// Closing twice is harmless, except where each closing is a post.
		if d := s.env.Destinations[ours.Destination]; d.Keyed || d.Edits || !ours.closedBy(theirs) {
			s.close(ours, notification.Escalated)
		}
		s.takeOver(ours, theirs)
	case !ours.sent.announced && theirs.sent.announced, edits && ours.postedBy(theirs):
		owed := ours.Severity
		s.takeOver(ours, theirs)
		s.catchUp(ours, owed, true)
	default:
		if s.env.Destinations[ours.Destination].Keyed && ours.repeats(theirs) {
			ours.size = theirs.size
		}
		s.discard(ours, theirs, notification.Duplicate)
		if theirs.upToDate() && theirs.Cooldown.Since.Before(ours.ClosedAt) {
			return // its page was of an earlier opening, and has not raised this one
		}
		told := theirs.upToDate() && !theirs.presumesAnnouncement()
		if theirs.Severity > ours.Severity && told {
			ours.sent.escalatedAt = cmp.Or(theirs.sent.escalatedAt, theirs.sent.announcedAt)
		}
		s.catchUp(ours, theirs.Severity, !told)
	}
}

// leaves reports whether the lane has paged anew, and has yet to resolve the key that it had.
func (l *Lane) leaves(key keyForm) bool {
	return slices.ContainsFunc(l.Outbox.Items, func(it Item) bool {
		return it.leftover && it.key == key && it.Ending == notification.Escalated
	})
}

// presumesAnnouncement reports whether a journal has the lane from its LastKnown, and has
// delivered nothing since. The severity may then be that of an earlier opening.
func (l *Lane) presumesAnnouncement() bool { return l.sent.announced && l.sent.announcedAt.IsZero() }

// postedBy reports whether the other copy has posted the message that this lane has
// yet to. Until its old message is closed, such a lane still counts as announced.
func (l *Lane) postedBy(other *Lane) bool {
	return l.Outbox.hasOpening() && other.sent.announced && !other.Outbox.hasOpening() && l.sent.postedBy != other.sent.postedBy
}

// repeats reports whether the lane's only page came after the other copy had opened
// the same key. It then woke nobody, and a spread counts from the other's size.
func (l *Lane) repeats(other *Lane) bool {
	return other.sent.announced && !l.size.pagedAt.After(l.OpenedAt) &&
		other.size.pagedAt.Before(l.size.pagedAt) && other.size.pagedAt.After(l.ClosedAt)
}

// clockDoubt is how far apart the times of two replicas must be to show an order.
const clockDoubt = 10 * time.Second

// closedBy reports whether the other copy has already sent the closing of this
// lane's opening: this lane never closed, and the other did after its last announcement.
func (l *Lane) closedBy(other *Lane) bool {
	mayHavePosted := len(l.Outbox.Items) > 0 && l.Outbox.Items[0].tried
	return l.ClosedAt.IsZero() && l.sent.announced && !mayHavePosted && other.ClosedAt.After(l.sent.announcedAt.Add(clockDoubt))
}

// overtaken reports whether the problem that theirs stands for has been
// announced and closed through the store since.
func (s *step) overtaken(ours, theirs *Lane) bool {
	return ours.ClosedAt.After(theirs.OpenedAt) && ours.Cooldown.level >= theirs.Severity && s.wantedOf(ours.Destination).level == 0
}

// discard keeps our lane, and closes whatever else theirs has left open.
func (s *step) discard(ours, theirs *Lane, ending notification.Ending) {
	d := s.env.Destinations[ours.Destination]
	if s.env.OnJournal {
		return
	}
	closeLeftover := func(key keyForm, receipt notification.Receipt, ending notification.Ending) {
		if !d.Edits && !ours.openUnder(key) || d.Edits && receipt != "" && (!ours.Open() || ours.sent.postedBy != theirs.sent.postedBy) {
			s.closeLeftover(ours, Item{Severity: theirs.Severity, key: key}, receipt, ending)
		}
	}
	// While a closing waits, the lane's receipt is still that of the old message.
	receipt := theirs.sent.receipt
	for _, item := range theirs.Outbox.Items {
		if item.Kind == notification.Close && (!item.leftover || !d.Edits) {
			closeLeftover(item.key, receipt, item.Ending)
			receipt = ""
		}
	}
	if theirs.sent.announced || slices.ContainsFunc(theirs.Outbox.Items, func(it Item) bool { return it.tried }) {
		closeLeftover(theirs.key, receipt, ending)
		if !d.Edits && ours.openUnder(theirs.key) {
			s.foldNothing(ours) // the key may be open already, and a folded lane would never close it
		}
	}
	if ours.openUnder(theirs.key) {
		ours.sent.announcedAt = latest(ours.sent.announcedAt, theirs.sent.announcedAt)
	}
	if !d.Edits && ours.undoneBy(theirs, d.Unordered) {
		ours.reminder.reassertAt = s.now
	}
}

// adoptLeftovers keeps a journal's closings of its extra messages, whichever lane has won.
func (s *step) adoptLeftovers(lanes []Lane) {
	for i := range lanes {
		for _, item := range lanes[i].Outbox.Items {
			if !item.leftover || item.receipt == "" {
				continue
			}
			if ours := s.laneFor(lanes[i].Destination); item.receipt != ours.sent.receipt {
				s.closeLeftover(ours, item, item.receipt, item.Ending)
			}
		}
	}
}

// undoneBy reports whether the other copy may have closed the key that this lane
// has open. A journal closes a key only to reopen at a higher severity. If it then
// reopened the same key, and the destination keeps order, nothing is undone.
func (l *Lane) undoneBy(other *Lane, unordered bool) bool {
	reopened := l.key == other.key && other.upToDate() && !unordered
	return l.Open() && !other.ClosedAt.IsZero() && l.key <= other.key && !reopened
}

// takeOver replaces our lane with theirs. Our outbox keeps only notices, and
// the closings of other keys and messages.
func (s *step) takeOver(ours, theirs *Lane) {
	d := s.env.Destinations[ours.Destination]
	byKey := !d.Edits // the others know a message by its receipt
	var outbox []Item
	superseded := false
	for _, item := range ours.Outbox.Items {
		superseded = superseded || item.Kind == notification.Open
		switch {
		case item.leftover && !byKey && item.receipt == theirs.sent.receipt: // it is the lane's own message now
		case item.Kind == notification.Notice || item.leftover && (!byKey || item.key != theirs.key):
			outbox = append(outbox, item)
		case item.Kind == notification.Close && (byKey && item.key != theirs.key || !byKey && !superseded):
			item.leftover, item.receipt = true, ours.sent.receipt
			outbox = append(outbox, item)
		}
	}
	// A link that comes and goes passes a lane back and forth, and its closings must not pile up before its page.
	outbox = slices.DeleteFunc(outbox, func(item Item) bool { return item.leftover && theirs.willClose(item, byKey) })
	// They announce during an outage, we close, and they hand over: the destination
	// may have heard our closing last. Where a repeat wakes nobody, any closing counts,
	// and so does any announcement, since paging anew resolves a key and leaves the lane open.
	closedMeanwhile := ours.key == theirs.key && ours.ClosedAt.After(theirs.OpenedAt.Add(-reorderWindow))
	doubtful := byKey && theirs.sent.announced && (closedMeanwhile || d.Keyed && !latest(ours.ClosedAt, ours.sent.announcedAt).IsZero())
	previous := *ours

	*ours = *theirs
	ours.Outbox.Items, ours.sent.order = append(outbox, theirs.Outbox.Items...), slices.Clone(theirs.sent.order)
	ours.Outbox.lease, ours.Outbox.Trouble.RetryAt = lease{}, time.Time{}
	ours.Recovery.ClearSince, ours.Recovery.lowSince = time.Time{}, time.Time{}
	ours.ClosedAt = latest(previous.ClosedAt, theirs.ClosedAt)
	ours.marks = previous.marks &^ markNews // theirs has announced its members
	// We may have closed their message: as a duplicate, or because a storm took its spread.
	if d.Edits && theirs.sent.announced && !previous.OpenedAt.IsZero() {
		ours.marks |= markChanged
	}
	ours.Hold.forget()
	ours.news, ours.flap, ours.dips = news{}, previous.flap, previous.dips
	if ours.Policy.NewsAfter > 0 {
		ours.news.told = s.sequence
	}
	// What our undelivered page would have counted has spread, if theirs had settled by then.
	if previous.sent.announced || !previous.size.pagedAt.After(ours.size.pagedAt.Add(ours.Policy.Spread.Settle)) {
		ours.size.members = max(ours.size.members, previous.size.members)
	}
	s.leaveStormsOf(ours, previous.Fold)
	if doubtful {
		ours.reminder.reassertAt = s.now
	}
	s.peak = max(s.peak, ours.Severity)
	s.log(TimelineEntry{cause: causeAdopted, Destination: ours.Destination, Severity: ours.Severity})
}

// willClose reports whether the outbox has a closing of the same key or message as a leftover.
func (l *Lane) willClose(leftover Item, byKey bool) bool {
	return slices.ContainsFunc(l.Outbox.Items, func(it Item) bool {
		return it.Kind == notification.Close && it.key == leftover.key && (byKey || it.leftover && it.receipt == leftover.receipt)
	})
}

// catchUp brings an open lane up to the severity that the other copy had reached.
func (s *step) catchUp(l *Lane, level routing.Severity, tell bool) {
	if level <= l.Severity {
		return
	}
	previous := l.Severity
	l.Severity, l.marks = level, l.marks&^markNews|markChanged
	if tell {
		s.escalate(l, previous)
	} else {
		l.startCooldown(s.now)
	}
	l.Hold.forget()
	s.log(TimelineEntry{cause: causeAdopted, Destination: l.Destination, Severity: level})
}
