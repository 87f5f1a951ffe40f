package members

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// Merge applies a journal's facts about alerts to one Set, each as of its own time. It
// goes in rounds, so that the caller can merge other facts in between. The zero value is ready.
type Merge struct {
	// unseen are the alerts that the store did not know to have fired.
	unseen []unseenAlert
}

type unseenAlert struct {
	member *member
	firing
}

// merging is one round under way.
type merging struct {
	edit
	merge  *Merge
	starts []Start
	joined int
}

// Start is the beginning of an alert that the store did not know to have fired.
type Start struct {
	Labels                 model.LabelSet
	StartsAt, FirstHeardAt time.Time
}

// Firings merges the chosen notes of kind fact.Firing.
func (mg *Merge) Firings(s *Set, notes []fact.Note, chosen func(firstHeardAt time.Time) bool, env Env) (Changes, []Start) {
	e := merging{edit: edit{Set: s, Env: env}, merge: mg}
	fact.Read(notes, fact.Firing, (*firing).wire, func(n *fact.Note, f *firing) {
		// The store forgets an alert after stale_after, and would take an older fact for news.
		if id, _, ok := splitAlertName(n.Name); ok && chosen(f.alert.firstHeardAt) && !e.due(f.alert.heardAt.Add(f.route.staleAfter())) {
			e.takeFiring(id, f)
		}
	})
	e.recountChanged()
	return e.out, e.starts
}

// Ends merges the notes of kind fact.Ended. It follows Firings.
func (mg *Merge) Ends(s *Set, notes []fact.Note, env Env) Changes {
	e := merging{edit: edit{Set: s, Env: env}, merge: mg}
	fact.Read(notes, fact.Ended, (*memberAlert).wire, e.takeEnded)
	e.recountChanged()
	return e.out
}

// takeFiring applies a webhook as of the time that it was heard: of two reports on an alert, the later wins.
func (e *merging) takeFiring(id ID, f *firing) {
	theirs, m := f.alert, e.byID[id]
	if m != nil && m.alert(theirs.alertKey) != nil && !theirs.heardAt.After(m.alert(theirs.alertKey).heardAt) && !e.Router.ByReceiver() {
		return
	}
	theirs.route = e.intern(f.route.routed()).id
	if f.overflow || m == nil && e.Firing()+e.joined >= e.MaxMembers {
		m = e.overflowFor(theirs.route, theirs.level)
	} else if m == nil {
		m = e.addMember(id)
		e.joined++
	}
	ours := m.alertFor(theirs.alertKey)
	before := *ours
	if theirs.heardAt.After(ours.heardAt) {
		*ours = theirs
		ours.listedBy, ours.startsAt = cmp.Or(before.listedBy, theirs.listedBy), before.start().followedBy(theirs.startsAt)
		if ours.endedBy(before.endsAt, before.clearedAt) {
			ours.endsAt, ours.clearedAt = before.endsAt, before.clearedAt
		}
		if m.text == "" || m.top() == ours {
			e.storeText(m, f.text)
		}
		e.HeardAt, e.reportedAt = when.Latest(e.HeardAt, theirs.heardAt), when.Latest(e.reportedAt, theirs.heardAt)
		e.latestStart = e.start().followedBy(theirs.startsAt)
	}
	e.mergeReceivers(ours, before, theirs)
	if *ours == before {
		return
	}
	m.changed, e.out.Noteworthy = true, true
	restarted := before.everFired() && before.start().restartedBy(ours.startsAt)
	m.restarted, e.out.Restarted = m.restarted || restarted && ours.firing(), e.out.Restarted || restarted
	if before.everFired() && !restarted && (before.firing() || !ours.firing()) {
		ours.firstHeardAt = before.firstHeardAt
		return
	}
	e.merge.unseen = append(e.merge.unseen, unseenAlert{m, *f})
	labels := f.text.labelsAs(ours, e.Router.SeverityLabel())
	e.out.Started, e.starts = append(e.out.Started, Started{labels, e.route(ours.route)}), append(e.starts, Start{labels, theirs.startsAt, theirs.firstHeardAt})
	if !m.top().firing() { // its resolve was heard first, so it is never counted
		m.counted.route, m.counted.level = cmp.Or(m.counted.route, theirs.route), cmp.Or(m.counted.level, theirs.level)
		e.out.Peak = max(e.out.Peak, theirs.level)
		e.tellCleared(m)
	}
}

func (e *merging) takeEnded(n *fact.Note, end *memberAlert) {
	id, key, ok := splitAlertName(n.Name)
	m := e.byID[id]
	if !ok || m == nil && (e.stored >= e.MaxMembers || e.due(n.At.Add(defaultStaleAfter))) {
		return
	} else if m == nil {
		m = e.addMember(id)
	}
	switch ours := m.alertFor(key); {
	case !ours.endedBy(end.endsAt, n.At):
	case ours.firing():
		before := slices.Clone(m.alerts)
		e.clear(m, ours, end.endsAt, n.At)
		for i := range m.alerts {
			if other := &m.alerts[i]; !other.heardAt.Before(n.At) {
				other.unconfirmed = before[i].unconfirmed // it has been heard firing since
			}
		}
	case n.At.After(ours.clearedAt):
		ours.level, ours.endsAt, ours.clearedAt, m.changed = cmp.Or(ours.level, end.level), when.Latest(ours.endsAt, end.endsAt), n.At, true
		e.reportedAt = when.Latest(e.reportedAt, n.At)
	}
}

// endedBy reports whether a resolve heard at clearedAt ends the alert's latest firing.
func (alert *memberAlert) endedBy(endsAt, clearedAt time.Time) bool {
	return !clearedAt.IsZero() && !clearedAt.Before(alert.heardAt) && !alert.start().outdates(endsAt)
}

// Unseen is an alert that the store did not know to have fired, at one destination.
type Unseen struct {
	routing.Target
	Level                   routing.Severity
	Fires                   bool
	FirstHeardAt, ClearedAt time.Time
}

// Unseen returns those that may call for a page. It follows Ends.
func (mg *Merge) Unseen() (found []Unseen) {
	for _, u := range mg.unseen {
		if alert := u.member.alert(u.alert.alertKey); alert != nil && !u.settled && !u.alert.muted {
			for _, t := range u.route.targets {
				found = append(found, Unseen{t.Target, u.alert.level, alert.firing(), u.alert.firstHeardAt, alert.clearedAt})
			}
		}
	}
	return found
}

// Lacks reports whether the store has missed some of so many members, which fired in an episode that began at since.
func (s *Set) Lacks(firing int, since time.Time) bool {
	return firing > 0 && (s.stored+len(s.overflow) < firing || when.Latest(s.reportedAt, s.HeardAt).Before(since))
}
