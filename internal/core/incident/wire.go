package incident

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/policy"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// The stored fields. To add one, give it the next free tag of its type.

// Wire lists the fields of the header.
func (inc *Incident) Wire(x *wire.Fields) {
	x.Time(60, &inc.FirstSeen)
	x.Time(61, &inc.Since)
	x.Time(62, &inc.HeardAt)
	x.Time(63, &inc.EndedAt)
	x.Time(64, &inc.WakeAt)
	x.Time(65, &inc.ChangedAt)
	inc.WireTimes(x)
	wire.Number(x, 69, &inc.peak)
	inc.WireTotals(x)
	wire.List(x, 73, &inc.Lanes, func(l **Lane, x *wire.Fields) {
		if x.Reading() {
			*l = new(Lane)
		}
		(*l).wire(x)
	})
	inc.WireCounts(x)
	wire.Nested(x, 76, &inc.timeline.latest, (*TimelineEntry).wire)
	wire.Number(x, 50, &inc.timeline.milestones)
	wire.Nested(x, 51, &inc.episodes, (*episodes).wire)
	inc.WireLead(x)
	wire.Optional(x, 30, &inc.figures.current, (*Episode).wire)
	wire.List(x, 31, &inc.figures.sealed, (*Episode).wire)
	inc.WireOverflow(x)
	wire.List(x, 78, &inc.Losses, (*Loss).wire)
	x.Time(79, &inc.lossesSettled)
	wire.Nested(x, 80, &inc.Drop, (*hygiene.Drop).Wire)
	x.Time(81, &inc.dropDeletedAt)
	wire.Nested(x, 82, &inc.Reentries, (*hygiene.Entries).Wire)
	wire.Nested(x, 83, &inc.Sighting, (*hygiene.Sighting).Wire)
	wire.Nested(x, 84, &inc.awaited, (*census).wire)
	x.Time(87, &inc.settleAt)
	x.Time(85, &inc.timeline.origin)
	wire.List(x, 86, &inc.timeline.replayed, func(r *replayedTimeline, x *wire.Fields) {
		x.Time(1, &r.origin)
		wire.Number(x, 2, &r.number)
	})
	wire.Optional(x, 8, &inc.Storm, (*Storm).wire)
	wire.Optional(x, 9, &inc.counter, (*counter).wire)
	wireTexts(x, 10, &inc.clearedFrom)
	wire.Nested(x, 88, &inc.Width, (*Width).wire)
	x.Bool(89, &inc.pagedInStorm)
	wire.List(x, 12, &inc.actionIDs, func(id *uint64, x *wire.Fields) { wire.Number(x, 1, id) })
	inc.WireSample(x)
	inc.WireHeard(x)
	if x.Reading() {
		inc.readSharedAnswer(x)
		inc.readAdditions(x)
	}
}

// readSharedAnswer gives every lane the answer that format 1 has for the whole incident.
func (inc *Incident) readSharedAnswer(x *wire.Fields) {
	var shared Acknowledged
	var actedAt time.Time
	wire.Nested(x, 11, &shared, (*Acknowledged).wire)
	x.Time(13, &actedAt)
	for _, l := range inc.Lanes {
		l.Acknowledged, l.actedAt = cmp.Or(l.Acknowledged, shared), cmp.Or(l.actedAt, actedAt)
	}
}

func (l *Lane) wire(x *wire.Fields) {
	wire.Text(x, 1, &l.Destination)
	wire.Nested(x, 2, &l.Lane, (*lane.Lane).Wire)
	wire.Nested(x, 3, &l.Desk, (*ticket.Desk).Wire)
	wire.Text(x, 4, &l.address.place)
	x.Bool(5, &l.address.feed)
	wire.Text(x, 6, &l.address.former)
	x.Time(7, &l.address.settledAt)
	x.Bool(30, &l.address.shadows)
	x.Bool(31, &l.address.awaitsGroup)
	wire.Text(x, 8, &l.Fallback)
	x.Bool(9, &l.standIn)
	x.Time(10, &l.GivenUpAt)
	wire.Text(x, 11, &l.WaitsFor)
	x.Time(12, &l.doubtAt)
	x.Time(13, &l.knownOpenAt)
	x.Bool(17, &l.unshared)
	wire.List(x, 18, &l.missed, func(a *missedAlert, x *wire.Fields) {
		wire.Number(x, 1, &a.level)
		wire.Nested(x, 2, &a.policy, policy.Wire)
		x.Time(3, &a.from)
		x.Time(4, &a.until)
	})
	wire.Nested(x, 14, &l.Fold, (*Fold).wire)
	wire.Nested(x, 15, &l.Remote, (*Remote).wire)
	wire.Nested(x, 16, &l.history, (*remoteHistory).wire)
	wire.Nested(x, 19, &l.Acknowledged, (*Acknowledged).wire)
	x.Time(20, &l.othersSince)
	x.Time(21, &l.actedAt)
}

