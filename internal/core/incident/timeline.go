package incident

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

const (
	// TimelineLength is how many entries an incident shows.
	TimelineLength = 100
	// alwaysShown is how many of the latest entries never give way to an older milestone.
	alwaysShown = TimelineLength / 2
)

// timeline keeps its latest entry in the header, so that a repeat only counts it
// up. The earlier ones are parts of the record, in two rings: one for routine
// entries and one for milestones, so that flaps do not push out an opening.
type timeline struct {
	latest     TimelineEntry
	earlier    []TimelineEntry // the loaded ones, and then those added since
	unsaved    int             // how many were added
	milestones int             // how many there have been
	// origin names a scratch copy's timeline. It is zero in the store.
	origin time.Time
	// replayed has how far the latest scratch timelines have been taken in.
	replayed []replayedTimeline
}

// TimelineEntry is a decision or a delivery. A run of equal ones is one entry.
type TimelineEntry struct {
	At          time.Time
	Last        time.Time
	Count       int
	Destination string
	Severity    routing.Severity
	Until       time.Time
	Detail      string
	Effect      Effect // of a delivery

	cause  cause
	number int
	// milestone is its number among those, or zero if it is routine.
	milestone int
}

// cause is stored, so new ones go at the end.
type cause uint8

const (
	causeOpened cause = iota + 1
	causeOpenedAfterHold
	causeEscalated
	causeReopened
	causeReminded
	causeRemindedOfNews
	causeReasserted
	causeHeld
	causeHoldLapsed
	causeRecovering
	causeReturned
	causeLowered
	causeClosed
	causeExpired
	causeRepeated
	causeJoined
	causePartlyCleared
	causeClearedUnannounced
	causeDiscarded
	causeOutdatedResolve
	causeUnknownResolve
	causeDelivered
	causeFailed
	causeGivenUp
	causeOrphaned
	causeFellBack
	causeRenamed
	causeAdopted
	causeUnlisted
	causeMuted
	causeListedActive
	causeDropped
	causeFlagged
	causeDiverted
	causeResent
	causeDamaged
	causeFlapping
	causeNamedNews
	causeSpread
	causeHeartbeatMissing
	causeFolded
	causeAlone
	causeSurvived
	causeStormLost
	causeGathering
	causeReleasing
	causeAcknowledged
	causeSnoozed
	causeUnacknowledged
	causeAcknowledgementRanOut
	causeAcknowledgementOutgrown
	causeToldAgain
	causeWaiting
	causeClosedByHand
	causeResolvedRemotely
	causeAcknowledgementResolved
	causeRepaged
	causeUnconfirmed
	causeConfirmed
	causeResolveDropped
	causeDismissed
	causeSeverityFlapping
	causeMissed
	causeAcknowledgementOutlasted
	causeFellBackUnconfirmed
	causeGrouped
	causeLowUrgency
	causeReopenedRemotely
	causeAcknowledgementExtended
	causeSnoozeRenewed
	causeOutlastedCause
	causeReleasingSymptoms
	causeTakenOver
	causeInherited
	causeOpenedGathered
	causeOpenedHoldLifted
	causeClosedEarlierPage
	causeClosedWhileFiring
	causeEchoed
	causeNoted
)

