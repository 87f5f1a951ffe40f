package simulation

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/heartbeat"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// Seeds from firstQuietSeed on run with the quiet settings. They check that nothing is
// hidden and that all closes. They count no duplicates: a spread or a survivor pages anew.
const (
	firstQuietSeed = 1_000_000

	gather          = 10 * time.Second
	maxResolveAfter = 2 * time.Minute
	missingFor      = 90 * time.Second

	quietRoute = `
  max_resolve_after: 2m
  news_after: 20s
  spread: {factor: 3, min_members: 3, settle: 20s}
  storm: {after: 2, window: 40s, gather: 10s}`
	quietHeartbeats = `
heartbeats: [{name: prometheus, matchers: ['alertname="Watchdog"'], by: [site], missing_for: 90s, destinations: [pager, bot, hook], severity: critical}]`

	// A page may also wait for the folder, and for its storm to gather.
	foldedWithin = pageWithin + 16*time.Second + gather
	// A reminder of news waits for the cooldown at most.
	namedWithin = foldedWithin + cooldown
)

// site has a Prometheus that dies, and comes back.
type site struct {
	watchdog *problem // the beats, and the incident that their absence is
	problems []*problem
	diedAt   time.Time // zero while it lives
	// keptBy is the only process that has heard the beat resolve, until it stores that.
	keptBy *process
}

func (w *world) addQuietProblems() {
	w.addFlappingProblem()
	w.after(w.between(0, busyTime/2), w.failZone)
	w.after(w.between(0, busyTime/2), w.spread)
	if w.site = new(site); w.heartbeats() {
		w.addSite()
	}
}

// heartbeats are left out of the runs with people, since they take much of the time.
func (s setup) heartbeats() bool { return s.quiet && !s.people }

// lasting is long enough to outlast namedWithin, and ends while groups still flush.
func (w *world) lasting() time.Duration { return w.between(4*time.Minute, 5*time.Minute) }

// failZone sets off many problems at once and a few later. Some outlast the rest.
func (w *world) failZone() {
	for i := range pick(w, 3, 4, 7) {
		delay, length := w.between(0, 5*time.Second), w.between(20*time.Second, 90*time.Second)
		if i >= 3 && w.chance(0.5) {
			delay = w.between(gather, time.Minute)
		}
		if w.chance(0.4) {
			length = w.lasting()
		}
		w.after(delay, func() { w.fireOnce(routing.Critical, length, nil) })
	}
}

// spread has one host fail, and others join it.
func (w *world) spread() {
	level := pick(w, routing.Warning, routing.Critical)
	p := w.fireOnce(level, w.lasting(), nil)
	for range pick(w, 1, 3) {
		w.after(w.between(30*time.Second, 90*time.Second), func() { w.newGroup(p, level).fireFor(w.lasting(), nil) })
	}
}

func (w *world) addSite() {
	s := &site{watchdog: w.newProblem()}
	w.site, w.owners[heartbeat.FingerprintOf(`prometheus{site="far"}`)] = s, s.watchdog
	beats := &group{world: w, problem: s.watchdog, forever: true, alerts: []*alert{
		{Alert: receiver.Alert{Labels: model.LabelSet{"alertname": "Watchdog"}}},
	}}
	s.watchdog.groups = []*group{beats}
	groups := []*group{beats}
	for range pick(w, 1, 2) {
		p := w.newProblem()
		s.problems, groups = append(s.problems, p), append(groups, w.newGroup(p, routing.Critical))
	}
	dies := w.between(time.Minute, 3*time.Minute)
	returns := dies + w.between(time.Minute, 4*time.Minute)
	for _, g := range groups {
		a, starts := g.alerts[0], w.between(time.Second, 40*time.Second)
		fire := func() {
			a.Resolved, a.StartsAt, a.EndsAt, a.listed, a.accepted = false, w.now, time.Time{}, true, false
		}
		a.Labels["site"] = "far"
		w.after(starts, fire)
		w.after(starts, g.flush)
		w.after(dies, func() { a.Resolved, a.EndsAt = true, w.now })
		if g == beats {
			w.after(returns, fire)
		}
	}
	w.after(dies, func() { w.logf("PROMETHEUS DIES"); s.diedAt = w.now })
	w.after(returns, func() { w.logf("Prometheus is back"); s.diedAt = time.Time{} })
}

// hearBeat is for a process that has answered a beat with 200.
func (s *site) hearBeat(p *process, resolved bool) {
	if s.keptBy = nil; resolved && !p.engine.Failover.StoreUp() {
		s.keptBy = p
	}
}

