package simulation

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/routing"
)

type findingKind string

const (
	unpaged       findingKind = "never paged"
	silence       findingKind = "silent for too long"
	doubled       findingKind = "open twice at once"
	repeated      findingKind = "announced again"
	expired       findingKind = "closed by expiry only"
	closedLate    findingKind = "closed too late"
	leftOpen      findingKind = "left open"
	residue       findingKind = "left in a store"
	unnamed       findingKind = "named in no notification"
	closedUnheard findingKind = "closed while its heartbeat was missing"
	spreadHidden  findingKind = "spread, and woke nobody"
	notToldAgain  findingKind = "silent after its acknowledgement was lost"
	disagreed     findingKind = "acknowledged in one place only"
	echoed        findingKind = "an acknowledgement echoed"
)

// finding is a departure from the ideal. It breaks a promise unless it is excused.
type finding struct {
	kind findingKind
	view *view // nil for residue
	// since is the time of the message that it repeats, or that stays open.
	since, at  time.Time
	shownSince time.Time // as the view had it
	decidedAt  time.Time // of the latest closing
	detail     string
}

func (f finding) String() string {
	return fmt.Sprintf("%s (%s)", f.kind, f.detail)
}

func (w *world) report(f finding) {
	w.logf("FINDING %v", f)
	w.findings = append(w.findings, f)
	if f.kind == symptoms[w.bug] && !f.excused() {
		w.caught = true
	}
}

func (w *world) broken() []finding {
	return slices.DeleteFunc(slices.Clone(w.findings), finding.excused)
}

// owed is how severe a destination should take an alert to be.
func (w *world) owed(destination string, level routing.Severity) routing.Severity {
	if destination == pager && w.pagerFrom == "critical" && level < routing.Critical {
		return 0
	}
	return level
}

const (
	watchEvery = 2 * time.Second
	// A page may wait out max_hold, and the lease of a replica that has died.
	pageWithin = maxHold + incident.LeaseTime + 2*maxSkew + 2*watchEvery
	// Outages put a closing off to three times resolve_after.
	closeWithin = 3*resolveAfter + pageWithin
)

// watch times the promises of every view.
func (w *world) watch() {
	if w.stalled() {
		w.stalledAt = append(w.stalledAt, w.now)
	}
	if w.quiet && w.site.keptBy != nil {
		w.site.watchdog.history = append(w.site.watchdog.history, occurrence{beatUnshared, "", w.now, w.now.Add(watchEvery)})
	}
	for _, p := range w.problems {
		for _, destination := range destinations {
			v := p.shown[destination]
			if w.people {
				v.timeAnswers()
			}
			if w.quiet {
				v.timeHiding()
			} else {
				v.timeSilence()
				v.timeClosing()
			}
		}
	}
	if w.now.Before(epoch.Add(flappingEnd)) {
		w.after(watchEvery, w.watch)
	}
}

// timeSilence times how long an alert that was answered 200 and still fires is not shown.
func (v *view) timeSilence() {
	var firing routing.Severity
	for _, g := range v.problem.groups {
		firing = max(firing, v.firingIn(g))
	}
	if v.level() >= v.owed(v.destination, firing) {
		v.silence = 0
	} else if !v.heldUp() && !v.awaitsStore() {
		if v.silence += watchEvery; v.silence == pageWithin {
			v.find(silence, v.now, "firing as %s", firing)
		}
	}
}

func (v *view) firingIn(g *group) (level routing.Severity) {
	for _, a := range g.alerts {
		if a.accepted && !a.Resolved && !v.awaitsRepeat(g) {
			level = max(level, a.level)
		}
	}
	return level
}

// timeClosing times how long a problem is shown after its last resolve was
// answered 200. Nothing closes without the store, or behind a backlog.
func (v *view) timeClosing() {
	listed := slices.ContainsFunc(v.problem.groups, func(g *group) bool {
		return slices.ContainsFunc(g.alerts, func(a *alert) bool { return a.listed })
	})
	if listed || len(v.open) == 0 {
		v.lingering = 0
	} else if !v.heldUp() && v.longCuts == 0 && v.allResponsive() && !v.faults.has(backlog) {
		if v.lingering += watchEvery; v.lingering == closeWithin {
			for _, o := range v.open {
				v.find(closedLate, o.at, "%s %s", o.key, o.receipt)
			}
		}
	}
}

func (w *world) stalled() bool {
	return !slices.ContainsFunc(w.replicas, func(r *replica) bool { return r.process.responsive() })
}

func (w *world) allResponsive() bool {
	return !slices.ContainsFunc(w.replicas, func(r *replica) bool { return !r.process.responsive() })
}

func (w *world) checkSettled() {
	for _, r := range w.replicas {
		r.callsToCrash, r.stepsToPause = 0, 0
		w.wantEmpty(r.name+"'s disk", r.disk, "records")
		if r.process != nil && r.process.journal.Len() > 0 {
			w.report(finding{kind: residue, detail: fmt.Sprint(r.name, "'s journal: ", r.process.journal.Keys())})
		}
	}
	for _, destination := range destinations {
		w.wantEmpty("the store", w.store, ledger.Outbox(destination))
		for _, p := range w.problems {
			v := p.shown[destination]
			// What joins a storm, waits or is snoozed, and soon clears, may never be named.
			mayLapse := v.waits() || slices.ContainsFunc(p.answers, func(a answer) bool { return a.snooze })
			if v.told < w.owed(destination, p.accepted) && !mayLapse && !slices.ContainsFunc(w.storms, func(storm *problem) bool { return slices.Contains(storm.folded, p) }) {
				v.find(unpaged, p.acceptedAt, "accepted as %s", p.accepted)
			}
			for _, o := range v.open {
				v.find(leftOpen, o.at, "%s %s", o.key, o.receipt)
			}
		}
	}
}

func (w *world) checkStoreIsEmpty() {
	for _, index := range w.store.indexes {
		w.wantEmpty("the store", w.store, index)
	}
	for _, key := range w.store.keys {
		if head, _ := store.Get(ctx, w.store, key); head != nil && !keptForGood.MatchString(key) {
			w.report(finding{kind: residue, detail: key})
		}
	}
}

func (w *world) wantEmpty(name string, s store.Store, index store.Index) {
	if counts, _ := s.Count(ctx, []store.Index{index}); counts[0] > 0 {
		w.report(finding{kind: residue, detail: name + ": " + string(index)})
	}
}

var keptForGood = regexp.MustCompile("^(settings$|probe$|quota/|heartbeats/|" + ledger.DamagedPrefix + ")")
