package simulation

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/heartbeat"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
)

// cause is something that a fault did to one problem. Only a cause excuses a
// finding, and only one about that problem, that destination and that time.
type cause string

const (
	answerLost    cause = "a request arrived, and that was never recorded"
	recordedLate  cause = "a request was recorded after its lease, or after a failed try"
	refused       cause = "a request failed"
	journaled     cause = "a replica decided without the store"
	forgotten     cause = "its record was lost"
	heardLate     cause = "a webhook came late"
	unanswered    cause = "a webhook was acted on, and not answered 200"
	split         cause = "replicas knew it by two fingerprints during a rollout"
	absorbed      cause = "a storm spoke for it"
	takenBack     cause = "someone took an acknowledgement back at the pager"
	outlived      cause = "a journal handed it over after its resolve was lost, overtaken or never sent"
	answerUnknown cause = "the pager has an acknowledgement from before its key was opened a second time"
	sentBare      cause = "a page was rescued without its members"
	clocksCrossed cause = "a resolve was heard at an earlier time than the firing, by two replicas' clocks"
	beatUnshared  cause = "only a replica without the store knew that the beat had resolved"
)

type occurrence struct {
	cause       cause
	destination string // empty for all
	from, to    time.Time
}

func (w *world) noteFor(p *problem, c cause) {
	p.history = append(p.history, occurrence{c, "", w.now, w.now})
}

func (v *view) note(c cause, from, to time.Time) {
	v.problem.history = append(v.problem.history, occurrence{c, v.destination, from, to})
}

// had reports whether one of some causes touched the view between two times.
func (v *view) had(from, to time.Time, oneOf ...cause) bool {
	return slices.ContainsFunc(v.problem.history, func(o occurrence) bool {
		return slices.Contains(oneOf, o.cause) && (o.destination == "" || o.destination == v.destination) &&
			!o.to.Before(from) && !o.from.After(to)
	})
}

// excused lists the duplicates and losses that docs/guarantees.md allows.
func (f finding) excused() bool {
	v := f.view
	if v == nil {
		return false
	}
	// What led to an expiry may have happened while a storm spoke for the incident.
	if lastHeard := f.at.Add(-staleAfter - maxResolveAfter - repeatSlack); f.kind == expired && lastHeard.Before(f.since) && v.had(epoch, f.since, absorbed) {
		f.since = lastHeard
	}
	// A message is decided a little before it arrives.
	meanwhile := func(oneOf ...cause) bool { return v.had(f.since.Add(-incident.LeaseTime), f.at, oneOf...) }
	// Slack has a message that alertgate does not know of.
	unknown := v.destination != pager && v.had(f.since, f.since, answerLost)
	apart := meanwhile(journaled, forgotten, recordedLate)
	// Under a new version, a member that the old incident lacks starts another.
	twoVersions := meanwhile(split) && (len(v.problem.groups) > 1 || apart || meanwhile(heardLate, unanswered, answerLost) ||
		v.had(f.since.Add(-longestBackoff), f.at, refused))

	// A storm expires with an incident in it.
	if f.kind == expired && slices.ContainsFunc(v.problem.folded, func(p *problem) bool {
		since := f.since.Add(-foldedWithin)
		return finding{kind: expired, view: p.shown[v.destination], since: since, shownSince: since, at: f.at}.excused()
	}) {
		return true
	}

	switch f.kind {
	case closedUnheard:
		// The resolve of the beat did not arrive in time, or was lost.
		beats := v.site.watchdog.shown[v.destination]
		return beats.had(f.since, f.at, unanswered, heardLate, forgotten) || beats.had(f.decidedAt.Add(-maxSkew-sharedWithin), f.at, beatUnshared) ||
			// The labels that tie it to the beat were lost, and no repeat has brought them back.
			v.had(v.problem.firingHeardAt, f.at, forgotten)
	case unpaged:
		return meanwhile(forgotten)
	case unnamed:
		return v.had(f.shownSince, f.at, sentBare)
	case spreadHidden:
		// The lane's size is lost too, and settles anew from the next repeat.
		return v.had(f.since.Add(-repeatInterval-groupInterval-settle-2*maxSkew), f.at, forgotten) ||
			// A lane that a storm took after the loss does not know that its key is still open.
			v.destination == pager && v.had(f.shownSince, f.since, forgotten) && v.had(f.shownSince, f.since, absorbed)
	case disagreed:
		// The pager notifies by itself then, and may have done so before our event arrived.
		return meanwhile(forgotten, takenBack, answerUnknown) || v.destination == bot && unknown
	case doubled:
		return twoVersions || v.destination == bot && (unknown || apart) || v.escalation == "reopen" && apart
	case repeated:
		// After a loss its groups are heard of one by one, and a later one may reopen it.
		return twoVersions || unknown || apart || meanwhile(heardLate) ||
			v.escalation == "reopen" && len(v.problem.groups) > 1 && v.had(f.at.Add(-repeatInterval-2*groupInterval), f.at, forgotten)
	case expired, closedLate:
		// The sender resolves an alert once, and only if a webhook about it succeeded.
		// In a rollout, a resolve can miss an incident that is in another's journal.
		return meanwhile(heardLate, unanswered, forgotten, outlived) || v.had(v.dueSince(f.shownSince).Add(-v.longestHold()), f.at, heardLate, unanswered, forgotten, outlived) ||
			meanwhile(split, clocksCrossed) && meanwhile(journaled) ||
			f.kind == closedLate && v.destination == bot && unknown
	case leftOpen:
		// In a feed, the storm's "resolved" is the only one for what has spread into it.
		return meanwhile(forgotten) || v.destination == bot && unknown || v.destination == hook && v.had(f.since, f.at, absorbed)
	default:
		return false
	}
}

