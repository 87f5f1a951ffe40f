package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// answer is an action that reached a replica, and that it did not turn down.
type answer struct {
	incident.Action
	problem *problem // nil for a storm
	at      moment
	by      *replica
	applied bool // for certain; after an error it only may be
}

// addPeople has them act at random. Their actions arrive late, and often twice.
func (w *world) addPeople() {
	if !w.people {
		return
	}
	for range pick(w, 2, 5, 14) {
		w.after(w.between(30*time.Second, busyTime+time.Minute), func() {
			w.act(pick(w, incident.Acknowledge, incident.Acknowledge, incident.Snooze, incident.Unacknowledge), func(*page) bool { return true })
		})
	}
}

func (w *world) answerTo(p *problem) {
	if w.people {
		w.act(pick(w, incident.Acknowledge, incident.Snooze), func(pg *page) bool { return pg.problem == p })
	}
}

// dither has someone acknowledge and take that back, over and over, while a pager is down.
func (w *world) dither(d *provider, length time.Duration) {
	i := slices.IndexFunc(d.pages, (*page).isOpen)
	if i < 0 {
		return
	}
	steps := 2 * pick(w, 1, 2, 3, 4)
	for step := range steps {
		w.after(length*time.Duration(step)/time.Duration(steps), func() {
			w.actions++
			verb := []incident.Verb{incident.Acknowledge, incident.Unacknowledge}[step%2]
			w.relay(d.pages[i].fingerprint, incident.Action{Verb: verb, ID: fmt.Sprint(w.actions), At: epoch.Add(w.now), Via: notification.ViaAPI}, 1)
		})
	}
}

// act has someone act on a page that is open: in PagerDuty, in Slack or through the API.
func (w *world) act(verb incident.Verb, among func(*page) bool) {
	var open []*page
	for _, d := range w.destinations {
		for _, pg := range d.pages {
			if pg.open.going() && among(pg) {
				open = append(open, pg)
			}
		}
	}
	if len(open) == 0 {
		return
	}
	w.actions++
	pg := pick(w, open...)
	if pg.to.isPager() && verb != incident.Snooze {
		pg.actAtPager(verb != incident.Unacknowledge)
		return
	}
	action := incident.Action{Verb: verb, ID: fmt.Sprint(w.actions), At: epoch.Add(w.now), Via: notification.ViaAPI}
	if verb == incident.Snooze {
		action.For = w.between(20*time.Second, 2*time.Minute)
	}
	if pg.to.name == bot {
		action.From, action.OpenedAt, action.Via = bot, pg.openedAt, notification.ViaSlack
	}
	for range pick(w, 1, 2) {
		w.after(w.between(0, pick(w, time.Second, 30*time.Second)), func() { w.relay(pg.fingerprint, action, 5) })
	}
}

// relay tries a few times to have a replica take the action.
func (w *world) relay(fp fingerprint.Fingerprint, action incident.Action, tries int) {
	var err error
	p := pick(w, w.replicas...).process
	if p.responsive() {
		if p.serve(func() { err = p.act(fp, action) }); err == nil {
			return
		}
	}
	if tries > 1 {
		w.after(5*time.Second, func() { w.relay(fp, action, tries-1) })
	}
}

// act applies an action, and notes what became of it.
func (p *process) act(fp fingerprint.Fingerprint, action incident.Action) error {
	commits := p.store.commits
	outcome, err := p.engine.Gate.Act(ctx, fp, p.bug.misplace(action))
	if err != nil && p.store.commits == commits {
		return err
	}
	a := &answer{action, p.owners[fp], p.now, p.replica, err == nil && !p.dead && outcome.Result == incident.Applied}
	p.tell(line{problem: a.problem, routine: !a.applied && err == nil}, "%s takes %s %s of %s through %s (applied: %t, error: %v)", p.name, a.Verb, a.For, a.problem, a.Via, a.applied, err)
	// A storm passes an action on even if it has nothing to do itself.
	if a.applied || err != nil || p.dead || a.problem == nil && outcome.Result == incident.NothingToDo {
		p.answers = append(p.answers, a)
	}
	if a.applied && a.Verb == incident.Snooze {
		p.after(max(a.For-p.between(0, 15*time.Second), 0), func() { p.cue(p.replica, outage, nodeLoss) })
	}
	if i := slices.IndexFunc(p.destinations, func(d *provider) bool { return d.name == a.From }); i >= 0 && a.applied && a.Verb == incident.Acknowledge {
		p.destinations[i].notePolled(fp, a.At.Sub(epoch))
	}
	return err
}