var sentences = map[cause]struct{ event, reason string }{
	causeOpened:                   {"opened", "Opened at {destination} as {severity}: nothing was open there, and no cooldown applied."},
	causeOpenedAfterHold:          {"opened", "Opened at {destination} as {severity}: it was firing when its hold ended."},
	causeOpenedHoldLifted:         {"opened", "Opened at {destination} as {severity}: what held it no longer applies."},
	causeOpenedGathered:           {"opened", "Opened at {destination} as {severity}, for the incidents that it has gathered."},
	causeEscalated:                {"escalated", "Raised to {severity} at {destination}."},
	causeReopened:                 {"escalated", "Opened anew at {destination} as {severity}, in place of the less severe incident."},
	causeReminded:                 {"reminded", "Reminded {destination}: it still fires after remind_every."},
	causeRemindedOfNews:           {"reminded", "Reminded {destination}: alerts have joined or restarted, and the cooldown is over."},
	causeReasserted:               {"reminded", "Told {destination} again, which may not have known that the incident is open."},
	causeHeld:                     {"held", "Not sent to {destination} yet: it was told of this within the cooldown. It goes out at {until} if it still fires."},
	causeHoldLapsed:               {"suppressed", "Not sent to {destination}: it cleared or was muted while it was held."},
	causeRecovering:               {"recovering", "Nothing fires for {destination} any more. It closes at {until} if that lasts."},
	causeReturned:                 {"suppressed", "Firing again before {destination} was closed, so it stays open there."},
	causeLowered:                  {"lowered", "Lowered to {severity} at {destination}, which notifies nobody."},
	causeClosed:                   {"resolved", "Closed at {destination}: {detail}."},
	causeExpired:                  {"expired", "Alerts that were not heard of for stale_after no longer count as firing."},
	causeRepeated:                 {"suppressed", "Not sent: the incident is already open at this severity or above, and no reminder is due."},
	causeJoined:                   {"suppressed", "Not sent: alerts joined an incident that is already open at this severity or above."},
	causePartlyCleared:            {"suppressed", "Not closed: some alerts cleared, and others still fire."},
	causeClearedUnannounced:       {"resolved", "The last alert cleared. Nothing was open, so there is nothing to close."},
	causeDiscarded:                {"dropped", "Not sent: its route has no destinations."},
	causeOutdatedResolve:          {"ignored", "A resolve was ignored: it ended before the alert's latest start."},
	causeUnknownResolve:           {"ignored", "A resolve was ignored: that alert was not firing."},
	causeDelivered:                {"delivered", "Delivered to {destination}: {detail}."},
	causeClosedEarlierPage:        {"delivered", "Withdrew an earlier notification at {destination}, where the incident goes on in a newer one."},
	causeClosedWhileFiring:        {"delivered", "Withdrew the notification at {destination}, though alerts of the incident fire."},
	causeEchoed:                   {"delivered", "Repeated the incident's state to {destination}, in case two close events took effect out of order."},
	causeNoted:                    {"noted", "A note was left by {detail}."},
	causeFailed:                   {"failed", "Could not deliver to {destination}, and will try again: {detail}"},
	causeGivenUp:                  {"given_up", "Gave up a notification to {destination}: {detail}"},
	causeOrphaned:                 {"orphaned", "What is open at {destination} must be closed by hand: {detail}."},
	causeFellBack:                 {"fell_back", "Told {detail}, because {destination} is failing."},
	causeAdopted:                  {"adopted", "Learnt that {destination} has been told of this as {severity}, which the store had missed."},
	causeUnlisted:                 {"cleared", "Alerts count as resolved: Alertmanager sent no resolve, but two polls running no longer listed them."},
	causeMuted:                    {"muted", "Alerts are silenced or inhibited in Alertmanager. They keep the incident open, and notify nobody."},
	causeListedActive:             {"unmuted", "Alertmanager lists alerts as firing, and neither silenced nor inhibited, so they can notify again."},
	causeDropped:                  {"dropped", "Not sent: a drop rule applies, tagged {detail}."},
	causeFlagged:                  {"flagged", "Flagged by the audit until {until}: it keeps coming back."},
	causeDiverted:                 {"diverted", "Routed to {detail} instead of {destination}, because the audit has flagged it."},
	causeResent:                   {"reminded", "Sent to {destination} again, as someone asked."},
	causeDamaged:                  {"damaged", "Started afresh, because the stored record was damaged ({detail}). What still fires is announced at its next repeat. What has cleared must be closed by hand."},
	causeFlapping:                 {"flapping", "It has come back soon after closing, so at {destination} it must now stay clear for {detail} before it closes."},
	causeSeverityFlapping:         {"flapping", "It has risen again soon after being lowered, so at {destination} it must now stay less severe for {detail} before it is lowered."},
	causeNamedNews:                {"reminded", "Reminded {destination}: alerts that nobody was told of still fire after news_after."},
	causeSpread:                   {"escalated", "Paged {destination} again: it has spread from {detail} alerts."},
	causeHeartbeatMissing:         {"recovering", "Not closing at {destination}: the heartbeat of {detail} is missing, so its alerts may only seem to have cleared."},
	causeFolded:                   {"folded", "Not sent to {destination} on its own: it is part of the storm {detail}."},
	causeAlone:                    {"opened", "Sent to {destination} as itself: no other incident joined its storm."},
	causeSurvived:                 {"opened", "Opened at {destination} afresh: it still fires after most of the storm {detail} has cleared."},
	causeOutlastedCause:           {"opened", "Opened at {destination} afresh: it still fires after the cause of the storm {detail} has cleared."},
	causeReleasingSymptoms:        {"dispersed", "Its cause has cleared, so what still fires is announced at {destination} afresh."},
	causeStormLost:                {"opened", "Opened at {destination} afresh: the storm {detail} no longer counts it."},
	causeGathering:                {"held", "Gathering incidents for {destination} until {until}, to announce them as one."},
	causeReleasing:                {"dispersed", "Few of its incidents still fire, so those are announced at {destination} on their own."},
	causeAcknowledged:             {"acknowledged", "Acknowledged by {detail}, until it closes or {until}."},
	causeSnoozed:                  {"snoozed", "Snoozed by {detail}, until {until}."},
	causeUnacknowledged:           {"unacknowledged", "The acknowledgement was taken back by {detail}."},
	causeAcknowledgementRanOut:    {"unacknowledged", "The acknowledgement{at} has run out."},
	causeAcknowledgementOutgrown:  {"unacknowledged", "The acknowledgement{at} has ended: this is no longer the problem that was acknowledged."},
	causeAcknowledgementOutlasted: {"unacknowledged", "The acknowledgement{at} has ended: the alerts that it was for have cleared, and others fire."},
	causeAcknowledgementExtended:  {"acknowledged", "{destination} keeps it acknowledged until {until}, so the acknowledgement lasts as long."},
	causeSnoozeRenewed:            {"snoozed", "The acknowledgement at {destination} timed out there. The snooze stands, so it is acknowledged again."},
	causeReopenedRemotely:         {"reopened_at_pager", "Reopened at {destination} by {detail}."},
	causeGrouped:                  {"unconfirmed", "{destination} added the page to an incident that was already acknowledged, which wakes nobody."},
	causeLowUrgency:               {"low_urgency", "{destination} gave the page low urgency, which by default wakes nobody."},
	causeFellBackUnconfirmed:      {"fell_back", "Told {detail}, because {destination} opened no incident for the page."},
	causeResolvedRemotely:         {"resolved_at_pager", "Resolved at {destination} by {detail}."},
	causeAcknowledgementResolved:  {"unacknowledged", "The acknowledgement has ended: it was resolved at {destination}, and still fires."},
	causeRepaged:                  {"reminded", "Paged {destination} again: it was resolved there, and still fires after repage_after."},
	causeUnconfirmed:              {"unconfirmed", "{destination} accepted the page, but opened no incident for it."},
	causeConfirmed:                {"confirmed", "{destination} now shows an incident for the page."},
	causeResolveDropped:           {"resolved", "Resolving at {destination} again: it accepted the resolve, but still shows the incident open."},
	causeToldAgain:                {"reminded", "Told {destination} again: it still fires, and is no longer acknowledged."},
	causeWaiting:                  {"held", "Not sent to {destination} yet, because of its route's wait, an acknowledgement or a snooze. It goes out at {until} if it still fires."},
	causeClosedByHand:             {"closed_by_hand", "Closed by {detail}."},
	causeDismissed:                {"dismissed", "Someone dismissed its losses."},
	causeMissed:                   {"opened", "Telling {destination} now of a {severity} alert that came and went, and that the store had missed."},
	causeTakenOver:                {"opened", "Opened at {destination} as {severity} under Alertmanager's key, which wakes nobody if Alertmanager's incident is still open."},
	causeInherited:                {"inherited", "Alertmanager may have left an incident open at {destination}, under the key {detail}. Resolving it now falls to this incident."},
	causeRenamed:                  {"renamed", "{detail} is now called {destination}."},
}

