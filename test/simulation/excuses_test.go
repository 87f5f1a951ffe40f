package simulation

import (
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
)

// excuse names a fault. It allows a duplicate or a late closing, never silence.
type excuse string

const (
	workerDied    excuse = "a worker died between send and record"
	responseLost  excuse = "a provider's response was lost"
	leaseRanOut   excuse = "a worker recorded its request after its lease"
	sentStale     excuse = "a worker was paused past its lease, and then sent"
	reordered     excuse = "PagerDuty reordered two events"
	cutOff        excuse = "replicas were cut off from each other"
	writesLost    excuse = "the store lost writes"
	storeEmptied  excuse = "the store was emptied"
	recordDamaged excuse = "its record was damaged"
	journalFull   excuse = "a replica crashed with a full journal"
	rolledOut     excuse = "the fingerprint's version changed"
	clocksCrossed excuse = "by two replicas' clocks, the resolve came before the firing"
	countSplit    excuse = "a replica stopped, or lost or regained the store, while a storm was counted"
)

var storeFaults = []excuse{recordDamaged, storeEmptied, writesLost, cutOff}

// mishap is what a fault did, to whom and when.
type mishap struct {
	excuse  excuse
	problem *problem  // nil for all; but with a destination, for its storms
	at      *provider // nil for all
	period
}

func (w *world) note(m mishap) { w.mishaps = append(w.mishaps, m) }

// hits reports whether a mishap concerns the view. A storm and what it lists share theirs.
func (v *view) hits(m mishap) bool {
	switch {
	case m.at != nil && m.at != v.to && m.at.fallback != v.to:
		return false
	case m.problem == v.problem, m.problem == nil && m.at == nil:
		return true
	case m.problem != nil && v.problem != nil:
		return false
	}
	return slices.ContainsFunc(v.to.pages, func(pg *page) bool {
		return slices.Contains(pg.counts, v.problem) || slices.Contains(pg.counts, m.problem)
	})
}

// struck is when some kinds of mishap concerned the view.
func (v *view) struck(kinds ...excuse) (s seconds) {
	for _, m := range v.mishaps {
		if slices.Contains(kinds, m.excuse) && v.hits(m) {
			s = s.or(during(m.from, m.to))
		}
	}
	return s
}

// excuseAmong returns the first kind of mishap that struck within a period, or just before.
func (v *view) excuseAmong(within period, kinds ...excuse) excuse {
	for _, kind := range kinds {
		if v.struck(kind).touches(within.from-slack, within.to) {
			return kind
		}
	}
	return ""
}

// use is one mishap's excusing of one incident's duplicates.
type use struct {
	mishap   int
	incident fingerprint.Fingerprint
}

// excuseDuplicate looks between the previous wake and this one. A mishap excuses one
// duplicate for each replica and one for the store.
func (v *view) excuseDuplicate(of fingerprint.Fingerprint, between period, used map[use]int) excuse {
	// What a replica decided without the store reaches the others when it is back.
	from := between.from - slack
	for _, away := range always.minus(v.whole.and(v.to.working())).runs() {
		if away.from < from && from <= away.to {
			from = away.from
		}
	}
	latest := -1
	for i, m := range v.mishaps {
		if v.hits(m) && m.from <= between.to && m.to >= from && used[use{i, of}] <= len(v.replicas) &&
			(latest < 0 || min(m.to, between.to) >= min(v.mishaps[latest].to, between.to)) {
			latest = i
		}
	}
	if latest < 0 {
		return ""
	}
	used[use{latest, of}]++
	return v.mishaps[latest].excuse
}

// excuseOpen is for a page that was closed late, or never. A failover excuses
// neither, since the replica that heard the resolve or sent the page replays it.
func (v *view) excuseOpen(pg *page, kind findingKind, open period) excuse {
	if pg.forgotten != "" {
		return pg.forgotten // a bot cannot edit a message without its receipt
	}
	// Nobody recorded the key, and the plan to open it was not in the store, or was lost.
	opening := period{open.from, open.from + maxRollback}
	if !slices.ContainsFunc(pg.tellings, func(t telling) bool { return t.sent.recordedAt != never }) && v.excuseAmong(opening, storeFaults...) != "" {
		if why := v.excuseAmong(opening, workerDied); why != "" {
			return why
		}
	}
	if why := v.excuseAmong(open, recordDamaged, journalFull); why != "" {
		return why
	}
	if v.struck(sentStale).touches(settledAt, settledAt) {
		return sentStale // and that was never recorded
	}
	if kind == leftOpen {
		return ""
	}
	// A resolve may have been lost with the record, and its alert then fires until it is stale.
	if why := v.excuseAmong(period{open.to - staleAfter, open.to}, recordDamaged); why != "" {
		return why
	}
	// A page whose members the store lacks stays open until stale_after, and so does the page that replaces it.
	episode := open
	for _, earlier := range v.to.pages {
		if earlier.fingerprint == pg.fingerprint && earlier.open.has(open.from) {
			episode.from = min(episode.from, earlier.open[0].from)
		}
	}
	if why := v.excuseAmong(episode, storeEmptied, rolledOut); why != "" {
		return why
	}
	// The others stop sending resolves to a version that has drained, while a replica that is cut off still uses it.
	for _, away := range always.minus(v.whole).runs() {
		if pg.fingerprint.Version() == 1 && away.from <= open.from && open.from <= away.to+slack && v.excuseAmong(away, rolledOut) != "" {
			return rolledOut
		}
	}
	if v.clocksCrossed(open) {
		return clocksCrossed
	}
	return ""
}

func (v *view) clocksCrossed(within period) bool {
	return slices.ContainsFunc(v.problems, func(p *problem) bool {
		return (v.problem == nil || p == v.problem) && slices.ContainsFunc(p.alerts, func(a *alert) bool {
			for i := 1; i < len(a.hearings); i++ {
				fired, h := a.hearings[i-1], a.hearings[i]
				if h.resolved && !fired.resolved && h.at >= within.from-staleAfter && h.at <= within.to && h.at+h.by.skew <= fired.at+fired.by.skew &&
					v.excuseAmong(period{fired.at, within.to}, cutOff, writesLost) != "" {
					return true
				}
			}
			return false
		})
	})
}
