package ledger

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/store"
)

// The names and scores of the indexes are stored.
const (
	timers store.Index = "timers"
	// Losses lists the incidents with something given up or orphaned, by the latest.
	Losses store.Index = "losses"
	// Drops lists the dropped fingerprints, by their first drop.
	Drops store.Index = "drops"
	// Audits lists the flagged incidents, by when they were flagged.
	Audits store.Index = "audits"
	// Resolving lists the incidents with a resolve that a pager has yet to show.
	Resolving store.Index = "resolving"
	// Changed lists the incidents by their ChangedAt, so that replicas can keep their copies current.
	Changed store.Index = "changed"
	// Unreported lists the incidents with a row that the report has yet to store.
	Unreported store.Index = "unreported"
	// causes lists the incidents that fire as a declared cause, by its key.
	causes store.Index = "causes"
	// severalCauses is the score of an incident that is a cause under more than one key.
	severalCauses = 0
	// storms lists the records that paged in a storm, by a hash of its id.
	storms store.Index = "storms"

	// An outbox's score is an urgency above a time, so each urgency is a band
	// of its own, sorted by when the lanes are due.
	urgencyShift = 44
	maxTimeScore = 1<<urgencyShift - 1
)

// InState lists the incidents in a state, by when their latest episode began.
func InState(state incident.State) store.Index { return store.Index("state/" + state) }

// Active lists the active incidents of one fingerprint version.
func Active(version int) store.Index { return store.Index("active/" + strconv.Itoa(version)) }

// ActiveIndexes is Active for each of some versions.
func ActiveIndexes(versions []int) (indexes []store.Index) {
	for _, version := range versions {
		indexes = append(indexes, Active(version))
	}
	return indexes
}

// Outbox lists the incidents with something to deliver to a destination.
func Outbox(destination string) store.Index { return store.Index(store.QueuePrefix + destination) }

// Backlog lists the same incidents by the age of their next request.
func Backlog(destination string) store.Index { return store.Index("backlog/" + destination) }

// Seen lists the entries of a first-seen kind, by their first sighting.
func Seen(kind string) store.Index { return store.Index("seen/" + kind) }

// FindStorm returns the query for a storm's pages, and the incidents that paged on their own while it was on.
func FindStorm(id incident.StormID) store.Query { return scored(storms, id.Hash()) }

// FindCauses returns the queries for the incidents that may fire as one declared cause.
func FindCauses(key members.CauseKey) []store.Query {
	return []store.Query{scored(causes, uint64(key)), scored(causes, severalCauses)}
}

// scored finds the entries whose score is a hash.
func scored(index store.Index, hash uint64) store.Query {
	return store.Query{Index: index, Min: hashScore(hash), Max: hashScore(hash), Limit: maxBatch}
}

func hashScore(hash uint64) store.Score { return store.Score(hash & uint64(store.MaxScore)) }

// ScoreOf is how indexes sort a time.
func ScoreOf(t time.Time) store.Score { return store.Score(min(max(t.UnixMilli(), 0), maxTimeScore)) }

// TimeOf undoes ScoreOf, and leaves out an outbox's urgency.
func TimeOf(score store.Score) time.Time { return time.UnixMilli(int64(score & maxTimeScore)).UTC() }

func band(urgency incident.Urgency) store.Score { return store.Score(urgency) << urgencyShift }

// placements derives an incident's index entries from its header alone.
func placements(inc *incident.Incident) []store.Placement {
	placed := make([]store.Placement, 0, 6)
	add := func(index store.Index, score store.Score) {
		placed = append(placed, store.Placement{Index: index, Score: score})
	}
	if !inc.WakeAt.IsZero() {
		add(timers, ScoreOf(inc.WakeAt))
	}
	if !inc.FirstSeen.IsZero() {
		add(InState(inc.State()), ScoreOf(inc.Since))
		if inc.Active() {
			add(Active(inc.Fingerprint.Version()), ScoreOf(inc.Since))
		}
	}
	if !inc.ChangedAt.IsZero() {
		add(Changed, ScoreOf(inc.ChangedAt))
	}
	for _, lane := range inc.Lanes {
		if next, found := lane.Desk.Next(); found {
			add(Outbox(lane.Destination), band(inc.Urgency(lane, &next))|ScoreOf(lane.Desk.DueAt(&next)))
			add(Backlog(lane.Destination), ScoreOf(next.At))
		}
	}
	if id := inc.ListedInStorm(); id != "" {
		add(storms, hashScore(id.Hash()))
	}
	if keys := inc.Causes(); len(keys) == 1 {
		add(causes, hashScore(uint64(keys[0])))
	} else if len(keys) > 1 {
		add(causes, severalCauses)
	}
	if n := len(inc.Losses); n > 0 {
		add(Losses, ScoreOf(inc.Losses[n-1].At))
	}
	if inc.AwaitsResolve() {
		add(Resolving, ScoreOf(inc.Since))
	}
	if inc.Unreported() {
		add(Unreported, 0)
	}
	if inc.Drop.Listed() {
		add(Drops, ScoreOf(inc.Drop.First))
	}
	if inc.Reentries.Listed() {
		add(Audits, ScoreOf(inc.Reentries.Flagged.FlaggedAt))
	}
	if inc.Sighting.Listed() {
		add(Seen(inc.Sighting.Kind), ScoreOf(inc.Sighting.First))
	}
	return placed
}

// possibleIndexes lists where an incident whose header is lost may have entries.
// It leaves out the outboxes, whose entries show their workers that something was lost.
func possibleIndexes(fp fingerprint.Fingerprint, env *incident.Env) []store.Index {
	indexes := []store.Index{timers, Losses, Drops, Audits, Resolving, Changed, Unreported, causes, storms, Active(fp.Version())}
	if kind, _, ok := incident.SplitSightingKey(fp); ok {
		indexes = append(indexes, Seen(kind))
	}
	for _, state := range incident.States {
		indexes = append(indexes, InState(state))
	}
	for _, destination := range slices.Sorted(maps.Keys(env.Destinations)) {
		indexes = append(indexes, Backlog(destination))
	}
	return indexes
}

// withStrays adds entries at a score that none has, so that moves removes or
// rewrites them.
func withStrays(placed []store.Placement, indexes []store.Index) []store.Placement {
	for _, index := range indexes {
		if !placedIn(placed, index) {
			placed = append(placed, store.Placement{Index: index, Score: -1})
		}
	}
	return placed
}

func placedIn(placed []store.Placement, index store.Index) bool {
	return slices.ContainsFunc(placed, func(p store.Placement) bool { return p.Index == index })
}

func moves(before, after []store.Placement) (enter []store.Placement, leave []store.Index) {
	for _, p := range after {
		if !slices.Contains(before, p) {
			enter = append(enter, p)
		}
	}
	for _, p := range before {
		if !placedIn(after, p.Index) {
			leave = append(leave, p.Index)
		}
	}
	return enter, leave
}
