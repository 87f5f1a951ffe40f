package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/routing"
)

// Seeds from firstPeopleSeed on add people to the quiet settings. They act at random, late and twice.
const (
	firstPeopleSeed = 2_000_000

	ackTimeout = 2 * time.Minute
	maxSnooze  = 3 * time.Minute
	pagerWait  = 40 * time.Second
	settle     = 20 * time.Second
	spreadSize = 3 // both the factor and min_members

	peopleRoute = `
  ack_timeout: 2m`
)

// answer is an acknowledgement or a snooze that may have been applied to a problem.
type answer struct {
	at, until time.Time
	snooze    bool
	level     routing.Severity // the worst that had fired by then
	members   int
}

// addPeople adds a problem that escalates and one that spreads, each likely to be answered first.
func (w *world) addPeople() {
	worsen := func(p *problem, how func()) {
		delay := w.between(70*time.Second, 2*time.Minute)
		w.after(delay-w.between(0, 30*time.Second), func() { w.respondTo(p, pick(w, incident.Acknowledge, incident.Snooze)) })
		w.after(delay, how)
	}
	w.after(w.between(0, busyTime/4), func() {
		p := w.fireOnce(routing.Warning, w.lasting(), nil)
		worsen(p, func() { w.newGroup(p, routing.Critical).fireFor(w.lasting(), nil) })
	})
	w.after(w.between(0, busyTime/4), func() {
		p := w.fireOnce(routing.Critical, w.lasting(), nil)
		worsen(p, func() {
			for _, v := range p.shown {
				if len(v.open) > 0 && w.now.Sub(v.wokenAt) > settle+2*maxSkew {
					v.spreadAt = w.now
				}
			}
			for range spreadSize {
				w.newGroup(p, routing.Critical).fireFor(w.lasting(), nil)
			}
		})
	})
	for range 20 {
		w.after(w.between(time.Minute, busyTime+time.Minute), func() {
			among := w.problems
			if len(w.storms) > 0 && w.chance(0.3) {
				among = w.storms
			}
			w.respondTo(pick(w, among...), pick(w, incident.Acknowledge, incident.Acknowledge, incident.Snooze, incident.Unacknowledge))
		})
	}
}

// respondTo has someone act on a problem: where they see it open, or through the API.
func (w *world) respondTo(p *problem, verb incident.Verb) {
	if p.fingerprint == "" {
		return
	}
	w.actions++
	action := incident.Action{Verb: verb, ID: fmt.Sprint(w.actions), At: w.now, Via: notification.ViaAPI}
	if verb == incident.Snooze {
		action.For = w.between(20*time.Second, maxSnooze)
	}
	var key string // of the opening that they see
	if v := p.shown[pick(w, destinations...)]; v.destination != hook && len(v.open) > 0 {
		o := v.open[len(v.open)-1]
		key = o.key
		action.From, action.OpenedAt, action.Via = v.destination, o.openedAt, notification.ViaSlack
		if v.destination == pager {
			// PagerDuty changes at once, and a poll finds that later. It reports a snooze as an acknowledgement.
			if o.acknowledged == (verb != incident.Unacknowledge) {
				return
			}
			action.Via = notification.ViaPagerDuty
			if o.acknowledged = !o.acknowledged; o.acknowledged {
				action.Verb = incident.Acknowledge
			} else {
				v.note(takenBack, w.now, w.now)
			}
		}
	}
	w.logf("SOMEONE does %s #%s to %s, through %s", action.Verb, action.ID, p.name, action.Via)
	for range pick(w, 1, 2) {
		p.actionsOnTheWay++
		w.after(w.between(0, pick(w, time.Second, 30*time.Second)), func() { w.relay(p, action, key) })
	}
}

// relay tries until a replica takes the action.
func (w *world) relay(p *problem, action incident.Action, key string) {
	// A poll asks only about the current key, so it never finds an action on one that was replaced.
	if v := p.shown[pager]; action.From == pager && len(v.open) > 0 && v.leftBehind(key) {
		p.actionsOnTheWay--
		return
	}
	if process := pick(w, w.replicas...).process; process.responsive() {
		outcome, err := process.act(p.fingerprint, action)
		w.logf("%s takes %s #%s for %s: result %d, error %v", process.name, action.Verb, action.ID, p.name, outcome.Result, err)
		if action.Verb != incident.Unacknowledge && (err != nil || outcome.Result != incident.Repeated) {
			w.noteAnswer(p, action)
		}
		if err == nil {
			if action.From == pager && outcome.Result == incident.Outdated {
				p.shown[pager].noteRefusal()
			}
			p.actionsOnTheWay--
			return
		}
	}
	w.after(5*time.Second, func() { w.relay(p, action, key) })
}

// noteRefusal is for an acknowledgement at the pager that was taken to be of an earlier opening.
// The same key is opened a second time after a loss, or by a replica without the store.
func (v *view) noteRefusal() {
	if slices.ContainsFunc(v.open, func(o *opening) bool { return o.acknowledged && v.had(o.at, v.now, forgotten, journaled) }) {
		v.note(answerUnknown, v.now, v.now)
	}
}

