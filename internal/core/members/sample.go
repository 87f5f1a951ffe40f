package members

import (
	"cmp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

const (
	// largeMembers is the size past which an incident is not read whole without need.
	largeMembers = 500

	// A cohort names this many of its oldest members, and of its newest.
	sampledOldest, sampledNewest = 100, 20
	// SampledAtLeast is how many names a cohort has. One that is left with fewer asks for a sweep.
	SampledAtLeast = 5
	// maxCohorts bounds the header. Past it there are none until the next sweep.
	maxCohorts = 24
)

// sample is what the header of a large incident knows of its members: enough
// to write a message from a few of them.
type sample struct {
	cohorts []cohort
	givenUp bool // there were too many cohorts
	builtAt time.Time
	// digest sums the members' pollDigest.
	digest uint64
}

// cohort is the members that a message counts alike.
type cohort struct {
	cohortKey
	first, last time.Time // bound the standing.at of its members
	count       int
	named       []namedMember // the oldest first
	// shared has the labels of every member that has been in it.
	shared []labelHash
}

type cohortKey struct {
	countKey
	muted   bool
	silence uint64
}

type namedMember struct {
	id       ID
	startsAt time.Time
}

type labelHash uint64

func hashLabel(name model.LabelName, value model.LabelValue) labelHash {
	return labelHash(hashOf(model.LabelSet{name: value}, ""))
}

// standing is how the sample accounts for one member. It is zero for one that never fired.
type standing struct {
	cohortKey
	// at is when it cleared or, if it fires, just before it was last news.
	at     time.Time
	shown  bool
	digest uint64
}

func (m *member) currentStanding() standing {
	if m.removed || !m.top().everFired() {
		return standing{}
	}
	top := m.top()
	if !m.counted.firing {
		return standing{cohortKey: cohortKey{countKey: countKey{route: m.counted.route, level: top.level}}, at: top.clearedAt, shown: true}
	}
	st := standing{cohortKey: cohortKey{countKey: m.counted, muted: top.muted}, shown: true, digest: m.pollDigest()}
	if !m.newsAt.IsZero() {
		st.at = m.newsAt.Add(-time.Millisecond)
	}
	if top.muted {
		st.silence = top.silenceHash()
	}
	return st
}

func (alert *memberAlert) silenceHash() uint64 {
	if alert.silence.Until.IsZero() {
		return 0
	}
	return xxhash.Sum64String(alert.silence.By+"\xff"+alert.silence.Comment) + uint64(alert.silence.Until.UnixMilli())
}

func (c *cohort) holds(st standing) bool {
	return st.shown && c.cohortKey == st.cohortKey && !st.at.Before(c.first) && !st.at.After(c.last)
}

// Large reports whether the incident has too many members to be read whole in passing.
func (s *Set) Large() bool { return s.stored > largeMembers }

// keepSample accounts for what the step has done to the members.
func (e *edit) keepSample(sampled bool) {
	switch {
	case !e.Large() || !sampled:
		e.sample = nil
		return
	case e.swept || e.sample == nil && len(e.byID) == e.stored:
		e.sample = &sample{builtAt: e.Now}
		for _, m := range e.members {
			m.standing = standing{}
		}
		e.updateSample(true)
	case e.sample != nil:
		e.updateSample(false)
	}
	if e.sample == nil {
		e.sweepAt = when.Earliest(e.sweepAt, e.Now)
	} else if slices.ContainsFunc(e.sample.cohorts, func(c cohort) bool { return len(c.named) < min(c.count, SampledAtLeast) }) {
		e.sweepAt = when.Earliest(e.sweepAt, e.sample.builtAt.Add(time.Duration(e.stored)*sweepPausePerMember))
	}
}

func (e *edit) updateSample(all bool) {
	sa, cuts := e.sample, e.Lanes.MessageCuts()
	for _, m := range e.members {
		if !all && !m.dirty && !m.removed {
			continue
		}
		before, after := m.standing, m.currentStanding()
		m.standing = after
		sa.digest += after.digest - before.digest
		if sa.givenUp {
			continue
		}
		if before != after {
			sa.leave(m.id, before)
		}
		if !after.shown {
			continue
		}
		c := sa.cohortFor(after, cuts)
		if before != after {
			c.join(e.text(m).labelsAs(m.top(), e.Router.SeverityLabel()))
		}
		c.name(namedMember{m.id, m.top().startsAt})
	}
	if sa.merge(cuts); len(sa.cohorts) > maxCohorts {
		sa.cohorts, sa.givenUp = nil, true
	}
}

// divides reports whether a cut has first before it, and last not.
func divides(cuts []time.Time, first, last time.Time) bool {
	return slices.ContainsFunc(cuts, func(cut time.Time) bool { return first.Before(cut) && !last.Before(cut) })
}

func (sa *sample) leave(id ID, st standing) {
	i := slices.IndexFunc(sa.cohorts, func(c cohort) bool { return c.holds(st) })
	if i < 0 {
		return
	}
	c := &sa.cohorts[i]
	c.named = slices.DeleteFunc(c.named, func(n namedMember) bool { return n.id == id })
	if c.count--; c.count <= 0 {
		sa.cohorts = slices.Delete(sa.cohorts, i, i+1)
	}
}

// cohortFor stretches or adds a cohort if need be. Those with one key never overlap.
func (sa *sample) cohortFor(st standing, cuts []time.Time) *cohort {
	var earlier, later *cohort // the nearest on each side
	for i := range sa.cohorts {
		switch c := &sa.cohorts[i]; {
		case c.cohortKey != st.cohortKey:
		case c.holds(st):
			return c
		case c.last.Before(st.at) && (earlier == nil || c.last.After(earlier.last)):
			earlier = c
		case c.first.After(st.at) && (later == nil || c.first.Before(later.first)):
			later = c
		}
	}
	switch {
	case earlier != nil && !divides(cuts, earlier.first, st.at):
		earlier.last = st.at
		return earlier
	case later != nil && !divides(cuts, st.at, later.last):
		later.first = st.at
		return later
	}
	sa.cohorts = append(sa.cohorts, cohort{cohortKey: st.cohortKey, first: st.at, last: st.at})
	return &sa.cohorts[len(sa.cohorts)-1]
}

func (c *cohort) join(labels model.LabelSet) {
	own := make([]labelHash, 0, len(labels))
	for name, value := range labels {
		own = append(own, hashLabel(name, value))
	}
	c.add(1, own)
}

func (c *cohort) add(count int, shared []labelHash) {
	if c.count == 0 {
		c.shared = slices.Sorted(slices.Values(shared))
	}
	c.shared = slices.DeleteFunc(c.shared, func(h labelHash) bool { return !slices.Contains(shared, h) })
	c.count += count
}

func (c *cohort) name(n namedMember) {
	c.named = slices.DeleteFunc(c.named, func(old namedMember) bool { return old.id == n.id })
	i, _ := slices.BinarySearchFunc(c.named, n, func(a, b namedMember) int {
		return cmp.Or(a.startsAt.Compare(b.startsAt), cmp.Compare(a.id, b.id))
	})
	if c.named = slices.Insert(c.named, i, n); len(c.named) > sampledOldest+sampledNewest {
		c.named = slices.Delete(c.named, sampledOldest, sampledOldest+1)
	}
}

// merge joins the cohorts that no message can tell apart any more.
func (sa *sample) merge(cuts []time.Time) {
	slices.SortStableFunc(sa.cohorts, func(a, b cohort) int { return a.first.Compare(b.first) })
	var kept []cohort
	latestOf := map[cohortKey]int{}
	for _, c := range sa.cohorts {
		i, found := latestOf[c.cohortKey]
		if !found || divides(cuts, kept[i].first, c.last) {
			latestOf[c.cohortKey], kept = len(kept), append(kept, c)
			continue
		}
		kept[i].last = when.Latest(kept[i].last, c.last)
		kept[i].add(c.count, c.shared)
		for _, n := range c.named {
			kept[i].name(n)
		}
	}
	sa.cohorts = kept
}

func (sa *sample) wire(x *wire.Fields) {
	wire.List(x, 1, &sa.cohorts, (*cohort).wire)
	x.Bool(2, &sa.givenUp)
	x.Time(3, &sa.builtAt)
	wire.Number(x, 4, &sa.digest)
}

func (c *cohort) wire(x *wire.Fields) {
	wire.Number(x, 1, &c.route)
	wire.Number(x, 2, &c.level)
	x.Bool(3, &c.firing)
	x.Bool(4, &c.inactive)
	x.Bool(5, &c.muted)
	wire.Number(x, 6, &c.silence)
	x.Time(7, &c.first)
	x.Time(8, &c.last)
	wire.Number(x, 9, &c.count)
	wire.List(x, 10, &c.named, func(n *namedMember, x *wire.Fields) {
		wire.Number(x, 1, &n.id)
		x.Time(2, &n.startsAt)
	})
	wire.Number(x, 12, &c.unseenBy)
	wire.Number(x, 13, &c.cause)
	wire.List(x, 11, &c.shared, func(h *labelHash, x *wire.Fields) { wire.Number(x, 1, h) })
}
