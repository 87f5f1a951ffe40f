package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// problem is what should be one incident.
type problem struct {
	name   string
	groups []*group
	shown  map[string]*view // by destination

	firingHeardAt time.Time        // when a firing alert was last answered 200
	accepted      routing.Severity // the highest that was answered 200
	acceptedAt    time.Time        // when that first was
	newsAt        time.Time        // when a new start was last sent

	folded     []*problem // those that it has taken, if it is a storm
	history    []occurrence
	crowdedOut bool // by more urgent pages, from a replica's memory

	fingerprint     fingerprint.Fingerprint      // empty until it is stored
	acknowledged    notification.Acknowledgement // as the store has it
	answers         []answer
	answerLostAt    time.Time
	actionsOnTheWay int
}

// group is an aggregation group of Alertmanager: the alerts of one instance.
type group struct {
	*world
	problem       *problem
	alerts        []*alert
	notifiedAt    time.Time
	heardBy       *process  // which last answered 200
	firingOnClock time.Time // when a firing alert was last heard, by the clock of the replica that heard it
	sendsTo       *replica  // nil for any
	forever       bool      // it goes on flushing
}

type alert struct {
	receiver.Alert
	level    routing.Severity
	listed   bool // in the group: firing, or with a resolve to send
	notified bool // firing, as far as the notification log knows
	accepted bool // this start was answered 200
}

func (w *world) newProblem() *problem {
	p := w.addProblem(fmt.Sprint("P", len(w.problems)))
	for _, version := range []int{1, 2} {
		w.owners[w.configurationAt(version).Scheme.Of(p.labels())] = p
	}
	return p
}

func (w *world) addProblem(name string) *problem {
	p := &problem{name: name, shown: map[string]*view{}}
	for _, destination := range destinations {
		p.shown[destination] = &view{
			world: w, problem: p, destination: destination, posted: map[string]time.Time{},
			named: map[model.LabelValue]bool{}, counted: map[*problem]time.Time{}, hidden: map[*group]time.Duration{},
			lasted: map[findingKind]time.Duration{},
		}
	}
	w.problems = append(w.problems, p)
	return p
}

func (p *problem) labels() model.LabelSet {
	return model.LabelSet{"alertname": model.LabelValue(p.name), "team": "a"}
}

func (w *world) newGroup(p *problem, levels ...routing.Severity) *group {
	g := &group{world: w, problem: p}
	for _, level := range levels {
		labels := p.labels()
		labels["instance"], labels["severity"] = model.LabelValue(fmt.Sprint("i", len(p.groups))), model.LabelValue(level.String())
		g.alerts = append(g.alerts, &alert{level: level, Alert: receiver.Alert{Labels: labels}})
	}
	p.groups = append(p.groups, g)
	return g
}

// addFlappingProblem adds one whose alerts come and go throughout busyTime.
func (w *world) addFlappingProblem() {
	p := w.newProblem()
	for range pick(w, 1, 2) {
		g := w.newGroup(p, routing.Warning, routing.Critical)
		for _, a := range g.alerts {
			w.flap(a)
		}
		w.after(w.between(0, groupInterval), g.flush)
	}
}

// fireOnce adds a problem of one alert, and sends it now: to one replica, or to any if that is nil.
func (w *world) fireOnce(level routing.Severity, length time.Duration, to *replica) *problem {
	g := w.newGroup(w.newProblem(), level)
	g.fireFor(length, to)
	return g.problem
}

func (g *group) fireFor(length time.Duration, to *replica) {
	a := g.alerts[0]
	a.StartsAt, a.listed, g.sendsTo = g.now, true, to
	g.after(length, func() { a.Resolved, a.EndsAt = true, g.now })
	g.flush()
}

