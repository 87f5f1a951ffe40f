package members

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// A payload that only repeats is stored as a Heard in the header, and its members are not rewritten.
// A member takes the time when it is loaded, and leaves the header's Heard when it is next stored.

// maxHeardGroups bounds what a header holds for members that have yet to take their time.
const maxHeardGroups = 16

// Heard says that the active alerts of some members were repeated.
type Heard struct {
	At time.Time
	// Members are sorted. One that an earlier Heard names stands for all of that one's members.
	Members []ID
}

// Wire lists the fields.
func (h *Heard) Wire(x *wire.Fields) {
	const idBytes = 8
	packed := make([]byte, 0, len(h.Members)*idBytes)
	for _, id := range h.Members {
		packed = binary.BigEndian.AppendUint64(packed, uint64(id))
	}
	text := string(packed)
	x.Time(1, &h.At)
	wire.Text(x, 2, &text)
	for ; x.Reading() && len(text) >= idBytes; text = text[idBytes:] {
		h.Members = append(h.Members, ID(binary.BigEndian.Uint64([]byte(text[:idBytes]))))
	}
}

func (h *Heard) names(id ID) bool {
	_, found := slices.BinarySearch(h.Members, id)
	return found
}

// WireHeard lists the times that members which are not loaded have yet to take.
func (s *Set) WireHeard(x *wire.Fields) {
	if x.Reading() {
		wire.List(x, 90, &s.heard, (*Heard).Wire)
		return
	}
	var waiting []Heard
	for _, h := range s.heard {
		if h.Members = slices.DeleteFunc(slices.Clone(h.Members), func(id ID) bool { return s.byID[id] != nil }); len(h.Members) > 0 {
			waiting = append(waiting, h)
		}
	}
	wire.List(x, 90, &waiting, (*Heard).Wire)
}

// AddHeard applies a stored repeat. Call it before any member is loaded.
func (s *Set) AddHeard(h Heard) {
	s.HeardAt, s.reportedAt = h.At, h.At
	if i := slices.IndexFunc(s.heard, func(earlier Heard) bool { return slices.ContainsFunc(h.Members, earlier.names) }); i >= 0 {
		s.heard[i].At = h.At
	} else {
		s.heard = append(s.heard, h)
	}
}

func (s *Set) takeHeard(m *member) {
	for _, h := range s.heard {
		if !h.names(m.id) {
			continue
		}
		for i := range m.alerts {
			if alert := &m.alerts[i]; alert.active() {
				alert.heardAt, m.dirty = when.Latest(alert.heardAt, h.At), true
			}
		}
	}
}

// WithoutTimes calls look while the Set lacks the times that any repeat moves.
func (s *Set) WithoutTimes(look func()) {
	heardAt, reportedAt := s.HeardAt, s.reportedAt
	s.HeardAt, s.reportedAt = time.Time{}, time.Time{}
	look()
	s.HeardAt, s.reportedAt = heardAt, reportedAt
}

// Group is the members of a payload, if one Heard can stand for it.
type Group struct {
	// Heard has the time at which all its alerts were last stored.
	Heard
	// Slack is for how long after that a repeat is not stored.
	Slack time.Duration
	// Listed says that the header has a Heard of these members.
	Listed bool
}

// GroupOf reports whether some alerts are exactly the active ones of their members, and were last stored together.
func (s *Set) GroupOf(alerts []Alert) (g Group, ok bool) {
	if len(alerts) == 0 || !s.Fires() || s.Large() || s.start().inFuture() {
		return g, false
	}
	named := make(map[*memberAlert]bool, len(alerts))
	for i := range alerts {
		a, m := &alerts[i], s.byID[alerts[i].Member]
		if a.Resolved || m == nil {
			return g, false
		}
		alert := m.alert(a.key)
		if alert == nil || !alert.active() || alert.start().inFuture() {
			return g, false
		}
		if slack := s.route(alert.route).repeatSlack(); i == 0 {
			g.At, g.Slack, g.Members = alert.heardAt, slack, make([]ID, 0, len(alerts))
		} else if !alert.heardAt.Equal(g.At) || slack != g.Slack {
			return g, false
		}
		named[alert], g.Members = true, append(g.Members, m.id)
	}
	slices.Sort(g.Members)
	g.Members = slices.Compact(g.Members)
	for _, id := range g.Members {
		for m, i := s.byID[id], 0; i < len(m.alerts); i++ {
			if m.alerts[i].active() && !named[&m.alerts[i]] {
				return g, false
			}
		}
	}
	for _, h := range s.heard {
		if slices.ContainsFunc(g.Members, h.names) {
			g.Listed = slices.Equal(g.Members, h.Members)
			return g, g.Listed
		}
	}
	return g, len(s.heard) < maxHeardGroups
}

// Digest adds all that a step reads of a firing alert.
func (a *Alert) Digest(h *maphash.Hash) {
	type identity struct {
		member                ID
		replica               replicaID
		level, targets        int
		annotations           uint64
		startsAt              int64
		resolved, dropMatches bool
	}
	maphash.WriteComparable(h, identity{
		a.Member, a.key.replica, int(a.Level), len(a.Targets), hashOf(a.Annotations, ""), a.StartsAt.UnixMilli(), a.Resolved, a.Drop != nil,
	})
	maphash.WriteComparable(h, [...]string{a.key.severityValue, a.GeneratorURL, a.ExternalURL, a.SilenceURL, a.DashboardURL, a.PanelURL})
	maphash.WriteComparable(h, a.via)
	for i := range a.Targets {
		maphash.WriteComparable(h, a.Targets[i])
	}
}
