package ledger

import (
	"bytes"
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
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
	change *Change // nil if the write only clears an unreadable record away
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
		for i, w := range batch {
			switch change, write := l.step(w, records[i]); {
			case w.err != nil:
			case write == nil:
				l.announce(pending{w, change})
			default:
				writes, writers = append(writes, *write), append(writers, pending{w, change})
			}
		}
		if len(writes) == 0 {
			return nil
		}

		applied, err := l.Store.Commit(ctx, writes)
		if err != nil {
			return err
		}
		batch = nil
		for i, p := range writers {
			if applied[i] && p.change != nil {
				l.announce(p)
			} else if p.giveUpSome(conflicts); len(p.tasks) > 0 {
				batch = append(batch, p.work)
			}
		}
	}
	return nil
}

func (w *work) read() store.Read {
	read := store.Read{Key: string(w.group.fingerprint)}
	var ids []incident.MemberID
	for _, t := range w.tasks {
		needs := t.op().Event.Needs()
		if needs.All {
			read.AllParts = true
			return read
		}
		ids = append(ids, needs.Members...)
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
func (l *Ledger) step(w *work, record store.Record) (change *Change, write *store.Write) {
	fp := w.group.fingerprint
	// One incident must not take the process down, nor the others in its batch.
	defer func() {
		if cause := recover(); cause != nil {
			l.Logger.Error("Panic in a step", "fingerprint", fp, "panic", cause, "stack", string(debug.Stack()))
			w.err = fmt.Errorf("step %s: %w", fp, errStep)
		}
	}()

	env, now := l.Env(), l.Now()
	inc, readable := l.decode(fp, record)
	if !readable {
		// Members left behind would pass for counted, and their repeats for old news.
		return nil, &store.Write{Key: string(fp), Expect: record.Version, Delete: true, Leave: possibleIndexes(fp, env)}
	}
	before := placements(inc)
	change = &Change{Incident: inc, Steps: make([]Step, len(w.tasks))}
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
