package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/record"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	maxConflicts = 200
	// An event that reads every member is slow enough to lose each race for a
	// busy incident, and must not drag the webhooks that share its commit along.
	maxConflictsReadingAll = 3
)

// pending is an incident that has been stepped, or has had a repeat, and is not yet stored.
type pending struct {
	*work
	change *Change
	repeat *repeat
}

// commitBatch serves several callers, so it heeds none of their contexts.
func (l *Ledger) commitBatch(batch []*work) error {
	ctx := context.Background()
	defer l.Flush()
	for _, w := range batch {
		w.known = l.shortcuts.take(w.group.fingerprint)
	}
	for conflicts := 0; len(batch) > 0; conflicts++ {
		var writes []store.Write
		var writers []pending
		addRepeat := func(w *work, r *repeat) {
			writes = append(writes, store.Append(string(w.group.fingerprint), w.known.version, r.addition))
			writers = append(writers, pending{work: w, repeat: r})
		}
		// A repeat's write checks the version by itself, so it needs no load.
		var loading, again []*work
		for _, w := range batch {
			if conflicts == 0 && w.known != nil && !w.known.shared {
				if r := l.answerRepeat(w); r != nil && r.addition != nil {
					addRepeat(w, r)
					continue
				}
			}
			loading = append(loading, w)
		}
		records, err := l.load(ctx, loading)
		if err != nil {
			return err
		}

		for i, w := range loading {
			l.catchUp(w, records[i])
			if r := l.answerRepeat(w); r != nil && r.addition != nil {
				addRepeat(w, r)
				continue
			} else if r != nil {
				l.announceRepeat(w, r)
				continue
			}
			inc, unreadable := l.Decode(w.group.fingerprint, records[i])
			switch {
			case errors.Is(unreadable, wire.ErrNewer):
				w.err = unreadable
			case unreadable != nil:
				if err := l.setAside(ctx, w, records[i].Version, unreadable); err != nil {
					return err
				}
				again = append(again, w)
			default:
				switch change := l.step(w, inc, records[i]); {
				case w.err != nil:
				case change.Write != nil:
					writes, writers = append(writes, *change.Write), append(writers, pending{work: w, change: change})
				default:
					l.announce(pending{work: w, change: change})
				}
			}
		}

		refused, err := l.commit(ctx, writes, writers)
		for _, p := range writers {
			p.endOffer(p.committed, err)
		}
		if err != nil {
			return err
		}
		batch = slices.DeleteFunc(append(again, refused...), func(w *work) bool {
			w.giveUpSome(conflicts)
			return len(w.tasks) == 0
		})
	}
	return nil
}

func (l *Ledger) load(ctx context.Context, batch []*work) ([]store.Record, error) {
	if len(batch) == 0 {
		return nil, nil
	}
	reads := make([]store.Read, len(batch))
	for i, w := range batch {
		reads[i] = w.read()
	}
	return l.Store.Load(ctx, reads)
}

// commit stores and announces the writes, and returns the work of those that lost a race.
func (l *Ledger) commit(ctx context.Context, writes []store.Write, writers []pending) (refused []*work, _ error) {
	if len(writes) == 0 {
		return nil, nil
	}
	if l.Guard != nil {
		l.Guard.Lock()
		defer l.Guard.Unlock()
	}
	defer l.Flush()
	applied, err := l.Store.Commit(ctx, writes)
	if err != nil {
		return nil, err
	}
	for i, p := range writers {
		if applied[i] {
			l.announce(p)
		} else {
			refused = append(refused, p.work)
		}
	}
	return refused, nil
}

