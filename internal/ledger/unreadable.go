package ledger

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/wire"
)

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
