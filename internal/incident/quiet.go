package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/routing"
)

// flap is what a lane has learnt from an improvement that did not last.
type flap struct {
	calmAt time.Time     // when the latest improvement began; it outlasts the closing or lowering
	needed time.Duration // how long the next must last
}

// calmNeeded is how long an improvement must last to be believed.
func (f flap) calmNeeded(p routing.Policy) time.Duration {
	return max(p.ResolveAfter, min(f.needed, p.MaxResolveAfter))
}

// relapse ends the calm. If that was believed, the next must last twice as long.
func (f *flap) relapse(p routing.Policy, believed bool, now time.Time) (lengthened bool) {
	if f.calmAt.IsZero() {
		return false
	}
	calm := now.Sub(f.calmAt)
	switch f.calmAt = (time.Time{}); {
	case calm > p.MaxResolveAfter:
		f.needed = 0
	case believed:
		f.needed = max(f.needed, 2*calm)
		return f.calmNeeded(p) > p.ResolveAfter
	}
	return false
}

// CloseAfter is how long the lane must stay clear before it closes.
func (l *Lane) CloseAfter() time.Duration { return l.flap.calmNeeded(l.Policy) }

// Flapping reports whether that is longer than resolve_after.
func (l *Lane) Flapping() bool { return l.CloseAfter() > l.Policy.ResolveAfter }

// watchFlapping damps a problem that comes back after closing, and one that rises again after being lowered.
func (s *step) watchFlapping(l *Lane) {
	if l.Policy.MaxResolveAfter <= l.Policy.ResolveAfter {
		l.flap, l.dips = flap{}, flap{}
		return
	}
	note := func(cause cause, f flap) {
		s.log(TimelineEntry{cause: cause, Destination: l.Destination, Detail: model.Duration(f.calmNeeded(l.Policy).Round(time.Second)).String()})
	}
	level := l.wanted.level
	if level == 0 {
		justNow := l.State() == StateOpen || l.State() == StateHeld
		if justNow && s.ending == notification.Resolved && !l.marks.has(markOutgrown) {
			l.flap.calmAt = s.now
		}
		return
	}
	if l.flap.relapse(l.Policy, !l.Open(), s.now) {
		note(causeFlapping, l.flap)
	}
	switch fallen := !l.Recovery.lowSince.IsZero(); {
	case !l.Open():
		l.dips.calmAt = time.Time{}
	case level < l.Severity && !fallen:
		l.dips.calmAt = s.now
	case level > l.Severity || level == l.Severity && fallen:
		if l.dips.relapse(l.Policy, level > l.Severity, s.now) {
			note(causeSeverityFlapping, l.dips)
		}
	}
}

// news counts the members of an open lane that no announcement has named, for news_after.
// It compares Incident.sequence, since the clocks of two replicas may differ.
type news struct {
	told   uint64 // a member that joined after this is untold
	untold int
	since  time.Time // when the first of them joined
	rounds int       // reminders of news so far; each doubles the wait
}

// countNews runs when a member's countKey has changed. One that returns to a
// lane which has named it is no news.
func (s *step) countNews(m *member, before countKey) {
	left, joined := s.lanesWithNews(before), s.lanesWithNews(m.counted)
	if len(left) > 0 {
		m.toldUntil = s.now
	}
	for _, l := range left {
		if m.joined > l.news.told {
			l.news.untold--
			m.toldUntil = time.Time{}
		}
	}
	isNew := func(l *Lane) bool {
		wasThere := before.firing && !before.inactive && s.route(before.route).target(l.Destination) != nil
		return !wasThere && m.toldUntil.Before(l.OpenedAt)
	}
	if slices.ContainsFunc(joined, isNew) {
		s.sequence++
		m.joined = s.sequence
	}
	for _, l := range joined {
		if l.marks |= markCounted; m.joined <= l.news.told {
			continue
		}
		if l.news.since.IsZero() && s.due(l.Cooldown.Until) {
			l.news.rounds = 0
		}
		l.news.untold, l.news.since = l.news.untold+1, cmp.Or(l.news.since, s.now)
	}
}