// Event is one word for what happened.
func (e TimelineEntry) Event() string { return cmp.Or(sentences[e.cause].event, "unknown") }

// Reason says it in plain words.
func (e TimelineEntry) Reason() string {
	at := ""
	if e.Destination != "" {
		at = " at " + e.Destination
	}
	return strings.NewReplacer(
		"{at}", at, "{destination}", e.Destination, "{severity}", e.Severity.String(),
		"{until}", e.Until.Format(time.RFC3339), "{detail}", e.Detail,
	).Replace(cmp.Or(sentences[e.cause].reason, "Recorded by a newer release.")) + effects[e.Effect].sentence
}

// routine reports whether the entry is of a kind that flaps and repeats make without end.
func (e TimelineEntry) routine() bool {
	switch e.Event() {
	case "delivered":
		return e.Detail != notification.Open.String() && e.Detail != notification.Escalate.String()
	case "recovering", "suppressed", "reminded", "held", "flapping", "lowered", "ignored", "dropped", "failed", "muted", "unmuted", "cleared", "expired":
		return true
	}
	return e.cause == causeClearedUnannounced
}

// OmittedSince counts the entries that are no longer kept between an earlier one, which may be zero, and this.
func (e TimelineEntry) OmittedSince(earlier TimelineEntry) int {
	return max(e.number-earlier.number-1, 0)
}

