package simulation

// The judge reads what happened in the world and what the providers got, and
// nothing of alertgate's own state.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/routing"
)

// What the manual says of alertgate's own delays.
const (
	leaseTime      = 10 * time.Second
	longestBackoff = 30 * time.Second
	reorderWindow  = time.Minute
	foldPatience   = 16 * time.Second

	// slack is what any request may take beyond its timers: one lease that runs out,
	// two clocks that differ, and the turns of the loops.
	slack = leaseTime + 2*maxSkew + 4*time.Second
)

type findingKind string

// These have no excuse.
const (
	neverPaged    findingKind = "silence: never paged"
	pagedLate     findingKind = "silence: paged late"
	neverPosted   findingKind = "silence: a new start was not posted, and the old post was closed"
	riseUnheard   findingKind = "silence: a rise woke nobody in time"
	answerRanOut  findingKind = "silence: an answer ended, and nobody was woken in time"
	beatUnheard   findingKind = "silence: a dead Prometheus woke nobody in time"
	noFallback    findingKind = "silence: the fallback was not told in time"
	closedEarly   findingKind = "closed early: while it fires"
	closedUnheard findingKind = "closed early: while Prometheus is dead"
	answeredBlind findingKind = "silence: acknowledged, though nobody there had seen it"
	residue       findingKind = "left in a store"
)

// See excuses for these.
const (
	leftOpen     findingKind = "left open"
	closedLate   findingKind = "closed late"
	duplicate    findingKind = "duplicate"
	notFolded    findingKind = "duplicate: a storm was not folded"
	spreadHidden findingKind = "news: a spread woke nobody"
	unnamed      findingKind = "news: a member was never named"
)

// finding is a departure from the ideal. It breaks a promise unless it has an excuse.
type finding struct {
	kind    findingKind
	problem *problem // nil for a storm, or for residue
	to      *provider
	at      moment
	detail  string
	excuse  excuse
}

func (f finding) String() string {
	text := fmt.Sprintf("%s: %s", f.kind, f.detail)
	if f.to != nil {
		text = fmt.Sprintf("%s: %s at %s, at %.0f: %s", f.kind, f.problem, f.to.name, f.at.Seconds(), f.detail)
	}
	if f.excuse != "" {
		text += " (excused: " + string(f.excuse) + ")"
	}
	return text
}

func (w *world) broken() []finding {
	return slices.DeleteFunc(slices.Clone(w.findings), func(f finding) bool { return f.excuse != "" })
}

var levels = []routing.Severity{routing.Warning, routing.Critical}

// trial is the judging of one run.
type trial struct {
	*world
	up, linked []seconds // by replica; linked also means up
	whole      seconds   // every replica is up and linked
	takeovers  seconds   // a replica has just stopped, and may hold a lease
	known      map[any]knowledge
	findings   []finding
}

// view is one problem at one destination.
type view struct {
	*trial
	problem *problem
	to      *provider
	alerts  []*alert // that are routed there
	// live is when a page of each level may be open, and so may stand for the problem.
	live map[routing.Severity]seconds
}

func judge(w *world) []finding {
	t := &trial{world: w, whole: always, known: map[any]knowledge{}}
	for _, r := range w.replicas {
		stops := slices.Concat(r.crashed, r.paused)
		up := always.minus(stops.seconds(0))
		linked := up.minus(r.cut.seconds(0)).minus(r.flaky.seconds(0))
		t.up, t.linked, t.whole = append(t.up, up), append(t.linked, linked), t.whole.and(linked)
		for _, stop := range stops {
			t.takeovers = t.takeovers.or(during(stop.from, stop.from+leaseTime))
		}
	}
	for _, d := range w.destinations {
		var views []*view
		for _, p := range w.problems {
			v := t.newView(p, d)
			views = append(views, v)
			if d.name != spare {
				v.checkSilence()
				v.checkNews()
			}
			v.checkAcknowledgements()
		}
		t.checkClosings(d, views)
		t.checkDuplicates(d, views)
		t.checkFolding(d)
	}
	slices.SortStableFunc(t.findings, func(a, b finding) int { return cmp.Compare(a.at, b.at) })
	return t.findings
}

func (t *trial) newView(p *problem, d *provider) *view {
	v := &view{trial: t, problem: p, to: d, live: map[routing.Severity]seconds{}}
	for _, a := range p.alerts {
		if d.gets(a) {
			v.alerts = append(v.alerts, a)
		}
	}
	for _, level := range levels {
		v.live[level] = v.mayBeOpen(level)
	}
	return v
}

func (v *view) find(kind findingKind, at moment, why excuse, format string, args ...any) {
	v.findings = append(v.findings, finding{kind, v.problem, v.to, at, fmt.Sprintf(format, args...), why})
}

func (v *view) isHeartbeat() bool { return v.site != nil && v.problem == v.site.missing.problem }

// working is when a provider takes requests, and alertgate is not backing off from it.
func (d *provider) working() seconds {
	return always.minus(slices.Concat(d.down, d.flaky, d.mute).seconds(longestBackoff)).minus(d.lagging.seconds(maxLag))
}

// mayFire is when alertgate has reason to think that an alert fires: from any
// webhook that says so, until a resolve is answered 200 or the alert is stale.
// Alertmanager sends no resolve for an alert whose webhooks all seemed to fail, nor
// a second one after a late copy.
func (a *alert) mayFire() (s seconds) {
	var lastStart moment
	for i, h := range a.hearings {
		if h.resolved {
			continue
		}
		lastStart = max(lastStart, h.firing.from)
		until := h.at + staleAfter + groupInterval
		for _, later := range a.hearings[i+1:] {
			if !later.resolved || later.accepted && later.firing.to >= lastStart {
				until = min(until, later.at)
				break
			}
		}
		s = s.or(during(h.at, until))
	}
	return s
}

// acceptedAt is when the firing was first answered 200, or never.
func (f *firing) acceptedAt() moment {
	for _, h := range f.alert.hearings {
		if h.firing == f && h.accepted && !h.resolved {
			return h.at
		}
	}
	return never
}
