package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/routing"
)

// problem is what should be one incident.
type problem struct {
	name, rule  string
	inZone      bool                    // it has the labels of the zone that a declared cause takes down
	fingerprint fingerprint.Fingerprint // of version 1
	alerts      []*alert
	members     int
	spreadAt    moment // when it went from one member to many, if it did
}

func (p *problem) String() string {
	if p == nil {
		return "a storm"
	}
	return p.name
}

func (w *world) addProblems() {
	w.addFlappingProblem()
	w.after(w.between(0, busyTime/2), w.worsen)
	if w.quiet {
		w.after(w.between(0, busyTime*3/4), w.failZone)
		w.after(w.between(0, busyTime/2), w.spread)
	} else {
		w.after(w.between(0, busyTime/2), w.recur)
	}
	if w.heartbeat {
		w.addSite()
	}
	if w.twoTeams && w.people {
		w.after(w.between(0, busyTime/2), w.reachSecondTeam)
	}
}

func (w *world) newProblem() *problem { return w.newProblemOf(fmt.Sprint("P", len(w.problems))) }

func (w *world) newProblemOf(rule string) *problem {
	p := &problem{name: fmt.Sprint("P", len(w.problems)), rule: rule}
	for _, version := range []int{2, 1} {
		p.fingerprint = w.config(version).Scheme.Of(model.LabelSet{"alertname": model.LabelValue(rule), "service": model.LabelValue(p.name)})
		w.owners[p.fingerprint] = p
	}
	w.problems = append(w.problems, p)
	return p
}

// newMember adds an instance with an alert for each level, in a group of its own.
func (w *world) newMember(p *problem, team string, levels ...routing.Severity) *group {
	g := &group{world: w}
	for _, level := range levels {
		g.alerts = append(g.alerts, &alert{problem: p, level: level, team: team, labels: model.LabelSet{
			"alertname": model.LabelValue(p.rule), "service": model.LabelValue(p.name), "instance": model.LabelValue(fmt.Sprint("i", p.members)),
			"severity": model.LabelValue(level.String()), "team": model.LabelValue(team), "cluster": "near",
		}})
	}
	if p.inZone {
		g.alerts[0].labels["zone"] = "b"
	}
	p.alerts, p.members = append(p.alerts, g.alerts...), p.members+1
	return g
}

func (w *world) anyTeam() string {
	if w.twoTeams {
		return pick(w, "a", "b")
	}
	return "a"
}

// fireMember adds a member of team a that fires now. Its webhooks prefer one replica, unless that is nil.
func (w *world) fireMember(p *problem, level routing.Severity, length time.Duration, to *replica) *problem {
	g := w.newMember(p, "a", level)
	g.prefers = to
	g.fire(g.alerts[0], length)
	return p
}

// lasting outlasts every hold, and ends before calmAt.
func (w *world) lasting() time.Duration { return w.between(3*time.Minute, 5*time.Minute) }

// addFlappingProblem adds one whose members come and go at two severities, which makes several episodes.
func (w *world) addFlappingProblem() {
	p := w.newProblem()
	for range pick(w, 1, 1, 2, 3) {
		g := w.newMember(p, w.anyTeam(), routing.Warning, routing.Critical)
		g.phase = w.between(0, groupInterval)
		for _, a := range g.alerts {
			g.flap(a)
		}
	}
}

func (g *group) flap(a *alert) {
	quiet, length := g.between(time.Second, busyTime), g.between(time.Second, pick(g.world, 20*time.Second, 150*time.Second))
	if g.now+quiet < busyTime+time.Minute {
		g.after(quiet, func() { g.fire(a, length) })
		g.after(quiet+length, func() { g.flap(a) })
	}
}

// worsen has a warning turn critical, likely after someone has answered it.
func (w *world) worsen() {
	p := w.fireMember(w.newProblem(), routing.Warning, w.lasting(), nil)
	delay := w.between(50*time.Second, 2*time.Minute)
	w.after(delay-w.between(0, 40*time.Second), func() { w.answerTo(p) })
	w.after(delay-w.between(0, 10*time.Second), func() { w.cue(pick(w, w.replicas...), outage, partition) })
	w.after(delay, func() { w.fireMember(p, routing.Critical, w.between(20*time.Second, 4*time.Minute), nil) })
}

// reachSecondTeam has one problem page both teams, before or after someone has answered the first.
func (w *world) reachSecondTeam() {
	p := w.fireMember(w.newProblem(), routing.Critical, w.lasting(), nil)
	w.after(w.between(20*time.Second, time.Minute), func() { w.answerTo(p) })
	w.after(w.between(time.Second, 90*time.Second), func() {
		g := w.newMember(p, "b", routing.Critical)
		g.fire(g.alerts[0], w.lasting())
	})
}