func (e TimelineEntry) slot() byte {
	if e.milestone == 0 {
		return byte(e.number % TimelineLength)
	}
	return byte(TimelineLength + e.milestone%TimelineLength)
}

func (s *step) log(e TimelineEntry) {
	e.At, e.Last, e.Count, e.number = s.timeline.latest.At, s.timeline.latest.Last, s.timeline.latest.Count, s.timeline.latest.number
	if e.milestone = s.timeline.latest.milestone; e == s.timeline.latest {
		s.timeline.latest.Last = s.now
		s.timeline.latest.Count++
		return
	}
	e.At, e.Last, e.Count = s.now, s.now, 1
	s.timeline.add(e)
	if s.env.CutOff {
		s.timeline.origin = cmp.Or(s.timeline.origin, s.now)
		s.note(func() fact.Note { return s.timeline.latest.note(s.timeline.origin) })
	}
}

func (t *timeline) add(e TimelineEntry) {
	if t.latest.cause != 0 {
		t.earlier, t.unsaved = append(t.earlier, t.latest), t.unsaved+1
	}
	if e.number, e.milestone = t.latest.number+1, 0; !e.routine() {
		t.milestones++
		e.milestone = t.milestones
	}
	t.latest = e
}

// Timeline returns the entries, oldest first. Of too many, the oldest routine ones go first. It needs the whole record.
func (inc *Incident) Timeline() []TimelineEntry {
	if inc.timeline.latest.cause == 0 {
		return nil
	}
	entries := append(slices.Clone(inc.timeline.earlier), inc.timeline.latest)
	slices.SortFunc(entries, func(a, b TimelineEntry) int { return a.number - b.number })
	excess, recent := len(entries)-TimelineLength, inc.timeline.latest.number-alwaysShown
	entries = slices.DeleteFunc(entries, func(e TimelineEntry) bool {
		goes := excess > 0 && e.number <= recent && e.routine()
		if goes {
			excess--
		}
		return goes
	})
	return entries[max(0, excess):]
}

// ReadEntry loads a stored entry of the timeline.
func (inc *Incident) ReadEntry(value []byte) error {
	var e TimelineEntry
	if err := wire.Unmarshal(value, e.wire); err != nil {
		return err
	}
	inc.timeline.earlier = append(inc.timeline.earlier, e)
	return nil
}

// NewEntries yields the entries to store, each with its slot in one of two rings.
func (inc *Incident) NewEntries(yield func(slot byte, value []byte) bool) {
	for _, e := range inc.timeline.earlier[len(inc.timeline.earlier)-min(inc.timeline.unsaved, TimelineLength):] {
		if !yield(e.slot(), wire.Marshal(e.wire)) {
			return
		}
	}
}
