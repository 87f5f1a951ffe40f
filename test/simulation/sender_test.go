package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/failover"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/gate"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// problem is what should be one incident.
type problem struct {
	name   string
	groups []*group
	shown  map[string]*view // by destination

	accepted routing.Severity // the highest that was answered 200
	newsAt   time.Time        // when a new start was last sent
}

// group is an aggregation group of Alertmanager: the alerts of one instance.
type group struct {
	*world
	problem    *problem
	alerts     []*alert
	notifiedAt time.Time
}

type alert struct {
	receiver.Alert
	level    routing.Severity
	listed   bool // in the group: firing, or with a resolve to send
	notified bool // firing, as far as the notification log knows
	accepted bool // this start was answered 200
}

func newProblem(w *world, i int) *problem {
	p := &problem{name: fmt.Sprint("P", i), shown: map[string]*view{}}
	for _, destination := range destinations {
		p.shown[destination] = &view{world: w, problem: p, destination: destination}
	}
	for instance := range pick(w, 1, 2) {
		g := &group{world: w, problem: p}
		for _, level := range []routing.Severity{routing.Warning, routing.Critical} {
			a := &alert{level: level, Alert: receiver.Alert{Labels: model.LabelSet{
				"alertname": model.LabelValue(p.name), "team": "a",
				"instance": model.LabelValue(fmt.Sprint("i", instance)), "severity": model.LabelValue(level.String()),
			}}}
			g.alerts = append(g.alerts, a)
			w.flap(a)
		}
		p.groups = append(p.groups, g)
		w.after(w.between(0, groupInterval), g.flush)
	}
	return p
}

func (w *world) problemOf(n notification.Notification) *problem {
	name := string(n.Alerts[0].Labels["alertname"])
	return w.problems[slices.IndexFunc(w.problems, func(p *problem) bool { return p.name == name })]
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
	if g.now.Before(epoch.Add(busyTime + 5*time.Minute)) {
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
		g.after(g.between(0, pick(g.world, time.Second, 20*time.Second)), func() { g.post(payload) })
	}
	if !g.post(payload) {
		if g.now.Add(backoff).Before(deadline) {
			g.after(backoff, func() { g.notify(payload, sent, deadline, 2*backoff) })
		}
		return
	}
	g.notifiedAt = g.now
	for i, a := range sent {
		said := payload.Alerts[i]
		if a.notified = !said.Resolved; a.notified {
			g.problem.accepted = max(g.problem.accepted, a.level)
		}
		if a.StartsAt.Equal(said.StartsAt) {
			a.listed, a.accepted = !said.Resolved, true
		}
	}
}

// post goes through a load balancer that checks no health.
func (g *group) post(payload *receiver.Payload) (ok bool) {
	p := pick(g.world, g.replicas...).process
	if !p.responsive() {
		return false
	}
	var verdicts []gate.Verdict
	var err error
	p.call(func() { verdicts, err = p.engine.Gate.Ingest(ctx, payload) })
	p.pollWithin(time.Millisecond)
	if errors.Is(err, failover.ErrNotSaved) && !p.dead {
		g.injected[fullJournal]++
	}
	if g.trace != nil {
		var words []string
		for _, a := range payload.Alerts {
			words = append(words, fmt.Sprintf("%s/%s/%s@%.0f resolved=%t", g.problem.name, a.Labels["instance"], a.Labels["severity"], a.StartsAt.Sub(epoch).Seconds(), a.Resolved))
		}
		for _, v := range verdicts {
			words = append(words, fmt.Sprint("-> ", v.Fingerprint, " ", v.Decision))
		}
		g.logf("%s hears %s (store up: %t, error: %v)", p.name, strings.Join(words, " "), p.engine.Failover.StoreUp(), err)
	}
	return err == nil && !p.dead
}