// flap has an alert fire now and then, briefly or for long.
func (w *world) flap(a *alert) {
	quiet, length := w.between(time.Second, busyTime), w.between(time.Second, pick(w, 20*time.Second, 150*time.Second))
	if w.now.Add(quiet).After(epoch.Add(busyTime)) {
		return
	}
	w.after(quiet, func() {
		a.Resolved, a.StartsAt, a.EndsAt, a.listed, a.accepted = false, w.now, time.Time{}, true, false
	})
	w.after(quiet+length, func() {
		a.Resolved, a.EndsAt = true, w.now
		w.flap(a)
	})
}

// flush notifies if an alert is new, one that was notified has resolved, or
// repeat_interval has passed. As in Alertmanager, an alert that resolves before
// any webhook about it succeeded is dropped without a word.
func (g *group) flush() {
	if g.forever || g.now.Before(epoch.Add(busyTime+5*time.Minute)) {
		g.after(groupInterval, g.flush)
	}
	var payload receiver.Payload
	var sent []*alert
	due := false
	for _, a := range g.alerts {
		if a.listed {
			payload.Alerts, sent = append(payload.Alerts, a.Alert), append(sent, a)
			due = due || a.Resolved == a.notified || !a.Resolved && g.now.Sub(g.notifiedAt) >= repeatInterval
		}
	}
	if !due {
		for _, a := range sent {
			a.listed = !a.Resolved
		}
		return
	}
	g.notify(&payload, sent, g.now.Add(groupInterval), 500*time.Millisecond)
}

// notify retries until the next flush.
func (g *group) notify(payload *receiver.Payload, sent []*alert, deadline time.Time, backoff time.Duration) {
	if slices.ContainsFunc(sent, func(a *alert) bool { return !a.accepted }) {
		g.problem.newsAt = g.now
	}
	if g.webhooksLate > 0 {
		g.after(g.between(0, pick(g.world, time.Second, 20*time.Second)), func() {
			if g.post(payload) != nil {
				g.noteFor(g.problem, heardLate)
			}
		})
	}
	p := g.post(payload)
	if p == nil {
		if g.now.Add(backoff).Before(deadline) {
			g.after(backoff, func() { g.notify(payload, sent, deadline, 2*backoff) })
		}
		return
	}
	g.notifiedAt, g.heardBy = g.now, p
	g.noteHeard(payload, p.clock())
	if g.heartbeats() && g.problem == g.site.watchdog {
		g.site.hearBeat(p, payload.Alerts[0].Resolved)
	}
	for i, a := range sent {
		said := payload.Alerts[i]
		if a.notified = !said.Resolved; a.notified && a.level > g.problem.accepted {
			g.problem.accepted, g.problem.acceptedAt = a.level, g.now
		}
		if a.StartsAt.Equal(said.StartsAt) {
			a.listed, a.accepted = !said.Resolved, true
		}
	}
}

func (g *group) noteHeard(payload *receiver.Payload, onClock time.Time) {
	before := g.firingOnClock
	for _, a := range payload.Alerts {
		if !a.Resolved {
			g.problem.firingHeardAt, g.firingOnClock = g.now, onClock
		} else if onClock.Before(before) {
			g.noteFor(g.problem, clocksCrossed)
		}
	}
}

// post goes through a load balancer that checks no health. It returns the process that answered 200, if one did.
func (g *group) post(payload *receiver.Payload) *process {
	p := cmp.Or(g.sendsTo, pick(g.world, g.replicas...)).process
	if !p.responsive() {
		return nil
	}
	if g.trace != nil {
		var words []string
		for _, a := range payload.Alerts {
			words = append(words, fmt.Sprintf("%s/%s@%.0f resolved=%t", a.Labels["instance"], a.Labels["severity"], a.StartsAt.Sub(epoch).Seconds(), a.Resolved))
		}
		g.logf("%s hears of %s: %s", p.name, g.problem.name, strings.Join(words, " "))
	}
	if !p.ingest(payload) {
		g.noteFor(g.problem, unanswered)
		return nil
	}
	return p
}
