package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/routing"
)

type findingKind string

const (
	unpaged  findingKind = "never paged"
	silence  findingKind = "silent for too long"
	doubled  findingKind = "open twice at once"
	repeated findingKind = "announced again"
	expired  findingKind = "closed by expiry only"
	leftOpen findingKind = "left open"
	residue  findingKind = "left in a store"
)

// finding is a departure from the ideal. It breaks a promise unless the faults
// of its run excuse it.
type finding struct {
	kind        findingKind
	destination string
	problem     *problem
	detail      string
}

func (f finding) String() string {
	return fmt.Sprintf("%s at %s (%s)", f.kind, f.destination, f.detail)
}

func (w *world) report(f finding) {
	w.logf("FINDING %v", f)
	w.findings = append(w.findings, f)
}

// excused is the whole of the small print. Nothing excuses silence or residue.
func (w *world) excused(f finding) bool {
	has, away := w.faults.has, w.faults.storeAway()
	// State is gone that was in the store, or in a journal's memory alone.
	forgotten := has(wipe) || has(fullJournal) && has(crash)
	// Replicas decide apart from each other, or from what was decided before.
	apart := away || has(wipe)
	// A request arrived, and nobody will ever know.
	unrecorded := has(crash, lostResponse) || has(pause) && away
	// Under a new version, a member that the old incident lacks starts another.
	split := has(rollout) && (f.problem != nil && len(f.problem.groups) > 1 || apart || has(lateWebhook, pause, crash, providerError, lostResponse))

	switch f.kind {
	case unpaged:
		return has(wipe)
	case doubled:
		if f.destination == bot {
			return split || apart || unrecorded || has(pause)
		}
		return split || w.escalation == "reopen" && (apart || has(pause))
	case repeated:
		return split || apart || has(lateWebhook, pause) || f.destination != pager && unrecorded
	case expired:
		// The sender resolves an alert once, and only if a webhook about it succeeded.
		// In a rollout, a resolve can miss an incident that is in another's journal.
		return has(lateWebhook, crash, fullJournal, wipe) || has(rollout) && away
	case leftOpen:
		return forgotten || f.destination == bot && unrecorded
	default:
		return false
	}
}

func (w *world) broken() []finding {
	return slices.DeleteFunc(slices.Clone(w.findings), w.excused)
}

// owed is how severe a destination should take an alert to be.
func (w *world) owed(destination string, level routing.Severity) routing.Severity {
	if destination == pager && w.pagerFrom == "critical" && level < routing.Critical {
		return 0
	}
	return level
}

// watchForSilence times how long an alert that was answered 200 and still fires
// is not shown. The clock stands still during a fault and its takeover.
func (w *world) watchForSilence() {
	const (
		every = 2 * time.Second
		limit = maxHold + 2*maxSkew + 2*every
	)
	for _, p := range w.problems {
		var firing routing.Severity
		for _, g := range p.groups {
			for _, a := range g.alerts {
				if a.accepted && !a.Resolved {
					firing = max(firing, a.level)
				}
			}
		}
		for _, destination := range destinations {
			v := p.shown[destination]
			if v.level() >= w.owed(destination, firing) {
				v.silence = 0
			} else if w.now.After(w.troubleUntil) {
				if v.silence += every; v.silence == limit {
					v.find(silence, "firing as %s", firing)
				}
			}
		}
	}
	if w.now.Before(epoch.Add(busyTime + 3*time.Minute)) {
		w.after(every, w.watchForSilence)
	}
}

func (w *world) checkSettled() {
	for _, r := range w.replicas {
		r.callsToCrash, r.stepsToPause = 0, 0
		w.wantEmpty(r.name+"'s disk", r.disk, "records")
		if r.process != nil && r.process.journal.Len() > 0 {
			w.report(finding{kind: residue, destination: r.name + "'s journal", detail: fmt.Sprint(r.process.journal.Keys())})
		}
	}
	for _, destination := range destinations {
		w.wantEmpty("the store", w.store, ledger.Outbox(destination))
		for _, p := range w.problems {
			v := p.shown[destination]
			if v.told < w.owed(destination, p.accepted) {
				v.find(unpaged, "accepted as %s", p.accepted)
			}
			for _, o := range v.open {
				v.find(leftOpen, "%s %s", o.key, o.receipt)
			}
		}
	}
}

func (w *world) checkStoreIsEmpty() {
	for _, index := range w.store.indexes {
		w.wantEmpty("the store", w.store, index)
	}
	for _, key := range w.store.keys {
		if head, _ := store.Get(ctx, w.store, key); head != nil && key != "settings" && key != "probe" {
			w.report(finding{kind: residue, destination: "the store", detail: key})
		}
	}
}

func (w *world) wantEmpty(name string, s store.Store, index store.Index) {
	if counts, _ := s.Count(ctx, []store.Index{index}); counts[0] > 0 {
		w.report(finding{kind: residue, destination: name, detail: string(index)})
	}
}