func (w *work) read() store.Read {
	read := store.Read{Key: string(w.group.fingerprint)}
	var ids []members.ID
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
	read.Parts = record.PartNames(slices.Compact(ids))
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

func (l *Ledger) step(w *work, inc *incident.Incident, record store.Record) *Change {
	fp := w.group.fingerprint
	// One incident must not take the process down, nor the others in its batch.
	defer func() {
		if cause := recover(); cause != nil {
			l.Logger.Error("Panic in a step", "fingerprint", fp, "panic", cause, "stack", string(debug.Stack()))
			w.err = fmt.Errorf("step %s: %w", fp, errStep)
		}
	}()

	env, now := l.Env(), l.Now()
	before := placements(inc)
	if wire.IsPositional(record.Head) { // format 1 had other scores
		before = withStrays(nil, possibleIndexes(fp, env))
		for _, lane := range inc.Lanes {
			before = withStrays(before, []store.Index{Outbox(lane.Destination), Backlog(lane.Destination)})
		}
	}
	change := &Change{Incident: inc, Steps: make([]Step, len(w.tasks)), Loaded: record, ChangedAt: inc.ChangedAt, env: env}
	if w.damage != nil {
		// It is applied first, and listed last so that Steps lines up with the tasks.
		event := incident.Damaged{Cause: w.damage.Error()}
		change.Steps = append(change.Steps, Step{event, incident.Step(inc, event, env, now)})
	}
	for i, t := range w.tasks {
		event := t.op().Event
		change.Steps[i] = Step{event, incident.Step(inc, event, env, now)}
	}
	l.offer(w, change, env, now)

	if r := change.repeated(); r != nil && !r.Rewrite && !l.AlwaysStep {
		if r.Addition != nil {
			change.Write = new(store.Append(string(fp), record.Version, l.marked(r.Addition)))
		}
		return change
	}

	for _, t := range w.tasks {
		if found := t.op().FoundIn; found != "" && !placedIn(before, found) {
			// Where one entry dangles others do, in indexes that no worker reads.
			before = withStrays(before, append(possibleIndexes(fp, env), found))
		}
	}
	write := writeOf(inc, record.Version, before)
	if !bytes.Equal(write.Head, record.Head) || len(write.Put)+len(write.Remove)+len(write.Enter)+len(write.Leave) > 0 {
		change.Write = &write
	}
	return change
}

func writeOf(inc *incident.Incident, expect store.Version, before []store.Placement) store.Write {
	write := store.Write{Key: string(inc.Fingerprint), Expect: expect, Next: store.NewVersion(), Delete: inc.Gone()}
	var after []store.Placement
	if !write.Delete {
		after, write.Head = placements(inc), record.Header(inc)
		write.Put, write.Remove = record.Changes(inc)
	}
	write.Enter, write.Leave = moves(before, after)
	return write
}

// Insert returns the write that stores an incident where there is none. No step runs.
func Insert(inc *incident.Incident) store.Write { return writeOf(inc, store.Absent, nil) }

// Delete returns the write that removes an incident, as it was read at some version.
func Delete(inc *incident.Incident, version store.Version) store.Write {
	_, leave := moves(placements(inc), nil)
	return store.Write{Key: string(inc.Fingerprint), Expect: version, Delete: true, Leave: leave}
}

func (l *Ledger) announce(p pending) {
	if p.repeat != nil {
		l.announceRepeat(p.work, p.repeat)
		return
	}
	p.committed = true
	l.keepShortcut(p.work, p.change)
	for i, t := range p.tasks {
		t.outcomes[t.index] = p.change.Steps[i].Outcome
	}
	l.alarm.bringForward(p.change.Incident.WakeAt)
	for _, watcher := range l.watchers {
		watcher(p.change)
	}
}

// DamagedPrefix, with a fingerprint, names the copy of a damaged record. Nothing reads or deletes it.
const DamagedPrefix = "damaged/"

// Decode reads a record. With an error, which is wire.ErrNewer or damage, it returns an empty incident.
func (l *Ledger) Decode(fp fingerprint.Fingerprint, stored store.Record) (*incident.Incident, error) {
	if stored.Version == store.Absent {
		return incident.New(fp), nil
	}
	if stored.Damaged != nil {
		return incident.New(fp), stored.Damaged
	}
	inc, err := record.Decode(fp, stored.Head)
	if err != nil {
		return incident.New(fp), err
	}
	for _, err := range record.AddParts(inc, stored.Parts) {
		l.Logger.Error("Skipping an unreadable part of an incident", "fingerprint", fp, "err", err)
	}
	return inc, nil
}

// setAside copies a damaged record and deletes it, so that the incident can start
// afresh. Members left behind would pass for counted, and their repeats for old news.
func (l *Ledger) setAside(ctx context.Context, w *work, version store.Version, damage error) error {
	if l.BeforeSetAside != nil {
		if err := l.BeforeSetAside(ctx); err != nil {
			return err
		}
	}
	fp := w.group.fingerprint
	writes := []store.Write{{Key: string(fp), Expect: version, Delete: true, Leave: possibleIndexes(fp, l.Env())}}
	whole, err := l.Store.Load(ctx, []store.Read{{Key: string(fp), AllParts: true}})
	if err != nil {
		return err
	}
	if r := whole[0]; r.Version == version && len(r.Head) > 0 {
		writes = append(writes, store.Write{Key: DamagedPrefix + string(fp), Next: store.NewVersion(), Head: r.Head, Put: r.Parts})
	}
	applied, err := l.Store.Commit(ctx, writes)
	if err == nil && applied[0] {
		w.damage = damage
	}
	return err
}
