package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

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