// recur has a problem come back: just before its page closes, or well after.
func (w *world) recur() {
	g, r := w.newMember(w.newProblem(), w.anyTeam(), routing.Critical), pick(w, w.replicas...)
	length, gap := w.between(5*time.Second, 40*time.Second), w.between(groupInterval+2*time.Second, pick(w, 40*time.Second, 3*time.Minute))
	g.fire(g.alerts[0], length)
	w.after(length+gap-w.between(0, pick(w, groupInterval, gap)), func() {
		if w.cue(r, partition, outage, nodeLoss) {
			g.prefers = r
		}
	})
	w.after(length+gap, func() { g.fire(g.alerts[0], w.between(5*time.Second, 3*time.Minute)) })
}

// spread has one host fail, and others join it.
func (w *world) spread() {
	level := pick(w, routing.Warning, routing.Critical)
	p := w.fireMember(w.newProblem(), level, w.lasting()+time.Minute, nil)
	delay, joining := w.between(70*time.Second, 2*time.Minute), pick(w, 1, spreadSize)
	w.after(delay-w.between(0, 30*time.Second), func() { w.answerTo(p) })
	w.after(delay, func() {
		if joining == spreadSize {
			p.spreadAt = w.now
		}
		for range joining {
			w.fireMember(p, level, w.lasting(), nil)
		}
	})
}

// failZone sets off many problems of a few rules at once, and some later. Some outlast the rest.
func (w *world) failZone() {
	to := pick(w, nil, pick(w, w.replicas...))
	w.after(w.between(0, pick(w, time.Millisecond, 2*gather)), func() { w.cue(pick(w, w.replicas...), outage, nodeLoss, emptied) })
	if w.chance(0.3) {
		w.cause = w.newProblemOf(causeRule)
		w.cause.inZone = true
		w.fireMember(w.cause, routing.Critical, w.between(20*time.Second, 3*time.Minute), to)
	}
	for i := range pick(w, 3, 4, 7, 10) {
		late, length := i >= 3 && w.chance(0.25), w.between(20*time.Second, 90*time.Second)
		delay := w.between(0, 5*time.Second)
		if late {
			delay = w.between(gather, time.Minute)
		}
		if w.chance(0.3) {
			length = w.lasting()
		}
		w.after(delay, func() {
			p := w.newProblemOf(pick(w, "Slow", "Slow", "Down", fmt.Sprint("P", len(w.problems))))
			p.inZone = true
			g := w.newMember(p, w.anyTeam(), routing.Critical)
			g.prefers = to
			if g.fire(g.alerts[0], length); !late {
				w.zone = append(w.zone, p)
			}
		})
	}
}

// site has a Prometheus that dies, so that Alertmanager resolves its alerts, and comes back.
type site struct {
	*world
	beat     *alert
	problems []*problem
	// missing stands for HeartbeatMissing. It is heard of as firing when the beat
	// is heard of as resolved, and the other way round.
	missing *alert
	dead    period
}

func (w *world) addSite() {
	missing := &problem{name: "HeartbeatMissing", rule: "HeartbeatMissing", fingerprint: missingHeartbeat("far"), members: 1}
	missing.alerts = []*alert{{problem: missing, level: routing.Critical, team: "a"}}
	w.problems, w.owners[missing.fingerprint] = append(w.problems, missing), missing

	s := &site{world: w, missing: missing.alerts[0], beat: &alert{labels: model.LabelSet{"alertname": "Watchdog"}}}
	s.dead.from = w.between(time.Minute, 4*time.Minute)
	s.dead.to = s.dead.from + w.between(time.Minute, 4*time.Minute)
	beats := &group{world: w, alerts: []*alert{s.beat}}
	groups := []*group{beats}
	for range pick(w, 1, 2) {
		p := w.newProblem()
		s.problems, groups = append(s.problems, p), append(groups, w.newMember(p, "a", routing.Critical))
	}
	for _, g := range groups {
		g.alerts[0].labels["cluster"] = "far"
		w.after(w.between(time.Second, 40*time.Second), func() { g.fire(g.alerts[0], s.dead.from-w.now) })
	}
	w.after(s.dead.from, func() { w.say("PROMETHEUS DIES") })
	w.after(s.dead.to, func() {
		w.say("Prometheus is back")
		beats.fire(s.beat, never)
	})
	w.site = s
}

// awaitsPage reports whether the beat has been heard to resolve, and the feed has yet to say so.
func (s *site) awaitsPage() bool {
	a := s.missing
	return len(a.firings) > 0 && a.latest().to == never && s.now < calmAt &&
		!slices.ContainsFunc(s.destinations[len(s.destinations)-1].pages, func(pg *page) bool { return pg.problem == a.problem && pg.isOpen() })
}

func (s *site) hear(beat hearing) {
	a := s.missing
	going := len(a.firings) > 0 && a.latest().to == never
	switch {
	case beat.resolved && !going:
		a.fire(beat.at)
		for _, r := range s.replicas {
			r.stir(troubleInterval)
		}
		s.after(s.between(0, 200*time.Millisecond), func() { s.cue(beat.by, failover, hiddenFailover, outage) })
	case !beat.resolved && going:
		a.latest().to = beat.at
	case len(a.firings) == 0:
		return
	}
	a.hearings = append(a.hearings, hearing{beat.at, beat.by, a.latest(), !beat.resolved, beat.accepted})
}
