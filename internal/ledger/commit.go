package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/wire"
)

const (
	maxConflicts = 200
	// An event that reads every member is slow enough to lose each race for a
	// busy incident, and must not drag the webhooks that share its commit along.
	maxConflictsReadingAll = 3
)

// pending is an incident that has been stepped, and not yet stored.
type pending struct {
	*work
	change *Change
}

// commitBatch serves several callers, so it heeds none of their contexts.
func (l *Ledger) commitBatch(batch []*work) error {
	ctx := context.Background()
	for conflicts := 0; len(batch) > 0; conflicts++ {
		reads := make([]store.Read, len(batch))
		for i, w := range batch {
			reads[i] = w.read()
		}
		records, err := l.Store.Load(ctx, reads)
		if err != nil {
			return err
		}

		var writes []store.Write
		var writers []pending
		var again []*work
		for i, w := range batch {
			inc, unreadable := l.decode(w.group.fingerprint, records[i])
			switch {
			case errors.Is(unreadable, wire.ErrNewer) && !l.Private:
				w.leaveAlone()
			case unreadable != nil:
				if err := l.setAside(ctx, w, records[i].Version, unreadable); err != nil {
					return err
				}
				again = append(again, w)
			default:
				if change, write := l.step(w, inc, records[i]); write != nil {
					writes, writers = append(writes, *write), append(writers, pending{w, change})
				} else if w.err == nil {
					l.announce(pending{w, change})
				}
			}
		}

		var applied []bool
		if len(writes) > 0 {
			if applied, err = l.Store.Commit(ctx, writes); err != nil {
				return err
			}
		}
		for i, p := range writers {
			if applied[i] {
				l.announce(p)
			} else {
				again = append(again, p.work)
			}
		}
		batch = slices.DeleteFunc(again, func(w *work) bool {
			w.giveUpSome(conflicts)
			return len(w.tasks) == 0
		})
	}
	return nil
}

func (w *work) read() store.Read {
	read := store.Read{Key: string(w.group.fingerprint)}
	var ids []incident.MemberID
	for _, t := range w.tasks {
		needs := t.op().Event.Needs()
		if needs.All {
			read.AllParts, read.Large = true, read.Large || needs.Large
		}
		ids = append(ids, needs.Members...)
	}
	if read.AllParts {
		return read
	}
	slices.Sort(ids)
	read.Parts = incident.PartNames(slices.Compact(ids))
	return read
}

func (w *work) giveUpSome(conflicts int) {
	w.tasks = slices.DeleteFunc(w.tasks, func(t task) bool {
		hopeless := conflicts >= maxConflicts || conflicts >= maxConflictsReadingAll && t.op().Event.Needs().All
		if hopeless {
			w.contended = append(w.contended, t)
		}
		return hopeless
	})
}

// step returns no write if the events changed nothing.
func (l *Ledger) step(w *work, inc *incident.Incident, record store.Record) (change *Change, write *store.Write) {
	fp := w.group.fingerprint
	// One incident must not take the process down, nor the others in its batch.
	defer func() {
		if cause := recover(); cause != nil {
			l.Logger.Error("Panic in a step", "fingerprint", fp, "panic", cause, "stack", string(debug.Stack()))
			write, w.err = nil, fmt.Errorf("step %s: %w", fp, errStep)
		}
	}()

	env, now := l.Env(), l.Now()
	before := placements(inc)
	change = &Change{Incident: inc, Steps: make([]Step, len(w.tasks))}
	if w.damage != nil {
		// It is applied first, and listed last so that Steps lines up with the tasks.
		event := incident.Damaged{Cause: w.damage.Error()}
		change.Steps = append(change.Steps, Step{event, incident.Step(inc, event, env, now)})
	}
	for i, t := range w.tasks {
		event := t.op().Event
		change.Steps[i] = Step{event, incident.Step(inc, event, env, now)}
	}

	write = &store.Write{Key: string(inc.Fingerprint), Expect: record.Version, Next: store.NewVersion(), Delete: inc.Gone()}
	var after []store.Placement
	if !write.Delete {
		after, write.Head = placements(inc), inc.Header()
		for name, value := range inc.Changes {
			if value == nil {
				write.Remove = append(write.Remove, name)
			} else {
				write.Put = append(write.Put, store.Part{Name: name, Value: value})
			}
		}
	}
	for _, t := range w.tasks {
		if found := t.op().FoundIn; found != "" && !placedIn(before, found) {
			// Where one entry dangles others do, in indexes that no worker reads.
			before = withStrays(before, append(possibleIndexes(fp, env), found))
		}
	}
	write.Enter, write.Leave = moves(before, after)

	if bytes.Equal(write.Head, record.Head) && len(write.Put)+len(write.Remove)+len(write.Enter)+len(write.Leave) == 0 {
		write = nil
	}
	return change, write
}