// stormOf takes a storm for a problem that has no alerts of its own.
func (w *world) stormOf(fp fingerprint.Fingerprint) *problem {
	if w.owners[fp] == nil {
		w.owners[fp] = w.addProblem("storm " + string(fp))
		w.storms = append(w.storms, w.owners[fp])
	}
	return w.owners[fp]
}

// read notes whom a notification names. An edit notifies nobody, so it names nobody.
func (v *view) read(n notification.Notification) {
	names := n.Kind == notification.Open || n.Kind == notification.Escalate || n.Kind == notification.Remind
	for _, a := range n.Alerts {
		if p := v.owners[a.Folded.Fingerprint]; p != nil {
			v.problem.folded = including(v.problem.folded, p)
			if names && a.Firing() && !a.Folded.Left {
				v.counted[p] = v.now
			}
		} else if names && a.Firing() {
			v.named[a.Labels["instance"]] = true
		}
	}
	if n.Kind == notification.Close && n.Ending == notification.Resolved && !v.leftBehind(n.Key) {
		v.checkHeartbeatHolds(n.At)
	}
}

// leftBehind reports whether a key of the pager is not open. Resolving it again changes nothing.
func (v *view) leftBehind(key string) bool {
	return v.destination == pager && !slices.ContainsFunc(v.open, func(o *opening) bool { return o.key == key })
}

// checkHeartbeatHolds is for a view that is told "resolved".
func (v *view) checkHeartbeatHolds(decidedAt time.Time) {
	s := v.site
	if s.diedAt.IsZero() || len(v.open) == 0 {
		return
	}
	for _, p := range s.problems {
		if _, counted := v.counted[p]; p == v.problem || counted && len(p.shown[v.destination].open) == 0 {
			p.shown[v.destination].closingAt = decidedAt
			p.shown[v.destination].find(closedUnheard, s.diedAt, "by %s", v.problem.name)
		}
	}
}

// stormsAt returns the storms that are open at the view's destination, at a severity or above.
func (v *view) stormsAt(level routing.Severity) (open []*view) {
	for _, p := range v.storms {
		if storm := p.shown[v.destination]; storm.level() >= level {
			open = append(open, storm)
		}
	}
	return open
}

// inStorm reports whether an open storm has counted the problem. One that a wipe has left open speaks for nothing.
func (v *view) inStorm(level routing.Severity) bool {
	return slices.ContainsFunc(v.stormsAt(level), func(storm *view) bool {
		at, counted := storm.counted[v.problem]
		return counted && (!storm.had(at, v.now, forgotten) || !v.had(at, v.now, forgotten))
	})
}

// stormHeldUp is heldUp for the storms that have taken the problem.
func (v *view) stormHeldUp() bool {
	return slices.ContainsFunc(v.storms, func(p *problem) bool {
		return slices.Contains(p.folded, v.problem) && p.shown[v.destination].heldUp()
	})
}

// timeHiding times how long each member that fires is neither named in an open
// incident nor counted in an open storm.
func (v *view) timeHiding() {
	waits := v.heldUp() || v.stormHeldUp() || v.muffled() || v.destination == pager && v.problem.actionsOnTheWay > 0
	var wait time.Duration
	if v.waits() {
		wait = pagerWait
	}
	var firing routing.Severity
	for _, g := range v.problem.groups {
		level := v.owed(v.destination, v.firingIn(g))
		firing = max(firing, level)
		if level == 0 || v.level() >= level && v.named[g.alerts[0].Labels["instance"]] || v.inStorm(level) || v.heldBack(level) {
			v.hidden[g] = 0
		} else if !waits && !v.storeIsAway() { // news needs the store
			if v.hidden[g] += watchEvery; v.hidden[g] == namedWithin+wait {
				v.find(unnamed, v.now, "%s, firing as %s", g.alerts[0].Labels["instance"], level)
			}
		}
	}

	limit := foldedWithin + wait
	if s := v.site; v.problem == s.watchdog && !s.diedAt.IsZero() {
		// Time without the store, or without a replica, does not count towards missing_for.
		firing, limit, waits = routing.Critical, limit+missingFor, waits || v.storeIsAway() || !v.allResponsive()
	}
	if v.level() >= firing || len(v.stormsAt(firing)) > 0 || v.heldBack(firing) {
		v.silence = 0
	} else if !waits && !v.awaitsStore() {
		if v.silence += watchEvery; v.silence == limit {
			v.find(silence, v.now, "firing as %s", firing)
		}
	}
}
