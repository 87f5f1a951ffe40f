package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// alert is one label set.
type alert struct {
	problem  *problem
	labels   model.LabelSet
	level    routing.Severity
	team     string
	firings  []*firing
	hearings []hearing

	listed   bool // in its group: firing, or with a resolve to send
	notified bool // firing, as far as Alertmanager's notification log knows
}

// firing is one start of an alert, until its end.
type firing struct {
	period
	alert *alert
}

// hearing is a webhook that reached a replica, as far as it concerns one alert.
type hearing struct {
	at       moment
	by       *replica
	firing   *firing
	resolved bool
	accepted bool // it was answered 200
}

func (a *alert) latest() *firing { return a.firings[len(a.firings)-1] }

func (a *alert) fire(now moment) {
	a.firings, a.listed = append(a.firings, &firing{period{now, never}, a}), true
}

// group is an aggregation group of Alertmanager: the alerts of one instance.
type group struct {
	*world
	alerts     []*alert
	notifiedAt moment
	prefers    *replica // for the first try of each webhook; nil for any
	flushing   bool
	phase      time.Duration
}

// fire starts an alert, which ends after length.
func (g *group) fire(a *alert, length time.Duration) {
	a.fire(g.now)
	f := a.latest()
	g.after(length, func() { f.to = min(f.to, g.now) })
	if !g.flushing {
		g.flushing = true
		g.after(g.phase, g.flush)
	}
}

// flush notifies if an alert is new, one that was notified has resolved, or
// repeat_interval has passed. As in Alertmanager, an alert that resolves before
// any webhook about it succeeded is dropped without a word.
func (g *group) flush() {
	var says []hearing
	due := false
	for _, a := range g.alerts {
		if a.listed {
			resolved := a.latest().to != never
			says = append(says, hearing{firing: a.latest(), resolved: resolved})
			due = due || resolved == a.notified || !resolved && g.now-g.notifiedAt >= repeatInterval
		}
	}
	if g.flushing = len(says) > 0 && g.now < calmAt; !g.flushing {
		return
	}
	g.after(groupInterval, g.flush)
	if due {
		g.notify(says, g.prefers, g.now+groupInterval, 500*time.Millisecond)
		return
	}
	for _, h := range says {
		h.firing.alert.listed = !h.resolved
	}
}

// notify retries until the next flush.
func (g *group) notify(says []hearing, to *replica, deadline moment, backoff time.Duration) {
	if g.webhooksLate.has(g.now) {
		g.after(g.between(0, pick(g.world, time.Second, 20*time.Second)), func() { g.post(says, pick(g.world, g.replicas...), " (a late copy)") })
	}
	if to == nil {
		to = pick(g.world, g.replicas...) // the load balancer checks no health
	}
	if !g.post(says, to, "") {
		if g.now+backoff < deadline {
			g.after(backoff, func() { g.notify(says, nil, deadline, 2*backoff) })
		}
		return
	}
	g.notifiedAt = g.now
	for _, h := range says {
		a := h.firing.alert
		if a.notified = !h.resolved; a.latest() == h.firing {
			a.listed = !h.resolved
		}
	}
}

// post reports whether the answer is 200.
func (g *group) post(says []hearing, to *replica, remark string) bool {
	if !to.process.responsive() {
		return false
	}
	var payload receiver.Payload
	news := false
	for _, h := range says {
		a := receiver.Alert{Labels: h.firing.alert.labels, StartsAt: epoch.Add(h.firing.from), Resolved: h.resolved}
		if h.resolved {
			a.EndsAt = epoch.Add(h.firing.to)
		}
		payload.Alerts = append(payload.Alerts, a)
		news = news || !slices.ContainsFunc(h.firing.alert.hearings, func(old hearing) bool {
			return old.accepted && old.firing == h.firing && old.resolved == h.resolved
		})
	}
	accepted := to.process.ingest(&payload)
	for _, h := range says {
		h.at, h.by, h.accepted = g.now, to, accepted
		h.firing.alert.hearings = append(h.firing.alert.hearings, h)
		if g.site != nil && h.firing.alert == g.site.beat {
			g.site.hear(h)
		}
	}
	if g.story != nil {
		g.tellOf(says, to, accepted, news, remark)
	}
	if accepted && news {
		g.springAmbush(to)
	}
	return accepted
}

func (g *group) tellOf(says []hearing, to *replica, accepted, news bool, remark string) {
	var words []string
	for _, h := range says {
		a, state := h.firing.alert, "fires"
		if h.resolved {
			state = "resolved"
		}
		if state = fmt.Sprintf("since %.0f %s", h.firing.from.Seconds(), state); a.problem != nil {
			state = fmt.Sprintf("%s/%s %s %s", a.team, a.labels["instance"], a.level, state)
		}
		words = append(words, state)
	}
	if !accepted {
		remark += " (not answered 200)"
	} else if !news {
		remark += " (a repeat)"
	}
	a := g.alerts[0]
	routine := !news && !to.cut.has(g.now) && len(g.store.losses) == 0 && !g.webhooksLate.has(g.now)
	g.tell(line{problem: a.problem, routine: routine}, "%s hears %s: %s%s", to.name, cmp.Or(a.labels["service"], a.labels["alertname"]), strings.Join(words, ", "), remark)
}