func (s *step) lanesWithNews(key countKey) (lanes []*Lane) {
	if !key.firing || key.inactive {
		return nil
	}
	for _, t := range s.route(key.route).targets {
		if t.Policy.NewsAfter > 0 && s.isOpen(t.Destination) {
			lanes = append(lanes, s.Lane(t.Destination))
		}
	}
	return lanes
}

// trackNews keeps reminder.news, which an earlier release goes by, in step with the count.
func (s *step) trackNews(l *Lane) {
	switch {
	// A journal starts empty, so to an assumed lane every member would look new.
	case !l.Open() || l.assumed:
		l.news, l.reminder.news = news{}, false
	case l.news.untold > 0:
		l.reminder.news = true
	case !l.news.since.IsZero():
		s.forgetNews(l) // they have cleared
	case l.marks.has(markNews) && !l.marks.has(markCounted):
		l.reminder.news = true
	}
}

// forgetNews takes every member so far to have been named.
func (s *step) forgetNews(l *Lane) {
	l.reminder.news = false
	if l.Policy.NewsAfter > 0 || l.news != (news{}) {
		l.news = news{told: s.sequence, rounds: l.news.rounds}
	}
}

// newsAt is when a lane with news is reminded.
func (s *step) newsAt(l *Lane) time.Time {
	wait := l.Policy.NewsAfter
	if wait == 0 || l.news.since.IsZero() {
		return s.quietUntil(l)
	}
	for i := 0; i < l.news.rounds && wait < l.Policy.Cooldown; i++ {
		wait = min(2*wait, l.Policy.Cooldown)
	}
	if s.env.Destinations[l.Destination].LimitsTriggers {
		return latest(l.news.since.Add(wait), l.affordableAt(l.reminder.triggers-spareTriggers))
	}
	return l.news.since.Add(wait)
}

// size is the most members that a lane had within settle of its last page.
type size struct {
	members int
	pagedAt time.Time
}

func spreads(rule routing.Spread, from, to int) bool {
	return rule.Factor > 0 && to >= rule.MinMembers && float64(to) >= rule.Factor*float64(from)
}

// watchSpread pages again when a lane has grown to a multiple of its size.
func (s *step) watchSpread(l *Lane) {
	rule, members := l.Policy.Spread, l.wanted.activeMembers
	switch {
	case rule.Factor == 0 || !l.Open():
		l.size = size{}
	case l.size.pagedAt.IsZero() || l.marks.has(markOpened|markEscalated):
		l.size = size{members, s.now}
	// A page that still waits is worded when it is sent, so it will count them.
	case !s.due(l.size.pagedAt.Add(rule.Settle)) || hasPage(l.Outbox.waiting()) || l.size.members == 0:
		l.size.members = max(l.size.members, members)
	case l.Outbox.hasPage(): // it has been worded, and will be again only if it fails
	case s.env.OnJournal: // the store notices it after the handover
	case spreads(rule, l.size.members, members):
		l.marks |= markEscalated | markChanged
		s.endAcknowledgement(TimelineEntry{cause: causeAcknowledgementOutgrown})
		s.log(TimelineEntry{cause: causeSpread, Destination: l.Destination, Detail: fmt.Sprintf("%d to %d", l.size.members, members)})
		s.pageAnew(l, Item{Kind: notification.Escalate, Previous: l.Severity, SpreadFrom: l.size.members})
		l.size = size{members, s.now}
	}
}

// pageAnew announces an open lane so that it wakes someone. A Keyed destination
// needs a new incident for that, so the lane moves to its other key: it triggers
// the new one, and then resolves the old.
func (s *step) pageAnew(l *Lane, item Item) {
	if !s.env.Destinations[l.Destination].Keyed || l.Folded() {
		s.notify(l, item)
		return
	}
	old := l.key
	if l.key = 0; old == 0 {
		l.key = keyForm(l.Severity)
	}
	item.Kind, l.OpenedAt, l.reminder.triggers = notification.Open, s.now, 0
	s.notify(l, item)
	s.closeLeftover(l, Item{Severity: l.Severity, key: old}, "", notification.Escalated)
}