func (l *Ledger) announce(p pending) {
	p.committed = true
	for i, t := range p.tasks {
		t.outcomes[t.index] = p.change.Steps[i].Outcome
	}
	l.alarm.bringForward(p.change.Incident.WakeAt)
	for _, watcher := range l.watchers {
		watcher(p.change)
	}
}

const (
	// DamagedPrefix, with a fingerprint, names the copy of a damaged record. Nothing reads or deletes it.
	DamagedPrefix = "damaged/"
	// newerRecheck is how long a record is taken to be newer without another look.
	newerRecheck = time.Minute
)

// decode returns an empty incident with its error, which is wire.ErrNewer or damage.
func (l *Ledger) decode(fp fingerprint.Fingerprint, record store.Record) (*incident.Incident, error) {
	if record.Version == store.Absent {
		return incident.New(fp), nil
	}
	if record.Damaged != nil {
		return incident.New(fp), record.Damaged
	}
	inc, err := incident.Decode(fp, record.Head)
	if errors.Is(err, wire.ErrNewer) && !l.Private && l.newer.add(fp, l.Now()) {
		l.Logger.Warn("Leaving a newer release's record alone; this replica runs that incident from its journal", "fingerprint", fp, "err", err)
	}
	if err != nil {
		return incident.New(fp), err
	}
	for _, part := range record.Parts {
		if err := inc.AddPart(part.Name, part.Value); err != nil {
			l.Logger.Error("Skipping an unreadable part of an incident", "fingerprint", fp, "err", err)
		}
	}
	inc.Loaded()
	return inc, nil
}

// setAside copies a damaged record and deletes it, so that the incident can start
// afresh. Members left behind would pass for counted, and their repeats for old news.
func (l *Ledger) setAside(ctx context.Context, w *work, version store.Version, damage error) error {
	fp := w.group.fingerprint
	writes := []store.Write{{Key: string(fp), Expect: version, Delete: true, Leave: possibleIndexes(fp, l.Env())}}
	whole, err := l.Store.Load(ctx, []store.Read{{Key: string(fp), AllParts: true}})
	if err != nil {
		return err
	}
	if r := whole[0]; !l.Private && r.Version == version && len(r.Head) > 0 {
		writes = append(writes, store.Write{Key: DamagedPrefix + string(fp), Next: store.NewVersion(), Head: r.Head, Put: r.Parts})
	}
	applied, err := l.Store.Commit(ctx, writes)
	if err == nil && applied[0] {
		w.damage = damage
	}
	return err
}

func (w *work) leaveAlone() {
	w.committed = true
	for _, t := range w.tasks {
		t.outcomes[t.index].Newer = true
	}
}

// Newer reports whether a record was lately found to be a newer release's. Its
// timers and its outboxes are that release's to work on.
func (l *Ledger) Newer(fp fingerprint.Fingerprint) bool {
	l.newer.mu.Lock()
	defer l.newer.mu.Unlock()
	seenAt, seen := l.newer.seenAt[fp]
	return seen && l.Now().Sub(seenAt) < newerRecheck
}

// CountNewer counts the records that were found to be newer in the last minutes.
func (l *Ledger) CountNewer() int {
	l.newer.mu.Lock()
	defer l.newer.mu.Unlock()
	maps.DeleteFunc(l.newer.seenAt, func(_ fingerprint.Fingerprint, at time.Time) bool { return l.Now().Sub(at) > 2*newerRecheck })
	return len(l.newer.seenAt)
}

type newerRecords struct {
	mu     sync.Mutex
	seenAt map[fingerprint.Fingerprint]time.Time
}

func (n *newerRecords) add(fp fingerprint.Fingerprint, now time.Time) (first bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, known := n.seenAt[fp]
	if n.seenAt == nil {
		n.seenAt = map[fingerprint.Fingerprint]time.Time{}
	}
	n.seenAt[fp] = now
	return !known
}