func (r *Remote) wire(x *wire.Fields) {
	x.Bool(1, &r.Unconfirmed)
	wire.Text(x, 2, &r.Resolved.By)
	wire.Text(x, 3, &r.Resolved.Via)
	x.Time(4, &r.Resolved.At)
	x.Time(5, &r.openedAt)
	x.Bool(6, &r.confirmed)
	x.Time(7, &r.missingSince)
	wire.Number(x, 8, &r.retriggers)
	wire.Number(x, 9, &r.repages)
	x.Bool(10, &r.heard)
	x.Bool(11, &r.Grouped)
	x.Bool(12, &r.LowUrgency)
	x.Bool(13, &r.reopened)
}

func (h *remoteHistory) wire(x *wire.Fields) {
	wire.Text(x, 1, &h.last.id)
	wire.Number(x, 2, &h.last.status)
	x.Time(3, &h.last.changedAt)
	wire.List(x, 4, &h.closings, func(c *closing, x *wire.Fields) {
		c.key.Wire(x, 1, 4)
		x.Time(2, &c.at)
		wire.Number(x, 3, &c.retries)
	})
	x.Time(5, &h.ownUntil)
	x.Time(6, &h.last.ringsAt)
}

func (f *Fold) wire(x *wire.Fields) {
	wire.Text(x, 1, &f.Storm)
	x.Time(2, &f.since)
	x.Bool(3, &f.stormSent)
	wire.List(x, 4, &f.former, func(old *formerStorm, x *wire.Fields) {
		wire.Text(x, 1, &old.storm)
		wire.Number(x, 2, &old.ending)
		wire.Number(x, 3, &old.unsent)
	})
	wire.Number(x, 5, &f.revision)
	x.Bool(6, &f.firing)
	x.Bool(7, &f.toldElsewhere)
	x.Time(8, &f.unreportedSince)
	x.Bool(9, &f.heard)
	x.Time(10, &f.reportAt)
	wire.Number(x, 11, &f.level)
	x.Time(12, &f.newsSince)
}

func (st *Storm) wire(x *wire.Fields) {
	wire.Number(x, 1, &st.Size)
	wire.Text(x, 2, &st.destination)
	wire.Number(x, 3, &st.severity)
	wire.Nested(x, 4, &st.policy, policy.Wire)
	x.Time(9, &st.began)
	x.Time(10, &st.lastAt)
	x.Bool(11, &st.gathering)
	x.Bool(12, &st.dispersed)
	wire.Number(x, 13, &st.peak)
	wire.Number(x, 14, &st.level)
	x.Time(15, &st.levelSince)
	x.Bool(16, &st.releasing)
	x.Time(17, &st.sendAt)
	x.Time(18, &st.fewSince)
	wireTexts(x, 19, &st.First)
	wire.Nested(x, 20, &st.Cause, (*Cause).wire)
	wire.Nested(x, 21, &st.watch, (*causeWatch).wire)
	wire.Nested(x, 22, &st.rules, (*namedRules).wire)
}

func wireTexts[T ~string](x *wire.Fields, tag wire.Tag, list *[]T) {
	wire.List(x, tag, list, func(text *T, x *wire.Fields) { wire.Text(x, 1, text) })
}

func (l *Loss) wire(x *wire.Fields) {
	x.Time(1, &l.At)
	wire.Text(x, 2, &l.Kind)
	wire.Text(x, 3, &l.Destination)
	wire.Text(x, 4, &l.Key)
	wire.Text(x, 5, &l.Detail)
}

func (e *TimelineEntry) wire(x *wire.Fields) {
	wire.Number(x, 1, &e.cause)
	wire.Number(x, 2, &e.number)
	wire.Number(x, 3, &e.Count)
	x.Time(4, &e.At)
	x.Time(5, &e.Last)
	wire.Text(x, 6, &e.Destination)
	wire.Number(x, 7, &e.Severity)
	x.Time(8, &e.Until)
	wire.Text(x, 9, &e.Detail)
	wire.Number(x, 10, &e.Effect)
	wire.Number(x, 11, &e.milestone)
}

func (a *Acknowledged) wire(x *wire.Fields) {
	wire.Text(x, 1, &a.By)
	wire.Text(x, 2, &a.Via)
	x.Time(3, &a.At)
	x.Time(4, &a.Until)
	x.Bool(5, &a.Snoozed)
	wire.Number(x, 6, &a.severity)
	wire.Text(x, 7, &a.from)
	wire.Number(x, 8, &a.members)
	x.Time(9, &a.ended)
	x.Bool(10, &a.takenBack)
	x.Time(11, &a.shownSince)
}