// dueSince is how early a timer may have run out that fired at a time. None fires
// while every replica is down or paused.
func (w *world) dueSince(fired time.Time) time.Time {
	for _, at := range slices.Backward(w.stalledAt) {
		if at.Before(fired) && fired.Sub(at) <= watchEvery+maxSkew {
			fired = at
		}
	}
	return fired
}

// longestHold is how long before an opening was decided its alerts may have been heard.
func (v *view) longestHold() time.Duration {
	held := maxHold
	if v.waits() {
		held = pagerWait
	}
	if len(v.problem.answers) > 0 {
		held += maxSnooze
	}
	return held
}

const (
	longestBackoff = 30 * time.Second
	repeatSlack    = 10 * time.Second // by which expiry waits longer
)

// lease is a worker's hold on a view's lane in the store.
type lease struct {
	holder    *process // nil if there is none
	since     time.Time
	takenOver bool // from a holder that let it run out
}

// leasedInTurn reports whether a replica took the view's lane over, and then stopped
// too. pageWithin allows for the first lease only.
func (v *view) leasedInTurn() bool {
	l := v.lease
	return l.takenOver && !l.holder.responsive() && v.now.Sub(l.since) < incident.LeaseTime+2*maxSkew
}

// heldUp reports whether a fault keeps everything from the view just now. An
// outage of the store does not.
func (v *view) heldUp() bool {
	return v.had(v.now.Add(-longestBackoff), v.now, refused) || v.leasedInTurn() || v.stalled() ||
		slices.ContainsFunc(v.replicas, func(r *replica) bool { return r.journaled[v.problem] && !r.process.responsive() })
}

// sharedWithin is how long the others may take to read what one replica has stored of a beat.
const sharedWithin = 2 * heartbeat.Interval

// muffled reports whether the pager ignores triggers, for an acknowledgement that only a poll could find.
func (v *view) muffled() bool {
	return slices.ContainsFunc(v.open, func(o *opening) bool { return o.acknowledged && v.had(o.at, v.now, answerUnknown) })
}

// awaitsRepeat reports whether what a group last said has been lost, or is out of reach.
func (v *view) awaitsRepeat(g *group) bool {
	// Only the replica that queued a page has it in memory, and only the most urgent.
	// A replica that is cut off does not learn that the others have resolved what it triggered.
	outOfReach := g.heardBy != nil && g.heardBy.cuts > 0 &&
		(!g.heardBy.responsive() || v.problem.crowdedOut || slices.Contains(v.overruled, g.heardBy.replica))
	return outOfReach || v.had(g.notifiedAt, v.now, forgotten)
}

// awaitsStore reports whether the view is Slack's, and may be taken for open by
// a replica without the store, or its post for one that is under way.
func (v *view) awaitsStore() bool {
	return v.destination != pager && v.storeIsAway() && (v.openings > 0 || v.leased())
}

// leased reports whether the store has a worker on the view's lane, or on that of a storm which has taken it.
func (v *view) leased() bool {
	return slices.ContainsFunc(v.store.keys, func(key string) bool {
		fp := fingerprint.Fingerprint(key)
		if p := v.owners[fp]; p == nil || p != v.problem && !slices.Contains(p.folded, v.problem) {
			return false
		}
		head, _ := store.Get(ctx, v.store.Store, key)
		inc, err := incident.Decode(fp, head)
		return err == nil && inc.Lane(v.destination) != nil && inc.Lane(v.destination).Outbox.Leased()
	})
}

func (w *world) storeIsAway() bool {
	return slices.ContainsFunc(w.replicas, func(r *replica) bool { return r.cuts > 0 })
}