// noteAnswer also covers what is in a storm, and the other storms that those are in.
func (w *world) noteAnswer(to *problem, action incident.Action) {
	inside := func(p *problem) bool { return slices.Contains(to.folded, p) }
	a := answer{at: w.now, until: w.now.Add(ackTimeout), snooze: action.Verb == incident.Snooze}
	if a.snooze {
		a.until = w.now.Add(action.For)
	}
	for _, p := range w.problems {
		if p == to || inside(p) || slices.ContainsFunc(p.folded, inside) {
			a.level, a.members = p.extent()
			p.answers = append(p.answers, a)
		}
	}
}

// extent is the worst that has fired so far, and in how many groups.
func (p *problem) extent() (level routing.Severity, members int) {
	for _, g := range p.groups {
		for _, a := range g.alerts {
			if !a.StartsAt.IsZero() {
				level = max(level, a.level)
			}
		}
	}
	return level, len(p.groups)
}

// heldBack reports whether an answer allows the view to stay untold. None outlasts a rise, a spread or its record.
func (v *view) heldBack(firing routing.Severity) bool {
	return slices.ContainsFunc(v.problem.answers, func(a answer) bool {
		// What a lost record has left open does not end a wait.
		holds := a.snooze || v.waits() && (len(v.open) == 0 || v.had(v.announcedAt, a.at, forgotten))
		// The pager need not wake anyone for a rise that has been answered elsewhere.
		holds = holds || v.destination == pager && v.now.Before(v.problem.acknowledged.Until) &&
			slices.ContainsFunc(v.open, func(o *opening) bool { return o.acknowledged })
		outgrown := firing > a.level || len(v.problem.groups) >= spreadSize*a.members
		return holds && !outgrown && v.now.Before(a.until) && !v.had(a.at, v.now, forgotten)
	})
}

func (v *view) waits() bool { return v.destination == pager && v.pagerWaits }

// wake notes a notification that gets someone's attention.
func (v *view) wake() { v.wokenAt, v.spreadAt = v.now, time.Time{} }

// acknowledge takes a notification of that kind.
func (v *view) acknowledge(n notification.Notification, meant func(*opening) bool) {
	if v.acknowledgements = including(v.acknowledgements, n.ID); len(v.acknowledgements) > len(v.problem.answers)+v.openings+v.escalations {
		v.find(echoed, v.now, "%d acknowledgements for %d answers", len(v.acknowledgements), len(v.problem.answers))
	}
	if i := slices.IndexFunc(v.open, meant); i >= 0 {
		// A new incident at the pager is rightly told of an acknowledgement of the one before.
		if v.destination == pager && v.problem.acknowledged.Via == notification.ViaPagerDuty && !v.problem.acknowledged.At.After(n.At) &&
			v.problem.acknowledged.At.After(v.open[i].at) && len(v.problem.answers) == 1 {
			v.find(echoed, v.now, "it came from there")
		}
		v.open[i].acknowledged = true
	}
}

// timeAnswers times a spread that has woken nobody, a lost acknowledgement that
// nobody has been told of, and a destination that disagrees with the record.
func (v *view) timeAnswers() {
	p := v.problem
	fires := slices.ContainsFunc(p.groups, func(g *group) bool { return v.owed(v.destination, v.firingIn(g)) > 0 }) ||
		slices.ContainsFunc(p.folded, func(p *problem) bool {
			own := p.shown[v.destination]
			return len(own.open) == 0 && own.inStorm(routing.Warning) && len(v.stormsAt(routing.Warning)) == 1 && !own.heldBack(0) &&
				slices.ContainsFunc(p.groups, func(g *group) bool { return own.firingIn(g) > 0 })
		})
	stalled := v.heldUp() || v.storeIsAway() || p.actionsOnTheWay > 0
	lasts := func(kind findingKind, since time.Time, holds bool) {
		if !holds || !fires {
			v.lasted[kind] = 0
		} else if !stalled {
			if v.lasted[kind] += watchEvery; v.lasted[kind] == foldedWithin+pagerWait {
				v.find(kind, since, "the record has %+v", p.acknowledged)
			}
		}
	}
	absorbedSince := func(t time.Time) bool { return v.had(t, v.now, absorbed) }
	lasts(spreadHidden, v.spreadAt, !v.spreadAt.IsZero() && !absorbedSince(v.spreadAt))
	answeredAgain := slices.ContainsFunc(p.answers, func(a answer) bool { return a.at.After(p.answerLostAt) })
	lasts(notToldAgain, p.answerLostAt, len(p.groups) > 0 && v.announcedAt.Before(p.answerLostAt) && !absorbedSince(p.answerLostAt) && !answeredAgain)
	if v.destination != hook && len(v.open) > 0 { // a feed shows no state
		o := v.open[len(v.open)-1]
		lasts(disagreed, o.at, o.acknowledged != v.now.Before(p.acknowledged.Until))
	}
}

// forget notes that a problem's record is lost.
func (w *world) forget(p *problem) {
	if w.noteFor(p, forgotten); w.now.Before(p.acknowledged.Until) {
		p.answerLostAt = w.now
	}
	if v := p.shown[pager]; slices.ContainsFunc(v.open, func(o *opening) bool { return o.acknowledged }) {
		v.note(answerUnknown, w.now, w.now)
	}
	p.acknowledged = notification.Acknowledgement{}
}
