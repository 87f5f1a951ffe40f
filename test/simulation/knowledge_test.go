package simulation

import (
	"cmp"
	"slices"
	"time"
)

// A page is owed only while a running replica could know of it. A replica could
// know a fact (that an alert fires, that someone answered, that a key is open) from
// three places:
//
//   - Its own disk, if it was the first to hear the fact, or heard it while cut off.
//     The disk survives a crash, and keeps a fact for keptFor once the store has it.
//   - The store, while it is linked. What the store has lost, or never had, gets
//     there when a replica that has it on disk is linked; after an emptying also
//     from a copy. So does a repeat that is answered 200.
//   - Its copy of the store, if it has been linked for copiedWithin since the store
//     got the fact, and has not crashed since.
//
// So this much is unknowable until Alertmanager repeats, or the replica is back:
//
//   - what a replica heard while cut off, or just before a failover, while that replica is down;
//   - in an outage, what reached the store just before it, while the replica that heard it is down;
//   - in an outage, anything that a replica which restarts then did not hear itself;
//   - after an emptying, what is in no running replica's copy and on no running replica's disk;
//   - all of a damaged record, since no replica notices that until it next reads the record.
//
// A trigger on a key that is open wakes nobody. If its sender could not know that the
// key was open, the clock waits until some replica could know both, and no longer.
const (
	keptFor      = 10 * time.Minute
	copiedWithin = refreshInterval + busyInterval
	replayWithin = 2 * time.Second
	maxRollback  = 5 * time.Second
)

// knowledge is when a fact could be known.
type knowledge struct {
	by     [maxReplicas]seconds // by replica
	stored seconds
}

// knowledgeOf the hearings that say that it fires.
func (t *trial) knowledgeOf(f *firing) knowledge {
	k, ok := t.known[f]
	if !ok {
		k = t.trace(f.alert.problem, slices.DeleteFunc(slices.Clone(f.alert.hearings), func(h hearing) bool { return h.firing != f || h.resolved }))
		t.known[f] = k
	}
	return k
}

func (t *trial) knowledgeOfAnswer(a *answer, p *problem) knowledge {
	key := [2]any{a, p}
	k, ok := t.known[key]
	if !ok {
		k = t.trace(p, []hearing{{at: a.at, by: a.by, accepted: true}})
		t.known[key] = k
	}
	return k
}

// knowledgeOfPage goes by the requests before some telling that were recorded.
func (t *trial) knowledgeOfPage(pg *page, before int) knowledge {
	var hearings []hearing
	for _, telling := range pg.tellings[:before] {
		if sent := telling.sent; sent.recordedAt != never {
			hearings = append(hearings, hearing{at: sent.recordedAt, by: sent.by, accepted: true})
		}
	}
	slices.SortStableFunc(hearings, func(a, b hearing) int { return cmp.Compare(a.at, b.at) })
	return t.trace(pg.problem, hearings)
}

// holder is one replica's hold on a fact.
type holder struct {
	diskUntil moment
	copied    bool
	linkedFor time.Duration // without a break, and since the store got the fact or lost it
}

// trace follows a fact about a problem, second by second.
func (t *trial) trace(p *problem, hearings []hearing) (k knowledge) {
	if len(hearings) == 0 {
		return k
	}
	holders, storedAt, losses := make([]holder, len(t.replicas)), never, t.store.losses
	setStored := func(at moment) {
		storedAt = at
		for i := range holders {
			holders[i].linkedFor = 0
		}
	}
	hear := func(h hearing, first bool) {
		i := slices.Index(t.replicas, h.by)
		if !h.accepted {
			return
		}
		switch {
		case !first && !h.by.cut.has(h.at): // a repeat is not written down
		case t.tinyJournal:
			holders[i].copied = true // only in memory, perhaps
		default:
			holders[i].diskUntil = h.at + keptFor
		}
		if storedAt == never && t.linked[i].has(h.at) && t.linked[i].has(h.at-replayWithin) {
			setStored(h.at)
		}
	}
	lose := func(l loss) {
		if l.damaged != nil && l.damaged != p {
			return
		}
		if l.damaged != nil {
			clear(holders)
		}
		if storedAt >= l.from {
			setStored(never)
		}
	}

	next := 0
	for now := hearings[0].at.Truncate(time.Second); now <= calmAt+2*time.Minute; now += time.Second {
		for end := now + time.Second; ; {
			if next < len(hearings) && hearings[next].at < end && (len(losses) == 0 || hearings[next].at <= losses[0].to) {
				hear(hearings[next], next == 0)
				next++
			} else if len(losses) > 0 && losses[0].to < end {
				lose(losses[0])
				losses = losses[1:]
			} else {
				break
			}
		}
		for i, r := range t.replicas {
			h := &holders[i]
			if h.linkedFor += time.Second; !t.linked[i].has(now) {
				h.linkedFor = 0
			}
			if !t.up[i].has(now) {
				h.copied = h.copied && !slices.ContainsFunc(r.crashed, func(c period) bool { return c.from.Truncate(time.Second) == now })
				continue
			}
			has := h.copied || now < h.diskUntil
			if storedAt == never && has && h.linkedFor > replayWithin {
				setStored(now + time.Second)
			}
			h.copied = h.copied || storedAt != never && h.linkedFor > copiedWithin
			if has || storedAt != never && h.linkedFor > 0 {
				k.by[i].add(now)
			}
		}
		if storedAt != never {
			k.stored.add(now)
		}
	}
	return k
}
