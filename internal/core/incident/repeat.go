package incident

import (
	"bytes"
	"hash/maphash"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// Most webhooks only repeat. A step that finds its payload to have changed nothing but a time returns
// a Shortcut, which then answers the same payload with no step, until something may be due.
// Such a payload is stored as an addition: one more field at the end of the header.

const (
	additionTag, writerTag = 91, 92
	// maxAdditions bounds how far a header grows before a step rewrites it.
	maxAdditions = 64
)

// Digest tells payloads apart within one process.
type Digest uint64

var digestSeed = maphash.MakeSeed()

// Digest is equal for payloads that do the same to an incident.
func (e Alerts) Digest() Digest {
	var h maphash.Hash
	h.SetSeed(digestSeed)
	maphash.WriteComparable(&h, e.Grouped)
	for _, in := range e.Inherits {
		maphash.WriteComparable(&h, in)
	}
	for i := range e.Alerts {
		e.Alerts[i].Digest(&h)
	}
	return Digest(h.Sum64())
}

// Shortcut says what a payload does if it comes again. It holds under the step's Env, and for as long
// as the record gets nothing but additions, each of which it must be shown.
type Shortcut struct {
	Digest Digest

	group     members.Group
	until     time.Time
	firstSeen time.Time
	heardAt   time.Time // of any payload
	additions int
}

// Members counts those of the payload.
func (r *Shortcut) Members() int { return len(r.group.Members) }

// Take answers the payload, unless that takes a step. The addition is nil if there is nothing to store.
func (r *Shortcut) Take(now time.Time) (out Outcome, addition []byte, ok bool) {
	now = wire.Rounded(now)
	if !now.Before(r.until) || r.additions >= maxAdditions {
		return out, nil, false
	}
	if now.Sub(r.group.At) >= r.group.Slack {
		addition = additionOf(r.group, now)
	}
	return Outcome{Decision: DecisionSuppressed, FirstSeen: r.firstSeen, HeardRecently: now.Sub(r.heardAt) < recentWindow}, addition, true
}

func additionOf(g members.Group, at time.Time) []byte {
	heard := members.Heard{At: at, Members: g.Members}
	if g.Listed {
		heard.Members = g.Members[:1]
	}
	return wire.MarshalMore(func(x *wire.Fields) { wire.Nested(x, additionTag, &heard, (*members.Heard).Wire) })
}

// WriterMark ends each of one writer's additions. Readers skip it. Without it, two replicas that heard
// a payload in the same millisecond would make one version, as a write and its retry do.
func WriterMark(writer uint32) []byte {
	return wire.MarshalMore(func(x *wire.Fields) { wire.Number(x, writerTag, &writer) })
}

// Follow shows the Shortcut some additions, and reports whether it still holds. own says that its Take made them.
func (r *Shortcut) Follow(additions []byte, own bool) bool {
	var added []members.Heard
	err := wire.UnmarshalMore(additions, func(x *wire.Fields) { wire.List(x, additionTag, &added, (*members.Heard).Wire) })
	// Until a group is listed, another may be that has some of its members.
	r.group.Listed = r.group.Listed || own
	for _, heard := range added {
		if r.heardAt, r.additions = heard.At, r.additions+1; len(heard.Members) > 0 && heard.Members[0] == r.group.Members[0] {
			r.group.At = heard.At
		}
	}
	return err == nil && r.group.Listed
}

// readAdditions does for each what the step of its payload would have done.
func (inc *Incident) readAdditions(x *wire.Fields) {
	var added []members.Heard
	wire.List(x, additionTag, &added, (*members.Heard).Wire)
	for _, heard := range added {
		inc.AddHeard(heard)
		inc.timeline.latest.Last = heard.At
	}
	inc.timeline.latest.Count += len(added)
	inc.additions = len(added)
}

// MereRepeat is the Outcome of a payload that changed nothing that a decision depends on, but a time.
type MereRepeat struct {
	// Next is for the record as the step has left it.
	Next Shortcut
	// Rewrite says that the record is to be stored as after any step. Otherwise it needs only Addition, which may be nil.
	Rewrite  bool
	Addition []byte
}

// suspectedRepeat is an incident before a payload that names only alerts which it has.
type suspectedRepeat struct {
	digest    Digest
	header    []byte
	changedAt time.Time
	latest    TimelineEntry
	// remindsAt is from when the payload would get a lane reminded, for which there is no timer.
	remindsAt time.Time
}

// suspectRepeat returns nil for any other event.
func (s *step) suspectRepeat(event Event) *suspectedRepeat {
	e, ok := event.(Alerts)
	if !ok || s.env.CutOff || s.env.Offline || s.Storm != nil {
		return nil
	}
	if _, ok := s.GroupOf(e.Alerts); !ok {
		return nil
	}
	return &suspectedRepeat{digest: e.Digest(), header: s.headerWithoutTimes(), changedAt: s.ChangedAt, latest: s.timeline.latest}
}

// headerWithoutTimes has every stored field that a repeat must leave alone, also those that are added later.
func (inc *Incident) headerWithoutTimes() (header []byte) {
	changedAt, latest := inc.ChangedAt, inc.timeline.latest
	inc.ChangedAt, inc.timeline.latest = time.Time{}, TimelineEntry{}
	inc.WithoutTimes(func() { header = wire.Marshal(inc.Wire) })
	inc.ChangedAt, inc.timeline.latest = changedAt, latest
	return header
}

// confirmRepeat ends a step. It returns nil unless the payload moved only times, and left no work for a watcher.
func (s *step) confirmRepeat(event Event) *MereRepeat {
	before, latest := s.repeat, s.timeline.latest
	if before == nil || s.payload.Altered || s.out.Decision != DecisionSuppressed || s.out.DroppedAs != "" || latest.cause != causeRepeated {
		return nil
	}
	sameLine := latest.number == before.latest.number
	onlyLine := sameLine || latest.number == before.latest.number+1 && slices.Contains(s.timeline.earlier, before.latest)
	if !onlyLine || s.Undelivered() || s.Unreported() || s.FoldWork() != NoFoldWork || !bytes.Equal(before.header, s.headerWithoutTimes()) {
		return nil
	}
	e, _ := event.(Alerts)
	group, ok := s.GroupOf(e.Alerts)
	if !ok || !group.At.After(s.env.UnsureUntil) {
		return nil
	}

	r := &MereRepeat{
		Next:    Shortcut{before.digest, group, when.Earliest(before.remindsAt, s.WakeAt), s.FirstSeen, s.HeardAt, s.additions},
		Rewrite: !sameLine || !s.ChangedAt.Equal(before.changedAt) || s.additions >= maxAdditions,
	}
	if s.copiesFreshFor > 0 {
		r.Next.until = when.Earliest(r.Next.until, s.ChangedAt.Add(s.copiesFreshFor))
	}
	if !s.payload.Dirty { // its text has not been compared
		r.Next.until = when.Earliest(r.Next.until, group.At.Add(group.Slack))
	}
	if r.Rewrite {
		r.Next.group.Listed, r.Next.additions = false, 0
	} else if s.payload.Dirty {
		r.Addition = additionOf(group, s.now)
		r.Next.group.Listed, r.Next.additions = true, s.additions+1
	}
	return r
}
